"""Carries a simulation's result from its leaf to the root."""
