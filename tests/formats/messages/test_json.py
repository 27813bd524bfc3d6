"""JSON and ARB files, and which of their values are prose."""

import json

import pytest

from dragoman.errors import DragomanError
from dragoman.formats.identifiers import is_identifier
from tests.support.documents import always, backwards, passage_texts, same, through, warnings_of


def test_only_the_strings_change():
    template = (
        '\ufeff{\r\n  // a "note"\r\n  "one": "%s", "one" : ["%s", 1e3, true, null, {"two":"%s"},], /* b */\r\n}\r\n'
    )
    source = (template % ("a door", "it\\u2019s", 'a \\"b\\"\\n')).encode()
    assert through(source, "json") == (template % ("A DOOR", "IT\\u2019S", 'A \\"B\\"\\n')).encode()
    assert through(source, "json", same) == source


def test_arb_keeps_its_metadata_and_gets_the_locale():
    source = {"@@locale": "en", "hi": "hello {name}", "@hi": {"description": "says hello to you", "a": {"type": "int"}}}
    result = json.loads(through(json.dumps(source), "json", backwards, "zh-Hant"))
    assert result == source | {"@@locale": "zh_Hant", "hi": "{NAME} HELLO"}  # the model never sees {name}
    assert warnings_of(json.dumps(source), "json") == []


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('["a"]', '["é\\"\\\\/<"]'),
        ('["a\\/\\u003c"]', '["é\\"\\\\\\/\\u003c"]'),
        ('["\\u00e4"]', '["\\u00e9\\"\\\\/<"]'),
    ],
)
def test_escapes_are_written_as_the_file_has_them(source, expected):
    assert through(source, "json", always('é"\\/<')) == expected


@pytest.mark.parametrize(
    "value",
    [
        *(
            "https://a.org/b",
            "a@b.org",
            "#ff00aa",
            "#fff",
            "rgb(0, 0, 0)",
            "user_name",
            "app.title",
            "userName",
            "/home",
        ),
        *(
            "logo.png",
            "en-GB",
            "12px",
            "text/html",
            "3f2a9c77",
            "2024-01-01T10:00:00Z",
            "MAX_SIZE",
            "AB-12",
            "true",
            "A" * 300,
        ),
    ],
)
def test_a_value_that_is_no_prose_is_kept(value):
    assert is_identifier(value, "title")


@pytest.mark.parametrize(
    "value",
    ["Save", "save", "OK", "E-mail", "sign-in", "file(s)", "Loading...", "Yes/No", "Name:", "{n}files", "保存。a.b"],
)
def test_a_single_word_is_prose(value):
    assert not is_identifier(value, "title")


def test_a_key_tells_whether_a_word_is_an_id():
    source = '{"id": "Home", "className": "btn btn-big", "type": "button",'
    source += ' "iconColor": "red", "label": "red", "language": "Language", "paid": "paid"}'
    assert passage_texts(source, "json") == ["red", "Language", "paid"]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("%user% has %count% of %link", "¤ has ¤ of ¤"),
        ("no cars | one car | {count} cars", "no cars\none car\n¤ cars"),
        ("see @:common.name, 5% of it", "see ¤, 5% of it"),
        ("see {{ name | upper }} or :Name", "see ¤ or ¤"),
        ("Research&Development", "Research&Development"),
        ("run <code>make it so</code> now", "run ¤ now"),
        ("see <0>the {{page}}</0>", "see the {{page}}"),
    ],
)
def test_the_syntax_of_common_libraries_is_no_text(value, text):
    assert passage_texts(json.dumps([value]), "json") == [text]


def test_placeholders_with_no_numbers_keep_their_order():
    assert through('["copy %s to %d"]', "json", backwards) == '["%s TO %d COPY"]'
    assert warnings_of('["copy %s to %d"]', "json", backwards) == [("placeholders_reordered", "line 1")]


@pytest.mark.parametrize(("target", "warnings"), [("fr", []), ("ru", [("plural_forms_missing", "line 2")])])
def test_keys_for_plural_forms_stay_so_a_missing_form_gets_a_warning(target, warnings):
    source = '{"a_one": "{{count}} car",\n"a_other": "{{count}} cars",\n"other": "Other"}'
    assert warnings_of(source, "json", target=target) == warnings


def test_prose_that_stays_gets_a_warning():
    source = '{"a": {"@b": "a long title"},\n"c": "half \\ud83d of it"}'
    assert through(source, "json") == source
    assert warnings_of(source, "json") == [("text_skipped", "line 1"), ("text_skipped", "line 2")]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('{"a": "b"\n"c": 1}', "Line 2: expected a comma"),
        ('{"a": "b\n"}', "Line 1: the string .* is not closed"),
        ("{\n'a': 1}", "Line 2: expected a key in double quotes"),
        ('["\\q"]', "Line 1: there is a wrong escape"),
        ('{"a":}', "expected a value"),
        ('["a"]\n["b"]', "Line 2: expected the end"),
        ('["a"', "but found the end"),
        ("[" * 300, "nested past the limit"),
    ],
)
def test_damage_is_named_with_its_line(source, message):
    with pytest.raises(DragomanError, match=message):
        passage_texts(source, "json")
