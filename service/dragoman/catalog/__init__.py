"""Which models are served, and which of them translate a given text."""
