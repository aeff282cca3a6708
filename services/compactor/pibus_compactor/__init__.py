"""The compactor: decides when and what to summarize."""
