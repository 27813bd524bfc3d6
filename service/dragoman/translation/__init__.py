"""The steps before and after decoding, from a text to token ids and back. Nothing here waits or uses the engine."""
