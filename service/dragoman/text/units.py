"""The names of units, currencies and large numbers in each language. They come from Unicode's CLDR, through Babel."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from babel import Locale, UnknownLocaleError
from babel.numbers import format_compact_decimal, get_currency_name
from babel.units import format_unit

from dragoman.text.scripts import SPACED

MEASURES = {
    "length": "kilometer meter centimeter millimeter mile yard foot inch",
    "area": "square-kilometer square-meter hectare square-mile square-foot acre",
    "mass": "tonne kilogram gram milligram ton pound ounce",
    "volume": "liter milliliter gallon pint cubic-meter cubic-foot",
    "speed": "kilometer-per-hour mile-per-hour",
    "temperature": "celsius fahrenheit",
    "duration": "second minute hour day week month year",
    "digital": "kilobyte megabyte gigabyte terabyte",
    "concentr": "percent",
}
# A name may also stand for another unit: "30 miles an hour" is 30 mph, and few languages have two words for a ton.
ALSO_MEANS = {
    "speed-kilometer-per-hour": "length-kilometer",
    "speed-mile-per-hour": "length-mile",
    "mass-ton": "mass-tonne",
}
# One code stands for all currencies of its name: USD for any dollar.
CURRENCY_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "CNY": "¥", "INR": "₹", "RUB": "₽", "KRW": "₩"}
CURRENCIES = (*CURRENCY_SIGNS, "CHF", "MXN", "SEK", "PLN", "RON", "TRY")
COUNTS = (1, 2, 5, 21)  # between them, these bring out a language's plural forms
Unit = str | int  # a measure such as "length-foot", a currency such as "EUR", or a power of ten such as 6 for a million
INFORMAL_NAMES: dict[str, dict[str, Unit]] = {  # these are common, but not in CLDR
    "en": {
        "m": 6, "mn": 6, "bn": 9, "tn": 12, "lbs": "mass-pound", "sqft": "area-square-foot",
        "sq m": "area-square-meter", "metre": "length-meter", "kilometre": "length-kilometer",
        "square metre": "area-square-meter", "litre": "volume-liter",
    },
    "de": {
        "qm": "area-square-meter",
        "qkm": "area-square-kilometer",
        "cbm": "volume-cubic-meter",
        "kilo": "mass-kilogram",
    },
    "ro": {"mp": "area-square-meter"},
}  # fmt: skip
ORDINARY_WORDS = {"in", "try", "ron"}  # these are also abbreviations
MIN_INFLECTED_LETTERS, MAX_ENDING_LETTERS, MAX_NAME_CHARACTERS = 4, 3, 50
LOOK_ALIKES = str.maketrans("şţ²³\xa0\u202f", "șț23  ")  # Romanian has a cedilla as often as a comma below


class UnitNames(NamedTuple):
    units: dict[str, set[Unit]]  # by name, in lower case
    pattern: re.Pattern[str]  # its first group that matches is a name

    def match(self, text: str, position: int) -> tuple[set[Unit], int]:
        """Return what the name at a position may stand for, and where it ends."""
        found = self.pattern.match(text[position : position + MAX_NAME_CHARACTERS].translate(LOOK_ALIKES))
        if not found:
            return set(), position
        return self.units.get((found[1] or found[2]).lower(), set()), position + found.end()


@cache
def find_locale(language: str) -> Locale | None:
    try:
        return Locale.parse(language, sep="-")
    except (UnknownLocaleError, ValueError):
        return None


@cache
def load_unit_names(language: str) -> UnitNames:
    """Return a language's names of units. Every language also has the English symbols, such as km and EUR."""
    units: dict[str, set[Unit]] = {}
    if locale := find_locale(language):
        for name, unit in (*_name_measures(locale, "long"), *_name_measures(locale, "short"), *_name_others(locale)):
            units.setdefault(name.lower(), set()).add(unit)
    symbols = [(sign, code) for code, sign in CURRENCY_SIGNS.items()] + [(code, code) for code in CURRENCIES]
    symbols += [(name, unit) for name, unit in _name_measures(Locale("en"), "short") if name.lower() not in units]
    for name, unit in (*symbols, *INFORMAL_NAMES.get(language, {}).items()):
        units.setdefault(name.lower(), set()).add(unit)
    names = sorted((name for name in units if name and name not in ORDINARY_WORDS), key=len, reverse=True)
    inflected = "|".join(re.escape(name) for name in names if len(name) >= MIN_INFLECTED_LETTERS)
    fixed = "|".join(re.escape(name) for name in names if len(name) < MIN_INFLECTED_LETTERS)
    word_end = rf"(?:(?<!{SPACED})|(?!{SPACED}|['’]\w))"
    pattern = rf"(?:({inflected or '(?!)'}){SPACED}{{0,{MAX_ENDING_LETTERS}}}|({fixed})){word_end}"
    return UnitNames(units, re.compile(pattern, re.IGNORECASE))


def _name_measures(locale: Locale, length: str) -> Iterator[tuple[str, str]]:
    for unit in (f"{kind}-{name}" for kind, names in MEASURES.items() for name in names.split()):
        for count in COUNTS:
            written = format_unit(count, unit, "long" if length == "long" else "short", locale=locale)
            if name := _strip_number(written, count):
                yield from ((name, meaning) for meaning in (unit, ALSO_MEANS.get(unit)) if meaning)


def _name_others(locale: Locale) -> Iterator[tuple[str, Unit]]:
    """Yield the names of currencies and of powers of ten. "Dollar" alone stands for "US-Dollar"."""
    for count in COUNTS:
        for code in CURRENCIES:
            words = re.split(r"[\s-]+", name := get_currency_name(code, count, locale).translate(LOOK_ALIKES))
            yield from ((part, code) for part in (name, words[0], words[-1]) if len(part) > 2 or part == name)
        for power in range(4, 13):
            for length in ("long", "short"):
                written = format_compact_decimal(count * 10**power, format_type=length, locale=locale)
                if len(name := _strip_number(written, count)) > name.isascii():
                    yield name, power


def _strip_number(written: str, count: int) -> str:
    """Return what follows the count in a formatted quantity, or "" if that begins in another way."""
    found = re.fullmatch(rf"{count}\s*(?:de )?(\D+?[23]?)\.?", written.translate(LOOK_ALIKES))
    return found[1] if found else ""
