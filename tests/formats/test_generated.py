"""Seeded documents of every format, through translators that need no model."""

import random

import pytest

from dragoman.errors import DragomanError
from dragoman.formats.base import Languages
from tests.support.documents import (
    at_random,
    backwards,
    open_document,
    passage_texts,
    same,
    through,
    unzipped,
    uppercase,
    zipped,
)
from tests.support.generated import FORMATS, assert_same_markup, generated, structure

TEXT_FORMATS = [name for name in FORMATS if name != "docx"]


@pytest.fixture(params=[range(15), pytest.param(range(15, 70), marks=pytest.mark.slow)], ids=["few", "many"])
def seeds(request):
    return request.param


@pytest.mark.parametrize("format", FORMATS)
def test_a_translator_that_returns_its_input_changes_nothing(format, seeds):
    for seed in seeds:
        content = generated(format, seed)
        result = through(content, format, same)
        assert structure(result, format) == structure(content, format), seed


@pytest.mark.parametrize("format", ["text", "wrapped", "html", "xml", "markdown", "srt", "vtt"])
def test_all_but_the_words_comes_back_byte_for_byte(format, seeds):
    for seed in seeds:
        source = generated(format, seed).decode()
        result = through(source, format, uppercase)
        # A subtitle is wrapped anew, and a break inside a sentence takes the place of its spaces.
        spaces = {ord(" "): None, ord("\n"): None} if format in ("srt", "vtt") or "<br" in source else {}
        assert result != source
        assert result.lower().translate(spaces) == source.lower().translate(spaces), seed
        assert open_document(source, format)[0].write({}, Languages("en", "de")) == source


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("links", ["true", "wrong"])
def test_no_tag_is_lost_doubled_or_misnested_whatever_the_links(format, links, seeds):
    for seed in seeds:
        content = generated(format, seed)
        result = through(content, format, backwards if links == "true" else at_random(seed))
        assert_same_markup(structure(content, format)[0], structure(result, format)[0], format, seed)


@pytest.mark.parametrize("format", TEXT_FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(format, encoding, line_end):
    clean = next(text for seed in range(60) if "é" in (text := generated(format, seed).decode()))
    saved = clean.replace("\n", line_end).encode(encoding)
    assert passage_texts(saved, format) == passage_texts(clean, format)
    expected = through(clean.encode(), format).decode().replace("\n", line_end)
    result = through(saved, format).decode("utf-8" if encoding == "cp1252" else encoding)
    assert result.replace("UTF-16", "UTF-8").replace("UTF-32", "UTF-8") == expected


@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_file_is_read_or_refused_and_never_breaks_the_parser(format, seeds):
    scraps = [*'<>&"\\[]*_`|\n\r{}%-:# ', "-->", "</", "<!--", "<![CDATA[", "é", "\U00100000", "&#0;", "msgstr", "!["]
    for seed in range(6 * seeds.start, 6 * seeds.stop):
        rng, content = random.Random(seed), generated(format, seed)
        parts = unzipped(content) if format == "docx" else {"word/document.xml": content}
        text = parts["word/document.xml"].decode()
        for _ in range(rng.randint(1, 6)):
            offset, other = rng.randrange(len(text) + 1), rng.randrange(len(text) + 1)
            scrap = rng.choice([*scraps, "", text[other : other + 30]])
            text = text[:offset] + scrap + text[offset + rng.randrange(4) :]
        damaged = zipped(parts | {"word/document.xml": text}) if format == "docx" else text.encode()
        try:
            open_document(damaged, format)
        except DragomanError as error:
            assert "Line" in error.message, seed  # noqa: PT017 - most are read
            continue
        open_document(through(damaged, format, at_random(seed)), format)
