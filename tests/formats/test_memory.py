"""Parsing takes little memory for what is kept, and stops early at what is past a limit."""

import tracemalloc
from dataclasses import replace

import pytest

from benchmarks.hard_files.markup import wide_tables
from benchmarks.hard_files.office import word_file, word_paragraph
from benchmarks.hard_files.samples import fill
from benchmarks.hard_files.subtitles import CUE, VTT_CUE
from dragoman.errors import DragomanError
from dragoman.formats.registry import open_texts
from tests.support.documents import OPTIONS, open_document, passage_texts, through, unzipped

SIZE = 300_000
MAX_COPIES = 8  # of the source. An object for each small piece of it would take 20 times its size or more
SMALL_LIMITS = replace(OPTIONS, max_characters=1000, max_markup=40_000)


@pytest.fixture
def peak_memory():
    """Give a function that returns the most bytes that Python has held at once since the test began."""
    open_document("café", "text")  # loads chardet's tables
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


def build(format, before, unit, after):
    content = fill(before, unit, after, SIZE)
    return word_file(content) if format == "docx" else content


@pytest.mark.parametrize(
    ("format", "before", "unit", "after"),
    [
        ("html", "Hello<script>", "1\t22\t", "</script>"),
        ("html", "Hello<p>", "1\t22\t", ""),
        ("html", "Hello<hr ", "a=b ", ">"),
        ("markdown", "Hello\n\n<style>", "1\t22\t", "</style>"),
        ("xml", "<r><p>Hello</p><p><![CDATA[", "1\t22\t", "]]></p></r>"),
        ("xml", '<r><p>Hello</p><p translate="no">', '<a b="cc" d="ee"/>', "</p></r>"),
        ("po", 'msgid "Hello"\nmsgstr ""\n', 'msgid "It is translated already"\nmsgstr "Es ist schon fertig"\n', ""),
        ("docx", word_paragraph("Hello"), '<w:p a="bb" c="dd" e="ff"/>', ""),
        ("docx", word_paragraph("Hello") + "<w:p><w:r><w:drawing>", '<a b="cc" d="ee"/>', "</w:drawing></w:r></w:p>"),
    ],
)
def test_what_is_kept_is_not_cut_up(format, before, unit, after, peak_memory):
    assert passage_texts(build(format, before, unit, after), format) == ["Hello"]
    assert peak_memory() < MAX_COPIES * SIZE


@pytest.mark.parametrize(
    ("format", "before", "unit", "after", "code"),
    [
        ("html", "<p>", "word  ", "", "text_too_long"),
        ("html", "<p>a", "1\t22\t", "", "text_too_long"),
        ("html", "<p>", "a word<br>", "", "text_too_long"),
        ("html", "<img alt='", "word  ", "'>", "text_too_long"),
        ("xml", "<p>", "word  ", "</p>", "text_too_long"),
        ("xml", "<p>", "a word<br/>", "</p>", "text_too_long"),
        ("wrapped", "", "two words\n", "", "text_too_long"),
        ("srt", CUE, "two words\n", "", "text_too_long"),
        ("vtt", VTT_CUE, "<00:01.500>word ", "", "text_too_long"),
        ("po", "", 'msgid "word"\nmsgstr ""\n', "", "text_too_long"),
        ("po", "msgid ", '"a" ', '\nmsgstr ""', "document_too_large"),
        ("po", 'msgid "', "} ", '"\nmsgstr ""', "document_too_large"),
        ("markdown", "", "- ", "a", "document_too_large"),
        ("markdown", "", "1]", "", "document_too_large"),
    ],
)
def test_a_limit_is_checked_while_reading(format, before, unit, after, code, peak_memory):
    with pytest.raises(DragomanError) as refusal:
        open_document(build(format, before, unit, after), format, SMALL_LIMITS)
    assert refusal.value.code == code
    assert peak_memory() < MAX_COPIES * SIZE


@pytest.mark.parametrize(
    ("format", "source"),
    [("html", "<p>\n abc \t def  </p>"), ("xml", "<p>\n abc \t def  </p>"), ("srt", f"{CUE}- abcdef\n- 1234")],
)
def test_an_early_check_does_not_count_what_is_not_translated(format, source):
    assert passage_texts(source, format, replace(OPTIONS, max_characters=6)) in (["abc def"], ["abcdef"])


def test_the_cells_that_a_short_row_lacks_count_as_markup():
    with pytest.raises(DragomanError, match="--max-markup"):
        open_document(wide_tables()[:20_000], "markdown")
    table = "a|b|c|d|e|f\n-|-|-|-|-|-\n" + "g\n" * 10  # 22 markup characters, and 50 missing cells
    assert len(open_texts([table, table], "markdown", replace(OPTIONS, max_markup=144))) == 2
    with pytest.raises(DragomanError, match="has 144 tags"):
        open_texts([table, table], "markdown", replace(OPTIONS, max_markup=143))


def test_a_picture_is_not_unpacked_to_read_or_write_a_word_file(peak_memory):
    content = word_file(word_paragraph("Hello").encode(), {"blank.jpg": bytes(10 * SIZE)})
    tracemalloc.reset_peak()
    result = through(content, "docx")
    assert peak_memory() < 3 * SIZE
    assert unzipped(result)["word/media/blank.jpg"] == bytes(10 * SIZE)
