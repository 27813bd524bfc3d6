"""The filler and the generated prose that the files of all formats are built from."""

import io
import random
import zipfile
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from dragoman.formats.names import FileFormat

LARGE_BYTES = 19_900_000  # leaves room for the form's other fields in an upload of 20 MB
MANY_TAGS = 990_000  # just under the default of --max-markup
BOOK_CHARACTERS = 2_500_000  # about 1,000 pages, which is past the default of --max-characters
SENTENCE = "The house is small."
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


def pack(parts: Mapping[str, str]) -> bytes:
    """Zip some parts by their names. As EPUB and OpenDocument require, `mimetype` is not compressed."""
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in parts.items():
            package.writestr(name, content, zipfile.ZIP_STORED if name == "mimetype" else None)
    return result.getvalue()


def make_sentence(chance: random.Random) -> str:
    return " ".join(map(chance.choice, (SUBJECTS, VERBS, OBJECTS, ENDINGS))) + "."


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


def text_file(filename: str, format: FileFormat, before: str, unit: str, after: str = "") -> SampleFile:
    """Describe a text file that repeats `unit` up to the size of the largest upload."""
    return SampleFile(filename, format, lambda: fill(before, unit, after))
