"""Check that a translation has the numbers of its source, in any of the ways that languages write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from dragoman.text.edits import Span

# Digits, in groups of thousands or not, with an optional fraction. A date or a time is several numbers.
NUMBER = re.compile(
    r"(?<!\d)(?:[1-9]\d{0,2}(?:(?:,\d\d(?=,\d{3}))*+([.,'’ \xa0\u202f])\d{3}(?!\d))++(?!\1\d)|\d++)"
    r"(?:[.,]\d++(?![.,]\d))?"
)
DIGITS = re.compile(r"\d+")
THOUSANDS_SEPARATOR = re.compile(r"\D(?=\d{3}(?!\d))")
AFTER_HOUR = re.compile(r"(?:[.:]\d\d)? ?(?:[ap]\.? ?m\b|o'clock|Uhr|h\b|heures|点|時|时)|:\d\d", re.IGNORECASE)
CHAINED = re.compile(r"\d[:/–-](?:\d|\Z)")  # as in a date, a time or a range
DECADE_SUFFIX = re.compile(r"'?s\b|er")
THOUSAND = re.compile(r" thousand\b")
MYRIADS = re.compile("[万萬亿億만억]")
HAN_NUMERAL = re.compile("[〇零一二两兩三四五六七八九十百千半]")
ROMAN_NUMERAL = re.compile(r"\b[IVX]{2,6}")
ROMAN_DIGITS = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
MAX_SPELLED_OUT = 12  # up to here a number is often a word, or the name of a month


def find_changed_numbers(source: str, translation: str) -> Iterator[Span]:
    """Yield the span of each number of the source that the translation lacks."""
    source_numbers = list(NUMBER.finditer(source))
    target_numbers = [match[0] for match in NUMBER.finditer(translation)]
    if [number[0] for number in source_numbers] == target_numbers:
        return
    unmatched = Counter(map(normalise_number, target_numbers))
    missing = []
    for number in source_numbers:
        if unmatched[value := normalise_number(number[0])] > 0:
            unmatched[value] -= 1
        else:
            missing.append(number)
    new_numbers = [number for number in target_numbers if unmatched[normalise_number(number)] > 0]
    for number in missing:
        if not _is_written_another_way(number, new_numbers, translation):
            yield number.span()


def _is_written_another_way(number: re.Match[str], new_numbers: list[str], translation: str) -> bool:
    """Return whether a missing number is among `new_numbers`, which only the translation has, or may be in words."""
    source, value, new_values = number.string, normalise_number(number[0]), set(map(normalise_number, new_numbers))
    before, digits = source[max(0, number.start() - 2) : number.start()], DIGITS.findall(number[0])
    parts, new_parts = (
        set(map(normalise_number, digits)),
        set(map(normalise_number, DIGITS.findall(" ".join(new_numbers)))),
    )
    if len(digits[0]) <= 2 and AFTER_HOUR.match(source, number.start() + len(digits[0])):  # 5.30 pm as 17:30
        hour = int(digits[0])
        if {str(hour), str((hour + 12) % 24)} & new_parts and parts - {str(hour)} <= {*new_parts, "0"}:
            return True
    continues_chain = bool(CHAINED.fullmatch(before))
    if continues_chain and (value in new_parts or (value == "0" and before[-1] == ":")):  # 10:30 as 10.30, 10:00 as 10
        return True
    if parts <= new_parts and (" " in number[0] or CHAINED.match(source, number.end() - 1)):  # 3/4/2020 as 4.3.2020
        return True
    may_be_year = (len(number[0]) == 2 and continues_chain) or DECADE_SUFFIX.match(source, number.end())
    if may_be_year and any(new[-2:] == number[0][-2:] for new in new_values):  # 1998-99 as 1998-1999, 1980s as 80er
        return True
    if before.endswith(".") and normalise_number(f"0.{number[0]}") in new_values:  # .5 as 0,5
        return True
    if THOUSAND.match(source, number.end()) and f"{value}000" in new_values:  # 20 thousand as 20 000
        return True
    if MYRIADS.search(source + translation) and _significant_digits(value) in map(_significant_digits, new_values):
        return True  # 150万 as 1.5 million
    if value.isdecimal() and len(value) <= 2 and _to_roman(int(value)) in ROMAN_NUMERAL.findall(translation):
        return True  # 21st century as XXIe siècle
    may_be_word = len(value) <= 2 and value.isdecimal() and int(value) <= MAX_SPELLED_OUT
    return not new_values and (may_be_word or HAN_NUMERAL.search(translation) is not None)


def normalise_number(number: str) -> str:
    """Return one spelling for each value: 1,250.50 and 1 250,5 are both 1250.5."""
    if number.isascii() and number.isdecimal():
        return number.lstrip("0") or "0"
    if not number.isascii():
        number = "".join(str(unicodedata.decimal(character, character)) for character in number)
    if not number.startswith("0"):
        number = re.sub(r",(?=\d\d,\d{3})", "", number)  # Indian grouping: 1,00,000
        number = THOUSANDS_SEPARATOR.sub("", number)
    whole, _, fraction = number.replace(",", ".").partition(".")
    return (whole.lstrip("0") or "0") + f".{fraction}".rstrip("0").rstrip(".")


def _to_roman(number: int) -> str:
    """Write a number under 40 in Roman numerals."""
    return "X" * (number // 10) + ROMAN_DIGITS[number % 10]


def _significant_digits(value: str) -> str:
    return value.replace(".", "").strip("0")
