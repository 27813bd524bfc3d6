"""Opening documents: encoding declarations, and the limits."""

from dataclasses import replace

import pytest

from dragoman.errors import DragomanError
from dragoman.formats.registry import open_texts
from tests.support.documents import OPTIONS, open_document, through


@pytest.mark.parametrize(
    ("format", "source"),
    [
        ("html", '<meta charset="{}"><p>{}'),
        ("html", '<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset={}"><p>{}'),
        ("xml", "<?xml version='1.0' encoding='{}'?><p>{}</p>"),
    ],
)
@pytest.mark.parametrize(("charset", "text"), [("ISO-8859-1", "café"), ("koi8-r", "дом"), ("us-ascii", "plain")])
def test_a_declaration_is_read_and_then_says_utf_8(format, source, charset, text):
    result = through(source.format(charset, text).encode(charset), format)
    assert result.decode() == source.format("UTF-8", text.upper())


@pytest.mark.parametrize(
    ("format", "nested"),
    [
        ("html", lambda depth: "<div>" * depth + "a"),
        ("html", lambda depth: "<b>" * depth + "a b" + "</b>" * depth),
        ("xml", lambda depth: "<b>a " * depth + "</b>" * depth),
        ("markdown", lambda depth: ">" * (depth - 1) + "a"),
    ],
)
@pytest.mark.parametrize(
    "limit", [40, pytest.param(256, marks=pytest.mark.slow), pytest.param(400, marks=pytest.mark.slow)]
)
def test_the_limit_of_nesting(format, nested, limit):
    options = replace(OPTIONS, max_depth=limit)
    assert through(nested(limit), format, options=options).lower() == nested(limit)
    with pytest.raises(DragomanError, match=f"Line 1 is nested past the limit of {limit}"):
        open_document(nested(limit + 1), format, options)


def test_the_limits_count_markup_and_the_text_to_translate_over_all_texts():
    options = replace(OPTIONS, max_characters=6, max_markup=8)
    assert len(open_texts(["<p>abc</p>", "<pre>not counted</pre>def"], "html", options)) == 2
    for sent, code in ((["abc", "defg"], "text_too_long"), (["<br>" * 5] * 2, "document_too_large")):
        with pytest.raises(DragomanError) as refusal:
            open_texts(sent, "html", options)
        assert refusal.value.code == code
