"""Costly files of plain text."""

from benchmarks.hard_files.samples import MANY_TAGS, SampleFile, text_file

HARD_FILES: dict[str, SampleFile] = {
    "text of one long line": text_file("line.txt", "text", "", "word "),
    "wrapped text of short lines": SampleFile("lines.txt", "wrapped", lambda: b"a word or two more\n" * MANY_TAGS),
}
