"""What is joined into one sentence, and how it is shared out again, in every format of subtitles."""

import pytest

from tests.support.documents import always, backwards, open_document, passage_texts, through
from tests.support.subtitles import BUILDERS

SPEECH = "I told you that we should have taken the train."
FIRST, SECOND = (1.5, 3, "I told you that we"), (3.1, 5, "should have taken the train.")

pytestmark = pytest.mark.parametrize("format", BUILDERS)


@pytest.mark.parametrize(
    ("sign", "text"),
    [
        ((2, 4, r"{\an8}No parking"), "No parking"),
        ((2, 4, r"{\an8}no parking"), "no parking"),
        ((2, 4, r"{\pos(10,20)}No parking"), "No parking"),
        ((2, 4, "No parking"), "No parking"),
        ((2.5, 3.4, "No parking"), "No parking"),
        ((1.6, 9, "No parking"), "No parking"),
        ((3, 3.1, r"{\a6}No parking"), "No parking"),
        ((3, 3.1, "NO PARKING"), "NO PARKING"),
    ],
)
def test_a_sign_is_translated_alone_and_the_speech_around_it_as_one(format, sign, text):
    source = BUILDERS[format](FIRST, sign, SECOND)
    assert passage_texts(source, format) == [SPEECH, text]
    assert through(source, format).lower() == source.lower()


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        ([SECOND, FIRST], [SPEECH]),
        (["I told you that we", r"{\an8}should have taken the train."], [SPEECH]),
        ([r"{\an8}No parking", r"{\an8}Way out"], ["No parking", "Way out"]),
        (["Then I'll—", "What?", "I said—", "no."], ["Then I'll—", "What?", "I said— no."]),
        (["حقًا؟", "!هذا رائع", "لا"], ["حقًا؟", "!هذا رائع", "لا"]),
        ([r"{\pos(1,2)}No\NParking"], ["No Parking"]),
        (["Ask Mr.", "Smith."], ["Ask Mr. Smith."]),
        (["I TOLD YOU THAT", "WE MUST GO."], ["I TOLD YOU THAT WE MUST GO."]),
        (["I was going to", "What?", "say no."], ["I was going to What?", "say no."]),
        (
            [(0, 2, "I think that"), (1, 3, "You said"), (2, 4, "we must go."), (3, 5, "it was late.")],
            ["I think that we must go.", "You said it was late."],
        ),
        (
            [(2 * at, 2 * at + 4, text) for at, text in enumerate(["so", "I said", "that", "Ann", "has", "a", "dog"])],
            ["so I said that Ann has a dog"],
        ),
        (["Det är kallt här", "What did she say?"], ["Det är kallt här", "What did she say?"]),
        (["And then she said", "Det är kallt här."], ["And then she said", "Det är kallt här."]),
        (["And then she said", "здесь холодно."], ["And then she said", "здесь холодно."]),
        (["We went to see", "New York and London."], ["We went to see New York and London."]),
        (
            [r"这里很冷\NIt is cold", r"我们走吧\Nso let us go."],
            ["这里很冷", "It is cold", "我们走吧", "so let us go."],
        ),
    ],
)
def test_what_is_joined(format, cues, expected):
    assert passage_texts(BUILDERS[format](*cues), format) == expected


def test_japanese_with_no_full_stops_is_joined_only_at_commas(format):
    cues = ["寒いから、", "帰ろう", "そうだね"]
    assert passage_texts(BUILDERS[format](*cues * 7), format) == ["寒いから、 帰ろう", "そうだね"] * 7
    cues[1:] = ["家に", "帰ろう。"]
    assert passage_texts(BUILDERS[format](*cues * 7), format) == ["寒いから、 家に 帰ろう。"] * 7


def test_sentences_whose_cues_alternate_go_back_to_their_own(format):
    def build(*texts):
        return BUILDERS[format](*((start, start + 2, text) for start, text in zip([3, 0, 1, 2], texts, strict=True)))

    source = build("six ten.", "One two", "Red big", "old new.")
    assert through(source, format, backwards) == build("BIG RED.", "NEW OLD", "TEN SIX", "TWO ONE.")


def test_a_repeated_cue_gets_the_same_words(format):
    build = BUILDERS[format]
    source = build("I have", r"{\an8}I have", "read it.")
    assert passage_texts(source, format) == ["I have read it."]
    assert through(source, format, always("Ich habe es gelesen.")) == build(
        "Ich habe", r"{\an8}Ich habe", "es gelesen."
    )


@pytest.mark.parametrize(
    ("cue", "texts", "translation", "expected"),
    [
        (
            r"Close the door\Nand open the window.",
            ["Close the door and open the window."],
            "Schließ die Tür und öffne das Fenster.",
            r"Schließ die Tür und\Nöffne das Fenster.",
        ),
        (r"Yes, \NI do.", ["Yes, I do."], "Ja, gern.", r"Ja, \Ngern."),
        (r"Stop!\NWho is there?", ["Stop!", "Who is there?"], "Ja, so.", r"Ja, so.\NJa, so."),
        (r"- Yes\N- No", ["Yes", "No"], "Ja", r"- Ja\N- Ja"),
        (r"Thank\Nyou.", ["Thank you."], "Danke.", r"\NDanke."),
        (r"\NYes\N\NNo\N", ["Yes", "No"], "Ja", r"\NJa\N\NJa\N"),
        (r"{\fs40}Part one\N{\fs20}The letter", ["Part one", "The letter"], "A b", r"{\fs40}A b\N{\fs20}A b"),
        (r"{\pos(1,2)}Ann Berg\NCaptain", ["Ann Berg", "Captain"], "A b", r"{\pos(1,2)}A b\NA b"),
        (r"{\an8\i1}a b{\i0}\N{\i1}c d{\i0}", ["a b c d"], "e f g h", r"{\an8\i1}e f{\i0}\N{\i1}g h{\i0}"),
        (r"\h\hI am\N\hhere\h", ["I am here"], "bin da", r"\h\hbin\N\hda\h"),
    ],
)
def test_a_written_break_stays_and_both_sides_are_translated(format, cue, texts, translation, expected):
    build = BUILDERS[format]
    assert passage_texts(build(cue), format) == texts
    assert through(build(cue), format, always(translation)) == build(expected)


def test_a_line_that_comes_back_unchanged_keeps_its_layout(format):
    build = BUILDERS[format]
    source = build(r"Det\När kallt här...", "yes.")
    assert through(source, format, always("Det är kallt här... nej.")) == build(r"Det\När kallt här...", "nej.")


@pytest.mark.parametrize("text", [r"a\Nb", r"a\hb\h\hc", r"{\an8}a", "a\n\nb", r"{\p1}a\N"])
def test_a_translation_is_never_read_as_markup(format, text):
    [read] = passage_texts(through(BUILDERS[format]("x"), format, always(text)), format)
    assert read.translate({0x2060: None, ord("｛"): "{", ord("｝"): "}"}) == text.replace("\n", " ")


def test_a_drawing_is_not_text(format):
    source = BUILDERS[format](r"{\p1}m 0 0 l 5 5", r"{\p2}m 1 1 b 2 2{\p0}Way out")
    assert through(source, format) == source.replace("Way out", "WAY OUT")


def test_karaoke_stays_and_is_reported_once(format):
    song = r"{\k20}Twin{\k25}kle {\kf30}lit{\K20}tle star"
    source = BUILDERS[format](song, song, r"{\k90}One beat.")
    assert through(source, format) == source.replace("One beat", "ONE BEAT")
    assert [skipped.text for skipped in open_document(source, format)[0].skipped] == ["Twinkle little star"]
