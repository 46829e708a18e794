"""A training run: its settings, folder, clock and logs."""
