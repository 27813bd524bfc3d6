import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.text.languages import canonical_language, language_name
from dragoman.text.sentences import cut_span, needs_space, sentence_spans

messy_text = st.lists(
    st.sampled_from([*'aB.!?,;"()。，中🎂1 \t\n\r\u00a0\u2028', "Dr. ", "word ", ". The "])
    | st.characters(codec="utf-8")
).map("".join)


def assert_nothing_lost(text, spans):
    """The spans are in order and trimmed, and every letter is in exactly one."""
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    assert edges == sorted(edges)
    assert all(text[start:end] == text[start:end].strip() != "" for start, end in spans)
    assert not any(
        character.isalpha() for start, end in zip(edges[::2], edges[1::2], strict=True) for character in text[start:end]
    )


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "  It is 🎂 time.  Dr. Lind paid 3.5 euros.\t", ["It is 🎂 time.", "Dr. Lind paid 3.5 euros."]),
        ("en", "one\r\ntwo\rthree\u2028four\n\n***\n17\n", ["one", "two", "three", "four"]),
        ("zh-Hant", "你好。我愛中國！", ["你好。", "我愛中國！"]),
        ("tlh", "Qapla'. Next one.", ["Qapla'.", "Next one."]),
    ],
)
def test_sentences(language, text, expected):
    assert [text[start:end] for start, end in sentence_spans(text, language)] == expected


@given(messy_text, st.sampled_from(["en", "de", "zh", "fr", "ru", "ja"]))
def test_splitting_loses_nothing(text, language):
    assert_nothing_lost(text, list(sentence_spans(text, language)))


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


def test_only_unspaced_scripts_gain_a_space():
    assert needs_space("。", "Hello.", "I")
    assert not needs_space("。", "你好。", "我")
    assert not needs_space("a", "aaa", "aaa")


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


def test_language_names():
    assert [language_name(code) for code in ("ro", "zh-Hant")] == ["Romanian", "Chinese (Traditional)"]
