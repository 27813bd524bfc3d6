"""ASS and SSA: their fields, override tags, layers, drawings and effects."""

from dataclasses import replace

import pytest

from dragoman.errors import DragomanError
from tests.support.documents import OPTIONS, always, at_random, backwards, open_document, passage_texts, same, through
from tests.support.subtitles import ASS_HEADER, ass, event, typical_ass
from tests.test_fuzz import mangled


def script(*events):
    return ASS_HEADER + "".join(events)


def skipped(source):
    return [passage.text for passage in open_document(source, "ass")[0].skipped]


def test_only_dialogue_is_translated():
    assert passage_texts(typical_ass(), "ass") == [
        "I have read the long letter, and I will answer it in the café tomorrow.",
        "Is it true?",
        "It is.",
        "Railway station",
    ]
    assert through(typical_ass(), "ass", same) == typical_ass()
    assert skipped(typical_ass()) == []


def test_fonts_and_other_sections_stay_and_the_language_is_set():
    source = (
        "[Script Info]\nLanguage: {}\n\n[Fonts]\nfontname: a_0.ttf\n[ABC!)]\nM3%,;A<B\n\n[Events]\n; a note on it\n"
        + event(0, 1, "{}")
        + "Picture: 0,0:00:00.00,0:00:01.00,,,0,0,0,,a big red dog.png\n\n[Aegisub Extradata]\nData: 1,a,it is so\n"
    )
    assert through(source.format("en", "Yes."), "ass") == source.format("de", "YES.")
    assert skipped(source) == []


@pytest.mark.parametrize(
    ("fields", "values"),
    [
        ("Marked, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text", "Marked=0,{},{},*A,,0000,0,0,,"),
        ("start,end,text", "{},{},"),
        ("Actor, Start, Note, End, Text", "Ann, {} ,a note,{}, "),
    ],
)
def test_the_format_line_names_the_fields(fields, values):
    def build(first, second):
        lines = values.format("0:00:02.00", "0:00:03.00") + second, values.format("0:00:01.00", "0:00:02.00") + first
        return "[V4 Styles]\nFormat: Name\n[events]\nFormat: {}\nDialogue: {}\nDialogue:{}".format(fields, *lines)

    assert passage_texts(build("If you say so,", "I do, sir."), "ass") == ["If you say so, I do, sir."]
    assert through(build("If you say so,", "I do, sir."), "ass") == build("IF YOU SAY SO,", "I DO, SIR.")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_files_as_people_save_them(encoding, line_end):
    saved = typical_ass().decode().replace("\n", line_end).encode(encoding)
    result = through(saved, "ass").decode("utf-8" if encoding == "cp1252" else encoding)
    assert result == through(typical_ass(), "ass").decode().replace("\n", line_end)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"a {\i1}b c{\i0} d e", r"E D {\i1}C B{\i0} A"),
        (r"{\b1}a{\b} b {\u1\s1}c{\s0\u0} d", r"D {\u1\s1}C{\s0\u0} B {\b1}A{\b}"),
        (r"{\i1}a {\i0}b{\i1} c d", r"{\i1}D C {\i0}B{\i1} A"),
        (r"{\i0}a {\i1}b{\i0} c d", r"{\i0}D C {\i1}B{\i0} A"),
        (r"a {\c&HFF&}b{\1c&HFFFFFF&} c d", r"D C {\c&HFF&}B{\1c&HFFFFFF&} A"),
        (r"{\c&H11&}a {\c&HFF&}b{\c&H11&} c d", r"{\c&H11&}D C {\c&HFF&}B{\c&H11&} A"),
        (r"a {\fnArial Black\fs9}b{\r} c d", r"D C {\fnArial Black\fs9}B{\r} A"),
        (r"a {\rSign}b{\r} c d", r"D C {\rSign}B{\r} A"),
        (r"a {\i1}b {\b1}c{\b0}{\i0} d e", r"E D {\i1}{\b1}C{\b0} B{\i0} A"),
        (r"{\an8\i1}a{\i0} b c", r"{\an8}C B {\i1}A{\i0}"),
        (r"a {\an8\i1}b{\i0} c", r"C {\an8\i1}B{\i0} A"),
        (r"{\fad(1,2)}{a note\Nof mine}a b{mine}", r"{\fad(1,2)}{a note\Nof mine}B A{mine}"),
        (r"a\hb c", r"C\hB A"),
        (r"{\p1}m 0 0 l 5 5{\p0} a b {\pos(1,1)\p2}m 1 1", r"{\p1}m 0 0 l 5 5{\p0} B A {\pos(1,1)\p2}m 1 1"),
        (r"{\pbo2\p1\p0}a b", r"{\pbo2\p1\p0}B A"),
    ],
)
def test_tags_follow_their_words(text, expected):
    assert through(ass(text), "ass", backwards) == ass(expected)
    assert through(ass(text), "ass").lower() == ass(text).lower()


def test_a_pair_may_move_to_another_event_but_the_tags_of_a_line_stay():
    source = ass(r"{\fad(9,0)\i1}one{\i0} two", r"{\fad(0,9)}six ten")
    assert through(source, "ass", backwards) == ass(r"{\fad(9,0)}TEN SIX", r"{\fad(0,9)}TWO {\i1}ONE{\i0}")


def test_a_gradient_is_spread_over_the_translation():
    source = ass(r"{\c1}E{\c2}x{\c3}i{\c4}t{\c5}s")
    assert through(source, "ass", always("Ausgänge!!")) == ass(r"{\c1}Au{\c2}sg{\c3}än{\c4}ge{\c5}!!")


@pytest.mark.parametrize(
    ("first", "second", "is_joined"),
    [
        ({"name": "Ann"}, {"name": "Ann"}, True),
        ({"name": "Ann"}, {}, True),
        ({"name": "Ann"}, {"name": "Tom"}, False),
        ({}, {"style": "Thoughts"}, False),
        ({}, {"layer": 1}, False),
        ({"style": "Subtitle"}, {"style": "Subtitle"}, True),
        ({"style": "EpTitle"}, {"style": "EpTitle"}, False),
        ({"style": "sign_2"}, {"style": "sign_2"}, False),
        ({"effect": "Banner;5"}, {"effect": "Banner;5"}, False),
    ],
)
def test_a_sentence_keeps_to_its_speaker_style_and_layer(first, second, is_joined):
    source = script(event(0, 1, "We saw", **first), event(1, 2, "Tom", **second))
    assert passage_texts(source, "ass") == (["We saw Tom"] if is_joined else ["We saw", "Tom"])


def test_the_layers_of_an_event_get_the_same_words_and_keep_their_own_tags():
    def build(first, second):
        glow = r"{\blur5}" + first.replace("H11", "H22")
        return script(event(0, 1, first, layer=1), event(1, 2, second, layer=1), event(0, 1, glow, style="Glow"))

    source = build(r"one {\c&H11&}two{\c} six ten", "old")
    assert passage_texts(source, "ass") == ["one two six ten old"]
    assert through(source, "ass", backwards) == build(r"OLD TEN SIX {\c&H11&}TWO{\c}", "ONE")


def test_layers_with_tags_in_other_places_are_translated_alone():
    source = script(event(0, 1, "I have"), event(0, 1, r"I {\alpha&HFF&}have", layer=1), event(1, 2, "read it."))
    assert passage_texts(source, "ass") == ["I have", "I have", "read it."]


def test_prose_that_stays_is_reported():
    syllables = [event(0, 1, rf"{{\pos({at},9)}}{text}", effect="fx") for at, text in enumerate(["twin", "kle"])]
    source = script(*syllables, event(1, 2, r"{\pos(1,1)}E\Nx\Ni\Nt\N!"), "and this has no times.\n")
    assert through(source, "ass") == source
    assert sorted(skipped(source)) == ["E x i t !", "and this has no times.", "twin kle"]


def test_a_song_that_is_laid_out_by_syllables_stays():
    syllables = [consonant + vowel for consonant in "kstn" for vowel in "aiueo"]
    song = [rf"{{\pos({at},9)}}{text}" for at, text in enumerate(syllables)]
    assert passage_texts(ass(*song, r"{\pos(1,1)}Way out"), "ass") == ["Way out"]
    assert skipped(ass(*song)) == [" ".join(syllables)]
    assert skipped(ass(*song[:3])) == []


@pytest.mark.parametrize(
    ("text", "translation", "expected"),
    [
        ("a", "{b} c\\", "｛b｝ c\\\u2060"),
        (r"a \{b\}", "{c}", r"\{c\}"),
        (r"a { b\Nc", "d e", r"d\Ne"),
        (r"a\nb", r"c \n", "c\\n\\\u2060n"),
        ("a", "b " * 99 + "c", "b " * 99 + "c"),
    ],
)
def test_text_stays_text(text, translation, expected):
    assert through(ass(text), "ass", always(translation)) == ass(expected)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("Dear Ann,\nhello.", r"Line 1: it has neither a \[Script Info\]"),
        (ass("a")[:-12], "Line 13: the Format has 10 fields, and this Dialogue has 4"),
        (ass("a").replace("0:00:01.00", "soon"), "Line 13: 'soon' is not a time"),
        (ass("a").replace("Effect, Text", "Text, Effect"), "Line 12: the Format of events .* must end with Text"),
    ],
)
def test_damage_is_named_with_its_line(source, message):
    with pytest.raises(DragomanError, match=message):
        open_document(source, "ass")


@pytest.mark.parametrize("unit", [r"\N", r"\h", "{}"])
def test_breaks_and_blocks_count_as_markup(unit):
    with pytest.raises(DragomanError, match="--max-markup"):
        open_document(ass(unit * 100), "ass", replace(OPTIONS, max_markup=100))


def test_mangled_bytes_are_translated_or_refused():
    statuses = set()
    for seed in range(200):
        try:
            through(mangled(typical_ass(), seed), "ass", at_random(seed))
            statuses.add(200)
        except DragomanError as error:
            statuses.add(error.status)
    assert {200, 422} <= statuses <= {200, 415, 422}
