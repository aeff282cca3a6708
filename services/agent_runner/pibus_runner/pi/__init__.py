"""pi itself: its processes, the connection to one, and the bridge inside it."""
