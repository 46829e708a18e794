"""Pictures of games. Only `renderer` and `frames` may be imported before something is drawn."""
