"""The models that are served, and the choice of those that translate a given text."""
