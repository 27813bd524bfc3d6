"""Choose where a document is read and written: a small fragment in this process, and all else in a worker."""

import math
import multiprocessing
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from dragoman.formats import jobs
from dragoman.formats.zip_package import ZIP_SIGNATURE, estimate_unpacked_size
from dragoman.host import usable_cores
from dragoman.pipeline.executor import CHARACTERS_PER_TEXT, SHORT_CHARACTERS, TextExecutor
from dragoman.pipeline.rate_limit import Caller
from dragoman.sandbox.caps import Caps
from dragoman.sandbox.pool import LARGE_BYTES, WorkerPool
from dragoman.settings import Settings

T = TypeVar("T")
CORES_PER_PLACE = 4  # for short jobs, and for long ones: the model needs most of the time


class DocumentSize(NamedTuple):
    byte_count: int  # about how much a parser must read. For a ZIP file, that is the size that it unpacks to
    needs_worker: bool


class DocumentJobs:
    """Runs the jobs of `formats/jobs.py`. So many `pipelines` share the machine, each with workers of its own."""

    def __init__(self, settings: Settings, executor: TextExecutor, pipelines: int) -> None:
        caps = Caps(settings.max_document_memory, settings.max_document_seconds)
        places = max(1, (settings.threads or usable_cores()) // (CORES_PER_PLACE * pipelines))
        max_jobs = math.ceil(settings.max_queued_requests / pipelines)
        self._executor = executor
        self._workers = WorkerPool((jobs.__name__,), caps, places, max_jobs, settings.max_unpacked)

    async def run(self, job: Callable[[], T], caller: Caller, size: DocumentSize, *, is_accepted: bool = False) -> T:
        """Run a job on documents whose `size` is from `estimate_size`."""
        # A worker of `multiprocessing.Pool` may not start processes, so a `Translator` there has no caps.
        if not size.needs_worker or multiprocessing.current_process().daemon:
            return await self._executor.run(job, [], size.byte_count, is_accepted=is_accepted)
        return await self._workers.run(job, caller.id, size.byte_count, is_accepted=is_accepted)

    def close(self) -> None:
        self._workers.close()


def estimate_size(content: jobs.Content) -> DocumentSize:
    if not isinstance(content, bytes):
        size = sum(len(text) + CHARACTERS_PER_TEXT for text in content)
    elif content.startswith(ZIP_SIGNATURE):  # the sizes that it declares may be false, so it always gets a worker
        return DocumentSize(estimate_unpacked_size(content) if len(content) < LARGE_BYTES else len(content), True)
    else:
        size = len(content)
    return DocumentSize(size, size > SHORT_CHARACTERS)
