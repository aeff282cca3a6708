"""Telling the user what the agents did."""
