"""Projects' files and their changes."""
