"""Any game as a PettingZoo env, and as a compiled batch."""
