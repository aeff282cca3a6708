"""What is asked of the index: lists, history, usage and the trash."""
