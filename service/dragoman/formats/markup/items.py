"""Separating inline elements that are not one sentence: a row of links, or two whose words would run together."""

from collections.abc import Callable, Iterator
from itertools import islice

from dragoman.formats.passage import Piece, Role, depth_change, has_words

CONTROLS = frozenset(("a", "button", "label"))


def separate_items(pieces: list[Piece], holds_whole_words: Callable[[str], bool]) -> Iterator[Piece]:
    """Yield the pieces with a sentence boundary between such items. `holds_whole_words` takes an element's name."""
    pieces = _keep_chapter_number(pieces)
    if Role.OPEN not in (piece.role for piece in pieces):
        yield from pieces
        return
    depth, outside_controls = 0, []
    for piece in pieces:
        if piece.text in CONTROLS:
            depth = max(0, depth + depth_change(piece))
        if not depth:
            outside_controls.append(piece)
    is_menu = not has_words(outside_controls)
    before, closed = "", ""  # the last character so far, and the name of an element that has just ended
    for index, piece in enumerate(pieces):
        if piece.role is Role.OPEN and before:
            after = next((later.text for later in pieces[index : index + 8] if later.role is Role.TEXT), " ")[:1]
            starts_word = before.islower() and after.isupper() and (closed or holds_whole_words(piece.text))
            are_separate = closed and (holds_whole_words(closed) or holds_whole_words(piece.text))
            would_touch = before.isalnum() and after.strip(" .,")
            if starts_word or (are_separate and would_touch) or (is_menu and piece.text in CONTROLS):
                yield Piece(Role.BOUNDARY, piece.start, piece.start)
                before = ""
        if (
            piece.role is Role.TEXT
            and closed
            and before.isdigit()
            and piece.text[:2].istitle()
            and piece.text[1:2].islower()
        ):
            yield Piece(Role.BOUNDARY, piece.start, piece.start)  # after a footnote's number: <a>1</a>The door
        if piece.role not in (Role.OPEN, Role.MARK):
            closed = piece.text if piece.role is Role.CLOSE else ""
        before = piece.text[-1:] if piece.role is Role.TEXT else " " if piece.role is Role.SPACE and before else before
        yield piece


def _keep_chapter_number(pieces: list[Piece]) -> list[Piece]:
    """Keep an I that has the first line to itself. It is a Roman numeral, and a model would read a pronoun."""
    words = list(islice((piece for piece in pieces if piece.role in (Role.TEXT, Role.OBJECT, Role.BREAK)), 3))
    if not words or words[0].text not in ("I", "I."):
        return pieces
    if words[1:] and (words[1].role is not Role.BREAK or any(word.text[:1].islower() for word in words[2:])):
        return pieces
    return [Piece(Role.MARK, piece.start, piece.end) if piece is words[0] else piece for piece in pieces]
