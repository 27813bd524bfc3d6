"""A hub name or a folder -> configuration, weights and tokenizer. Nothing in a checkpoint is ever run as code."""

from dragoman_model.checkpoint.files import CheckpointError
from dragoman_model.checkpoint.hub import locate
from dragoman_model.checkpoint.loader import Checkpoint, load_checkpoint
from dragoman_model.checkpoint.tokenizer import Direction, Tokenizer

__all__ = ["Checkpoint", "CheckpointError", "Direction", "Tokenizer", "load_checkpoint", "locate"]
