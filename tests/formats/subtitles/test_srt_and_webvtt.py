"""SRT and WebVTT: joining cues into sentences, and laying their translations out again."""

import pytest

from dragoman.errors import DragomanError
from tests.support.documents import always, open_document, passage_texts, through
from tests.support.subtitles import srt, vtt


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (srt("I have read", "the long\nletter.", "Have you?"), ["I have read the long letter.", "Have you?"]),
        (srt("I have read", "the letter.", pause=5), ["I have read", "the letter."]),
        (srt("Part one", "The letter", pause=2), ["Part one", "The letter"]),
        (srt("Well...", "you know.", "Well...", "No."), ["Well... you know.", "Well...", "No."]),
        (srt("- Are you\n-<i>No, I</i>", "am not."), ["Are you", "No, I am not."]),
        (srt("10:30 -> the station."), ["10:30 -> the station."]),
        (
            srt("we will build a\nhouse in the garden", "house in the garden\nnext"),
            ["we will build a house in the garden", "house in the garden next"],
        ),
        (srt("[door slams]\nwho is it", "ANN: Me"), ["[door slams]", "who is it", "ANN: Me"]),
        (srt("{\\an8}<font color=red>a < b</font>", "", "1984"), ["a < b"]),
    ],
)
def test_what_is_joined(source, expected):
    assert passage_texts(source, "srt") == expected


@pytest.mark.parametrize(
    "source",
    [
        "00:00:01,000 --> 00:00:02,000\nI am\n\n00:00:02,000 --> 00:00:03,000\n7\nyears old.",
        "\n\n1\n\n0:00:01.0-->0:00:02.0 X1:5\n\nI am \n\n\n \n2 \n00:00:02,000 --> 00:00:03,000\n7\n\nyears old.\n\n\n",
        "1\n00:00:01,000 --> 00:00:02,000\nI am\n2\n00:00:02,000 --> 00:00:03,000\n7 years old.",
        "00:00:01,000 --> 00:00:02,000\nI am\n7\n\n00:00:02,000 --> 00:00:03,000\nyears old.",
    ],
)
def test_indexes_and_blank_lines_may_be_missing_or_stray(source):
    assert passage_texts(source, "srt") == ["I am 7 years old."]
    assert through(source, "srt").lower().split() == source.lower().split()


@pytest.mark.parametrize(
    ("cues", "translation", "expected"),
    [
        (
            ["I have read it and", "I like it a lot."],
            "Ich las es schon, und ich mag es sehr.",
            ["Ich las es schon,", "und ich mag es sehr."],
        ),
        (["It is a long\nline."], "Kurz.", ["Kurz."]),
        (
            ["Short."],
            "Das ist eine sehr lange Zeile, die nicht auf den Schirm passt.",
            ["Das ist eine sehr lange Zeile,\ndie nicht auf den Schirm passt."],
        ),
        (["Thank", "you", "so."], "Danke.", ["Danke.", "Danke.", "Danke."]),
        (["We like this", "house a lot."], "我们很喜欢这个房子。", ["我们很喜欢", "这个房子。"]),
        (
            ["{\\an8}<i>One two</i>\n<i>three four</i>"],
            "Eins zwei drei vier",
            ["{\\an8}<i>Eins zwei</i>\n<i>drei vier</i>"],
        ),
        (["- Yes.\n- <b>No.</b>"], "Ja.", ["- Ja.\n- <b>Ja.</b>"]),
    ],
)
def test_a_translation_is_spread_and_wrapped(cues, translation, expected):
    assert through(srt(*cues), "srt", always(translation)) == srt(*expected)


def test_a_translation_cannot_add_a_tag_or_a_cue():
    for text in ("<b>x</b> {\\an8}", "00:00:05,000 --> 00:00:06,000 x"):
        [parsed] = passage_texts(through(srt("a"), "srt", always(text)), "srt")
        assert parsed.replace("\u2060", "") == text
    result = through("WEBVTT\n\n00:01.000 --> 00:02.000\na > b", "vtt", always("<b> & --> x"))
    assert result.endswith("\n&lt;b> &amp; --&gt; x")


def test_a_voice_goes_on_until_another_speaks():
    source = "WEBVTT\n\n" + srt("<v Tom>I have", "<v Tom>seen", "<v Ann>what").replace(",", ".")
    assert passage_texts(source, "vtt") == ["I have seen", "what"]


def test_webvtt_keeps_all_but_its_words():
    source = (
        "WEBVTT - a film\nKind: a\nLanguage: {}\n\nSTYLE\n::cue {{ color: red }}\n\nNOTE a note\nof two lines\n\n"
        "first cue\n00:01.000 --> 00:02.000 align:left\n<v Ann>{} <00:01.500><c.loud>{}</c> &amp; {}.\n\n"
        "NOTE b\n\nlast\n00:03.000 --> 00:04.000\n{}."
    )
    assert through(source.format("en", *"abcd"), "vtt") == source.format("de", *"ABCD")


@pytest.mark.parametrize(
    ("format", "source", "message"),
    [
        ("srt", "Dear Ann,\nhello.", "Line 1: 'Dear Ann,' is not in a cue"),
        ("srt", srt("a", "b").replace("01,000 --> 00:00:02", "01,000 -> 00:00:02"), "Line 6: .* is not a timing"),
        ("srt", srt("a", "b")[:-12], "Line 6: .* is not a timing"),
        ("vtt", srt("a"), "Line 1: it must begin with WEBVTT"),
        ("vtt", "WEBVTT\n\n00:01.000 --> soon\na", "Line 3: .* is not a timing"),
    ],
)
def test_damage_is_named_with_its_line(format, source, message):
    with pytest.raises(DragomanError, match=message):
        open_document(source, format)


def test_a_cue_with_a_written_line_break_is_not_wrapped_again():
    cue = "1\n00:00:01,000 --> 00:00:02,900\nClose the door of the big house\\Nand open all of its windows.\n"
    assert through(cue, "srt") == cue.upper()


@pytest.mark.parametrize("build", [srt, vtt])
def test_a_windows_path_has_no_line_break(build):
    source, format = build(r"Open C:\New\home now."), build.__name__
    assert passage_texts(source, format) == [r"Open C:\New\home now."]
    assert through(source, format, always(r"Öffne C:\New\home.")) == build(r"Öffne C:\New\home.")


def test_a_cue_at_the_top_of_webvtt_is_not_joined_to_one_at_the_bottom():
    source = vtt("I told you that", "No parking", "Tom is here.").replace("02.000\n", "02.000 line:10%\n")
    assert passage_texts(source, "vtt") == ["I told you that Tom is here.", "No parking"]
    assert passage_texts(source.replace("10%", "85%"), "vtt") == ["I told you that No parking Tom is here."]


def test_prose_before_the_first_cue_of_webvtt_is_reported():
    source = "WEBVTT\n\nThis has no timing.\n\nNOTE This is a note.\n\nThe first cue\n00:01.000 --> 00:02.000\nYes."
    assert [skipped.text for skipped in open_document(source, "vtt")[0].skipped] == ["This has no timing."]
