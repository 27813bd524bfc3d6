"""What crosses to and from the engine: token ids and options go in, and tokens and scores come out.

It is all plain data, with no callbacks or shared objects, so that the engine can live in another process.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dragoman.errors import ErrorCode
from dragoman_model.decoding.interface import Hypothesis, Sentence

job_ids = itertools.count()


class Job(NamedTuple):
    """One request's sentences for one model. Its `id` comes from `job_ids`."""

    id: int
    model: str
    sentences: Sequence[Sentence]
    caller: int = 0  # jobs with the same caller share one turn in the queue


class JobStarted(NamedTuple):
    """The job's first sentence has left the queue."""

    job_id: int


class SentenceDecoded(NamedTuple):
    job_id: int
    position: int  # of the sentence in its job
    hypotheses: list[Hypothesis]  # the best first


class JobFailed(NamedTuple):
    """The job will get no more results."""

    job_id: int
    code: ErrorCode
    message: str


Event = JobStarted | SentenceDecoded | JobFailed
Listener = Callable[[Event], object]  # called on any thread, so it must not block
