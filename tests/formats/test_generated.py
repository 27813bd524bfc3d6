"""Seeded documents of every format, through translators that need no model."""

import random

import pytest

from dragoman.errors import DragomanError
from dragoman.formats.names import FORMATS
from tests.support.documents import at_random, backwards, opened, same, shouted, texts, through, unzipped, zipped
from tests.support.generated import generated, structure

SEEDS = range(60)
TEXT_FORMATS = [name for name in FORMATS if name != "docx"]


@pytest.mark.parametrize("format", FORMATS)
def test_a_translator_that_returns_its_input_changes_nothing(format):
    for seed in SEEDS:
        content = generated(format, seed)
        result = through(content, format, same)
        assert structure(result, format) == structure(content, format), seed


@pytest.mark.parametrize("format", ["text", "wrapped", "html", "xml", "markdown", "srt", "vtt"])
def test_all_but_the_words_comes_back_byte_for_byte(format):
    for seed in SEEDS:
        source = generated(format, seed).decode()
        result = through(source, format, shouted)
        # A subtitle is wrapped anew, and a break inside a sentence takes the place of its spaces.
        blanks = {ord(" "): None, ord("\n"): None} if format in ("srt", "vtt") or "<br" in source else {}
        assert result != source
        assert result.lower().translate(blanks) == source.lower().translate(blanks), seed
        assert opened(source, format)[0].write({}, ("en", "de")) == source


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("links", ["true", "wrong"])
def test_no_tag_is_lost_doubled_or_misnested_whatever_the_links(format, links):
    for seed in SEEDS:
        content = generated(format, seed)
        result = through(content, format, backwards if links == "true" else at_random(seed))
        assert structure(result, format)[0] == structure(content, format)[0], seed


@pytest.mark.parametrize("format", TEXT_FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(format, encoding, line_end):
    clean = "".join(next(text for seed in SEEDS if "é" in (text := generated(format, seed).decode())))
    saved = clean.replace("\n", line_end).encode(encoding)
    assert texts(saved, format) == texts(clean, format)
    expected = through(clean.encode(), format).decode().replace("\n", line_end)
    result = through(saved, format).decode("utf-8" if encoding == "cp1252" else encoding)
    assert result.replace("UTF-16", "UTF-8").replace("UTF-32", "UTF-8") == expected


@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_file_is_read_or_refused_and_never_breaks_the_reader(format):
    scraps = [*'<>&"\\[]*_`|\n\r{}%-:# ', "-->", "</", "<!--", "<![CDATA[", "é", "\U00100000", "&#0;", "msgstr", "!["]
    for seed in range(400):
        chance, content = random.Random(seed), generated(format, seed)
        parts = unzipped(content) if format == "docx" else {"word/document.xml": content}
        text = parts["word/document.xml"].decode()
        for _ in range(chance.randint(1, 6)):
            at, other = chance.randrange(len(text) + 1), chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice([*scraps, "", text[other : other + 30]]) + text[at + chance.randrange(4) :]
        damaged = zipped(parts | {"word/document.xml": text}) if format == "docx" else text.encode()
        try:
            opened(damaged, format)
        except DragomanError as error:
            assert "Line" in error.message, seed  # noqa: PT017 - most are read
            continue
        opened(through(damaged, format, at_random(seed)), format)
