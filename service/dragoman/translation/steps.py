"""The type of the generators that translate a sentence: they yield a `DecodeRequest`, and are sent its hypotheses."""

from collections.abc import Generator
from typing import NamedTuple, TypeVar

from dragoman_model.decoding.interface import Hypothesis, Sentence

T = TypeVar("T")


class DecodeRequest(NamedTuple):
    model: str
    sentence: Sentence


Steps = Generator[DecodeRequest, list[Hypothesis], T]
