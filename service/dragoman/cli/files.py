"""Text files as people save them, and output that is whole or absent."""

import codecs
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dragoman.errors import DragomanError

MARKED_ENCODINGS = (  # UTF-32 first: its little-endian mark begins like UTF-16's
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)


def read_text(path: Path | None) -> str:
    """A file, or standard input, with its line ends as they are. UTF-8, unless a byte order mark says otherwise."""
    name = path or "Standard input"
    try:
        data = path.read_bytes() if path else sys.stdin.buffer.read()
    except OSError as error:
        raise DragomanError("bad_file", f"Cannot read {name}: {error.strerror}.") from None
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
def output_to(path: Path | None) -> Iterator[Callable[[str], object]]:
    """Yields a function that writes UTF-8. A file appears only if the block succeeds; a bad path fails at once."""
    if path is None:
        yield lambda text: (sys.stdout.buffer.write(text.encode()), sys.stdout.buffer.flush())
        return
    in_place = path.exists() and not path.is_file()  # a pipe or a device cannot be replaced
    final = path if in_place else path.resolve()
    draft = final if in_place else final.with_name(f".dragoman-{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            yield lambda text: file.write(text.encode())
        if not in_place:
            if final.exists():
                shutil.copymode(final, draft)
            draft.replace(final)
    except OSError as error:
        raise DragomanError("bad_file", f"Cannot write {path}: {error.strerror}.") from None
    finally:
        if not in_place and draft.exists():
            draft.unlink()
