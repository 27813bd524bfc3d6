"""Texts that mix languages, or prose and tags, on real weights: t5-small and the bundled models."""

import re

import pytest

SWEDISH, CHINESE, GERMAN = "Det är kallt här.", "我有两只猫。", "Der Zug ist heute sehr pünktlich."
MIXED = f"Where is the car? {SWEDISH} {CHINESE}The door is open. {GERMAN}"


def warned(text, result):
    return [(warning.code, text[slice(*warning.source)]) for warning in result.warnings]


def linked(text, result):
    return {(text[slice(*link.source)], result.text[slice(*link.target)]) for link in result.alignment}


def test_each_sentence_is_translated_from_its_own_language_or_kept(client):
    *deltas, reply = client.stream(MIXED, "de", alignment=True, details=True)
    [result] = reply.translations
    sentences = ["Wo ist das Auto?", SWEDISH, "Ich habe zwei Katzen.", "Die Tür ist offen.", GERMAN]
    assert result.text == "".join(delta.text for delta in deltas) == " ".join(sentences)
    assert (result.source, result.model, result.via) == ("en", "google-t5/t5-small", None)
    assert warned(MIXED, result) == [("unsupported_source", SWEDISH)]
    assert "is in Swedish" in result.warnings[0].message
    assert {("car", "Auto"), ("kallt", "kallt"), ("Zug", "Zug")} <= linked(MIXED, result)
    assert any("猫" in source and target == "Katzen" for source, target in linked(MIXED, result))
    assert [result.text[slice(*sentence.target)] for sentence in result.sentences] == sentences
    assert [sentence.confidence is None for sentence in result.sentences] == [False, True, False, False, True]


def test_with_a_stated_source_a_foreign_sentence_is_kept(client):
    result, alone = client.translate([MIXED, SWEDISH], "de", source="en")
    assert result.text == f"Wo ist das Auto? {SWEDISH} {CHINESE} Die Tür ist offen. {GERMAN}"
    assert warned(MIXED, result) == [
        ("unsupported_source", SWEDISH),
        ("untranslated", CHINESE),
        ("untranslated", GERMAN),
    ]
    assert (alone.text, alone.model, warned(SWEDISH, alone)) == (SWEDISH, None, [("unsupported_source", SWEDISH)])
    assert client.translate(GERMAN, "fr", source="en", split_sentences=False).model == "google-t5/t5-small"


def test_a_text_in_the_target_language_gets_its_other_sentences_translated(client):
    result = client.translate(f"We went home. {CHINESE}The door is open.", "en")
    assert (result.text, result.source) == ("We went home. I have two cats. The door is open.", "en")
    assert (result.model, result.warnings) == ("zh-en", [])


def test_markup_follows_the_words_of_each_language(client):
    quotation = "<blockquote><p>Det är <b>kallt</b> här. Jag vet inte när tåget kommer.</p></blockquote>"
    text = f"<p>I have <b>read</b> the letter.</p>{quotation}"
    result = client.translate(text, "de", format="html")
    assert (result.text, result.source) == (f"<p>Ich habe den Brief <b>gelesen</b>.</p>{quotation}", "en")
    assert warned(text, result)[0] == ("unsupported_source", "Det är <b>kallt</b> här.")
    result = client.translate(f"{GERMAN} Wir fahren *morgen* nach Berlin. The *door* is open.", "de", format="markdown")
    assert result.text == f"{GERMAN} Wir fahren *morgen* nach Berlin. Die *Tür* ist offen."


@pytest.mark.parametrize("source", ["auto", "en"])
def test_a_foreign_cue_stays(client, source):
    def subtitles(*cues):
        return "".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{cue}\n\n" for n, cue in enumerate(cues, 1)).encode()

    file = subtitles("Where is the car?", SWEDISH, "The door is open.")
    result = client.translate_file(file, "de", format="srt", source=source)
    assert result.content == subtitles("Wo ist das Auto?", SWEDISH, "Die Tür ist offen.")
    assert [(warning.location, warning.excerpt) for warning in result.warnings] == [("line 7", SWEDISH)]


def test_paired_tags_in_plain_text_go_around_the_same_words(client):
    text = r"The \emph{red} house and the [big]small dog[/big] are \textbf{here}"
    result = client.translate(text, "fr", source="en", alignment=True, details=True, alternatives=1)
    assert result.text == r"La maison \emph{rouge} et le [big]petit chien[/big] sont \textbf{ici}"
    assert {("red", "rouge"), ("dog", "chien"), ("here", "ici")} <= linked(text, result)
    assert "ici" in [result.text[slice(*token.target)] for token in result.sentences[0].tokens]
    assert re.fullmatch(r".*\\emph\{\w+\}.*\[big].+\[/big].*\\textbf\{.+\}.*", result.alternatives[0].text)
