"""What a leaf is, and what it is worth: by the rules, a table, an evaluator or a learned model."""
