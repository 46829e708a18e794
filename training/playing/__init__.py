"""Playing many episodes side by side, of a game or a Gymnasium env."""
