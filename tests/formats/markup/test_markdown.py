"""Markdown: its syntax is kept, and a translation never becomes syntax."""

import pytest
from markdown_it import MarkdownIt

from tests.support.documents import always, backwards, same, through, word_by_word
from tests.support.markup import without_anchors


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("---\ntitle: a\n---\nb\n\n---\nc\n---\n", "---\ntitle: A\n---\nB\n\n---\nC\n---\n"),
        ("# a *b* {#c}\n\n    d\n\n```e\nf\n```", "# A *B* {#c}\n\n    d\n\n```e\nf\n```"),
        ("> é __b__\n> c  \n> D `e` $f$ <http://g>", "> É __B__\n> C  \n> D `e` $f$ <http://g>"),
        ('[a](b "c") ![d][e] [e] [e][]\n\n[e]: f', '[A](b "c") ![D][e] [E][e] [E][e]\n\n[e]: f'),
        ("[![a](b) c](d) e[^f]\n\n[^f]: g", "[![A](b) C](d) E[^f]\n\n[^f]: G"),
        ("---\n\ntitle: a\n---\nb\n: c", "---\n\ntitle: A\n---\nB\n: C"),
        ("!!! note\n    a\n\n    b\n\n--8<-- 'c'", "!!! note\n    A\n\n    B\n\n--8<-- 'c'"),
        ("{% highlight c %}\né\n\nb\n{% endhighlight %}\nc", "{% highlight c %}\né\n\nb\n{% endhighlight %}\nC"),
        ("* [x] a\n   1) b", "* [x] A\n   1) B"),
        ("a | b\\|c\n--|--\nd |", "A | B\\|C\n--|--\nD |"),
        ("a_b [c] 2 * 3 &copy; {{ d }}", "A_B [C] 2 * 3 &copy; {{ D }}"),
        (":::note a\nb\n:::\n{% include c %}", ":::note A\nB\n:::\n{% include c %}"),
        ("a <kbd>b *c*</kbd> <i title=d>e</i>", 'A <kbd>b *c*</kbd> <i title="D">E</i>'),
        (
            "> <p>a\n> b</p>\n\n<div translate=no>\n\nc\n\n</div>\n\nd",
            "> <p>A\n> B</p>\n\n<div translate=no>\n\nc\n\n</div>\n\nD",
        ),
    ],
)
def test_markdown_keeps_its_spelling(markdown, expected):
    assert through(markdown, "markdown") == expected


@pytest.mark.parametrize("place", ["a", "# a", "- a", "[a](b)", "**a**", "| a | 1 |\n|-|-|", "a * b_c [d] e|f"])
@pytest.mark.parametrize(
    "text", ["*x* _y_ `z`", "# x #", "1. x", "- x", "<b> &amp;", "[x](y) ![", "x | y\\", "> x", "---"]
)
def test_a_translation_stays_text_in_markdown(place, text):
    renderer = MarkdownIt().enable("table")
    plain, hostile = (
        renderer.render(without_anchors(through(place, "markdown", always(word)))) for word in ("WORD", text)
    )
    assert hostile == plain.replace("WORD", text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))


def test_emphasis_is_written_another_way_where_it_would_not_be_parsed():
    def unspaced(text):
        result = word_by_word({"a": "甲", "b": "乙", '"c"': "“丙”"}.get)(text)
        return result._replace(text=result.text.replace(" ", "的"))

    assert through("a _b_ a", "markdown", unspaced) == "甲的*乙*的甲"
    assert through('a **"c"** a', "markdown", unspaced) == "甲的<strong>“丙”</strong>的甲"


def test_a_line_is_not_wrapped_before_a_bullet():
    assert through("one two\nthree four", "markdown", always("eins zwei - drei vier")) == "eins zwei - drei vier"


@pytest.mark.parametrize("source", ["Garden\\\nhouse", "Garden  \nhouse", "> Garden\\\n> house", "*Garden\\\nhouse*"])
def test_a_hard_break_is_dropped_if_nothing_is_left_after_it(source):
    assert through(source, "markdown", always("Gartenhaus")).strip("> *") == "Gartenhaus"


def test_a_hard_break_never_begins_a_paragraph():
    assert through("[one two three](a)  \nfour", "markdown", same) == "[one two three](a)  \nfour"
    assert through("- a  \n[b c d e](f)", "markdown", backwards) == "- [E D C B](f) A"
