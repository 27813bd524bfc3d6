"""Describe how a model encodes the order of its tokens, as numbers that can be plotted."""

from dragoman.attention.inspection import Arrays
from dragoman.catalog.model import ModelFiles
from dragoman.schemas import Positions

DECIMALS = 4


def describe_positions(model: ModelFiles, tables: Arrays) -> Positions:
    """Return the positional encodings or relative biases, from the answer to `PositionTables`."""
    rounded = {name: table.round(DECIMALS).tolist() for name, table in tables.items()}
    return Positions.model_validate({"model": model.name, "positions": model.config.positions, **rounded})
