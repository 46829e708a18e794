"""What the play and replay windows are made of."""
