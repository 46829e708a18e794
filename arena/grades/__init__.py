"""Exact grades of an agent in a game that is small enough to solve."""
