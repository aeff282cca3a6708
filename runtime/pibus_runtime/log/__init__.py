"""The sessions' log in JetStream."""
