"""Pure functions of text, which need no model: splitting, protecting, casing, checking and detecting."""
