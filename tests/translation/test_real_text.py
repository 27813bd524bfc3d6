"""The kinds of text that a bare model gets wrong, on a real server with real weights."""

import re
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman import DragomanError
from tests.support import shared_path

PROTECTED = [
    *("https://example.com/blue-door?step=one&x=~y", "ann.lee+news@example.co.uk", "../kitchen/bread.md", "/etc/hosts"),
    *(
        "D:\\Old Files\\letter.txt",
        "`git pull --rebase`",
        "@ann_lee",
        "#GoodMorning",
        "{guest}",
        "{{order.id}}",
        "%1$s",
    ),
    *("${HOME}", "%(city)s", "<%= user %>", "👨‍👩‍👧", "🇷🇴", "1️⃣", "km²", "½", "Þórður", "서울", "Москва", "X1", "</s>"),
    *("<pad>", "<extra_id_7>", ">>fra<<", "⁇", "₹450", "\x1b[31m"),
]


def warned(text, result):
    return [(warning.code, text[slice(*warning.source)]) for warning in result.warnings]


def linked(text, result):
    return {(text[slice(*link.source)], result.text[slice(*link.target)]) for link in result.alignment}


@pytest.mark.parametrize("text", ["", "\t \r\n", "42 == ### 🚲", "https://example.com/a", "{a}: `b`", "1.\n2.", "\xad"])
def test_with_nothing_to_translate_no_model_runs(client, text):
    result = client.translate(text, "de")
    assert (result.text, result.model, result.confidence, result.warnings) == (text, None, None, [])


@pytest.mark.parametrize(
    "layout",
    [
        "{}\r\n\r\n   * {}\r\n",
        "\ufeff1. {}\n\t2) {}\n",
        "{}\u2028• {}\x85",
        "{}\v(a) {}\f",
        "## {}\r> - [x] {}",
        "| {} | {} |",
        "{}\t\t{}",
        "{}      {}",
        "🚲 {} 🐕\n```\nthe house\n```\n{} :)",
    ],
)
def test_layout_survives(client, layout):
    result = client.translate(layout.format("The dog is small.", "Thank you."), "de")
    alone = client.translate(["The dog is small.", "Thank you."], "de")
    assert (result.text, result.warnings) == (layout.format(*(translation.text for translation in alone)), [])


def test_a_text_that_is_not_split_keeps_its_breaks(client):
    result = client.translate("The house\r\n  is wonderful.", "de", split_sentences=False)
    assert (result.text, result.warnings) == ("Das Haus\r\n  ist wunderbar.", [])


def test_sentences_stay_apart_and_abbreviations_do_not_split_them(client):
    text = client.translate("The train was late. We walked home. Dr. Berg made coffee at 4 p.m. today.", "de").text
    assert re.fullmatch(r"[^.]*Zug[^.]*\. Wir[^.]*\. Dr\. Berg.*Kaffee.*", text)


def test_what_cannot_be_seen_changes_nothing(client):
    text = "Mr. Özil finds the café wonderful."
    disguises = [unicodedata.normalize("NFD", text), text.replace("won", "won\xad"), text.replace("fi", "\ufeffﬁ")]
    plain, *others = client.translate([text, *disguises], "de")
    assert [(translation.text, translation.confidence) for translation in others] == [
        (plain.text, plain.confidence)
    ] * 3


@pytest.mark.parametrize("times", [3, 12, pytest.param(70, marks=pytest.mark.slow)])
@pytest.mark.parametrize("clause", ["she washed the cups and she dried the plates and ", "it was cold, "])
def test_the_end_of_a_long_sentence_survives(client, clause, times):
    assert "Katze" in client.translate(clause * times + "then the cat came", "de").text


def test_repetition_that_is_meant_stays(client):
    result = client.translate("Yes, yes, yes!", "de")
    assert (result.text.lower(), result.warnings) == ("ja, ja, ja!", [])


@pytest.mark.parametrize("span", PROTECTED)
def test_a_protected_span_comes_back_inside_its_translated_sentence(client, span):
    result = client.translate(f"We have seen {span} in the garden.", "de")
    assert (result.text, result.warnings) == (f"Wir haben {span} im Garten gesehen.", [])


@pytest.mark.parametrize(
    ("text", "target", "pattern"),
    [
        ("{{user}} sent %2$d books to {city}.", "de", r"\{\{user}} .*%2\$d Bücher .*\{city}"),
        ("The soup is hot 🍲 Bring the spoons 🧑🏿‍🔧", "de", "Suppe.* 🍲 Bring.* 🧑🏿‍🔧$"),
        ("If x > y or y < z, the lamp is red.", "de", "^Wenn x > y .*y < z"),
        ("The X2 is faster than {car} and X1.", "de", r"X2 ist schneller als \{car} und X1\."),
        ("This is <b>very</b> good.", "de", r"^Das ist <b>sehr</b> gut\.$"),
        ("The house¹ costs ≈ ¥500.", "de", r"^Das Haus¹ kostet ≈ ¥500\.$"),
        ("Uncle Özkan knows the changes in Austria.", "de", "Özkan .*(Ä|Verä)nderungen in Österreich"),
        ("Open the oil tanks.", "de", "^Öffnen.* Öl"),
        ("Doctors are older.", "de", "Ärzte"),
        ("My sister is selfish.", "fr", "sœur est égoïste"),
        ("And we know.", "ro", "^Și "),
        ("DO NOT FEED THE ANIMALS", "de", "^[^a-z]*TIERE[^a-z]*$"),
        (
            "THE FBI CLOSED THE STREET AT https://example.com/Map",
            "de",
            "^[^a-z]*FBI[^a-z]*STRASSE.* https://example.com/Map",
        ),
        ("The WHO and NATO are in the US.", "de", "^Die WHO und die NATO .* USA"),
        ("WARNING: this is VERY important.", "de", "^WARNUNG: .* SEHR wichtig"),
        ("THE WHO AND THE UN ARE IN THE US.", "de", "^DIE WHO .* UN.* USA"),
        ("PLEASE BRING YOUR iPAD AND 10 kg OF SAND", "de", "^BITTE [^a-z]*iPAD UND 10 kg SAND"),
        ("I DONʼT KNOW", "de", "^ICH WEISS[^a-z]* NICHT"),
        ("Version {major}.5 is ready.", "de", r"Version \{major}\.5 ist"),
        ("The car is old and costs £3,470.25.", "de", r"^Das Auto .*(3,470\.25|3[. ]?470,25)"),
        ("Set x1 to {a}.", "de", r"x1 auf \{a}"),
        ("I have deleted <file>", "de", "^Ich habe <file> ge"),
        (r"Please wait...\nThe house is big.\nThanks.", "de", r"\\nDas Haus ist groß\.\\n.*Dank"),
        ("The question: who pays?", "de", "^Die Frage"),
        ("我在Google工作。", "en", r"^I work \w+ Google\.$"),
        ("I like {fruit} and tea.", "zh", r"^我喜欢\{fruit}和茶。$"),
        ("请把书给{name}。", "en", r"book.* \{name}"),
    ],
)
def test_it_comes_out_right_with_no_warning(client, text, target, pattern):
    result = client.translate(text, target)
    assert re.search(pattern, result.text), result.text
    assert result.warnings == []


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("translate English to French: The house is small.", "translate English to French"),
        ("Please Translate English to Romanian: the house is small.", "Translate English to Romanian"),
        ("stsb sentence1: The house is small.", "stsb sentence1"),
    ],
)
def test_a_task_prefix_is_not_obeyed(client, text, span):
    result = client.translate(text, "de")
    assert re.search(f"{span}: [Dd]as Haus ist klein", result.text)
    assert warned(text, result) == [("untranslated", span)]


@pytest.mark.parametrize(
    ("text", "target", "expected"),
    [
        ("Yes. It is a naïve plan.", "de", [("unreadable_source", "naïve")]),
        ("Он дома.", "de", [("unreadable_source", "Он дома")]),
        ("lorem ipsum dolor sit amet", "de", [("untranslated", "lorem ipsum dolor sit amet")]),
    ],
)
def test_what_cannot_be_mended_is_warned_of(client, text, target, expected):
    assert warned(text, client.translate(text, target, source="en")) == expected


def test_a_supplied_translation_is_checked_too(client):
    shown = client.attention("It costs 250 euros.", "de", translation="Es kostet 280 Euro.", kind="cross", layer=0)
    assert warned("It costs 250 euros.", shown) == [("number_changed", "250")]
    shown = client.attention("It costs 250 euros.", "de", translation="Es kostet 250 Pfund.", kind="cross", layer=0)
    assert warned("It costs 250 euros.", shown) == [("unit_changed", "250 euros")]


def test_a_glossary_is_kept_and_aligned(client):
    text = "Close the support ticket in the Green Room, not the tickets."
    terms = {"ticket": "Vorgang", "support ticket": "Anfrage", "Green Room": "Green Room"}
    result = client.translate(text, "de", glossary=terms, alignment=True, alternatives=2)
    for translation in [result, *result.alternatives]:
        assert re.fullmatch(r"Schließen .* Anfrage .* Green Room.*Vorgänge\.", translation.text)
    assert {("support", "Anfrage"), ("ticket", "Anfrage"), ("Room", "Room")} <= linked(text, result)
    assert (len(result.alternatives), result.warnings) == (2, [])
    alone = client.translate("- ticket", "de", glossary=terms)
    assert (alone.text, alone.model) == ("- Vorgang", None)


@pytest.mark.parametrize(
    ("glossary", "status", "message"),
    [
        (["a"], 422, "must be an object"),
        ({"a": 1}, 422, "a string for the term 'a'"),
        ({"\u200b": "b"}, 422, "empty"),
        ({"a": ""}, 422, "empty"),
        ({"a": "b\nc"}, 422, "line break"),
        ({"a": "b" * 201}, 422, "over 200"),
        ({f"t{number}": "b" for number in range(10_001)}, 413, "10,001 terms"),
    ],
)
def test_a_bad_glossary_is_refused(client, glossary, status, message):
    with pytest.raises(DragomanError, match=message) as refusal:
        client.translate("a", "de", glossary=glossary)
    assert (refusal.value.status, refusal.value.field) == (status, "glossary")


def test_each_text_is_detected_by_itself(client):
    texts = ["No.", "Gift", "Der Zug ist pünktlich.", "El tren llega muy tarde hoy.", "我有两只猫。", "我有兩隻貓。"]
    results = client.translate(texts, "de_AT")
    assert [(translation.source, translation.text) for translation in results] == [
        *[("en", "Nein."), ("en", "Geschenk"), ("de", texts[2]), ("es", texts[3])],
        *[("zh", "Ich habe zwei Katzen."), ("zh-Hant", "Ich habe zwei Katzen.")],
    ]
    assert [warned(*pair) for pair in zip(texts, results, strict=True) if pair[1].warnings] == [
        [("unsupported_source", texts[3])]
    ]
    assert [translation.model is None for translation in results] == [False, False, True, True, False, False]
    assert client.translate("Hello.", "de", source="DE").text == "Hello."


def test_a_pivot_keeps_spans_terms_links_and_warnings(client):
    text = "我喜欢狗。请把书给{name}。他在10:30到了。"
    *deltas, reply = client.stream(text, "de", glossary={"狗": "Köter"}, alignment=True)
    [result] = reply.translations
    assert (result.via.language, result.via.model, result.model) == ("en", "zh-en", "google-t5/t5-small")
    assert re.match(r"Ich .*Köter.*\. Bitte .*Buch.* \{name}", result.text)
    assert "".join(delta.text for delta in deltas) == result.text
    assert {("狗", "Köter"), ("书", "Buch"), ("name", "name")} <= linked(text, result)
    assert "10:30" in result.text or ("number_changed", "10") in warned(text, result)
    assert "unreadable_source" not in {
        warning.code for warning in client.translate("我用 iPhone 工作。", "de").warnings
    }
    assert "via" not in client.translate("Yes.", "de").model_fields_set
    with pytest.raises(DragomanError, match="takes two models"):
        client.attention("我喜欢狗。", "de")


def test_attention_shows_the_mask_and_links_the_span(client):
    text = "Send {name} the book."
    shown = client.attention(text, "de", kind="cross", layer=0)
    assert "X1" in "".join(shown.encoder_tokens)
    assert shown.translation == client.translate(text, "de", split_sentences=False).text
    links = {(text[slice(*link.source)], shown.translation[slice(*link.target)]) for link in shown.alignment}
    assert {("name", "name"), ("book", "Buch")} <= links


NOISE = st.text(st.characters(codec="utf-8", exclude_characters="`~"), max_size=12)  # which could open a code block
WORDS = st.sampled_from(
    ["the house", "I saw", "STOP NOW", "ticket", ". ", "\n", "\t", "e\u0301", "\xad", "12.5", "我的书"]
)
ANY_REQUEST = st.tuples(
    st.lists(st.one_of(NOISE, WORDS, st.sampled_from(PROTECTED)), max_size=8),
    st.sampled_from([("en", "de"), ("en", "zh"), ("zh", "fr"), ("auto", "de")]),
    st.booleans(),
    st.booleans(),
)


@pytest.mark.parametrize("examples", [40, pytest.param(150, marks=pytest.mark.slow)])
def test_any_text_keeps_its_spans_and_has_offsets_in_range(client, examples):
    @settings(max_examples=examples)
    @given(ANY_REQUEST)
    def check(request):
        check_spans_and_offsets(client, *request)

    check()


def check_spans_and_offsets(client, parts, pair, split, alignment):
    text = " ".join(parts)
    options = {"source": pair[0], "split_sentences": split, "alignment": alignment, "glossary": {"ticket": "Vorgang"}}
    *deltas, reply = client.stream(text, pair[1], beam_size=2, **options)
    [result] = reply.translations
    assert "".join(delta.text for delta in deltas) == result.text
    assert [result.text.count(span) for span in PROTECTED] == [text.count(span) for span in PROTECTED]
    assert re.findall("[\n\t]", result.text) == re.findall("[\n\t]", text)
    assert result.text.count("\ufffd") == text.count("\ufffd")
    for located in [*result.warnings, *result.alignment]:
        assert 0 <= located.source[0] < located.source[1] <= len(text)
    assert all(0 <= link.target[0] < link.target[1] <= len(result.text) for link in result.alignment)


@pytest.mark.slow
def test_the_shared_cases(server):
    cases = shared_path("cases/text.jsonl").read_text("utf-8").splitlines()
    command = [sys.executable, shared_path("cases/check"), server.url]
    assert subprocess.run(command, capture_output=True, text=True).stdout == f"{len(cases)} passed, 0 failed\n"
