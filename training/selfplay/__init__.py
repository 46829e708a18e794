"""Self-play and replay, for any learner."""
