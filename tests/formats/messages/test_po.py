"""gettext catalogues: entries, the header, plurals and placeholders. msgfmt checks the results."""

import io
import os
import shutil
import subprocess

import pytest
from babel.messages.pofile import read_po

from dragoman.errors import DragomanError
from dragoman.formats.base import Languages
from tests.support.documents import always, backwards, open_document, passage_texts, through, uppercase, word_by_word
from tests.support.generated import generated

HEADER = r"""msgid ""
msgstr ""
"Project-Id-Version: a very long name that is "
"wrapped\n"
"Language: {}\n"
"Content-Type: text/plain; charset={}\n"
"Plural-Forms: nplurals={}; plural={};\n"

"""
TEMPLATE = HEADER.format("", "CHARSET", "INTEGER", "EXPRESSION")
GERMAN = HEADER.format("de", "UTF-8", 2, "(n != 1)")
PLURAL = 'msgid "a file"\nmsgid_plural "files"\nmsgstr[0] ""\nmsgstr[1] ""\n'


def check_with_msgfmt(text):
    if not shutil.which("msgfmt"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs gettext's msgfmt on the PATH")
    command = ["msgfmt", "--check", "--use-fuzzy", "--output-file", os.devnull, "-"]
    finished = subprocess.run(command, input=text.encode(), capture_output=True)
    assert finished.returncode == 0, finished.stderr.decode()
    return text


def translate_message(msgid, flag, translate):
    result = check_with_msgfmt(through(f'{TEMPLATE}#, {flag}\nmsgid "{msgid}"\nmsgstr ""\n', "po", translate))
    return next(message.string for message in read_po(io.StringIO(result)) if message.id)


def test_empty_entries_are_filled_and_all_else_is_kept():
    entries = (
        '# a comment\n#: a.c:1\n{}#| msgid "old"\nmsgctxt "menu"\nmsgid  "one"\nmsgstr "{}"\n\n'
        'msgid "two"\nmsgstr   "zwei"\n\n#, fuzzy\n#~ msgid "gone"\n#~ msgstr ""\n\n'
        '#,{} no-wrap\nmsgid "a \\"b\\"\\t\\\\"\nmsgstr "{}"'
    )
    result = through(TEMPLATE + entries.format("", "", "", ""), "po")
    assert check_with_msgfmt(result) == GERMAN + entries.format("#, fuzzy\n", "ONE", " fuzzy,", 'A \\"B\\"\\t\\\\')


@pytest.mark.parametrize(
    ("target", "language", "forms"),
    [("de", "de", ["A FILE", "FILES"]), ("ro", "ro", ["A FILE", "FILES", "FILES"]), ("zh", "zh_CN", ["FILES"])],
)
@pytest.mark.parametrize(
    "header", [TEMPLATE, "", 'msgid ""\nmsgstr "Language: en\\nX: y"\n\n', 'msgid ""\nmsgstr ""\n\n']
)
def test_plurals_follow_the_language(header, target, language, forms):
    result = check_with_msgfmt(through(header + PLURAL, "po", target=target))
    assert f"Language: {language}\\n" in result
    assert result.endswith("".join(f'msgstr[{number}] "{form}"\n' for number, form in enumerate(forms)))


def test_a_catalogue_keeps_its_own_region_and_plural_forms():
    header = HEADER.format("de_AT", "UTF-8", 3, "n==0 ? 0 : n==1 ? 1 : 2")
    result = check_with_msgfmt(through(header + PLURAL, "po"))
    assert result.startswith(header)
    assert result.endswith('msgstr[0] "FILES"\nmsgstr[1] "A FILE"\nmsgstr[2] "FILES"\n')


def test_translations_that_are_there_settle_the_number_of_forms():
    done = 'msgid "a"\nmsgid_plural "b"\nmsgstr[0] "c"\nmsgstr[1] "d"\n\n'
    assert "nplurals=2" in check_with_msgfmt(through((done + PLURAL).encode("utf-8-sig"), "po", target="ro").decode())


def test_translations_in_another_language_get_a_warning():
    document = open_document(HEADER.format("fr", "UTF-8", 2, "n>1") + 'msgid "a"\nmsgstr "un"\n', "po")[0]
    document.write({}, Languages("en", "de"))
    assert document.warnings == [("other_language", None)]


@pytest.mark.parametrize(
    ("msgid", "flag", "translate", "expected"),
    [
        ("copy %s to %-5d now", "c-format", backwards, "NOW %2$-5d TO %1$s COPY"),
        ("copy %s to %<PRIuMAX> now", "c-format", backwards, "NOW %2$<PRIuMAX> TO %1$s COPY"),
        ("copy %s to %d now", "python-format", backwards, "NOW %s TO %d COPY"),
        ("copy %(a)s to %(b)d", "python-format", backwards, "%(b)d TO %(a)s COPY"),
        ("copy {a} to {b:>3} {{c}}", "python-brace-format", backwards, "{{C}} {b:>3} TO {a} COPY"),
        ("half of %s 5%%", "c-format", word_by_word(lambda word: word.replace("half", "50%")), "50%% of %s 5%%"),
        ("hello %{name} now", "ruby-format", backwards, "NOW %{name} HELLO"),
        ("copy %1% to %2%", "boost-format", backwards, "%2% TO %1% COPY"),
        ("see {0,-10} now", "csharp-format", backwards, "NOW {0,-10} SEE"),
        ("it''s {0} a", "java-format", word_by_word(lambda word: word.replace("a", "l'{z}")), "it''s {0} l'''{'z'}'"),
        ("5% of it", "no-c-format", uppercase, "5% OF IT"),
        ("\\nsee <a href='x'>the page</a> now\\n", "no-wrap", backwards, "\nNOW <a href='x'>PAGE THE</a> SEE\n"),
        ("save _as", "no-wrap", backwards, "_AS SAVE"),
        ("e&xit", "no-wrap", always("Beenden"), "&Beenden"),
    ],
)
def test_placeholders_still_work(msgid, flag, translate, expected):
    assert translate_message(msgid, flag, translate) == expected


def test_a_wrapped_sentence_is_read_whole():
    assert passage_texts('msgid "It is a\\n"\n"long one.\\nNext"\nmsgstr ""', "po") == ["It is a long one.\nNext"]


def test_generated_catalogues_pass_msgfmt():
    for seed in range(20):
        check_with_msgfmt(through(generated("po", seed).decode(), "po", backwards))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('msgid "a"\nmsgstr "b', "Line 2: .* not closed"),
        ('msgid "a"\nmsgid "b"', "Line 2: expected msgstr"),
        ('\nmsgid "a"', "Line 2: the entry has no msgstr"),
        ('msgid "a"\nmsgid_plural "b"\nmsgstr[1] ""', r"Line 3: expected msgstr\[0\]"),
        ('msgid "\\q"\nmsgstr ""', r"Line 1: \\q is not an escape"),
        ('msgid\nmsgstr ""', "Line 1: msgid has no string"),
        ("Dear Ann", "Line 1: 'Dear Ann' is not a comment"),
    ],
)
def test_damage_is_named_with_its_line(source, message):
    with pytest.raises(DragomanError, match=message):
        open_document(source, "po")
