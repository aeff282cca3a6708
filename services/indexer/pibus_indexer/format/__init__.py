"""pi's session format."""
