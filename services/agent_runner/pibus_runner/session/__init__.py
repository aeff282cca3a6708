"""One session that this runner owns: its life cycle, its messages and its log."""
