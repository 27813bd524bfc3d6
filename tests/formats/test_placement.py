"""Where markup goes, given a translation and its links."""

import re

import pytest

from dragoman.formats.base import Languages
from dragoman.formats.placement import Placement
from dragoman.formats.projection import AlignedText, WordLink, sentences_needing_links
from tests.support.documents import open_document


def place(html, translation, links=""):
    """Return the translated HTML, and the words whose markup was guessed.

    `links` has pairs such as read:gelesen. In `translation`, | separates sentences and ¤ is an object.
    """
    document = open_document(html, "html")[0]
    [passage] = document.passages
    objects = iter(re.findall("[\U00100000-\U0010fffd]", passage.text))
    translation = re.sub("¤", lambda _: next(objects), translation)
    sources = [match.span() for match in re.finditer(r"\S[^.]*\.?", passage.text)]
    targets = [match.span() for match in re.finditer(r"[^ |][^|]*", translation)]
    translation = translation.replace("|", " ")
    word_links = [
        WordLink(re.search(rf"\b{source}\b", passage.text).span(), re.search(target, translation).span(), 0.5)
        for source, target in (link.split(":") for link in links.split())
    ]
    placement = Placement(
        passage, AlignedText(translation, list(zip(sources, targets, strict=True)), sorted(word_links))
    )
    guessed = [passage.text[slice(*span)] for span in placement.guessed]
    return document.write({passage: placement.marked_text()}, Languages("en", "de")), guessed


LETTER = "Ich habe den Brief gelesen.", "I:Ich have:habe read:gelesen letter:Brief"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("I have <b>read</b> the letter.", "Ich habe den Brief <b>gelesen</b>."),
        ("I have<b> read </b>the letter.", "Ich habe den Brief <b>gelesen</b>."),
        ("I have read <b>the letter</b>.", "Ich habe <b>den Brief</b> gelesen."),
        ("I have <b>read</b> the <i>letter</i>.", "Ich habe den <i>Brief</i> <b>gelesen</b>."),
        ("I have <b>read the <i>letter</i></b>.", "Ich habe den <b><i>Brief</i> gelesen</b>."),
        ("<b>I have read the letter</b>.", "<b>Ich habe den Brief gelesen</b>."),
        ("<b>I have read the letter.</b>", "<b>Ich habe den Brief gelesen.</b>"),
        ("I have read<sup>1</sup> the letter.", "Ich habe den Brief gelesen<sup>1</sup>."),
        ("I have read the <!--a-->letter.", "Ich habe den <!--a-->Brief gelesen."),
        ("I have <b>read the letter.", "Ich habe den Brief <b>gelesen."),
        ("I have read\n  the letter.", "Ich habe den\n  Brief gelesen."),
        ("I have read<br>the letter.", "Ich habe den<br>Brief gelesen."),
    ],
)
def test_markup_follows_its_words(html, expected):
    assert place(html, *LETTER) == (expected, [])


def test_a_span_may_reach_across_sentences():
    links = "call:anrufen you:Sie Then:Dann we:wir go:gehen We:Wir"
    result = place("We <u>call you. Then</u> we go.", "Wir werden Sie anrufen.|Dann gehen wir.", links)
    assert result == ("Wir werden <u>Sie anrufen. Dann</u> gehen wir.", [])


def test_a_part_of_a_word_keeps_its_markup():
    assert place("<i>T</i>he dog sleeps.", "Der Hund schläft.", "The:Der")[0] == "<i>D</i>er Hund schläft."
    assert place("Drink H<sub>2</sub>O now.", "Jetzt HO trinken.")[0] == "Jetzt H<sub>2</sub>O trinken."
    assert place("Use <b>Java</b>Script now.", "Jetzt JavaScript.")[0] == "Jetzt <b>Java</b>Script."


def test_two_spans_share_a_compound_with_a_warning():
    result = place("The <b>railway</b> <i>station</i>.", "Der Bahnhof.", "The:Der railway:Bahnhof station:Bahnhof")
    assert result == ("Der <b>Bah</b><i>nhof</i>.", ["station"])


def test_a_span_with_no_link_takes_a_word_near_its_neighbours_with_a_warning():
    result = place("It is <b>quite</b> old.", "Es ist recht alt.", "It:Es is:ist old:alt")
    assert result == ("Es ist <b>recht</b> alt.", ["quite"])


def test_a_stop_stays_outside_a_span_that_had_none():
    assert place('Press <a>"stop"</a> now.', 'Jetzt "Halt".', r"stop:Halt stop:\.")[0] == 'Jetzt <a>"Halt"</a>.'


def test_an_object_stays_in_its_own_link_and_out_of_another():
    html = "See <a id=1>the <code>x</code> page</a> or <a id=2><code>y</code></a> now."
    result, _ = place(html, "Die ¤ oder ¤ Seite jetzt.", "the:Die page:Seite now:jetzt")
    assert result == "<a id=1>Die <code>x</code></a> oder <a id=2><code>y</code></a> Seite jetzt."


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("One two. <b>Three four</b>. <i>Five six.</i>", []),
        ("One <a><code>x</code></a> two. Three<br>four.", []),
        ("One two. Three <b>four. Five six. Seven</b> eight.", [1, 3]),
        ("One<sup>1</sup> two. Three four<sup>2</sup>.", [0]),
    ],
)
def test_only_markup_among_the_words_needs_links(html, expected):
    [passage] = open_document(html, "html")[0].passages
    sentences = [match.span() for match in re.finditer(r"\S[^.]*\.", passage.text)]
    assert list(sentences_needing_links(passage, sentences)) == expected
