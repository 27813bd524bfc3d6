"""Writing a translation as Markdown, so that its text stays text and its markup is still recognised."""

import re
from collections.abc import Callable, Iterator, Mapping

import pyromark

from dragoman.formats.markup.markdown_events import BREAKS, EMPHASES, EXTENSIONS, unpack
from dragoman.formats.passage import MarkedText, Piece, Role
from dragoman.formats.writing import Spelling, respell, spelled
from dragoman.text.edits import Edited

INLINE_SYNTAX, BLOCK_SYNTAX = "\\`*_[]<>&|~$", "#+-=!{}"  # the characters that may need a backslash
MAY_BEGIN_A_BLOCK = re.compile(r"[^\w\[(\"'“„«]|\d+[.)]|_|$")
LIST_NUMBER = re.compile(r"\d+([.)])(?= |$)")
BARE_URL = re.compile(r"(?:https?://|www\.)[^\s<>|\\]++")
ANY_MARKUP = "\0"  # stands for anything but text when two parses are compared
# Syntax of the dialects, which the parser does not know. They do not all know backslashes, but they know references.
MAY_BEGIN_A_DIRECTIVE = re.compile(r":::|!!!|\?\?\?|===|///|--8<--")
MAY_BEGIN_A_STATEMENT = re.compile(r"(?:im|ex)port\s")


class MarkdownWriter:
    """Writes the plainest Markdown that parses as meant, since what a character means depends on its neighbours."""

    def __init__(self, markup_of: Callable[[Piece], str], *, is_mdx: bool) -> None:
        self._markup_of, self._is_mdx = markup_of, is_mdx

    def write(self, translation: MarkedText, spellings: Mapping[str, str], block: str) -> Spelling:
        """Write the content of a `block`, which is the parser's name for it. `spellings` are those of its source."""
        is_one_line = block in ("Heading", "Title", "TableCell")
        translation = list(self._drop_unsafe_wraps(translation))
        syntax = INLINE_SYNTAX.replace("|", "" if block == "Title" else "|") + ("{}" if self._is_mdx else "")
        usual = {character: "\\" + character for character in syntax} | dict(spellings)
        strict = usual | {character: "\\" + character for character in INLINE_SYNTAX + BLOCK_SYNTAX}
        if block == "TableCell" and usual["|"] == "|":
            usual["|"] = strict["|"]  # a bare | would end the cell
        for style in ("source", "stars", "tags"):
            for escapes in (usual, strict):
                parts = list(self._spell(translation, escapes, style, is_strict=escapes is strict))
                if _parses_as_meant(translation, list(map(spelled, parts)), is_one_line):
                    return Spelling(parts)
        return Spelling(parts)  # the last and safest spelling

    def _drop_unsafe_wraps(self, translation: MarkedText) -> Iterator[str | Piece]:
        """Replace a soft line break with a space if the next line would begin a list, a quotation or the like.

        Also drop a hard break that has nothing left before or after it, as where two words became one.
        """
        shown = [at for at, part in enumerate(translation) if _is_shown(part)] or [0]
        for at, (part, following) in enumerate(zip(translation, [*translation[1:], ""], strict=True)):
            if isinstance(part, Piece) and part.role is Role.SPACE and part.text in BREAKS:
                line = following if isinstance(following, str) else self._markup_of(following)
                is_inline = isinstance(following, Piece) and following.role is not Role.MARK and line[:1] in "*_`!"
                yield " " if MAY_BEGIN_A_BLOCK.match(line) and not is_inline else part
            elif isinstance(part, Piece) and part.text == "HardBreak" and not shown[0] < at < shown[-1]:
                yield ""
            else:
                yield part

    def _spell(
        self, translation: MarkedText, escapes: dict[str, str], style: str, *, is_strict: bool
    ) -> Iterator[Edited | str]:
        """Yield the Markdown of each part. Emphasis is written in `style`: as in the source, with stars, or as tags."""
        begins_line = True
        for part in translation:
            if isinstance(part, str):
                is_statement = self._is_mdx and part is translation[0] and MAY_BEGIN_A_STATEMENT.match(part)
                is_directive = is_statement or (begins_line and MAY_BEGIN_A_DIRECTIVE.match(part))
                yield _escape(part, escapes, {0: f"&#{ord(part[0])};"} if is_directive else {}, is_strict=is_strict)
            elif part.text in EMPHASES and style == "tags":
                yield f"</{EMPHASES[part.text]}>" if part.role is Role.CLOSE else f"<{EMPHASES[part.text]}>"
            else:
                markup = self._markup_of(part)
                yield markup.replace("_", "*") if part.text in EMPHASES and style == "stars" else markup
            begins_line = isinstance(part, Piece) and part.text in BREAKS


def _is_shown(part: str | Piece) -> bool:
    """Say whether a part gives the line that it is on some content."""
    return bool(part.strip()) if isinstance(part, str) else part.text not in (*BREAKS, *EMPHASES)


def _escape(text: str, escapes: dict[str, str], by_offset: dict[int, str], *, is_strict: bool) -> Edited:
    if is_strict:
        number = LIST_NUMBER.match(text)
        return respell(text, escapes, {number.start(1): "\\" + number[1]} if number else by_offset)
    # Many renderers link a bare URL, and would take a backslash as part of it.
    in_urls = {at: text[at] for url in BARE_URL.finditer(text) for at in range(*url.span())}
    return respell(text, escapes, in_urls | by_offset)


def _parses_as_meant(translation: MarkedText, spellings: list[str], is_one_line: bool) -> bool:
    """Say whether the parser finds the same text and emphasis again. Other markup is replaced by a simple stand-in."""
    markdown, expected = ["# " if is_one_line else ""], [ANY_MARKUP]
    for part, spelling in zip(translation, spellings, strict=True):
        if isinstance(part, str):
            markdown.append(spelling)
            expected.append(part)
        elif part.text in EMPHASES:
            markdown.append(spelling)
            expected.append(ANY_MARKUP if spelling.startswith("<") else ANY_MARKUP + part.text)
        elif part.text in ("Link", "Image"):
            markdown.append(spelling if part.role is Role.OPEN else "](u)")
            expected.append(ANY_MARKUP)
        elif not spelling.strip(" \t\r\n>\\"):
            markdown.append("\n" if "\n" in spelling and not is_one_line else " " if spelling else "")
        else:  # a footnote keeps its brackets, because it would change its meaning after ! or before (
            markdown.append("[^x]" if spelling.startswith("[^") else "<aa:>")
            expected.append(ANY_MARKUP if spelling.startswith("[^") else f"{ANY_MARKUP}aa:{ANY_MARKUP}")
    events, parsed = list(pyromark.events("".join(markdown) + "\n\n[^x]:", options=EXTENSIONS)), []
    for kind, value in map(unpack, events[:-2]):  # the last two are the footnote's definition
        emphasis = value if kind in ("Start", "End") and isinstance(value, str) and value in EMPHASES else ""
        parsed.append(str(value) if kind == "Text" else "" if kind in BREAKS else ANY_MARKUP + emphasis)
    return "".join("".join(parsed).split()) == "".join("".join([*expected, ANY_MARKUP]).split())
