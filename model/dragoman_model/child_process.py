"""Run the work of a first start in a short-lived child process, so that its memory is given back afterwards.

Python cannot unload PyTorch or Numba's compiler, and each keeps about 200 MB. The child is a plain subprocess, since
multiprocessing would run the user's script again. It reads pickled tasks from its standard input, and ends as soon as
that is closed, which also happens if the parent is killed. Its log records and errors go back to the parent.
"""

import atexit
import gc
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from logging.handlers import QueueHandler
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Literal, NamedTuple, cast

from dragoman_model.lazy_torch import limit_threads, thread_limit

logger = logging.getLogger(__name__)

Library = Literal["pytorch", "numba"]  # what a task loads. A child serves only one, so that it never holds both
Task = Callable[[], object]  # it must be picklable. Its result is dropped, so it has to write that to disk

IDLE_SECONDS = 3.0  # a child waits so long for another task, which then need not import its library again
MAX_CHILDREN = 2  # at once, so that one long calibration holds up no other model
MIN_MEMORY_FOR_SEVERAL = 2 * 10**9  # under a lower memory limit, there is one child at a time
ALLOCATIONS_PER_COLLECTION = 100_000  # in the child. Python's default of 700 slows imports and the compiler
BOOTSTRAP = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve_parent; serve_parent()"
# By default these libraries' threads spin while they wait, which on busy cores makes the work many times as slow.
DEFAULT_VARIABLES = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_NUM_THREADS": "1"}
GREETING = b"The child is ready.\n"

_is_child = False


class ChildTracebackError(Exception):
    """Holds the traceback of an error in the child, and stands as that error's cause in the parent."""


class _Outcome(NamedTuple):
    error: Exception | None = None
    trace: str = ""


def run_in_child(library: Library, task: Task) -> bool:
    """Run a task in a child and raise its error, if any. Return False if the caller should do the work itself.

    That is so in a process that has PyTorch already, where little is left to save, and where no child can be started.
    """
    # In a frozen or embedding application, `sys.executable` is that application.
    if _is_child or "torch" in sys.modules or "python" not in Path(sys.executable or "").name.lower():
        return False
    with _pool.borrow(library) as child:
        if child is None:
            return False
        error, trace = child.run(task)
    if error:
        raise error from ChildTracebackError(trace)
    return True


def fit_children_to_memory(limit: int | None) -> None:
    """Choose how many children may run at once. A container's memory `limit` counts them together with the parent."""
    _pool.max_busy = 1 if limit and limit < MIN_MEMORY_FOR_SEVERAL else MAX_CHILDREN


@atexit.register
def end_idle_children() -> None:
    """End the children that are waiting for another task."""
    _pool.end_idle()


class _Child:
    """The parent's end of one child process."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self._process = subprocess.Popen(
            [sys.executable, "-c", BOOTSTRAP, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=DEFAULT_VARIABLES | os.environ,
        )
        self._tasks, self._replies = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def wait_until_ready(self) -> None:
        """Skip whatever Python's start-up files print. Raise OSError if the child ends first."""
        if not any(line.endswith(GREETING) for line in self._replies):
            raise OSError(f"it ended with status {self._process.wait()}")

    def run(self, task: Task) -> _Outcome:
        """Send a task, and log the child's records until it is done."""
        with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
            _send(self._tasks, (pickle.dumps(task), thread_limit()))
            while isinstance(reply := pickle.load(self._replies), logging.LogRecord):
                if (named := logging.getLogger(reply.name)).isEnabledFor(reply.levelno):
                    named.handle(reply)
            return cast(_Outcome, reply)
        status = self._process.wait()
        if os.name == "posix" and status == -signal.SIGKILL:
            raise MemoryError("The process that prepares models was killed, probably for lack of memory. Allow more.")
        raise ChildProcessError(f"The process that prepares models ended with status {status}.")

    def end(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError), self._process:  # closes the pipes, and waits
            pass


class _Pool:
    """Lends out children. There are never more than `max_busy`, idle ones included."""

    def __init__(self) -> None:
        self.max_busy, self._busy = MAX_CHILDREN, 0
        self._idle: dict[_Child, threading.Timer] = {}
        self._changed = threading.Condition()

    @contextmanager
    def borrow(self, library: Library) -> Iterator[_Child | None]:
        with self._changed:
            self._changed.wait_for(lambda: self._busy < self.max_busy)
            self._busy += 1
            if child := next((idle for idle in self._idle if idle.library == library and idle.is_alive), None):
                self._idle.pop(child).cancel()
            else:
                self.end_idle()
        is_reusable = False
        try:
            child = child or _start_child(library)
            yield child
            is_reusable = True
        finally:
            with self._changed:
                if child and is_reusable:
                    self._idle[child] = timer = threading.Timer(IDLE_SECONDS, self._end_if_idle, [child])
                    timer.daemon = True
                    timer.start()
                elif child:
                    child.end()
                self._busy -= 1
                self._changed.notify()

    def end_idle(self) -> None:
        with self._changed:
            for child in list(self._idle):
                self._end_if_idle(child)

    def _end_if_idle(self, child: _Child) -> None:
        with self._changed:
            if timer := self._idle.pop(child, None):
                timer.cancel()
                child.end()


_pool = _Pool()


def _start_child(library: Library) -> _Child | None:
    with ExitStack() as on_failure:
        try:
            child = _Child(library)
            on_failure.callback(child.end)
            child.wait_until_ready()
        except OSError as error:
            logger.warning("A child process cannot be started (%s), so this one does the work and grows.", error)
            return None
        on_failure.pop_all()
        return child


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))  # in one call, so that the messages of two threads cannot mix
    pipe.flush()


class _ForwardingHandler(QueueHandler):
    def __init__(self, replies: IO[bytes]) -> None:
        super().__init__(SimpleQueue())
        self._replies = replies

    def enqueue(self, record: logging.LogRecord) -> None:
        _send(self._replies, record)


def serve_parent() -> None:
    """Run the parent's tasks, one after another. This is the child's main function."""
    global _is_child
    _is_child = True
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends the child
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    with Path(os.devnull).open("wb") as nowhere:  # so that nothing that a library prints is taken for a reply
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
    with suppress(OSError):  # if memory runs out, Linux is to kill this process and not the server
        Path("/proc/self/oom_score_adj").write_text("1000")
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[_ForwardingHandler(replies)], force=True)
    logging.captureWarnings(True)
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    tasks = SimpleQueue[tuple[bytes, int | None]]()
    threading.Thread(target=_read_tasks, args=(tasks,), daemon=True).start()
    with suppress(BrokenPipeError):  # the parent has ended
        replies.write(GREETING)
        replies.flush()
        while True:
            _send(replies, _run_task(*tasks.get()))
    os._exit(0)


def _read_tasks(tasks: SimpleQueue[tuple[bytes, int | None]]) -> None:
    """Queue the parent's tasks. Once the parent has ended, end this process, even in the middle of a task."""
    try:
        while True:
            tasks.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _run_task(pickled: bytes, threads: int | None) -> _Outcome:
    try:
        if threads:
            limit_threads(threads)
        pickle.loads(pickled)()
    except Exception as error:
        trace = traceback.format_exc()
        try:
            return _Outcome(pickle.loads(pickle.dumps(error)), trace)
        except Exception:  # not every error can be pickled
            return _Outcome(RuntimeError(f"{type(error).__name__}: {error}"), trace)
    return _Outcome()
