"""The indexer: follows pi's session files into SQLite."""
