"""Choose where a document is read and written: a small fragment in this process, and all else in a worker."""

import io
import math
import multiprocessing
import zipfile
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from dragoman.formats import jobs
from dragoman.host import usable_cores
from dragoman.pipeline.executor import CHARACTERS_PER_TEXT, SHORT_CHARACTERS, TextExecutor
from dragoman.pipeline.rate_limit import Caller
from dragoman.sandbox.caps import Caps
from dragoman.sandbox.pool import LARGE_BYTES, WorkerPool
from dragoman.settings import Settings

T = TypeVar("T")
CORES_PER_PLACE = 4  # for short jobs, and for long ones: the model needs most of the time
ZIP_SIGNATURE, ZIP_ENTRY_SIGNATURE = b"PK", b"PK\x01\x02"
MAX_LISTED_ENTRIES = 500  # more would take the event loop too long to list


class DocumentJobs:
    """Runs the jobs of `formats/jobs.py`. So many `pipelines` share the machine, each with workers of its own."""

    def __init__(self, settings: Settings, executor: TextExecutor, pipelines: int) -> None:
        caps = Caps(settings.max_document_memory, settings.max_document_seconds)
        places = max(1, (settings.threads or usable_cores()) // (CORES_PER_PLACE * pipelines))
        max_jobs = math.ceil(settings.max_queued_requests / pipelines)
        self._executor = executor
        self._workers = WorkerPool((jobs.__name__,), caps, places, max_jobs, settings.max_unpacked)

    async def run(self, job: Callable[[], T], caller: Caller, size: int, *, is_accepted: bool = False) -> T:
        """Run a job on documents whose `size` is from `estimate_size`."""
        # A worker of `multiprocessing.Pool` may not start processes, so a `Translator` there has no caps.
        if size <= SHORT_CHARACTERS or multiprocessing.current_process().daemon:
            return await self._executor.run(job, [], size, is_accepted=is_accepted)
        return await self._workers.run(job, caller.id, size, is_accepted=is_accepted)

    def close(self) -> None:
        self._workers.close()


def estimate_size(content: jobs.Content) -> int:
    """Return about how many bytes a parser must read. For a ZIP file, that is the size that it unpacks to."""
    if not isinstance(content, bytes):
        return sum(len(text) + CHARACTERS_PER_TEXT for text in content)
    if not content.startswith(ZIP_SIGNATURE):
        return len(content)
    if len(content) < LARGE_BYTES and content.count(ZIP_ENTRY_SIGNATURE) <= MAX_LISTED_ENTRIES:
        with suppress(Exception), zipfile.ZipFile(io.BytesIO(content)) as package:  # the parser will name any damage
            unpacked = sum(entry.file_size for entry in package.infolist())
            return max(len(content), unpacked, SHORT_CHARACTERS + 1)  # its sizes may be false, so it gets a worker
    return max(len(content), SHORT_CHARACTERS + 1)
