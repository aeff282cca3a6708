"""Shells for the page. Each has a process of its own, the holder, which outlives runners."""
