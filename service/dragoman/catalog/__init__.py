"""The catalogue of open models, the models that are served, and the choice of those that translate a given text."""
