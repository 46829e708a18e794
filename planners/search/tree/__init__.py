"""The tree's storage. It knows no rules, so a learned model can grow it as well as a game."""
