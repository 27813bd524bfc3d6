"""Android's resources: escapes, styles, references and plurals."""

import re

import pytest

from tests.support.documents import always, backwards, passage_texts, same, through, warnings_of


def string(content):
    return f'<resources><string name="a">{content}</string></resources>'


def plurals(**items):
    lines = "".join(f'\n    <item quantity="{name}">{text}</item>' for name, text in items.items())
    return f'<resources>\n  <plurals name="a">{lines}\n  </plurals>\n</resources>'


@pytest.mark.parametrize(
    ("content", "text", "expected"),
    [
        (r"don\'t say \"no\"", 'don\'t say "no"', r"\"NO\" SAY DON\'T"),
        ('"it\'s  so"', "it's  so", '"SO  IT\\\'S"'),
        ("\n  a long\n  line\n", "a long line", "\n  LINE LONG A\n"),
        (r"caf\u00e9 &amp; b.\nNext", "café & b.\nNext", r"B &amp; CAFÉ.\nNEXT"),
        ("<b>open</b> the door", "open the door", "DOOR THE <b>OPEN</b>"),
        ('ask <xliff:g id="a">the %s</xliff:g>', "ask ¤", '<xliff:g id="a">the %s</xliff:g> ASK'),
        ("copy %s to %d", "copy ¤ to ¤", "%2$d TO %1$s COPY"),
        ("<g>%s</g> has <g>%d</g>", "¤ has ¤", "<g>%2$d</g> HAS <g>%1$s</g>"),
        ("&app; is open", "¤ is open", "OPEN IS &app;"),
        ('<![CDATA[<a href="b">it\\\'s</a> & c]]>', "it's & c", '<![CDATA[C & <a href="b">IT\\\'S</a>]]>'),
        ("&lt;b>open&lt;/b> it", "open it", "IT &lt;b>OPEN&lt;/b>"),
        ("ask @anna", "ask @anna", "\\@ANNA ASK"),
    ],
)
def test_escapes_and_markup_are_read_and_written(content, text, expected):
    assert passage_texts(string(content), "android") == [text]
    assert through(string(content), "android", backwards) == string(expected)
    assert through(string(content), "android", same) == string(content)


def test_a_translation_keeps_its_spaces_and_apostrophes():
    assert through(string("a"), "android", always(" l'a  <b ")) == string(r"\u0020l\'a \u0020&lt;b\u0020")


def test_what_is_not_for_people_is_kept():
    template = """<resources>
      <string name="a" translatable="false">a door</string> <string name="b">@string/a</string> <string name="c"/>
      <string name="pref_key">theme</string>
      <string-array name="d"><item>?attr/a</item><item>{}</item></string-array> <color name="e">red</color>
      <item type="string" name="f">{}</item> <style name="g"><item name="h">one two three</item></style>
      <string-array name="theme_values"><item>dark</item></string-array> <other>one two three</other>
    </resources>"""
    assert through(template.format("a", "b"), "android") == template.format("A", "B")
    assert warnings_of(template, "android") == [("text_skipped", "line 6")]


@pytest.mark.parametrize(
    ("one", "target", "expected"),
    [
        ("%d file", "de", {"one": "%d FILE", "other": "%d FILES"}),
        ("%d file", "ja", {"other": "%d FILES"}),
        ("%d file", "ro", {"one": "%d FILE", "few": "%d FILES", "other": "%d FILES"}),
        ("a file", "de", {"one": "A FILE", "other": "%d FILES"}),
        ("a file", "ru", dict.fromkeys(["one", "few", "many", "other"], "%d FILES")),
    ],
)
def test_plurals_get_the_quantities_of_the_target(one, target, expected):
    source = plurals(one=one, other="%d files")
    assert through(source, "android", target=target) == plurals(**expected)
    assert through(re.sub(r"\n *", "", source), "android", target=target) == re.sub(r"\n *", "", plurals(**expected))


def test_a_singular_with_no_number_gets_a_warning_where_it_also_stands_for_zero():
    assert warnings_of(plurals(one="a file", other="%d files"), "android", target="fr") == [
        ("plural_forms_missing", "line 3")
    ]
