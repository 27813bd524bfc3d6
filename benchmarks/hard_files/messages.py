"""Costly files of programs' messages."""

from benchmarks.hard_files.samples import MANY_TAGS, SENTENCE, SampleFile, text_file
from dragoman.formats.names import FileFormat

XLIFF = '<xliff version="1.2"><file source-language="en"><body>{}</body></file></xliff>'
BRANCHES = "{n, select, a {b} c {d} e {f} g {h} other {i}}"


def repeat(filename: str, format: FileFormat, template: str, unit: str, count: int) -> SampleFile:
    """Describe a file that has `unit` so many times in place of the {} of a template."""
    return SampleFile(filename, format, lambda: template.replace("{}", unit * count).encode())


HARD_FILES: dict[str, SampleFile] = {
    "po with many strings": text_file("strings.po", "po", "msgid ", '"a" ', '\nmsgstr ""\n'),
    "json of numbers": repeat("numbers.json", "json", f'[{{}}"{SENTENCE}"]', "1234567890.1234567,", MANY_TAGS),
    "json with many branches": repeat("branches.json", "json", "[{}0]", f'"{BRANCHES * 3}",', 7000),
    "yaml of aliases": repeat("aliases.yaml", "yaml", f"- &a {SENTENCE}\n{{}}", "- *a\n", MANY_TAGS),
    "properties with one long value": text_file("value.properties", "properties", "key=", "word "),
    "android with many references": repeat(
        "strings.xml", "android", "<resources>{}</resources>", '<string name="a">@string/b</string>', MANY_TAGS // 2
    ),
    "strings of ids": repeat("ids.strings", "strings", f'{{}}a="{SENTENCE}";', '"a_b" = "user_name";', MANY_TAGS),
    "xliff with many codes": repeat(
        "codes.xlf", "xliff", XLIFF, "<trans-unit><source>a" + '<x id="1"/>' * 30_000 + "</source></trans-unit>", 32
    ),
}
