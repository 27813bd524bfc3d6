"""Train a model from sentence pairs, as in section 5 of the paper, into a folder that can be served. See `run.py`."""


class TrainingError(Exception):
    """Training cannot go on, because of its data, its options or its saved state."""
