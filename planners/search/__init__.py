"""The one tree search: select down, expand, value the leaf, back up.

Each of those steps is a part, compiled on its own and called by address. Selection and backup know
no game, so they are compiled once for all games; a game's parts are compiled once for all searches.
"""
