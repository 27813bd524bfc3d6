"""Describe how a model encodes the order of its tokens, as numbers that can be plotted."""

from dragoman.catalog.model import OpenModel
from dragoman.schemas import Positions
from dragoman_model.lazy_torch import start_torch

DECIMALS, MAX_POSITIONS = 4, 64


def describe_positions(model: OpenModel) -> Positions:
    """Return the positional encodings or relative biases. It uses the fp32 model, so call it on an engine's worker."""
    start_torch()
    from dragoman_model.maps import position_tables

    config = model.checkpoint.config
    tables = position_tables(model.readable, min(MAX_POSITIONS, config.max_length))
    rounded = {name: table.round(DECIMALS).tolist() for name, table in tables.items()}
    return Positions.model_validate({"model": model.name, "positions": config.positions, **rounded})
