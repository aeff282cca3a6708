"""What is asked of the index: lists, history and usage."""
