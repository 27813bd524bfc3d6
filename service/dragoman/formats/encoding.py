"""From a file's bytes to its text, and back: in the same encoding if that is Unicode, and in UTF-8 if not."""

import codecs
import re
from dataclasses import dataclass

from turbohtml.detect import detect

from dragoman.errors import DragomanError

OLE = b"\xd0\xcf\x11\xe0"
FOREIGN = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a ZIP file, such as a DOCX or an ODT",
    OLE: "an old or encrypted Office file",
    b"{\\rtf": "an RTF file",
    b"\x1f\x8b": "a gzip file",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\xde\x12\x04\x95": "a compiled gettext catalogue",
}
MARKS = {  # UTF-32 first: its little-endian mark begins like UTF-16's
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
WESTERN = "cp1252"
SAMPLE = 16_000  # bytes in which a declaration is looked for
# Bytes that may be letters. Quotation marks, or a £ before a number, tell nothing, and mislead the detector.
IN_WORDS = re.compile(rb"[\x80-\xff]{3,}|(?<=[A-Za-z])[\xa1-\xff]|[\xa1-\xff](?=[A-Za-z\xa1-\xff])")
FEWEST_TO_GUESS = 8  # of those, and one byte in a hundred
NOT_ASCII = bytes(range(128, 256))
BINARY = re.compile("[\x00-\x06\x0e-\x17]")
LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str  # of the result
    mark: bytes = b""
    charset: str | None = None  # what a declaration must say, if the one in the text is not true of the result
    is_guess: bool = False

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)


def decode(data: bytes, declaration: re.Pattern[str] | None = None) -> Decoded:
    """`declaration` finds the name of the encoding in the text. It counts only if the bytes are not Unicode."""
    for start, what in FOREIGN.items():
        if data.startswith(start):
            raise DragomanError("unsupported_format", f"This is {what}, and not a text file of this format.")
    mark = next((mark for mark in MARKS if data.startswith(mark)), b"")
    encoding = MARKS.get(mark) or _wide_encoding(data) or ("utf-8" if _is_mostly_utf8(data) else None)
    is_guess = False
    if not (read_as := encoding or _declared(data[:SAMPLE].decode("latin-1"), declaration)):
        read_as = _guessed(data)
        is_guess = read_as != WESTERN
    try:
        text = data[len(mark) :].decode(read_as)
    except UnicodeDecodeError as error:
        line = len(LINE_END.findall(data[len(mark) :][: error.start].decode(read_as, "replace"))) + 1
        name = read_as.removeprefix("whatwg-").upper()
        raise DragomanError("damaged_document", f"Line {line} is not {name} text. Save the file as UTF-8.") from None
    if binary := BINARY.search(text):
        line = len(LINE_END.findall(text, 0, binary.start())) + 1
        message = f"Line {line} has the control character U+{ord(binary[0]):04X}, so this is not a text file."
        raise DragomanError("unsupported_format", message)
    charset = (encoding or "utf-8").removesuffix("-le").removesuffix("-be")
    declared = declaration.search(text, 0, SAMPLE) if declaration else None
    is_true = declared is not None and (_codec(declared[1]) or "").startswith(charset)
    return Decoded(text, encoding or "utf-8", mark, None if is_true else charset.upper(), is_guess)


def _wide_encoding(data: bytes) -> str | None:
    """UTF-16 with no mark: the other half of each ASCII character is 0."""
    even, odd = data[:SAMPLE:2].count(0), data[1:SAMPLE:2].count(0)
    if max(even, odd) <= max(4 * min(even, odd), min(len(data), SAMPLE) // 8):
        return None
    return "utf-16-be" if even > odd else "utf-16-le"


def _is_mostly_utf8(data: bytes) -> bool:
    """One bad byte in UTF-8 is damage, and reading it all as another encoding would garble every accent."""
    text = data.decode("utf-8", "surrogateescape")
    good = text.encode("utf-8", "ignore")
    bad = len(data) - len(good)
    return not bad or len(good) - len(good.translate(None, NOT_ASCII)) >= 4 * bad


def _declared(text: str, declaration: re.Pattern[str] | None) -> str | None:
    found = declaration.search(text) if declaration else None
    name = _codec(found[1]) if found else None
    if name in ("ascii", "iso8859-1"):  # as browsers read them
        return WESTERN
    return None if name is None or name.startswith(("utf", "unicode", "raw", "idna", "puny", "undefined")) else name


def _guessed(data: bytes) -> str:
    data = data[:1_000_000]
    unusual = sum(map(len, IN_WORDS.findall(data)))
    guess = detect(data) if unusual >= max(FEWEST_TO_GUESS, len(data) // 100) else None
    is_western = guess is None or guess.encoding in (None, "windows-1252", "UTF-8")
    return WESTERN if guess is None or is_western or not guess.codec else guess.codec


def _codec(label: str) -> str | None:
    try:
        b"a".decode(label, "ignore")  # refuses what is no text encoding, such as zlib
        return codecs.lookup(label).name
    except (LookupError, ValueError):
        return None
