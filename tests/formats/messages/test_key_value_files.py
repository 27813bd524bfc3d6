"""Java's .properties and Apple's .strings."""

import pytest

from dragoman.errors import DragomanError
from dragoman.formats.registry import open_file
from tests.support.documents import OPTIONS, always, backwards, passage_texts, same, through, warnings_of


def test_only_the_values_of_properties_change():
    template = "# a = b\\\r\n  ! c\r\na\\ b\\:c = {}\r\nd:{}\r\ne {}\r\nf\r\ng=\\\r\n  {}\r\nh={}"
    values = ["a door", "\\ a wall", "a long \\\r\n    line", "first", "c:\\\\a b"]
    source = template.format(*values)
    assert through(source, "properties") == template.format(*map(str.upper, values))
    assert through(source, "properties", same) == source
    assert passage_texts(source, "properties") == ["a door", "a wall", "a long line", "first", "c:\\a b"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (b"a=caf\\u00e9 \\ud83d\\ude00", b"a=T\\u00FCr \\u20AC\\n"),
        (b"a=door", b"a=T\\u00FCr \\u20AC\\n"),
        (b"#\xe9\na=door", b"#\xe9\na=T\xfcr \\u20AC\\n"),
        ("#é\na=door".encode(), "#é\na=Tür €\\n".encode()),
    ],
)
def test_properties_keep_their_encoding(source, expected):
    assert through(source, "properties", always("Tür €\n")) == expected
    assert open_file(source, "properties", OPTIONS)[0].guessed_encoding is None


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a=it''s {0} or {1,number}", "a={1,number} OR {0} IT''S"),
        ("a=it's open", "a=OPEN IT'S"),
        ("a={0} can't", "a=CAN\\u2019T {0}"),
        ("a=copy %s to %d", "a=%2$d TO %1$s COPY"),
        ("a b =", "a \\= B"),
        ("a={n, select, \\\n  other {a door}}", "a={n, select, \\\n  other {DOOR A}}"),
    ],
)
def test_java_reads_the_translation_as_it_was_meant(source, expected):
    assert through(source, "properties", backwards) == expected


def test_the_words_of_a_choice_format_get_a_warning():
    assert warnings_of("\na=See {0,choice,1#file|1<files}.", "properties") == [("text_skipped", "line 2")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_only_the_values_of_strings_change(encoding):
    template = '/* "a" = "b"; */\n"a door" = "{}"; // c\nkey="{}" ;\n"d"\n  = "{}";\n'
    values = ["a door", 'a \\"b\\"\\\\', "5% of é"]
    source = template.format(*values).encode(encoding)
    assert through(source, "strings") == template.format(*map(str.upper, values)).encode(encoding)
    assert through(source, "strings", same) == source


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('"a" = "copy %@ to %lld";', '"a" = "%2$lld TO %1$@ COPY";'),
        ('"a" = "see %#@files@ 5%%";', '"a" = "5%% %#@files@ SEE";'),
        ('"a" = "caf\\U00e9\\nnow";', '"a" = "NOW\\nCAFÉ";'),
        ('"open it";', '"open it" = "IT OPEN";'),
    ],
)
def test_apple_reads_the_translation_as_it_was_meant(source, expected):
    assert through(source, "strings", backwards) == expected


@pytest.mark.parametrize(
    ("source", "format", "message"),
    [
        ("a=b\nc=C:\\users", "properties", r"Line 2: \\u needs four"),
        ('"a" = "b";\n"c" = "d"\n"e" = "f";', "strings", "Line 2: .* has no semicolon"),
        ('"a" = "b;', "strings", "Line 1: .* is not like"),
        ("<?xml ?>", "strings", "Line 1: .* is not like"),
    ],
)
def test_damage_is_named_with_its_line(source, format, message):
    with pytest.raises(DragomanError, match=message):
        passage_texts(source, format)
