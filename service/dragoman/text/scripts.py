"""Writing systems: which letters a language uses, and which scripts put spaces between words."""

import re
from functools import lru_cache

import regex
from langcodes import Language

# The scripts with no spaces between words, for a character class: Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han.
UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U0003ffff"
)
IS_UNSPACED = re.compile(f"[{UNSPACED}]")
SPACED = rf"[^\W{UNSPACED}]"  # a letter, digit or underscore of a script that has spaces between its words
IS_SPACED = re.compile(SPACED)
TO_UNICODE = {"Hans": ["Hani"], "Hant": ["Hani"], "Jpan": ["Hani", "Hira", "Kana"], "Kore": ["Hang", "Hani"]}
SECOND_SCRIPTS = {"sr": "Latn", "uz": "Cyrl", "az": "Cyrl", "bs": "Cyrl", "ku": "Arab", "pa": "Arab"}
# About how many Latin letters say as much as one character of these scripts.
DENSE = {regex.compile(r"\p{Han}+"): 3.2, regex.compile(r"[\p{Hangul}\p{Hiragana}\p{Katakana}\p{Ethiopic}]+"): 2}
LATIN_1_SIGNS = bytes(code for code in range(256) if not chr(code).isalnum())


@lru_cache(maxsize=1024)
def script_pattern(language: str) -> "regex.Pattern[str]":
    """Return a pattern that matches a run of letters in the script of a canonical language code."""
    script = Language.get(language).maximize().script or "Latn"
    names = [*TO_UNICODE.get(script, [script]), SECOND_SCRIPTS.get(language)]
    try:
        return regex.compile("[" + "".join(rf"\p{{sc={name}}}" for name in names if name) + "]+")
    except regex.error:  # a script that Unicode lacks
        return regex.compile(r"\p{L}+")


def compile_whole_words(words: str, *, ignore_case: bool) -> re.Pattern[str]:
    """Return a pattern for a text that does not match inside a longer word, in a script that has spaces."""
    before = rf"(?<!{SPACED})" if IS_SPACED.match(words[:1]) else ""
    after = rf"(?!{SPACED})" if IS_SPACED.match(words[-1:]) else ""
    return re.compile(before + re.escape(words) + after, re.IGNORECASE if ignore_case else 0)


def latin_length(text: str) -> float:
    """Return about how many Latin letters and digits would say as much as the text."""
    try:
        return len(text.encode("latin-1").translate(None, LATIN_1_SIGNS))  # many times as fast as a loop
    except UnicodeEncodeError:
        extra = sum((worth - 1) * len(run) for pattern, worth in DENSE.items() for run in pattern.findall(text))
        return sum(map(str.isalnum, text)) + extra
