"""Text files as people save them, and output that is whole or absent."""

import codecs
import gzip
import logging
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from dragoman.errors import DragomanError
from dragoman.formats.encoding import Decoded as Decoded
from dragoman.formats.encoding import decode

STANDARD_STREAM = Path("-")
DESCRIPTOR_FOLDERS = (Path("/dev"), Path("/dev/fd"))
GZIP_MARK = b"\x1f\x8b"
MARKED_ENCODINGS = (  # UTF-32 first: its little-endian mark begins like UTF-16's
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)


def name_of(path: Path | None) -> str:
    return "standard input" if path in (None, STANDARD_STREAM) else str(path)


def read_bytes(path: Path | None) -> bytes:
    """A file or standard input, gzipped or not."""
    path, name = None if path == STANDARD_STREAM else path, name_of(path)
    try:
        with path.open("rb") if path else open(0, "rb", closefd=False) as file:
            data = file.read()
    except OSError as error:
        raise DragomanError("bad_file", f"Cannot read {name}: {error.strerror}.") from None
    try:
        return gzip.decompress(data) if data.startswith(GZIP_MARK) else data
    except (OSError, EOFError, zlib.error) as error:
        raise DragomanError("bad_file", f"{name} is a damaged or partial gzip file: {error}.") from None


def decode_file(content: bytes, path: Path | None) -> Decoded:
    """Turn a file's bytes into text, and log a warning if its encoding was guessed."""
    try:
        decoded = decode(content)
    except DragomanError as error:
        raise error.reworded(f"{name_of(path)}: {error}") from None
    if decoded.is_guess:
        logging.getLogger(__name__).warning("Warning: the encoding was guessed. Save it as UTF-8. (encoding_guessed)")
    return decoded


def read_text(path: Path | None) -> str:
    """UTF-8, unless a byte order mark says otherwise: a wrong guess would spoil a model or a score."""
    data, name = read_bytes(path), name_of(path)
    encoding = next((encoding for marks, encoding in MARKED_ENCODINGS if data.startswith(marks)), "utf-8")
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, errors="replace").count("\n") + 1
        raise DragomanError(
            "bad_file", f"{name}, line {line}: this is not {encoding.upper()} text. Save it as UTF-8."
        ) from None
    if "\0" in text:
        raise DragomanError("bad_file", f"{name} has NUL bytes, so it is binary or unmarked UTF-16. Save it as UTF-8.")
    return text


@contextmanager
def output_to(path: Path | None) -> Iterator[Callable[[str | bytes], object]]:
    """Yields a function that writes bytes, or text as UTF-8.

    A file appears only if the block succeeds; a bad path fails at once.
    """
    path = None if path == STANDARD_STREAM else path
    try:
        with _opened(path) as file:

            def write(content: str | bytes) -> None:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()

            yield write
    except BrokenPipeError:
        raise  # the reader has had enough, which needs no message
    except OSError as error:
        raise DragomanError("bad_file", f"Cannot write {path or 'standard output'}: {error.strerror}.") from None


@contextmanager
def _opened(path: Path | None) -> Iterator[BinaryIO]:
    # A pipe or a device cannot be replaced, and nor should the file that /dev/stdout leads to.
    if path is None or path.parent in DESCRIPTOR_FOLDERS or (path.exists() and not path.is_file()):
        with path.open("ab") if path else open(1, "wb", closefd=False) as file:
            yield file
        return
    final = path.resolve()
    draft = final.with_name(f".dragoman-{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            yield file
        if final.exists():
            shutil.copymode(final, draft)
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)
