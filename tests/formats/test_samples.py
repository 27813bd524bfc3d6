"""What must hold for a typical file of every format."""

import pytest

from dragoman.errors import DragomanError
from dragoman.formats.names import FORMATS
from tests.support import books, generated, messages, office, sheets, subtitles
from tests.support.documents import at_random, open_document, passage_texts, same, through

SAMPLES = books.SAMPLES | messages.SAMPLES | office.SAMPLES | sheets.SAMPLES | subtitles.SAMPLES


def test_every_format_has_a_sample_or_a_generator():
    assert {*SAMPLES, *generated.FORMATS} == set(FORMATS)


@pytest.mark.parametrize("format", [name for name in SAMPLES if name != "xliff"])  # which gains targets
def test_a_translator_that_returns_its_input_leaves_the_text(format):
    content = SAMPLES[format]()
    assert passage_texts(through(content, format, same), format) == passage_texts(content, format) != []


@pytest.mark.parametrize("format", SAMPLES)
def test_the_result_can_be_read_again_whatever_the_links(format):
    content = SAMPLES[format]()
    for seed in range(5):
        result = through(content, format, at_random(seed), "ru")
        assert result != content
        open_document(result, format)


@pytest.mark.parametrize("format", SAMPLES)
def test_a_file_that_is_cut_short_is_translated_or_refused_with_a_4xx(format):
    content, statuses = SAMPLES[format](), set()
    for length in range(1, len(content), len(content) // 30 + 1):
        try:
            through(content[:length], format)
            statuses.add(200)
        except DragomanError as error:
            statuses.add(error.status)
    assert statuses <= {200, 415, 422}
