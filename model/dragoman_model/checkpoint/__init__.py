"""Load a model's configuration, weights and tokenizer from a folder or the hub. No code in a checkpoint is ever run."""

from dragoman_model.checkpoint.files import CheckpointError
from dragoman_model.checkpoint.hub import locate
from dragoman_model.checkpoint.loader import Checkpoint, load_checkpoint
from dragoman_model.checkpoint.tokenizer import Direction, DirectionSet, Tokenizer

__all__ = ["Checkpoint", "CheckpointError", "Direction", "DirectionSet", "Tokenizer", "load_checkpoint", "locate"]
