"""Costly files of programs' messages."""

from benchmarks.hard_files.samples import SampleFile, text_file

HARD_FILES: dict[str, SampleFile] = {
    "po with many strings": text_file("strings.po", "po", "msgid ", '"a" ', '\nmsgstr ""\n'),
}
