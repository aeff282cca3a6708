"""Terminals' pi processes on the bus."""
