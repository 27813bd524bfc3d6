"""The stand-in for English, with its real weights."""

import pytest

from dragoman import Translator
from dragoman.catalog.stand_ins import FLAN_T5_BASE

pytestmark = pytest.mark.slow  # it downloads 1 GB


@pytest.fixture(scope="module")
def translator():
    with Translator(FLAN_T5_BASE, device="cpu") as translator:
        yield translator


@pytest.mark.parametrize(
    ("text", "source", "words"),
    [
        ("Öffnen Sie das Fenster, weil es hier sehr warm ist.", "de", ["Open", "window"]),
        ("Ça coûte très cher en France.", "fr", ["expensive", "France"]),
        ("Școala și-a închis porțile în această săptămână.", "ro", ["school", "week"]),
        ("¿Dónde está el niño que vive en España?", "es", ["Where", "Spain"]),
    ],
)
def test_words_with_letters_that_its_vocabulary_lacks_are_translated(translator, text, source, words):
    result = translator.translate(text, "en")
    assert (result.source, result.warnings, result.text.isascii()) == (source, [], True)
    assert all(word in result.text for word in words)


def test_it_keeps_protected_spans_terms_and_markup(translator):
    text = "<p>Der <b>Drucker</b> steht auf https://example.com/a?b=1 und hat {count} Seiten.</p>"
    result = translator.translate(text, "en", format="html", glossary={"Drucker": "PrintMaster"})
    assert all(part in result.text for part in ("<b>PrintMaster</b>", "https://example.com/a?b=1", "has {count} "))
