"""HTML, XML and Markdown."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from dragoman.errors import DragomanError
from dragoman.formats.registry import open_texts
from tests.support.documents import OPTIONS, always, opened, texts, through, word_by_word


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<title>A &amp; <b></title><p>We have\n\tpaid", ["A & <b>", "We have paid"]),
        ("<ul><li>One<li>Two <b>three</ul>Four", ["One", "Two three", "Four"]),
        ("<p translate=no>One<p>Two<div class='a notranslate'>Three</div>", ["Two"]),
        ("<table><tr><td translate=no>One<td>Two<tr><td>Three</table>", ["Two", "Three"]),
        ("<div translate=no title=No>One <b translate=yes>two</b> three</div>", ["two"]),
        ("Use <code>a <b>b</b></code> or <span TRANSLATE='NO'>Acme</span>.", ["Use ¤ or ¤."]),
        ("<p>Use <code>a<p>Next", ["Use ¤", "Next"]),
        ("<pre>a</pre><style>b</style><script>c<p>d</script><!-- e --><textarea>f</textarea>", []),
        ("<noscript><p>Turn it on</p></noscript>", ["Turn it on"]),
        ("<img alt='A dog' src=dog.png><input value=Go placeholder=Name><link title=Dark>", ["A dog", "Name"]),
        ("<img src=a> Home or <img src=b> here", ["Home or ¤ here"]),
        ("Main Street<br>London is<br>big", ["Main Street\nLondon is big"]),
        ("<a>Home</a> <a>About</a>", ["Home \nAbout"]),
        ("<span>Title</span><span>More</span> <b>a</b><b>b</b>", ["Title\nMore ab"]),
        ("<html lang=en><p>Say <i lang=fr>bonjour</i><p lang=en-GB>Hello", ["Say ¤", "Hello"]),
        ("<title/><script src='a' /><iframe/><p>One</p><script/>a<b</script>", ["One"]),
        ("<del>small</del><ins>big</ins> <s>$20</s><b>$15</b>", ["small\nbig $20\n$15"]),
        ("One <?php echo $a->name; ?> <i class='material-icons'>delete</i>", ["One ¤"]),
        ("<html lang=de><body lang=en>One", ["One"]),
        ("One</>two<p title='x", ["Onetwo"]),
    ],
)
def test_what_is_translated_in_html(html, expected):
    assert texts(html, "html") == expected


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<P Class=a>b&nbsp;&copy; c\r\n</P>", "<P Class=a>B&nbsp;&copy; C\r\n</P>"),
        ("a <a title='b' href=c>d <img alt=e></a> f", "A <a title='B' href=c>D <img alt=\"E\"></a> F"),
        ("<html lang=EN-us><p lang='en'>a", "<html lang=de><p lang='de'>A"),
        ("{% if a < b && c > d %}", "{% IF A < B && C > D %}"),
        ("a <b>b <i>c</b> d</i>", "A <b>B <i>C</b> D</i>"),
    ],
)
def test_html_keeps_its_spelling(html, expected):
    assert through(html, "html") == expected


def test_a_translation_is_escaped_for_its_place():
    result = through("<p title='a' alt=b>c < d &</p>", "html", always("<i>&lt; \"'"))
    assert result == "<p title='&lt;i&gt;&amp;lt; \"&#39;' alt=\"&lt;i&gt;&amp;lt; &quot;'\">&lt;i&gt;&amp;lt; \"'</p>"
    nasty = "<i> & ]]> \uffff"
    root = ElementTree.fromstring(through("<r><p>a</p><p><![CDATA[b]]></p></r>", "xml", always(nasty)))
    assert [each.text for each in root] == ["<i> & ]]> \ufffd"] * 2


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
    ("xml", "expected"),
    [
        ("<r><a>One</a><a>Two <b><i>three</i></b> <x/> four</a></r>", ["One", "Two three ¤ four"]),
        ("<r>One <sku>A b</sku> two<n:sku xmlns:n='u'>c</n:sku></r>", ["One ¤ two¤"]),
        ("<r><s translatable='false'>One</s><s a='Two'>Three</s><!-- Four --><?five?></r>", ["Three"]),
        ("<r>Choose: <o>one</o><o>two</o></r>", ["Choose: one\ntwo"]),
        ("<r><![CDATA[<p>One <a href='x'>two</a></p>]]></r>", ["One two"]),
        ("<r><a>One &lt;b&gt;two&lt;/b&gt;</a><a>The &lt;b&gt; tag</a></r>", ["One two", "The <b> tag"]),
        ("<r>One<para>Two</para><l>\n<i>Three</i>\n</l></r>", ["One", "Two", "Three"]),
        ("<r><a>One\ntwo\n\nThree</a><a xml:space='preserve'>Four\nfive</a></r>", ["One two\nThree", "Four\nfive"]),
        ("\n<?xml version='1.0'?><r>é &#233; <![CDATA[a & b]]></r>", ["é é a & b"]),
    ],
)
def test_what_is_translated_in_xml(xml, expected):
    assert texts(xml, "xml", replace(OPTIONS, ignore_tags={"sku"})) == expected


def test_entities_are_kept_and_never_expanded_or_fetched(tmp_path):
    (tmp_path / "secret").write_text("secret words")
    laughs = "".join(f'<!ENTITY l{n + 1} "{f"&l{n};" * 10}">' for n in range(12))
    prolog = (
        f'<!DOCTYPE r SYSTEM "{tmp_path}/no.dtd" [<!ENTITY s SYSTEM "{tmp_path}/secret"><!ENTITY l0 "ha">{laughs}]>'
    )
    assert through(f'{prolog}<r a="&l12;">a &s; b &l12;</r>', "xml") == f'{prolog}<r a="&l12;">A &s; B &l12;</r>'


def test_an_xml_text_needs_no_root_and_a_file_does():
    [document] = open_texts(["One <b>two</b> three"], "xml", OPTIONS)
    assert [passage.text for passage in document.passages] == ["One two three"]
    for text in ("a</r><r>b", "a <b>c", "a <![CDATA[b", "a & b", "a</r>", "a</r><!--"):
        with pytest.raises(DragomanError, match="Text 1: This is not valid XML. Line 1"):  # noqa: RUF043
            open_texts(["", text], "xml", OPTIONS)
    with pytest.raises(DragomanError, match="Line 3: <b> of line 2 is not closed"):
        opened("<a>\n<b>é\n</a>", "xml")


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("---\ntitle: a\n---\nb\n\n---\nc\n---\n", "---\ntitle: a\n---\nB\n\n---\nC\n---\n"),
        ("# a *b* {#c}\n\n    d\n\n```e\nf\n```", "# A *B* {#c}\n\n    d\n\n```e\nf\n```"),
        ("> é __b__\n> c  \n> D `e` $f$ <http://g>", "> É __B__\n> C  \n> D `e` $f$ <http://g>"),
        ('[a](b "c") ![d][e] [e] [e][]\n\n[e]: f', '[A](b "c") ![D][e] [E][e] [E][e]\n\n[e]: f'),
        ("[![a](b) c](d) e[^f]\n\n[^f]: g", "[![A](b) C](d) E[^f]\n\n[^f]: G"),
        ("---\n\ntitle: a\n---\nb\n: c", "---\n\ntitle: a\n---\nB\n: C"),
        ("!!! note\n    a\n\n    b\n\n--8<-- 'c'", "!!! note\n    A\n\n    B\n\n--8<-- 'c'"),
        ("{% highlight c %}\né\n\nb\n{% endhighlight %}\nc", "{% highlight c %}\né\n\nb\n{% endhighlight %}\nC"),
        ("* [x] a\n   1) b", "* [x] A\n   1) B"),
        ("a | b\\|c\n--|--\nd |", "A | B\\|C\n--|--\nD |"),
        ("a_b [c] 2 * 3 &copy; {{ d }}", "A_B [C] 2 * 3 &copy; {{ D }}"),
        (":::note a\nb\n:::\n{% include c %}", ":::note a\nB\n:::\n{% include c %}"),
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
    plain, nasty = (renderer.render(through(place, "markdown", always(each))) for each in ("WORD", text))
    assert nasty == plain.replace("WORD", text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))


def test_emphasis_is_spelled_otherwise_where_it_would_not_be_read():
    def unspaced(text):
        result = word_by_word({"a": "甲", "b": "乙", '"c"': "“丙”"}.get)(text)
        return result._replace(text=result.text.replace(" ", "的"))

    assert through("a _b_ a", "markdown", unspaced) == "甲的*乙*的甲"
    assert through('a **"c"** a', "markdown", unspaced) == "甲的<strong>“丙”</strong>的甲"


def test_a_line_is_not_wrapped_before_a_bullet():
    assert through("one two\nthree four", "markdown", always("eins zwei - drei vier")) == "eins zwei - drei vier"


@pytest.mark.parametrize(
    ("format", "nested"),
    [
        ("html", lambda depth: "<div>" * depth + "a"),
        ("html", lambda depth: "<b>" * depth + "a b" + "</b>" * depth),
        ("xml", lambda depth: "<b>a " * depth + "</b>" * depth),
        ("markdown", lambda depth: ">" * (depth - 1) + "a"),
    ],
)
@pytest.mark.parametrize("limit", [256, 400])
def test_the_limit_of_nesting(format, nested, limit):
    options = replace(OPTIONS, max_depth=limit)
    assert through(nested(limit), format, options=options).lower() == nested(limit)
    with pytest.raises(DragomanError, match=f"Line 1 is nested past the limit of {limit}"):
        opened(nested(limit + 1), format, options)


def test_the_limits_count_markup_and_the_text_to_translate_over_all_texts():
    options = replace(OPTIONS, max_characters=6, max_markup=8)
    assert len(open_texts(["<p>abc</p>", "<pre>not counted</pre>def"], "html", options)) == 2
    for sent, code in ((["abc", "defg"], "text_too_long"), (["<br>" * 5] * 2, "document_too_large")):
        with pytest.raises(DragomanError) as refusal:
            open_texts(sent, "html", options)
        assert refusal.value.code == code
