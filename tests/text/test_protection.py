"""Finding what a model must not change, and keeping offsets through the edits."""

import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.text.alphabet import Alphabet
from dragoman.text.cleaning import clean_text
from dragoman.text.edits import Edit, Edited
from dragoman.text.glossary import Glossary
from dragoman.text.layout import split_cells
from dragoman.text.protected import PROSE_WORD, PROTECTED, blank_out, find_protected_spans, make_outline
from dragoman.text.sentences import split_sentences
from dragoman.text.unknown_tokens import UnknownTokenRepairer


def protected_texts(text):
    return [span.text for span in find_protected_spans(text)]


@pytest.mark.parametrize(
    "span",
    [
        *(
            "http://a.example/b_(c)?d=1,2#e",
            "www.example.com/a",
            "example.org",
            "ftp://user:pw@host:21/a",
            "mailto:a@b.cd",
        ),
        *("https://zh.example.org/wiki/中文", "o'neil@mail.example.com", "jörg@bücher.example", "@ann@social.example"),
        *(
            "~/.config/app",
            "/usr/local/bin",
            "./run",
            "src/app/main.py:12",
            "notes.tar.gz",
            ".env",
            "\\\\host\\share\\a.txt",
        ),
        *(
            "C:\\Program Files (x86)\\App\\run.exe",
            "%APPDATA%\\app",
            "``a ` b``",
            "`a. B`",
            "#tag_2",
            "#release-notes",
            "example.it/path",
            "sub\\folder",
            "<file>",
            "x1",
            "#热门话题#",
        ),
        *(
            "{}",
            "{0:.2f}",
            "{{ a | b }}",
            "{{{raw}}}",
            "{% if a %}",
            "${a.b}",
            "#{a}",
            "%{a}",
            "{n, plural, one {#} other {#s}}",
        ),
        *("%s", "%05.2f", "%lld", "%@", "%(a)s", "%1", "%NAME%", "$name", "$t(a.b)", ":name", "[[a]]", "<?= $a ?>"),
        *('<a href="b c">', "</0>", "<br/>", "&nbsp;", ":smile:", "--dry-run", "snake_case", "__init__", "main()"),
        *(r"\cite[p.~3]{a,b}", r"\ref{a b c}", r"\texttt{a b c}", r"\mine{key}", r"\LaTeX", r"\times", r"\verb|a b|"),
        *("$n$", "$2x$", "$f(x) = x^2$", r"\(a b\)", r"\[ a. B \]", "$$ a = b $$", r"\begin{align} a. B \end{align}"),
        *("--level=high", "--out=<file>", 'a.b-c="x y"', "PATH=/a:/b", "k={a b}", "[code]a b[0][/code]", "[a=b c]"),
        *("[y/N]", "(y/n)", "[Y/n/q]", "(yes/no/[fingerprint])", "[y,n,q,?]", "Y/N", r"docs\Notes.txt", r"C:\New\item"),
        *("yyyy-MM-dd HH:mm", "MMMM d, yyyy", "DD/MM/YYYY", "h:mm a", "EEE, d MMM yy", "yyyyMMdd", "TT.MM.JJJJ"),
        *("yyyy-MM-dd'T'HH:mm:ss.SSSZ", "%Y-%m-%dT%H:%M:%SZ", "%d %B %Y", "%Y%m%d", "Y-m-d H:i:s"),
        *("123e4567-e89b-12d3-a456-426614174000", "0116bf4a9c2d", "X12", "a" * 80, "👍🏽👍", "🏴󠁧󠁢󠁳󠁣󠁴󠁿", "❤️‍🔥", "#️⃣"),
    ],
)
@pytest.mark.parametrize("frame", ["See {} now", "See {}.", "(see {}), or", "“{}”"])
def test_a_span_is_found_whole_and_without_its_sentences_punctuation(span, frame):
    assert protected_texts(frame.replace("{}", span)) == [span]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "and/or he/she 24/7 1/2 km/h",
            "It rose 5% in May, 100%sure, $5 and #1.",
            "e.g. the U.S. at 5 p.m.",
            "C# or F#",
            "From $5-$10, or US$5 and 10$, or $5 and 6$",
            "He [sic] said (and/or) that x = y",
            "It is 5 mm/h, said D. H. Moss, M.D. Mmm, mm, the SS",
            "It`s so, don`t go",
            "__very good__",
        ),
        *(
            "He left--quickly, I think -- or not...",
            "a < b and b > c",
            "Note: it is 10:30",
            "AT&T; R&D",
            "The end.Then",
        ),
    ],
)
def test_prose_is_not_protected(text):
    assert protected_texts(text) == []


@pytest.mark.parametrize(
    ("text", "prose"),
    [
        ("A:\n    ```sh\n    b c\n    ```\nD", "AD"),
        ("> ```\r\n> b\r\n> ```\r\n> D", "D"),
        ("A\n\n~~~\nb\n~~~\nD", "AD"),
        ("````\n```\nb\n```\n````\nD", "D"),
        ("```sh\nA", "A"),
        ("A\n~~~\nB\n~~~\nC\n~~~~~~\nD\n~~~~~~", "ABCD"),
        ("~~~ A B ~~~\nC\n~~~ D ~~~", "ABCD"),
    ],
)
def test_only_a_closed_fence_hides_its_lines(text, prose):
    assert "".join(filter(str.isalpha, blank_out(text, find_protected_spans(text)))) == prose


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        (r"\section{Results} As\cite{a} says~\ref{b}.\label{c}", ["Results", r"As\cite{a} says~\ref{b}."]),
        (r"\begin{itemize} \item One \item[a] Two \\ three \end{itemize}", ["One", "Two", "three"]),
        (
            r"A \textbf{b} c\footnote{D \emph{e} f.} g \mine{h i j} k",
            [r"A \textbf{b} c", r"D \emph{e} f.", r"g \mine{h i j} k"],
        ),
        (r"One\Ntwo\Nthree\NFour\nfive\nsix", ["One", "two", "three", "Four", "five", "six"]),
        ("[Any]The door.[/any] [sic] Go on? [y/N]", ["The door.", "[sic] Go on?"]),
    ],
)
def test_commands_and_tags_leave_their_prose_to_translate(text, sentences):
    outline = make_outline(text, find_protected_spans(text))
    assert [text[slice(*span)] for span in split_sentences(outline, "en")] == sentences


WITHOUT_PROSE_SKIP = re.compile(PROTECTED.pattern.replace(f"|{PROSE_WORD}", ""))
WORD_PARTS = ["a", "www", "py", "yyyy", "MM", "dd", "X", "1", "abcdef", "123456", *"   .,-'\":!)(/_=@"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(WORD_PARTS), max_size=8).map("".join))
def test_skipping_prose_hides_no_protected_span(text):
    assert WITHOUT_PROSE_SKIP.pattern != PROTECTED.pattern
    quick, slow = (
        [match.span() for match in pattern.finditer(text) if match.lastgroup]
        for pattern in (PROTECTED, WITHOUT_PROSE_SKIP)
    )
    assert quick == slow


def test_an_address_ends_where_chinese_goes_on():
    assert protected_texts("请看https://example.org/a了解，或写信给a@b.cn。") == ["https://example.org/a", "a@b.cn"]


@pytest.mark.parametrize(
    ("line", "prose"),
    [
        *[("  - a b", "a b"), ("12) a b", "a b"), ("1.2. a", "a"), ("iv. a", "a"), ("•a", "a"), ("一、你好", "你好")],
        *[
            ("-5 degrees", "-5 degrees"),
            ("1.5 litres", "1.5 litres"),
            ("2014. A year", "2014. A year"),
            ("A cat", "A cat"),
        ],
    ],
)
def test_a_list_marker_is_layout(line, prose):
    assert [line[slice(*cell)].strip() for cell in split_cells(line)] == [prose]


def test_offsets_go_both_ways_through_edits():
    edited = Edited("a bb c", [Edit(2, 4, "XYZ")]).edit_again([Edit(0, 0, "> "), Edit(6, 7, "")])
    assert (edited.text, edited.original) == ("> a XYZ ", "a bb c")
    assert [edited.to_edited(span) for span in [(0, 1), (2, 3), (2, 4), (5, 6)]] == [(2, 3), (4, 7), (4, 7), (8, 8)]
    assert [edited.to_original(span) for span in [(2, 3), (5, 6), (4, 8)]] == [(0, 1), (2, 4), (2, 5)]


@given(st.text("aeoÖéệ한글ǖ .", max_size=20))
def test_decomposed_text_is_composed_and_each_letter_knows_its_origin(text):
    decomposed = unicodedata.normalize("NFD", text)
    clean = clean_text(decomposed)
    assert clean.text == text
    assert [
        unicodedata.normalize("NFC", decomposed[slice(*clean.to_original((at, at + 1)))]) for at in range(len(text))
    ] == [*text]


def test_what_a_vocabulary_loses_is_protected_with_its_word_or_unit():
    def read(text):
        return None if set(text) & set("ø¥“") else unicodedata.normalize("NFKC", text).strip()

    alphabet, text = Alphabet(read, read, "en"), "Søren’s “café”… costs ¥2.50 per 10m², see note¹ Ａ Мир"
    assert [span.text for span in alphabet.find_unsupported(text)] == ["Søren", "¥2.50", "10m²", "¹", "Мир"]
    assert list(alphabet.simplify_punctuation(text)) == [Edit(8, 9, '"')]


@pytest.mark.parametrize(
    ("language", "knows_words_with_gaps", "text", "protected"),
    [
        ("es", True, "¿Vio a Søren este año?", ["Søren"]),
        ("es", False, "¿Vio a Søren este año?", ["¿", "Søren", "año"]),
        ("fr", True, "À ma sœur, et à Nuñez.", ["Nuñez"]),
        ("de", True, "Öffnen Sie es.", []),
        ("en", True, "A naïve Özil", ["naïve", "Özil"]),
    ],
)
def test_a_languages_own_letters_reach_a_model_that_knows_its_words(language, knows_words_with_gaps, text, protected):
    def read(text):
        return None if set(text) & set("¿ñøÀœÖï") else text.strip()

    alphabet = Alphabet(read, read, language, knows_words_with_gaps=knows_words_with_gaps)
    assert [span.text for span in alphabet.find_unsupported(text)] == protected
    assert alphabet.can_read(text) == (not protected)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("cat cats concat cat's", ["Katze", "Katze"]),
        ("cat’d big  cat", ["Tiger"]),
        ("CAT Cat", ["KATZE", "Katze"]),
        ("a big cat food bowl", ["Napf"]),
        ("a big cat food", ["Futter"]),
        ("Apple apple APPLE", ["Apple", "APPLE"]),
        ("C++ and C+", ["Cpp"]),
        ("it’s Café", ["ist", "Kaffee"]),
        ("我的猫很好", ["Mieze"]),
        ("see https://example.org/cat and `cat`", []),
    ],
)
def test_terms_are_whole_words_and_the_longest_wins(text, terms):
    glossary = Glossary(
        {"cat": "Katze", "big cat": "Tiger", "cat food": "Futter", "cat food bowl": "Napf", "Apple": "Apple"}
        | {"C++": "Cpp", "it's": "ist", "cafe\u0301": "kaffee", "猫": "Mieze"}
    )
    assert [term.text for term in glossary.find_terms(text, find_protected_spans(text))] == terms


def test_a_word_of_the_source_fills_in_an_unknown_token_even_with_no_word_list():
    repairs = UnknownTokenRepairer("kl", str.isascii).find_repairs("Hr. S⁇ren ⁇l", "Mr. Søren")
    assert [(repair.edit.text, repair.is_sure) for repair in repairs] == [("Søren", True), ("l", False)]


def test_an_unknown_token_that_is_dropped_takes_its_space_with_it():
    output = "⁇ Noel is ⁇ near"
    repairs = UnknownTokenRepairer("kl", str.isascii).find_repairs(output, "À Noël")
    assert Edited(output, [repair.edit for repair in repairs]).text == "Noel is near"
