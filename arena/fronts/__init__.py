"""The Pareto front of a game with several objectives, as a table, a figure and records."""
