"""Costly and large Office files."""

import io
import random
import zipfile
from collections.abc import Mapping, Sequence

from benchmarks.hard_files.samples import (
    BOOK_CHARACTERS,
    MANY_TAGS,
    SENTENCE,
    SampleFile,
    book_paragraphs,
    fill,
    make_sentence,
    pack,
)

WORD_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
OFFICE_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE_NAMESPACES = "http://schemas.openxmlformats.org/package/2006"
BODY_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
SCHEMAS = "http://schemas.openxmlformats.org"
PRESENTATION_TYPE = "application/vnd.openxmlformats-officedocument.presentationml.presentation.main+xml"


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


def presentation(slides: Sequence[str]) -> bytes:
    """Pack the XML of each slide's paragraphs as a presentation."""
    namespaces = f'xmlns:p="{SCHEMAS}/presentationml/2006/main" xmlns:r="{OFFICE_RELATIONSHIPS}"'
    namespaces += f' xmlns:a="{SCHEMAS}/drawingml/2006/main"'
    numbers = range(len(slides))
    ids = "".join(f'<p:sldId id="{256 + number}" r:id="r{number}"/>' for number in numbers)
    links = "".join(f'<Relationship Id="r{n}" Type="{OFFICE_RELATIONSHIPS}/slide" Target="s{n}.xml"/>' for n in numbers)
    parts = {
        "[Content_Types].xml": f'<Types><Override PartName="/ppt/main.xml" ContentType="{PRESENTATION_TYPE}"/></Types>',
        "ppt/main.xml": f"<p:presentation {namespaces}><p:sldIdLst>{ids}</p:sldIdLst></p:presentation>",
        "ppt/_rels/main.xml.rels": f"<Relationships>{links}</Relationships>",
    }
    for number, slide in enumerate(slides):
        parts[f"ppt/s{number}.xml"] = f"<p:sld {namespaces}><p:txBody>{slide}</p:txBody></p:sld>"
    return pack(parts)


def slide_paragraph(text: str) -> str:
    return f'<a:p><a:r><a:rPr lang="en-US"/><a:t>{text}</a:t></a:r></a:p>'


def presentation_with_many_slides() -> bytes:
    """Build a presentation with nearly as many parts as are allowed, and one sentence."""
    return presentation([slide_paragraph(SENTENCE), *[slide_paragraph("1")] * 9_900])


def presentation_with_many_runs() -> bytes:
    return presentation([slide_paragraph(SENTENCE) + slide_paragraph("1") * (MANY_TAGS // 7)])


HARD_FILES: dict[str, SampleFile] = {
    "docx with a 15 MB photo": SampleFile("photo.docx", "docx", lambda: word_file_with_photos(1, 15_000_000, 300)),
    "docx with a 90 MB picture": SampleFile("picture.docx", "docx", word_file_with_large_part),
    "docx with a 90 MB comment": SampleFile("comment.docx", "docx", lambda: word_file_with_padding("<!--", "a", "-->")),
    "docx with many attributes": SampleFile("attributes.docx", "docx", word_file_with_many_attributes),
    "pptx with many slides": SampleFile("slides.pptx", "pptx", presentation_with_many_slides),
    "pptx with many runs": SampleFile("runs.pptx", "pptx", presentation_with_many_runs),
}
REAL_FILES: dict[str, SampleFile] = {
    "docx book": SampleFile("book.docx", "docx", word_book),
    "docx of photos": SampleFile("photos.docx", "docx", lambda: word_file_with_photos(20, 990_000, 300)),
}
