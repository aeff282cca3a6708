"""Clients' commands: what each does, and that it runs once."""
