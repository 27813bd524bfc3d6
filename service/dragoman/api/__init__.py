"""The HTTP front door: wire formats, and nothing of translation."""
