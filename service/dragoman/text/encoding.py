"""Decoding a file's bytes as text. chardet names the encoding, and anything that it had to guess is reported."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import chardet

# Only the encodings that people use: each rare candidate would be one more way to misread a short file.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "cp866"),
    *("iso8859-2", "koi8-r", "gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949"),
)
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
FILE_SIGNATURES = {  # the first bytes of the files that people mistake for text files
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a ZIP file, such as a DOCX or an ODT",
    OLE_SIGNATURE: "an old or encrypted Office file",
    b"{\\rtf": "an RTF file",
    b"\x1f\x8b": "a gzip file",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\xde\x12\x04\x95": "a compiled gettext catalogue",
}
MAX_DECLARATION_OFFSET = 16_000  # bytes
BINARY_CHARACTER = re.compile("[\x00-\x06\x0e-\x17]")
LINE_END = re.compile(r"\r\n|\r|\n")
GUESS_MESSAGE = "The file is not Unicode, so its encoding was guessed: {}. If letters look wrong, save it as UTF-8."


class DecodeError(ValueError):
    """The bytes are not text. `code` is the error code to report."""

    def __init__(self, code: Literal["unsupported_format", "damaged_document"], message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Decoded:
    """A file's text, and how to save its translation: in the file's own encoding if that is Unicode, else in UTF-8."""

    text: str
    encoding: str  # to save in
    mark: bytes  # the byte order mark to save with
    charset: str | None  # what a declaration in the saved file must say, unless it says so already
    guessed_encoding: str | None  # what the file was read as, if it is not Unicode and declares no encoding

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)

    def encode_chunks(self, chunks: Iterable[str]) -> Iterator[bytes]:
        yield self.mark
        yield from (chunk.encode(self.encoding) for chunk in chunks)


def decode(
    content: bytes, declaration: re.Pattern[str] | None = None, forbidden: re.Pattern[str] = BINARY_CHARACTER
) -> Decoded:
    """Decode a text file. Raises `DecodeError` for another kind of file, or if the text matches `forbidden`.

    `declaration` captures the encoding that the file declares, which is used only if the bytes are not Unicode.
    """
    for signature, kind in FILE_SIGNATURES.items():
        if content.startswith(signature):
            advice = "Save it as DOCX or plain text, or if it has sheets or slides, as XLSX or PPTX."
            raise DecodeError("unsupported_format", f"This is {kind}, not a text file. {advice}")
    # chardet names no encoding for text with many control characters, such as a terminal's colour codes.
    detected = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)["encoding"] or "utf-8"
    is_utf = detected.lower().startswith("utf")
    is_unicode = is_utf or content.isascii()
    declared = _declared_codec(content[:MAX_DECLARATION_OFFSET].decode("latin-1"), declaration)
    if is_unicode or not declared or declared.startswith("utf"):
        declared = None
    text = _decode_as(content, declared or detected, forbidden)

    encoding = codecs.lookup(detected).name if is_utf else "utf-8"
    mark = content[: len("".encode(encoding))]  # a codec that reads a mark also writes one, of the same length
    encoding = encoding.removesuffix("-sig")
    charset = encoding.removesuffix("-le").removesuffix("-be")
    if encoding in ("utf-16", "utf-32"):  # these would write this machine's byte order, and a second mark
        encoding += "-le" if mark.startswith(codecs.BOM_LE) else "-be"
    is_declared_right = (_declared_codec(text, declaration) or "").startswith(charset)
    guessed = None if is_unicode or declared else detected
    return Decoded(text, encoding, mark, None if is_declared_right else charset.upper(), guessed)


def _decode_as(content: bytes, encoding: str, forbidden: re.Pattern[str]) -> str:
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = len(LINE_END.findall(content[: error.start].decode(encoding, "replace"))) + 1
        name = encoding.upper().removesuffix("-SIG")
        raise DecodeError("damaged_document", f"Line {line} is not {name} text. Save the file as UTF-8.") from None
    if text.startswith("\ufffe"):  # a byte order mark, read backwards because the file fails in its own byte order
        raise DecodeError("damaged_document", "This is damaged UTF-16 text. Save the file again, as UTF-8.")
    if match := forbidden.search(text):
        line = len(LINE_END.findall(text, 0, match.start())) + 1
        message = f"Line {line} has the control character U+{ord(match[0]):04X}, so this is not a text file."
        raise DecodeError("unsupported_format", f"{message} Save its text as UTF-8, without that character.")
    return text


def _declared_codec(text: str, declaration: re.Pattern[str] | None) -> str | None:
    """Return Python's name for the encoding that the text declares, or None if it declares no usable one."""
    if not (declaration and (match := declaration.search(text, 0, MAX_DECLARATION_OFFSET))):
        return None
    try:
        b"a".decode(match[1], "ignore")  # raises for a codec that is not for text, such as zlib
    except (LookupError, ValueError):
        return None
    name = codecs.lookup(match[1]).name
    if name.startswith(("unicode", "raw", "idna", "puny", "undefined")):  # codecs of Python's, but not of files
        return None
    return "cp1252" if name in ("ascii", "iso8859-1") else name  # as browsers read these
