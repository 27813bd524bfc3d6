"""Inline elements that are no sentence together: a row of links, or two whose words would run into each other."""

from collections.abc import Callable, Iterator

from dragoman.formats.passage import Piece, Role, has_words

CONTROLS = frozenset(("a", "button", "label"))


def parted(pieces: list[Piece], is_whole: Callable[[str], bool]) -> Iterator[Piece]:
    """With an edge between such items. `is_whole` says of an element's name that it never holds half a word."""
    depth, outside = 0, []
    for piece in pieces:
        depth = max(0, depth + _control_step(piece))
        outside += [piece] * (not depth)
    is_menu, last, closed = not has_words(outside), "", ""
    for number, piece in enumerate(pieces):
        if piece.role is Role.OPEN and last:
            following = next((each.text for each in pieces[number : number + 8] if each.role is Role.TEXT), " ")[:1]
            is_new_word = last.islower() and following.isupper() and (closed or is_whole(piece.text))
            is_another = (
                closed and (is_whole(closed) or is_whole(piece.text)) and last.isalnum() and following.strip(" .,")
            )
            if is_new_word or is_another or (is_menu and _control_step(piece)):
                yield Piece(Role.EDGE, piece.start, piece.start)
                last = ""
        closed = piece.text if piece.role is Role.CLOSE else closed * (piece.role in (Role.OPEN, Role.MARK))
        last = piece.text[-1:] if piece.role is Role.TEXT else " " if piece.role is Role.SPACE and last else last
        yield piece


def _control_step(piece: Piece) -> int:
    return (piece.text in CONTROLS) * ((piece.role is Role.OPEN) - (piece.role is Role.CLOSE))
