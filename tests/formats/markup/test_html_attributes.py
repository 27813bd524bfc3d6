"""HTML's attributes: those that a reader sees, what a form sends, the direction, and prose that stays."""

import pytest

from dragoman.formats.base import Languages
from tests.support.documents import open_document, passage_texts, same, through
from tests.support.markup import skipped_texts


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<meta content=One name=Description><meta name=viewport content=wide><meta name=author content=Ann>", ["One"]),
        ("<meta property=og:title content=One><meta name=twitter:description content=Two>", ["One", "Two"]),
        ("<meta property=og:type content=article><meta property=og:image:alt content=One>", ["One"]),
        ("<nav aria-label=One aria-labelledby=b aria-description=Two aria-current=page>", ["One", "Two"]),
        ("<input type=SUBMIT value=One><input type=reset name=r value=Two><input type=radio value=c>", ["One", "Two"]),
        ("<input type=submit name=go value=One><button name=go value=two>Three</button>", ["Three"]),
        ("<optgroup label=One><option label=Two value=b><track label=Three><p label=d>", ["One", "Two", "Three"]),
        ("<svg aria-label=One><text>Two</text></svg><p translate=no aria-label=Three>", ["One"]),
    ],
)
def test_which_attributes_are_translated(html, expected):
    assert passage_texts(html, "html") == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("<option>red</option>", '<option value="red">RED</option>'),
        (
            '<option selected> a\n "b"&amp;<option>c',
            '<option value="a &quot;b&quot;&amp;" selected> A\n "B"&amp;<option value="c">C',
        ),
        ("<option value=r>red<option value>none", "<option value=r>RED<option value>NONE"),
        ("<option>RED<option>12", "<option>RED<option>12"),
        ("<option>red <?= $a ?></option>", "<option>red <?= $a ?></option>"),
    ],
)
def test_an_option_sends_what_it_sent_before(options, expected):
    assert through(f"<select>{options}</select>", "html") == f"<select>{expected}</select>"
    assert through(options, "html", same) == options


@pytest.mark.parametrize(
    ("html", "languages", "expected"),
    [
        ("<html><body>a<pre>b</pre>", "en ar", '<html dir="rtl"><body>a<pre dir="ltr">b</pre>'),
        ("<body>a", "en he", '<body dir="rtl">a'),
        ("<html dir=LTR><p dir=ltr>a <b dir=ltr>+1 2</b>", "en fa", "<html dir=rtl><p dir=rtl>a <b dir=ltr>+1 2</b>"),
        ("<html dir=auto>a<code dir=ltr>b</code>", "en ur", "<html dir=auto>a<code dir=ltr>b</code>"),
        ("<html dir=rtl><p dir=rtl>a<p dir=ltr>b", "ar en", "<html dir=ltr><p dir=ltr>a<p dir=ltr>b"),
        ("<html dir=rtl>a", "ar he", "<html dir=rtl>a"),
        ("<html>a", "en de", "<html>a"),
        ("<p>a", "en ar", "<p>a"),
    ],
)
def test_the_direction_becomes_that_of_the_target(html, languages, expected):
    assert open_document(html, "html")[0].write({}, Languages(*languages.split())) == expected


@pytest.mark.parametrize(
    "html",
    [
        "<svg><style>a b cd {}</style><text><tspan>Open the</tspan> door</text></svg>",
        '<iframe srcdoc="&lt;p>Open the door&lt;/p>"></iframe>',
        "<iframe>Open the door</iframe>",
        "<textarea>Open the door</textarea>",
        "<pre>Open the door</pre>",
        '<input value="Open the door">',
        '<input type=submit name=go value="Open the door">',
        '<a data-confirm="Open the door" data-classes="big red box" class="Big Red Box">',
        "<script type=text/template><p>Open the door</p></script>",
        '[button text="Open the door"]',
        "<option><b>Open the door</b></option>",
    ],
)
def test_prose_that_stays_gets_a_warning(html):
    assert skipped_texts(html, "html") == ["Open the door"]
    assert skipped_texts(f"<div translate=no>{html}</div>", "html") == []


def test_code_gets_no_warning():
    html = "<pre><code>Open the door</code></pre><pre>$ pip install it</pre><script>Open the door</script>"
    assert skipped_texts(html + '<input type=hidden value="Open the door">', "html") == []
