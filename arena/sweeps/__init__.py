"""Matches over every combination of some settings, with a table and a figure of the results."""
