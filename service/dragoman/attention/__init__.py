"""Attention maps and positional encodings, as numbers and as pictures."""
