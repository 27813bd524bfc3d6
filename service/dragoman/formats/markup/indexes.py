"""Raised and lowered text in XML, such as an exponent, a footnote's number or the ending of an ordinal."""

import re
from collections.abc import Iterator

from dragoman.formats.ordinals import is_ordinal_ending
from dragoman.formats.passage import WORD, Piece, Role, depth_change

# The start tags of HTML, JATS, DITA, DocBook and TEI, which may be escaped, as in a feed.
START_TAG = re.compile(
    r"""(?:<|&lt;)(?:\w++:)?(?:(?:su[bp]|su(?:b|per)script|inf)(?![\w.:-])|hi\s[^<>]*?rend=["']su[bp])""", re.IGNORECASE
)
HAS_ID = re.compile(r"[\s:]id\s*=")
MAX_INDEX_PIECES = 12


def read_indexes(source: str, pieces: list[Piece]) -> Iterator[Piece]:
    """Yield the pieces with each index as one mark, which stays beside its word and takes no part of it."""
    done = 0
    for at, piece in enumerate(pieces):
        if at < done:
            continue
        if piece.role is Role.OPEN and START_TAG.match(source, piece.start, piece.end):
            element = _find_element(pieces[at : at + MAX_INDEX_PIECES])
            text = " ".join(inner.text for inner in element if inner.role is Role.TEXT)
            if is_ordinal_ending(text):
                piece.is_plain_formatting = not HAS_ID.search(source, piece.start, piece.end)
            elif element and not WORD.search(text):
                piece, done = Piece(Role.MARK, piece.start, element[-1].end), at + len(element)
        yield piece


def _find_element(pieces: list[Piece]) -> list[Piece]:
    """Return the pieces from the first, which is a start tag, to its end tag. Returns none if that is not there."""
    depth = 0
    for at, piece in enumerate(pieces):
        depth += depth_change(piece)
        if not depth:
            return pieces[: at + 1] if piece.text == pieces[0].text else []
    return []
