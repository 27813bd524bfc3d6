"""Reading and rewriting a document that is a ZIP of parts. A part that is not asked for is never unpacked."""

import copy
import io
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from dragoman.errors import DragomanError
from dragoman.formats.zip_writer import LOCAL_HEADER, PackedPart, pack, write_zip

ZIP_SIGNATURE, ENTRY_SIGNATURE = b"PK", b"PK\x01\x02"
MAX_PARTS = 10_000
MAX_QUICK_PARTS = 500  # more take too long to list on an event loop
ENCRYPTED_FLAG = 1
ENCRYPTED_MESSAGE = "The document is encrypted. Save a copy with no password, and send that."
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, ValueError, NotImplementedError)


def estimate_unpacked_size(content: bytes) -> int:
    """Return the size that a ZIP file declares, if that is quick to tell, or else its own size."""
    if content.count(ENTRY_SIGNATURE) <= MAX_QUICK_PARTS:
        with suppress(Exception), zipfile.ZipFile(io.BytesIO(content)) as package:  # `ZipPackage` will name any damage
            return max(len(content), sum(entry.file_size for entry in package.infolist()))
    return len(content)


class ZipPackage:
    """A zipped document, such as a DOCX. A ZIP bomb is stopped by checking the declared sizes, and reading no more."""

    def __init__(self, content: bytes, max_unpacked: int, *, kind: str, program: str) -> None:
        """Check the list of parts. Messages call the file by its `kind`, and name a `program` that can save it."""
        self._content, self._kind, self._program = content, kind, program
        if content.count(ENTRY_SIGNATURE) > MAX_PARTS:
            raise DragomanError("document_too_large", f"The document has more than {MAX_PARTS:,} parts. Split it up.")
        with self._report_damage():
            self._zip = zipfile.ZipFile(io.BytesIO(content))
            self._check_entries(self._zip.infolist(), max_unpacked)
            self._parts = {entry.filename: self._locate(entry) for entry in self._zip.infolist()}
            if sum(len(part.name) + len(part.data) for part in self._parts.values()) > len(content):
                raise zipfile.BadZipFile("its parts overlap")  # so copying them could multiply the file's size

    @property
    def names(self) -> list[str]:
        return list(self._parts)

    def read(self, name: str) -> bytes:
        """Unpack one part."""
        entry = self._parts[name].entry
        with self._report_damage(), self._zip.open(entry) as part:
            return part.read(entry.file_size + 1)  # a bare read() would inflate past the declared size

    def rewrite(self, new_contents: Mapping[str, Iterable[bytes]]) -> bytes:
        """Return the package with new content, given in chunks, for some parts. The others are copied as they are."""
        parts = self._parts.items()
        return write_zip(pack(part, new_contents[name]) if name in new_contents else part for name, part in parts)

    def store_first(self, name: str, content: bytes) -> None:
        """Make a part the first, and leave it uncompressed, so that a program finds it at a fixed offset."""
        entry = copy.copy(self._parts.pop(name).entry) if name in self._parts else zipfile.ZipInfo(name)
        entry.compress_type = zipfile.ZIP_STORED
        self._parts = {name: pack(PackedPart(entry, name.encode(), b""), [content]), **self._parts}

    def _check_entries(self, entries: list[zipfile.ZipInfo], max_unpacked: int) -> None:
        if (size := sum(entry.file_size for entry in entries)) > max_unpacked:
            message = f"Unpacked, the document has {size:,} bytes, and the limit is {max_unpacked:,}."
            raise DragomanError("document_too_large", f"{message} Send it in parts, or raise --max-unpacked.")
        if any(entry.flag_bits & ENCRYPTED_FLAG for entry in entries):
            raise DragomanError("encrypted_document", ENCRYPTED_MESSAGE)
        if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
            raise zipfile.BadZipFile(f"it is compressed in a way that {self._program} does not read")
        if len({entry.filename for entry in entries if entry.filename}) < len(entries):
            raise zipfile.BadZipFile("two parts have the same name")

    def _locate(self, entry: zipfile.ZipInfo) -> PackedPart:
        """Find a part's name and compressed bytes in the file, without copying those bytes."""
        self._zip.open(entry).close()  # checks the part's local header, and unpacks nothing
        *_, name_length, extra_length = LOCAL_HEADER.unpack_from(self._content, entry.header_offset)
        name_start = entry.header_offset + LOCAL_HEADER.size
        start = name_start + name_length + extra_length
        if start + entry.compress_size > len(self._content):
            raise EOFError
        name = self._content[name_start : name_start + name_length]
        return PackedPart(entry, name, memoryview(self._content)[start : start + entry.compress_size])

    @contextmanager
    def _report_damage(self) -> Iterator[None]:
        try:
            yield
        except ZIP_ERRORS as error:
            cause = str(error)[:200].rstrip(".") or "it ends too soon"
            cause = "it is no ZIP file, or is cut short" if cause == "File is not a zip file" else cause
            message = f"This {self._kind} file is damaged ({cause}). Resave it in {self._program}."
            raise DragomanError("damaged_document", message) from None
