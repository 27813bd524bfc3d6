"""The raised ending of an ordinal is part of its word."""

import pytest

from tests.support.documents import passage_texts, same, through, word_by_word

SOURCES = [
    ("html", "<p>the 3<sup>rd</sup> floor</p>"),
    ("html", '<p>the 3<sup class="o"><small>rd</small></sup> floor</p>'),
    ("html", '<p>the 3<span class="raised">rd</span> floor</p>'),
    ("markdown", "the 3<sup>rd</sup> floor"),
    ("xml", "<p>the 3<superscript>rd</superscript> floor</p>"),
    ("xml", '<p>the 3<hi rend="sup">rd</hi> floor</p>'),
    ("xml", "<p>the 3&lt;sup&gt;rd&lt;/sup&gt; floor</p>"),
]
german = word_by_word(lambda word: {"the": "der", "3rd": "dritte", "floor": "Stock"}.get(word, word))


@pytest.mark.parametrize(("format", "source"), SOURCES)
def test_the_ending_is_read_with_its_number_and_stays_raised_only_if_the_word_is_unchanged(format, source):
    assert passage_texts(source, format) == ["the 3rd floor"]
    assert through(source, format, same) == source
    assert through(source, format, german).removeprefix("<p>").removesuffix("</p>") == "der dritte Stock"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("1st and 1<sup>st</sup> of the n<sup>th</sup>", "1st and 1<sup>st</sup> of der n<sup>th</sup>"),
        ("<b>the 3<sup>rd</sup></b> floor", "<b>der dritte</b> Stock"),
        ("the 21<sup>st </sup>floor", "der 21<sup>st </sup>Stock"),
        ("the floor<sup>3</sup>", "der Stock<sup>3</sup>"),
    ],
)
def test_other_markup_is_unaffected(html, expected):
    assert through(html, "html", german) == expected


def test_an_ending_that_a_link_may_point_to_keeps_its_tag():
    assert "<sup id=a>" in through("the 3<sup id=a>rd</sup> floor", "html", german)
