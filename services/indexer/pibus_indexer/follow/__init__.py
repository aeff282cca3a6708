"""Following the store's files as they change."""
