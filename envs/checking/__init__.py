"""Finds the faults in a user's game."""
