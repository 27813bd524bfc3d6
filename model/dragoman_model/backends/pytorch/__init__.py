"""Decoding with the readable model's own layers, on any device that PyTorch has."""
