"""Where markup goes, given a translation and its links."""

import re

import pytest

from dragoman.formats.base import Languages
from dragoman.formats.placement import Placement
from dragoman.formats.projection import AlignedText, WordLink, find_markup_edges, sentences_needing_links
from tests.support.documents import docx, open_document, run, unzipped


def place(html, translation, links="", format="html"):
    """Return the translated HTML, and the words whose markup was guessed.

    `links` has pairs such as read:gelesen, which may end in a weight other than 5, as in read:habe:2.
    In `translation`, | separates sentences and ¤ is an object.
    """
    document = open_document(html, format)[0]
    [passage] = document.passages
    objects = iter(re.findall("[\U00100000-\U0010fffd]", passage.text))
    translation = re.sub("¤", lambda _: next(objects), translation)
    sources = [match.span() for match in re.finditer(r"\S[^.]*\.?", passage.text)]
    targets = [match.span() for match in re.finditer(r"[^ |][^|]*", translation)]
    translation = translation.replace("|", " ")
    word_links = []
    for source, target, weight, *_ in (f"{link}:5".split(":") for link in links.split()):
        spans = re.search(rf"\b{source}\b", passage.text).span(), re.search(target, translation).span()
        word_links.append(WordLink(*spans, float(weight) / 10))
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
    assert list(sentences_needing_links(passage.text, find_markup_edges(passage), sentences)) == expected


@pytest.mark.parametrize(
    ("html", "translation", "links"),
    [
        ("Then <a>measures</a> help.", "Puis les <a>mesures</a> aident.", "measures:les:2 measures:mesures"),
        ("<a>Women</a> work.", "Les <a>femmes</a> travaillent.", "Women:Les:2 Women:femmes"),
        ("It is <a>between</a> us.", "Il est <a>entre</a> les gens.", "between:entre between:les:2 us:gens"),
        ("A state <a>debt</a>.", "Une <a>dette</a> de pays.", r"state:pays debt:dette debt:\bde\b:4.5"),
        ("See <a>big dogs</a> now.", "Voir des <a>grands chiens</a> là.", "big:grands dogs:des:2 dogs:chiens"),
        ("If the <a>child</a> can.", "Si l'<a>enfant</a> peut.", "the:l'enfant child:l'enfant"),
        ("An EU <a>office</a> shut.", "Ein EU-<a>Büro</a> schloss.", "EU:EU-Büro office:EU-Büro"),
        ("The GDP <a>rate</a> fell.", "Die BIP-<a>Rate</a> sank.", "GDP:BIP-Rate rate:BIP-Rate"),
    ],
)
def test_a_term_leaves_out_the_small_words_that_its_translation_added(html, translation, links):
    assert place(html, re.sub("</?a>", "", translation), links) == (translation, [])


@pytest.mark.parametrize(
    ("html", "translation", "links"),
    [
        ("See <a>the dogs</a> now.", "Voir <a>les chiens</a> là.", "the:les:1 dogs:les:2 dogs:chiens"),
        ("See <a>the dogs</a> now.", "Voir <a>les chiens</a> là.", "See:Voir dogs:les:2 dogs:chiens"),
        ("If <a>the child</a> can.", "Si <a>l'enfant</a> peut.", "the:l'enfant child:l'enfant"),
        ("If <a>the</a> child can.", "Si <a>l'enfant</a> peut.", "the:l'enfant child:l'enfant"),
        ("Go <a>across town</a> now.", "Va <a>à travers ville</a> ici.", "across:à:2 across:travers town:ville"),
        (
            "<a>Now men sleep</a>, I say.",
            "<a>Les gars dorment là</a>, dis-je.",
            "Now:là men:Les:2 men:gars sleep:dorment",
        ),
        ("Eat <a>while</a> it lasts.", "Mange <a>tandis que</a> ça dure.", "while:tandis while:que:4"),
        ("A <a>policy</a> here.", "Une <a>politique générale</a> ici.", "policy:politique policy:générale:2"),
        ("The United <a>States</a> won.", "Les <a>États-Unis</a> ont.", "United:États-Unis States:États-Unis"),
        ("Come <a>today</a> then.", "Viens <a>aujourd'hui</a> alors.", "today:aujourd'hui"),
        ("Take <a>five</a> days.", "Візьми <a>п'ять</a> днів.", "five:п'ять"),
        ("The <a>library</a> shut.", "那<a>图书馆</a>关了。", "library:图:2 library:书 library:馆:2"),
    ],
)
def test_a_span_keeps_the_small_words_that_belong_to_it(html, translation, links):
    assert place(html, re.sub("</?a>", "", translation), links) == (translation, [])


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("I <b>have read</b> the letter.", "Ich <b>habe</b> den Brief <b>gelesen</b>."),
        ("<b>I have read</b> the letter.", "<b>Ich habe</b> den Brief <b>gelesen</b>."),
        ("I <u style=x>have read</u> the letter.", "Ich <u style=x>habe</u> den Brief <u style=x>gelesen</u>."),
        ("I <b><i>have read</i></b> the letter.", "Ich <b><i>habe</i></b> den Brief <b><i>gelesen</i></b>."),
        ("I <b>have <a>read</a></b> the letter.", "Ich <b>habe</b> den Brief <b><a>gelesen</a></b>."),
        ("I <b>have read</b> the <a>letter</a>.", "Ich <b>habe</b> den <a>Brief</a> <b>gelesen</b>."),
        ("I <a><b>have read</b></a> the letter.", "Ich <a><b>habe</b></a> den Brief gelesen."),
    ],
)
def test_plain_formatting_comes_in_two_pieces_where_its_words_part(html, expected):
    assert place(html, LETTER[0], LETTER[1] + " the:den") == (expected, [])


@pytest.mark.parametrize(
    ("format", "tag"),
    [*(("html", tag) for tag in ("a", "b id=x", "b onclick=x", "span hidden", "i class=x", "q", "del")), ("xml", "b")],
)
def test_any_other_tag_is_written_once(format, tag):
    name = tag.split()[0]
    result, _ = place(f"<p>I <{tag}>have read</{name}> the letter.</p>", LETTER[0], LETTER[1] + " the:den", format)
    assert result == f"<p>Ich <{tag}>habe</{name}> den Brief gelesen.</p>"


@pytest.mark.parametrize("mark", ["*", "__", "***", "~~"])
def test_markdown_emphasis_comes_in_two_pieces(mark):
    result, _ = place(f"I {mark}have read{mark} the letter.", *LETTER, "markdown")
    assert result == f"Ich {mark}habe{mark} den Brief {mark}gelesen{mark}."


@pytest.mark.parametrize(
    ("style", "expected"), [("<w:b/>", ["habe", "gelesen"]), ('<w:b/><w:rPrChange w:id="1"/>', ["habe"])]
)
def test_a_style_in_word_comes_in_two_pieces_unless_it_has_an_id(style, expected):
    content = docx(f"<w:p>{run('I ')}{run('have read', style)}{run(' the letter.')}</w:p>")
    body = unzipped(place(content, LETTER[0], LETTER[1] + " the:den", "docx")[0])["word/document.xml"].decode()
    assert re.findall("</w:rPr><w:t [^>]*>([^<]*)", body) == expected


def test_a_stray_link_does_not_break_a_span():
    links = "have:habe the:den letter:Brief letter:Ich:2 read:gelesen"
    assert place("I have read <b>the letter</b>.", LETTER[0], links)[0].count("<b>") == 1
