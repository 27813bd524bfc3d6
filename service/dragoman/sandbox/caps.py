"""What runs inside a worker process. The kernel enforces the caps, so they hold in a parser's C or Rust code too."""

import gc
import importlib
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, TypeVar

import psutil

from dragoman.errors import DragomanError
from dragoman.host import yield_to_other_threads

T = TypeVar("T")
PARENT_CHECK_SECONDS = 0.5
OUT_OF_TIME_SIGNAL, OUT_OF_MEMORY_SIGNAL = "SIGPROF", "SIGABRT"  # Rust aborts where Python raises MemoryError


class Caps(NamedTuple):
    memory: int  # bytes that a job may add to its worker
    seconds: float  # of CPU time

    def refuse_memory(self) -> DragomanError:
        message = f"The document takes more than {self.memory / 10**6:,.0f} MB of memory to read or write."
        return DragomanError("document_too_large", f"{message} Send it in parts, or raise --max-document-memory.")

    def refuse_time(self) -> DragomanError:
        message = f"The document takes more than {self.seconds:g} s of CPU time to read or write."
        return DragomanError("document_too_large", f"{message} Send it in parts, or raise --max-document-seconds.")


class JobCrashedError(Exception):
    """A job failed unexpectedly. The message has only the error's type and its frames, and so none of a user's text."""


def prepare_worker(parent: int, modules: tuple[str, ...]) -> None:
    """Import the jobs' modules, and make the worker end with its parent, and only then."""
    for number in (signal.SIGINT, signal.SIGTERM):  # a terminal or systemd sends them to all, and jobs must drain
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(psutil.Process(parent),), daemon=True).start()
    for module in modules:
        importlib.import_module(module)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # a dying parser's last words would break the format of the log
    gc.freeze()
    yield_to_other_threads()


def run_capped(job: Callable[[], T], caps: Caps) -> T:
    try:
        with _enforce(caps):
            return job()
    except DragomanError:
        raise
    except MemoryError:
        pass  # refused below, once the traceback has let go of the job's memory
    except BaseException as error:  # a panic in Rust is not an Exception
        raise JobCrashedError("".join([*traceback.format_tb(error.__traceback__), type(error).__name__])) from None
    raise caps.refuse_memory()


@contextmanager
def _enforce(caps: Caps) -> Iterator[None]:
    """Apply the caps during the block. Only Linux has both, macOS has that on time, and Windows has neither."""
    if sys.platform == "win32":
        yield
        return
    import resource

    def limit_memory(size: int) -> None:
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_AS, (size if highest < 0 else min(size, highest), highest))

    usual, highest = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold the user's text
    limit_memory(psutil.Process().memory_info().vms + caps.memory)
    signal.setitimer(signal.ITIMER_PROF, caps.seconds)  # its signal has no handler, so it ends the process
    try:
        yield
    finally:
        limit_memory(usual)
        signal.setitimer(signal.ITIMER_PROF, 0)


def _exit_with(parent: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        while parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(PARENT_CHECK_SECONDS)
    os._exit(1)
