"""Finding text in sessions."""
