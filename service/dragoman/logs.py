"""The server's log: plain lines or JSON, each with the id of the request that it is about, and never a user's text."""

import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

from dragoman.errors import DragomanError
from dragoman.settings import LogFormat, LogLevel

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class Formatter(logging.Formatter):
    """Format a record as a plain line or as JSON. In JSON, the record's `fields` become more keys."""

    def __init__(self, form: LogFormat) -> None:
        super().__init__()
        self._form = form

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        request, message, trace = request_id.get(), record.getMessage(), None
        if record.name == "asyncio":  # its later lines quote the task and its error, which may hold a user's text
            message = message.partition("\n")[0]
        if record.exc_info and (error := record.exc_info[1]):
            trace = _format_traceback(error, may_hold_text=bool(request) or record.name == "asyncio")
        if self._form == "plain":
            line = f"{time} {record.levelname:<7} {f'[{request}] ' if request else ''}{message}"
            return f"{line}\n{trace}" if trace else line
        entry: dict[str, Any] = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        entry |= {"message": message.encode(errors="replace").decode(), "request_id": request, "trace": trace}
        entry |= getattr(record, "fields", {})
        return orjson.dumps({name: value for name, value in entry.items() if value is not None}).decode()


def configure(form: LogFormat, level: LogLevel) -> None:
    """Log to standard error. `level` is for Dragoman's own lines; other libraries log only warnings and errors."""
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(form))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    # No line shows its source file, thread or process. The logging HOWTO gives these ways to save finding them.
    logging._srcfile = None
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    for package in ("dragoman", "dragoman_model"):
        logging.getLogger(package).setLevel(level.upper())


def log_internal_error() -> DragomanError:
    """Log the exception that is being handled, and return what to tell the caller."""
    logging.getLogger("dragoman.requests").exception("A request failed.")
    return DragomanError("internal_error", "The server failed. Its log has the cause.")


def adopt_hub_logger() -> None:
    """Deny the hub's client a handler of its own, so that its warnings are logged like ours."""
    hub_logger = logging.getLogger("huggingface_hub")
    hub_logger.handlers.clear()
    # It adds the handler when it is imported, which waits for the first download.
    hub_logger.addHandler = lambda hdlr: None  # type: ignore[method-assign]


def _format_traceback(error: BaseException, *, may_hold_text: bool) -> str:
    """Format a traceback. In a request, an error's message may quote the text, so only known safe kinds keep it."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    parts = []
    for link in reversed(chain):
        is_safe = isinstance(link, OSError | MemoryError) or type(link).__module__.startswith("torch")
        message = "(its message may hold a user's text)" if may_hold_text and not is_safe else str(link)
        frames = "".join(traceback.format_tb(link.__traceback__))
        parts.append(f"Traceback (most recent call last):\n{frames}{type(link).__name__}: {message}")
    return "\nThat led to:\n".join(parts).encode(errors="replace").decode()
