"""Costly and large files of HTML, XML, Markdown and EPUB."""

from collections.abc import Iterator

from benchmarks.hard_files.samples import BOOK_CHARACTERS, SENTENCE, SampleFile, book_paragraphs, fill, pack, text_file


def wide_tables() -> bytes:
    """Build 350 kB of Markdown tables with 500 columns. A parser adds the cells that each short row lacks."""
    table = "|a" * 500 + "|\n" + "|-" * 500 + "|\n" + "|b\n" * 500 + "\n"
    return fill("", table, size=350_000)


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


def epub(chapters: list[str]) -> bytes:
    """Build a book from the bodies of its chapters."""
    numbers = range(len(chapters))
    items = "".join(f'<item id="c{n}" href="{n}.xhtml" media-type="application/xhtml+xml"/>' for n in numbers)
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    package = f'<package version="3.0"><metadata/><manifest>{items}</manifest><spine>{spine}</spine></package>'
    container = '<container><rootfile full-path="book.opf"/></container>'
    parts = {"mimetype": "application/epub+zip", "META-INF/container.xml": container, "book.opf": package}
    return pack(parts | {f"{n}.xhtml": f"<html><body>{body}</body></html>" for n, body in enumerate(chapters)})


def many_chapters() -> bytes:
    """Build a book with nearly as many parts and tags as the limits allow, and hardly any text."""
    return epub([f"<p>{SENTENCE}</p>", *["<b>1</b>" * 50] * 9_000])


HARD_FILES: dict[str, SampleFile] = {
    "markdown with wide tables": SampleFile("tables.md", "markdown", wide_tables),
    "markdown of dashes": text_file("dashes.md", "markdown", "", "- ", "a"),
    "mdx with open braces": SampleFile("braces.mdx", "markdown", lambda: fill("{/**/}\n", "1 {\n", size=1_000_000)),
    "epub with many chapters": SampleFile("chapters.epub", "epub", many_chapters),
    "html with data in a script": text_file("script.html", "html", f"<p>{SENTENCE}<script>", "1\t22\t", "</script>"),
    "html with double spaces": SampleFile("spaces.html", "html", lambda: fill("<p>", "word  ", size=18_000_000)),
    "xml with double spaces": text_file("spaces.xml", "xml", "<p>", "word  ", "</p>"),
}
REAL_FILES: dict[str, SampleFile] = {
    "html book": SampleFile("book.html", "html", html_book),
    "markdown book": SampleFile("book.md", "markdown", markdown_book),
}
