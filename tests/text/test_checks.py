"""The warnings that two texts alone can give, and language detection."""

import pytest

from benchmarks.dependability import PLANTS, caught
from dragoman.text.checks import check_translation
from dragoman.text.detection import detect_language
from tests.support import shared_path


def codes(source, translation, languages=("en", "de")):
    return [warning.code for warning in check_translation(source, translation, languages)]


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        *[("1,250.50", "1.250,5"), ("12,000", "12\u202f000"), ("1,00,000", "100.000"), (".5", "0,5"), ("٣٤", "34")],
        *[
            ("5.30pm", "17.30 Uhr"),
            ("9 p.m.", "21 Uhr"),
            ("10:30", "10.30"),
            ("10:00", "10 Uhr"),
            ("3 cats", "drei Katzen"),
        ],
        *[("1998-99", "1998-1999"), ("the 1980s", "die 80er"), ("3/4/2020", "4.3.2020"), ("150万", "1.5 million")],
        *[("ten", "10"), ("25 cats", "二十五只猫"), ("in 2014 300 men", "2014 kamen 300")],
        ("20 thousand", "20 000"),
    ],
)
def test_a_number_may_be_written_another_way(source, translation):
    assert "number_changed" not in codes(source, translation)


@pytest.mark.parametrize(
    ("source", "translation", "lost"),
    [
        *[
            ("1,250.50", "1,250,50", "1,250.50"),
            ("9.99%", "99,9%", "9.99"),
            ("1.5", "15", "1.5"),
            ("3 cats", "4 Katzen", "3"),
        ],
        *[("40 and 40", "40 und", "40"), ("at 10:30", "um 1:30", "10"), ("100 men", "1000 Mann", "100")],
        *[("in 2016", "im Jahr", "2016"), ("at 5 pm", "um 18 Uhr", "5")],
        *[("20 thousand", "2 000", "20"), ("20 men", "20 000 Mann", "20")],
    ],
)
def test_a_changed_or_lost_number_is_named(source, translation, lost):
    assert [source[slice(*span)] for code, span in check_translation(source, translation, ("en", "de"))] == [lost]


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("It is good.", "Es ist gut gut gut gut.", ["repetition"]),
        ("It is good.", "Es ist, es ist, es ist gut.", ["repetition"]),
        ("It is good.", "Es ist unununununununununununun.", ["repetition"]),
        ("It is good.", "很好很好很好很好。", ["repetition"]),
        ("Go, go, go, go!", "Los, los, los, los!", []),
        ("Good morning", "Good morning", ["untranslated"]),
        ("She said it was a good day", "Sie said it was a good day", ["untranslated"]),
        ("New York Times", "New York Times", []),
        ("The children played outside all day.", "Die Kinder.", ["likely_omission"]),
        ("Yes.", ".", ["empty_translation"]),
    ],
)
def test_loops_copies_and_omissions(source, translation, expected):
    assert codes(source, translation) == expected


def test_dense_scripts_are_not_omissions():
    assert codes("The children played outside all day.", "孩子们整天在外面玩。", ("en", "zh")) == []


@pytest.mark.parametrize("code", PLANTS)
def test_planted_errors_are_caught(code):
    sides = [
        shared_path(f"data/wmt/newstest2014.en-de.{side}").read_text("utf-8").splitlines() for side in ("en", "de")
    ]
    found, total = caught(code, [pair for pair in zip(*sides, strict=True) if not codes(*pair)], ("en", "de"))
    assert found >= PLANTS[code][1] * total > 100


@pytest.mark.parametrize(
    ("text", "language"),
    [
        *[
            ("Die", "en"),
            ("No, no, no!", "en"),
            ("Taxi", "en"),
            ("Call 王小明", "en"),
            ("Send it to 王小明 today", "en"),
            ("我用 iPhone 和 Linux 工作", "zh"),
            ("Mr. Søren met 王小明 there.", "en"),
            ("123", "en"),
        ],
        *[("Das ist ein gutes Buch.", "de"), ("DAS IST EIN GUTES BUCH", "de"), ("C'est un très bon livre.", "fr")],
        *[("Привет", "ru"), ("これは本です", "ja"), ("東京", "zh-Hant"), ("我用Python写代码", "zh"), ("你好", "zh")],
        ("Siehe https://example.com/the-quick-brown-fox/jumps-over-the-lazy-dog für weitere Hinweise.", "de"),
    ],
)
def test_a_language_is_detected_if_it_is_clear_and_else_is_a_served_one(text, language):
    detection = detect_language(text, ["en", "zh", "zh-Hant"], "de")
    assert (detection.language, detection.is_guess) == (language, False)


@pytest.mark.parametrize(
    ("text", "target", "language", "is_guess"),
    [
        *[(text, "fr", "en", False) for text in ("Gift", "Die", "Hotel bar", "Bald", "Die Hard", "Login")],
        *[(text, "de", "en", False) for text in ("Gift", "Die", "Hotel bar", "Pain", "Chat")],
        *[("Buenos Aires", "de", "en", True), ("Merci", "fr", "fr", False)],
        *[("Danke", target, "de", False) for target in ("en", "fr", "de")],
        *[("Hola", target, "es", False) for target in ("en", "de")],
        *[("Oui", "en", "fr", False), ("Der Mann", "fr", "de", False), ("Mulțumesc", "en", "ro", False)],
        *[("Die", "en", "de", False), ("Gift", "en", "de", True), ("Ciao", "en", "fr", True)],
        *[("Hello", "en", "en", False), ("Thank you", "en", "en", False), ("Kubernetes", "en", "en", True)],
    ],
)
def test_short_text_among_the_starter_languages(text, target, language, is_guess):
    sources = [code for code in ("en", "de", "fr", "es", "ro", "zh") if code != target]
    detection = detect_language(text, sources, target)
    assert (detection.language, detection.is_guess) == (language, is_guess)


def test_text_that_no_source_could_be_is_the_targets_only_if_it_may_be():
    assert [detect_language(text, ["zh"], "en").language == "en" for text in ("Thank you", "Hola")] == [True, False]


def test_traditional_chinese_goes_to_a_model_for_chinese():
    assert detect_language("我有兩隻貓。", ["zh"], "en").language == "zh"
