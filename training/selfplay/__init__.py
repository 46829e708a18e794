"""Learning from self-play and a replay memory: AlphaZero, MuZero and the actor-critic."""
