"""ICU messages: whole sentences in each branch, the target's plural forms, and the syntax."""

import json
import re
from dataclasses import replace

import pytest

from dragoman.text.protected import STAND_IN, find_sample_count
from tests.support.documents import (
    OPTIONS,
    always,
    backwards,
    open_document,
    same,
    through,
    uppercase,
    warnings_of,
    word_by_word,
)

FILES = "{n, plural, one {# file} other {# files}}"
MESSAGES = "{n, plural, one {one message} other {# messages}}"


def translate(message, translator=uppercase, target="de"):
    return json.loads(through(json.dumps([message]), "json", translator, target))[0]


def read(message, target="de"):
    """Return what the model reads, with each count as its number, or as ¤ if any will do."""

    def show(stand_in):
        return "¤" if (sample := find_sample_count(stand_in[0])) is None else str(sample)

    passages = open_document(json.dumps([message]), "json", replace(OPTIONS, target=target))[0].passages
    return [re.sub(STAND_IN, show, passage.text) for passage in passages]


@pytest.mark.parametrize(
    ("message", "texts"),
    [
        (f"You have {FILES} left.", ["You have 1 file left.", "You have 17 files left."]),
        ("{n} file{n, plural, one {} other {s}}", ["1 file", "17 files"]),
        (f"Hello. See {FILES}. Bye now.", ["Hello. ", "See 1 file.", "See 17 files.", " Bye now."]),
        (
            "{a, select, b {He came.} other {She came.}} {c, select, other {It went.}}",
            ["He came.", "She came.", "It went."],
        ),
        ("{n, plural, offset:1 =0 {no one} =2 {# more} other {# others}}", ["no one", "1 more", "17 others"]),
        ("{n, selectordinal, one {#st} two {#nd} few {#rd} other {#th}} floor", ["17th floor"]),
    ],
)
def test_the_model_reads_whole_sentences(message, texts):
    assert read(message) == texts


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"see {FILES} now", "{n, plural, one {NOW FILE # SEE} other {NOW FILES # SEE}}"),
        (f"# of <b>{FILES}</b>", "{n, plural, one {<b>FILE #</b> OF '#'} other {<b>FILES #</b> OF '#'}}"),
        (
            "{n,plural,one{# of}other{# of}} {g, select, f {hers} other {his}}",
            "{n,plural,one{{g, select, f {HERS OF {n, number}} other {HIS OF {n, number}}}}"
            "other{{g, select, f {HERS OF {n, number}} other {HIS OF {n, number}}}}}",
        ),
        (
            "{g, select,\n  other {it''s '{a}' on {d, date, short}}\n}",
            "{g, select,\n  other {{d, date, short} ON '{a}' IT''S}\n}",
        ),
        ('{g, select, other {see <img src="{url}"> now}}', '{g, select, other {NOW <img src="{url}"> SEE}}'),
    ],
)
def test_the_syntax_is_kept(message, expected):
    assert translate(message, backwards) == expected
    assert translate(message, same) == message


@pytest.mark.parametrize(
    ("message", "target", "expected"),
    [
        (FILES, "zh", "{n, plural, other {# FILES}}"),
        (MESSAGES, "zh", "{n, plural, =1 {ONE MESSAGE} other {# MESSAGES}}"),
        (MESSAGES, "de", "{n, plural, one {ONE MESSAGE} other {# MESSAGES}}"),
        (FILES, "ro", "{n, plural, one {# FILE} few {# FILES} other {# FILES}}"),
        (
            MESSAGES,
            "ru",
            "{n, plural, =1 {ONE MESSAGE} one {# MESSAGES} few {# MESSAGES} many {# MESSAGES} other {# MESSAGES}}",
        ),
        ("{n, plural, =1{a file} other{{n} files}}", "de", "{n, plural, =1{A FILE} other{{n} FILES}}"),
        ("{n, plural, zero{none} other{{n} files}}", "de", "{n, plural, =0{NONE} one{{n} FILES} other{{n} FILES}}"),
    ],
)
def test_plural_forms_follow_the_target(message, target, expected):
    assert translate(message, target=target) == expected


def test_each_form_is_translated_with_a_number_of_its_own():
    assert read(FILES, "ru") == ["1 file", "23 files", "17 files", "¤ files"]
    assert read(MESSAGES, "ru")[:2] == ["one message", "41 messages"]


@pytest.mark.parametrize(
    ("word", "expected"),
    [("l'", "l’{b}"), ("'", "''{b}"), ("{#}", "'{#}'{b}"), ("'{", "'''{'{b}"), ("o'c ", "o'c {b}")],
)
def test_a_translation_is_never_read_as_syntax(word, expected):
    translator = word_by_word(lambda old: old.replace("the", word))
    assert translate("{a, plural, other {the{b}}}", translator, "zh") == f"{{a, plural, other {{{expected}}}}}"


def test_an_ordinal_is_read_as_one_word_and_gets_its_placeholder_back():
    message = "{n, selectordinal, one {#st} other {#th}} floor"
    assert translate(message, always("17. Stock")) == "{n, selectordinal, other {#. Stock}}"
    assert translate(message, always("oben")) == "{n, selectordinal, other {#th floor}}"
    assert translate(message, always("premier"), "fr") == "{n, selectordinal, one {premier} other {#th floor}}"
    assert warnings_of(json.dumps([message]), "json", always("oben")) == [("text_skipped", "line 1")]


def test_an_elision_cannot_hide_a_plain_argument():
    assert translate("the{name}", word_by_word(lambda word: word.replace("the", "l'"))) == "l’{name}"


@pytest.mark.parametrize(
    "message",
    [
        "{n, plural, one {a file} other {files}",
        "{n, plural, a file}",
        "{a, select, b {c} other {d}} and " * 9,
        pytest.param("{a, select, other {b}} and " * 2000, id="one long sentence"),
        "{a, select, other {" * 11 + "deep" + "}}" * 11,
        "{n, plural, offset:1 other {# and {g, select, other {more}}}}",
    ],
)
def test_a_message_that_cannot_be_rewritten_stays_with_a_warning(message):
    assert translate(message) == message
    assert warnings_of(json.dumps([message]), "json") == [("text_skipped", "line 1")]


def test_a_catalogue_and_a_text_have_branches_too():
    expected = "{n, plural, one {# FILE} other {# FILES}}"
    assert through(f'msgid "{FILES}"\nmsgstr ""\n', "po").endswith(f'msgstr "{expected}"\n')
    assert through(f"Look\nAt {FILES}\n".replace(" other", "\n other"), "text") == (
        "LOOK\n{n, plural, one {AT # FILE}\n other {AT # FILES}}\n"
    )


def test_a_broken_message_spares_the_other_lines_of_a_text():
    template = "{}\nSee {{n, plural, one {{a file}}.\n{}"
    assert through(template.format("one", "two"), "text") == template.format("ONE", "TWO")
    assert warnings_of(template.format("one", "two"), "text") == [("text_skipped", "line 2")]
