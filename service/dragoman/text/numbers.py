"""Whether a translation has the numbers of its source, in any of the ways that languages write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from dragoman.text.edits import Span

# Thousands and a fraction, or else plain digits with a fraction. A date or a time is several numbers.
NUMBER = re.compile(
    r"(?<!\d)(?:[1-9]\d{0,2}(?:(?:,\d\d(?=,\d{3}))*+([.,'’ \xa0\u202f])\d{3}(?!\d))++(?!\1\d)|\d++)"
    r"(?:[.,]\d++(?![.,]\d))?"
)
DIGITS = re.compile(r"\d+")
THOUSANDS = re.compile(r"\D(?=\d{3}(?!\d))")
CLOCK = re.compile(r"(?:[.:]\d\d)? ?(?:[ap]\.? ?m\b|o'clock|Uhr|h\b|heures|点|時|时)|:\d\d", re.IGNORECASE)
CHAINED = re.compile(r"\d[:/–-](?:\d|\Z)")  # as in a date, a time or a range
DECADE = re.compile(r"'?s\b|er")
MYRIADS = re.compile("[万萬亿億만억]")
HAN_NUMERAL = re.compile("[〇零一二两兩三四五六七八九十百千半]")
SPELLED_OUT = 12  # up to here a number is often a word, or the name of a month


def changed_numbers(source: str, translation: str) -> Iterator[Span]:
    """Those of the source that the translation lacks."""
    numbers = list(NUMBER.finditer(source))
    if not numbers:
        return
    written = [each[0] for each in NUMBER.finditer(translation)]
    spare = Counter(map(_value, written))
    missing = []
    for number in numbers:
        if spare[value := _value(number[0])] > 0:
            spare[value] -= 1
        else:
            missing.append(number)
    new = [each for each in written if spare[_value(each)] > 0]
    for number in missing:
        if not _is_rewritten(number, new, translation):
            yield number.span()


def _is_rewritten(number: re.Match[str], written: list[str], translation: str) -> bool:
    """`written` are the translation's numbers that the source lacks."""
    source, value, new = number.string, _value(number[0]), {_value(each) for each in written}
    before, digits = source[max(0, number.start() - 2) : number.start()], DIGITS.findall(number[0])
    parts, new_parts = ({_value(part) for part in DIGITS.findall(text)} for text in (number[0], " ".join(written)))
    if len(digits[0]) <= 2 and CLOCK.match(source, number.start() + len(digits[0])):
        hour = int(digits[0])
        if {str(hour), str((hour + 12) % 24)} & new_parts and parts - {str(hour)} <= {*new_parts, "0"}:
            return True
    follows = bool(CHAINED.fullmatch(before))
    if follows and (value in new_parts or (value == "0" and before[-1] == ":")):  # 10:30 as 10.30
        return True
    if parts <= new_parts and (" " in number[0] or CHAINED.match(source, number.end() - 1)):
        return True
    is_short_year = len(number[0]) == 2 and follows  # 1998-99
    if (is_short_year or DECADE.match(source, number.end())) and any(each[-2:] == number[0][-2:] for each in new):
        return True
    if before.endswith(".") and _value(f"0.{number[0]}") in new:
        return True
    if MYRIADS.search(source + translation) and any(_figures(each) == _figures(value) for each in new):
        return True
    may_be_words = len(value) <= 2 and value.isdecimal() and int(value) <= SPELLED_OUT
    return not new and (may_be_words or HAN_NUMERAL.search(translation) is not None)


def _value(number: str) -> str:
    """1,250.50 and 1 250,5 are both 1250.5."""
    if not number.isascii():
        number = "".join(str(unicodedata.decimal(each, each)) for each in number)
    if not number.startswith("0"):
        number = re.sub(r",(?=\d\d,\d{3})", "", number)  # lakhs
        number = THOUSANDS.sub("", number)
    whole, _, fraction = number.replace(",", ".").partition(".")
    return (whole.lstrip("0") or "0") + f".{fraction}".rstrip("0").rstrip(".")


def _figures(value: str) -> str:
    return value.replace(".", "").strip("0")
