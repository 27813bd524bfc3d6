"""Finding a text's main language, and its foreign sentences."""

import pytest

from dragoman.text.mixed import MixedText
from dragoman.text.quotations import find_quotations

SWEDISH = "Det är kallt här i dag. Jag vet inte när tåget kommer."


def mixed(text):
    return MixedText(text, ["en", "fr", "sv", "zh"], "de")


def foreign(text, own="en"):
    return [(text[slice(*span)], language) for span, language in mixed(text).find_foreign_sentences(own)]


@pytest.mark.parametrize(
    ("sentence", "language", "own"),
    [
        *[("Det är kallt här.", "sv", "en"), ("J'ai deux chats.", "fr", "en"), ("WO IST DER BAHNHOF?", "de", "en")],
        *[("Здесь очень холодно.", "ru", "en"), ("Bob帮助了我。", "zh", "en"), ("ここは寒いです。", "ja", "zh")],
        *[("Close the door when you leave.", "en", "de"), ("Where is the car?", "en", "zh")],
        ("Det a\u0308r kallt ha\u0308r.", "sv", "en"),
    ],
)
def test_a_foreign_sentence_is_found(sentence, language, own):
    assert foreign(f"42\n{sentence}\n", own) == [(sentence, language)]


@pytest.mark.parametrize(
    ("text", "own"),
    [
        *[("Ludwig van Beethoven.", "en"), ("Banco de la Nación Argentina.", "en"), ("C'est la vie.", "en")],
        *[("Chili con carne.", "en"), ("Cien años de soledad", "en"), ("Владимир Владимирович Путин", "en")],
        *[("北京大学", "en"), ('He said to me: "Je ne sais pas pourquoi."', "en"), ("`Det är kallt här.`", "en")],
        *[("Jeg vet ikke når toget kommer.", "da"), ("Ja ne znam kada dolazi vlak.", "bs"), ("東京都知事選挙。", "ja")],
        *[("请运行 git status and git log。", "zh"), ("Nazali kokende na zando lelo na mama na ngai.", "ln")],
    ],
)
def test_names_phrases_and_close_relatives_are_not_foreign(text, own):
    assert foreign(text, own) == []


def test_a_short_sentence_goes_with_its_foreign_neighbour():
    found = foreign("Thanks.\n> Hej Anna! Det är kallt här. Tack.\nYes.")
    assert found == [("Hej Anna!", "sv"), ("Det är kallt här.", "sv"), ("Tack.", "sv")]
    assert foreign("Yes. Am 3. Mai kommt der Zug nicht.") == [("Am 3.", "de"), ("Mai kommt der Zug nicht.", "de")]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Where is the car? I left it at the station. Det är kallt här. What did she say?", "en"),
        ("Close the door. Det är väldigt kallt här i dag och jag fryser så mycket.", "en"),
        ("Yes. Thanks. Det är kallt här.", "en"),
        ("Hej! Det är kallt här.", "sv"),
        (f"Thanks, that works. {SWEDISH}", "sv"),
        (f"Thanks, that works.\n\n> {SWEDISH}", "en"),
        (f"Thanks, that works.\n\n-----Original Message-----\nFrom: Anna\n{SWEDISH}", "en"),
        (f"Thanks, that works.\n<blockquote>\n{SWEDISH}</blockquote>", "en"),
        (f"{SWEDISH}\n> We went home. The door is open. Where is the car?", "sv"),
    ],
)
def test_one_sentence_or_a_quotation_does_not_decide_the_language(text, language):
    assert mixed(text).detect_main_language(find_quotations(text), "en".__eq__).language == language
