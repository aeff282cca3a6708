"""Sessions' sockets: catching up, and then following the log."""
