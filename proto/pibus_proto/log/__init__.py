"""What a session's log means: cursors, the fold and replay."""
