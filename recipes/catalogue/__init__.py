"""Rebuilds the catalogue of models from published scores: `python -m recipes.catalogue CACHE`."""
