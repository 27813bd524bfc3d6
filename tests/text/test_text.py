"""Splitting text into sentences, cutting long ones, and language codes."""

import gc
import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.text.languages import canonical_language, language_name
from dragoman.text.sentences import cut_span, sentence_separator, split_sentences

messy_text = st.lists(
    st.sampled_from([*'aB.!?,;"()。，中🎂1 \t\n\r\u00a0\u2028', "Dr. ", "word ", ". The "])
    | st.characters(codec="utf-8")
).map("".join)
LIST_LETTER = re.compile(r"(?<!\w)(?:[a-z][.)]|[A-Z]\))(?=\s)")


def assert_nothing_lost(text, spans):
    """The spans are in order and trimmed, and every letter but a list's own, as in "a.", is in exactly one."""
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    assert edges == sorted(edges)
    assert all(text[start:end] == text[start:end].strip() != "" for start, end in spans)
    gaps = [LIST_LETTER.sub("", text[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)]
    assert not any(map(str.isalpha, "".join(gaps)))


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "  It is 🎂 time.  Dr. Lind paid 3.5 euros.\t", ["It is 🎂 time.", "Dr. Lind paid 3.5 euros."]),
        ("en", "one\r\ntwo\rthree\u2028four\n\n***\n17\n", ["one", "two", "three", "four"]),
        ("en", "a. The house.\nB) The barn.", ["The house.", "The barn."]),
        ("zh-Hant", "你好。我愛中國！", ["你好。", "我愛中國！"]),
        ("en", "Plan B\u00a0. Then go.", ["Plan B\u00a0.", "Then go."]),
        ("fr", "M. Dupont a vu M. Martin. Il part.", ["M. Dupont a vu M. Martin.", "Il part."]),
        ("en", f'"Is it {"very " * 40}late?" he asked. No.', [f'"Is it {"very " * 40}late?" he asked.', "No."]),
        ("en", "It is late.\u200e We go.\ufeff", ["It is late.", "We go."]),
        ("en", "Use System.Console.WriteLine now. Go.", ["Use System.Console.WriteLine now.", "Go."]),
        ("en", '"Go. Now." he said. We went.', ['"Go. Now." he said.', "We went."]),
        ("tlh", "Qapla'. Next one.", ["Qapla'.", "Next one."]),
    ],
)
def test_sentences(language, text, expected):
    assert [text[start:end] for start, end in split_sentences(text, language)] == expected


@pytest.mark.parametrize(("opener", "closer"), ['""', "“”", "()", "''", ("", "")])
@pytest.mark.parametrize(("count", "following"), [(10, ["We left."]), (1000, [])])
def test_long_quotations_and_long_lines_are_split_throughout(opener, closer, count, following):
    sentences = [f"Dr. Lind didn't pay {number} euros." for number in range(count)]
    sentences[0], sentences[-1] = opener + sentences[0], sentences[-1] + closer
    text = " ".join(sentences + following)
    assert [text[start:end] for start, end in split_sentences(text, "en")] == sentences + following


def test_a_long_line_of_chinese():
    assert list(split_sentences("你好。" * 5000, "zh")) == [(start, start + 3) for start in range(0, 15_000, 3)]


def test_a_panic_in_the_splitter_leaves_the_line_whole(monkeypatch):
    monkeypatch.setattr("dragoman.text.sentences.TO_PLAIN_SPACES", {})  # sentencex panics on this no-break space
    text = "Plan B\u00a0. Then go."
    assert_nothing_lost(text, list(split_sentences(text, "en")))


@settings(max_examples=40)
@given(messy_text, st.sampled_from([1, 30, 300]), st.sampled_from(["en", "de", "zh", "fr", "ru", "ja"]))
def test_splitting_loses_nothing(text, copies, language):
    assert_nothing_lost(text * copies, list(split_sentences(text * copies, language)))


@given(messy_text, st.integers(1, 20))
def test_cutting_loses_nothing_and_keeps_the_limit(text, limit):
    spans = list(cut_span(text, (0, len(text)), range(len(text)), limit))
    assert_nothing_lost(text, spans)
    assert all(end - start <= limit + 1 for start, end in spans)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("we came in; we sat, and we ate it all", ["we came in;", "we sat, and we ate it all"]),
        ("we came in, and then we ate it all", ["we came in,", "and then we ate it all"]),
        ("we paid 1,000 and then we ate it all", ["we paid 1,000 and then we", "ate it all"]),
        ("oh, we came and then we ate it all", ["oh, we came and then we", "ate it all"]),
        ("a" * 30, ["a" * 26, "a" * 4]),
    ],
)
def test_cuts_prefer_clause_edges_and_then_words(text, expected):
    assert [text[start:end] for start, end in cut_span(text, (0, len(text)), range(len(text)), 26)] == expected


@pytest.mark.parametrize(
    ("languages", "source_before", "gap", "before", "after", "expected"),
    [
        ("zh en", "。", "", "Hello.", "I", " "),
        ("zh-Hant en", "”", "", 'Hello."', "I", " "),
        ("zh ko", "。", "", "안녕.", "나", " "),
        ("zh ja", "。", "", "はい。", "私", ""),
        ("en zh", ".", " ", "你好。", "我", ""),
        ("en zh-Hant", ".", "  ", "“你好。”", "Tom", ""),
        ("en zh", ".", " ", "OK", "Tom", " "),
        ("en ko", ".", " ", "안녕.", "나", " "),
        ("en de", "a", "", "aaa", "aaa", ""),
        ("zh en", "。", "", "Hello.", "", ""),
        *[("en zh", ".", gap, "你好。", "我", gap) for gap in ("\n", " \r\n", "\t", "    ", " 42. ")],
    ],
)
def test_sentences_are_joined_as_the_target_joins_them(languages, source_before, gap, before, after, expected):
    assert sentence_separator(gap, languages.split(), source_before, before, after) == expected


@pytest.mark.parametrize(
    ("canonical", "spellings"),
    [
        ("de", ["DE", "de-AT", "de_de", "deu", "ger", "de-Latn"]),
        ("zh", ["zh", "zh-CN", "zh-Hans", "zho", "cmn_Hans", "zh-Hans-TW"]),
        ("zh-Hant", ["zh-TW", "zh_hk", "ZH-HANT", "cmn_Hant"]),
        ("sr-Latn", ["sr-Latn", "srp_Latn"]),
        (None, ["", "auto", "German", "xx", "und", "mul", "x-private", "de-", "dé", "de " * 50, "<b>"]),
    ],
)
def test_language_codes(canonical, spellings):
    assert {spelling: canonical_language(spelling) for spelling in spellings} == dict.fromkeys(spellings, canonical)


@given(st.text("enzhHantxiu-_019", max_size=20))
def test_a_canonical_code_is_its_own_canonical_code(code):
    canonical = canonical_language(code)
    assert canonical is None or canonical_language(canonical) == canonical


def test_memory_is_bounded_however_many_codes_callers_send():
    def blocks_after(numbers):
        assert {canonical_language(f"de-AT-x-{number}") for number in numbers} == {"de"}
        gc.collect()
        return sys.getallocatedblocks()

    with_full_caches = blocks_after(range(2000))
    assert blocks_after(range(2000, 6000)) - with_full_caches < 2000  # a code that is kept takes several blocks


def test_language_names():
    assert [language_name(code) for code in ("ro", "zh-Hant")] == ["Romanian", "Chinese (Traditional)"]
