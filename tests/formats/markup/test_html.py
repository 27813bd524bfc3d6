"""HTML: what is translated, and that all else keeps its spelling."""

import pytest

from tests.support.documents import always, passage_texts, through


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
        ("One $$way / time$$ [gallery] [contact-form] [laughs] [a-b]two[/a-b]", ["One ¤ ¤ ¤ [laughs] [a-b]two[/a-b]"]),
        ("It costs $$ and that one $$$.", ["It costs $$ and that one $$$."]),
        ("One</>two<p title='x", ["Onetwo"]),
    ],
)
def test_what_is_translated_in_html(html, expected):
    assert passage_texts(html, "html") == expected


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<P Class=a>b&nbsp;&copy; c\r\n</P>", "<P Class=a>B&nbsp;&copy; C\r\n</P>"),
        ("a <a title='b' href=c>d <img alt=e></a> f", "A <a title='B' href=c>D <img alt=\"E\"></a> F"),
        ("<html lang=EN-us><p lang='en'>a", "<html lang=de><p lang='de'>A"),
        ("{% if a < b && c > d %}", "{% IF A < B && C > D %}"),
        ('&quot;a&quot; [b c="d"]', '"A" [B C="D"]'),
        ("a <b>b <i>c</b> d</i>", "A <b>B <i>C</b> D</i>"),
    ],
)
def test_html_keeps_its_spelling(html, expected):
    assert through(html, "html") == expected


def test_a_translation_is_escaped_for_text_and_for_each_kind_of_attribute():
    result = through("<p title='a' alt=b>c < d &</p>", "html", always("<i>&lt; \"'"))
    assert result == "<p title='&lt;i&gt;&amp;lt; \"&#39;' alt=\"&lt;i&gt;&amp;lt; &quot;'\">&lt;i&gt;&amp;lt; \"'</p>"


@pytest.mark.parametrize(
    ("source", "texts"),
    [
        ('<a href="#r">1</a>The door', ["1\nThe door"]),
        ("<b>3</b>D is new", ["3D is new"]),
        ("<h1>I</h1><h1>I<br>The door</h1><p>I <b>see</b>", ["The door", "I see"]),
    ],
)
def test_the_number_of_a_note_or_a_chapter_is_no_word(source, texts):
    assert passage_texts(source, "html") == texts
