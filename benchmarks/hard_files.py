"""Documents that are costly to parse although they are small enough to upload, and large ones that must pass.

Each entry of `HARD_FILES` and `REAL_FILES` has a file name, a format, and a function that builds the file's bytes.
Every format needs at least one hard file.
"""

import io
import random
import zipfile
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from dragoman.formats.names import FileFormat

LARGE_BYTES = 19_900_000  # leaves room for the form's other fields in an upload of 20 MB
MANY_TAGS = 990_000  # just under the default of --max-markup
BOOK_CHARACTERS = 2_500_000  # about 1,000 pages, which is past the default of --max-characters
WORD_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
OFFICE_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE_NAMESPACES = "http://schemas.openxmlformats.org/package/2006"
BODY_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
SENTENCE = "The house is small."
CUE = "1\n00:00:01,000 --> 00:00:02,000\n"
VTT_CUE = "WEBVTT\n\n00:01.000 --> 00:02.000\n"
SUBJECTS = ("The old teacher", "Her younger brother", "A tired traveller", "The owner of the café", "Nobody")
VERBS = ("opened", "remembered", "didn’t want to sell", "had already painted", "was looking for", "talked about")
OBJECTS = ("the red door", "a long letter", "the railway station", "their little garden", "the last boat")
ENDINGS = ("before the rain began", "on a cold morning", "while the children slept", "for the third time", "at noon")


class SampleFile(NamedTuple):
    filename: str
    format: FileFormat
    build: Callable[[], bytes]


def fill(before: str, unit: str, after: str = "", size: int = LARGE_BYTES) -> bytes:
    """Repeat `unit` for about `size` bytes, between two other strings."""
    return before.encode() + unit.encode() * (size // len(unit.encode())) + after.encode()


def word_file(body: bytes, photos: Mapping[str, bytes] | None = None) -> bytes:
    """Pack the XML of a Word document's body, and any photos by their file names."""
    types = (
        f'<Types xmlns="{PACKAGE_NAMESPACES}/content-types"><Default Extension="jpg" ContentType="image/jpeg"/>'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Override PartName="/word/document.xml" ContentType="{BODY_TYPE}"/></Types>'
    )
    relationships = (
        f'<Relationships xmlns="{PACKAGE_NAMESPACES}/relationships"><Relationship Id="rId1" '
        f'Type="{OFFICE_RELATIONSHIPS}/officeDocument" Target="word/document.xml"/></Relationships>'
    )
    namespaces = f'xmlns:w="{WORD_NAMESPACE}" xmlns:w14="http://schemas.microsoft.com/office/word/2010/wordml"'
    opening = f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\r\n<w:document {namespaces}><w:body>'
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("[Content_Types].xml", types)
        package.writestr("_rels/.rels", relationships)
        package.writestr("word/document.xml", b"".join((opening.encode(), body, b"</w:body></w:document>")))
        for name, photo in (photos or {}).items():
            package.writestr(f"word/media/{name}", photo, compresslevel=1)
    return result.getvalue()


def word_paragraph(text: str) -> str:
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def make_sentence(chance: random.Random) -> str:
    return " ".join(map(chance.choice, (SUBJECTS, VERBS, OBJECTS, ENDINGS))) + "."


def word_file_with_photos(photo_count: int, photo_bytes: int, sentence_count: int) -> bytes:
    """Build a Word file with photos of random bytes, which compress as badly as real ones do."""
    chance = random.Random(0)
    body = "".join(word_paragraph(make_sentence(chance)) for _ in range(sentence_count))
    photos = {f"image{number}.jpg": chance.randbytes(photo_bytes) for number in range(photo_count)}
    return word_file(body.encode(), photos)


def word_file_with_padding(before: str, unit: str, after: str) -> bytes:
    """Build a Word file with one sentence, whose body unpacks to 90 MB."""
    return word_file(fill(word_paragraph(SENTENCE) + before, unit, after, size=90_000_000))


def word_file_with_large_part() -> bytes:
    """Build a Word file with one sentence, and a picture that unpacks to 90 MB."""
    return word_file(word_paragraph(SENTENCE).encode(), {"blank.jpg": bytes(90_000_000)})


def word_file_with_many_attributes() -> bytes:
    attributes = " ".join(f'{name}="{name * 2}"' for name in "abcdefghijklm")
    return word_file((word_paragraph(SENTENCE) + f"<w:p {attributes}/>" * MANY_TAGS).encode())


def wide_tables() -> bytes:
    """Build 350 kB of Markdown tables with 500 columns. A parser adds the cells that each short row lacks."""
    table = "|a" * 500 + "|\n" + "|-" * 500 + "|\n" + "|b\n" * 500 + "\n"
    return fill("", table, size=350_000)


def book_paragraphs(characters: int) -> Iterator[list[tuple[str, bool]]]:
    """Yield the paragraphs of a book as runs of a few words, each with whether it is in italics."""
    chance = random.Random(0)
    while characters > 0:
        words = " ".join(make_sentence(chance) for _ in range(chance.randint(1, 9))).split()
        characters -= len(" ".join(words))
        runs: list[tuple[str, bool]] = []
        while words:
            is_italic = chance.random() < 0.05 and not (runs and runs[-1][1])
            length = chance.randint(1, 3 if is_italic else 14)
            runs.append((" ".join(words[:length]), is_italic))
            words = words[length:]
        yield runs


def word_book(characters: int = BOOK_CHARACTERS) -> bytes:
    """Build a book as Word saves it: every run has revision ids and properties, and there is one every few words."""
    chance, parts = random.Random(0), []
    font = '<w:rFonts w:ascii="Garamond" w:hAnsi="Garamond" w:cs="Times New Roman"/>'
    size = '<w:sz w:val="24"/><w:szCs w:val="24"/><w:lang w:val="en-GB"/>'

    def ids(*names: str) -> str:
        return " ".join(f'{name}="{chance.getrandbits(24):08X}"' for name in names)

    for runs in book_paragraphs(characters):
        parts.append(f"<w:p {ids('w14:paraId', 'w14:textId', 'w:rsidR', 'w:rsidRDefault', 'w:rsidP')}>")
        parts.append(f'<w:pPr><w:spacing w:after="120"/><w:jc w:val="both"/><w:rPr>{font}{size}</w:rPr></w:pPr>')
        for text, is_italic in runs:
            properties = f"<w:rPr>{font}{'<w:i/>' if is_italic else ''}{size}</w:rPr>"
            parts.append(f'<w:r {ids("w:rsidRPr")}>{properties}<w:t xml:space="preserve">{text} </w:t></w:r>')
        parts.append("</w:p>")
    return word_file("".join(parts).encode())


def marked_paragraphs(characters: int, italic: str) -> Iterator[str]:
    """Yield the paragraphs of a book, wrapped after every second run. `italic` is a template for such words."""
    for runs in book_paragraphs(characters):
        texts = [italic.format(text) if is_italic else text for text, is_italic in runs]
        yield "\n".join(" ".join(texts[start : start + 2]) for start in range(0, len(texts), 2))


def html_book(characters: int = BOOK_CHARACTERS) -> bytes:
    body = "".join(f'<p class="text">{text}</p>\n' for text in marked_paragraphs(characters, "<i>{}</i>"))
    return f'<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n<body>\n{body}</body>\n</html>\n'.encode()


def markdown_book(characters: int = BOOK_CHARACTERS) -> bytes:
    return "".join(f"{text}\n\n" for text in marked_paragraphs(characters, "*{}*")).encode()


def text_file(filename: str, format: FileFormat, before: str, unit: str, after: str = "") -> SampleFile:
    """Describe a text file that repeats `unit` up to the size of the largest upload."""
    return SampleFile(filename, format, lambda: fill(before, unit, after))


HARD_FILES: dict[str, SampleFile] = {
    "docx with a 15 MB photo": SampleFile("photo.docx", "docx", lambda: word_file_with_photos(1, 15_000_000, 300)),
    "docx with a 90 MB picture": SampleFile("picture.docx", "docx", word_file_with_large_part),
    "docx with a 90 MB comment": SampleFile("comment.docx", "docx", lambda: word_file_with_padding("<!--", "a", "-->")),
    "docx with many attributes": SampleFile("attributes.docx", "docx", word_file_with_many_attributes),
    "markdown with wide tables": SampleFile("tables.md", "markdown", wide_tables),
    "markdown of dashes": text_file("dashes.md", "markdown", "", "- ", "a"),
    "html with data in a script": text_file("script.html", "html", f"<p>{SENTENCE}<script>", "1\t22\t", "</script>"),
    "html with double spaces": SampleFile("spaces.html", "html", lambda: fill("<p>", "word  ", size=18_000_000)),
    "xml with double spaces": text_file("spaces.xml", "xml", "<p>", "word  ", "</p>"),
    "text of one long line": text_file("line.txt", "text", "", "word "),
    "wrapped text of short lines": SampleFile("lines.txt", "wrapped", lambda: b"a word or two more\n" * MANY_TAGS),
    "srt with one long cue": SampleFile("cue.srt", "srt", lambda: CUE.encode() + b"a word or two more\n" * MANY_TAGS),
    "vtt with many tags": SampleFile("tags.vtt", "vtt", lambda: (VTT_CUE + "<00:01.500>word " * MANY_TAGS).encode()),
    "po with many strings": text_file("strings.po", "po", "msgid ", '"a" ', '\nmsgstr ""\n'),
}
REAL_FILES: dict[str, SampleFile] = {
    "docx book": SampleFile("book.docx", "docx", word_book),
    "html book": SampleFile("book.html", "html", html_book),
    "markdown book": SampleFile("book.md", "markdown", markdown_book),
    "docx of photos": SampleFile("photos.docx", "docx", lambda: word_file_with_photos(20, 990_000, 300)),
}
