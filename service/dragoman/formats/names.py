"""The formats by name, and the names of files. This imports no parser, so the clients may use it."""

import re
from typing import Literal, NamedTuple

from dragoman.errors import DragomanError, quoted

FileFormat = Literal["text", "wrapped", "html", "xml", "markdown", "srt", "vtt", "po", "docx"]


class Kind(NamedTuple):
    extensions: tuple[str, ...]
    media_type: str


FORMATS: dict[FileFormat, Kind] = {
    "text": Kind(("txt", "text"), "text/plain"),
    "wrapped": Kind((), "text/plain"),
    "html": Kind(("html", "htm", "xhtml"), "text/html"),
    "xml": Kind(("xml",), "application/xml"),
    "markdown": Kind(("md", "markdown"), "text/markdown"),
    "srt": Kind(("srt",), "application/x-subrip"),
    "vtt": Kind(("vtt",), "text/vtt"),
    "po": Kind(("po", "pot"), "text/x-gettext-translation"),
    "docx": Kind(("docx",), "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
}
UNFIT = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)  # also what turns a name's letters round
LONGEST_STEM = 200  # bytes, since most file systems end at 255


def format_of(filename: str) -> FileFormat | None:
    extension = filename.rpartition(".")[2].strip().lower() if "." in filename else ""
    return next((name for name, kind in FORMATS.items() if extension in kind.extensions), None)


def require_format(filename: str) -> FileFormat:
    if (found := format_of(filename)) is None:
        known = ", ".join(f".{extension}" for kind in FORMATS.values() for extension in kind.extensions)
        message = f"The name {quoted(filename)} ends in none of {known}. Save it as one of these, or set 'format'."
        raise DragomanError("unsupported_format", message, "file")
    return found


def translated_name(filename: str, format: FileFormat, language: str) -> str:
    """letter.docx -> letter.de.docx, with no folder. A gettext template becomes a catalogue."""
    name = UNFIT.sub("_", re.split(r"[/\\]", filename)[-1]).strip()
    stem, dot, extension = name.rpartition(".")
    if not (dot and 0 < len(extension) <= 10):
        stem, extension = name, next(iter(FORMATS[format].extensions), "txt")
    stem = stem.encode()[:LONGEST_STEM].decode(errors="ignore").strip(".") or "document"
    return f"{stem}.{language}.{extension[:2] if extension.lower() == 'pot' else extension}"
