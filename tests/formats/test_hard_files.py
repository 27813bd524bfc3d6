"""The files that the benchmarks send to a server to strain its parsers."""

from benchmarks.hard_files import HARD_FILES
from dragoman.formats.names import FORMATS


def test_every_format_has_a_hard_file():
    assert {file.format for file in HARD_FILES.values()} == set(FORMATS)
