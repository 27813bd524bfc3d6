"""From sentence pairs to a folder that can be served: section 5 of the paper. `run.py` is the whole way."""


class TrainingError(Exception):
    """The data, the options or a saved state do not allow a run."""
