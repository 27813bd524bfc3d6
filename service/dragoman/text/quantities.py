"""Check that the numbers of a translation have the units of its source, and write a quantity in another language."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from babel.numbers import NumberFormatError, format_compact_decimal, get_decimal_symbol, get_group_symbol, parse_decimal
from babel.units import format_unit

from dragoman.text.edits import Span
from dragoman.text.numbers import NUMBER, normalise_number
from dragoman.text.units import ALSO_MEANS, CURRENCIES, CURRENCY_SIGNS, Unit, find_locale, load_unit_names

# In "5 € 6 €", each sign belongs to the number before it.
CURRENCY_BEFORE = re.compile(
    rf"(?:(?<!\d)(?<!\d\s)|(?=.\d))([{''.join(CURRENCY_SIGNS.values())}]|\b(?:{'|'.join(CURRENCIES)}))\s?\Z"
)
BEFORE_UNIT = re.compile(r"\.?\s(?:of|de|di)\s|\sd['’]|[\s-]?")  # as in "5 millions de dollars"
AFTER_SCALE = re.compile(r"\.(?=\s(?:[A-Z]|[^\w\s]))|")  # the stop of an abbreviation, as in "5 Mio. Euro"
THREE_DIGITS_LAST = re.compile(r"[.,]\d{3}(?!\d)")  # thousands in one language, and a fraction in another
MAX_DIGITS = 24  # a longer number is copied as it is


class Quantity(NamedTuple):
    """A number, with all that the words around it may stand for."""

    span: Span  # with those words
    number_span: Span
    value: str
    powers: frozenset[int] = frozenset()  # 6 for "million"
    units: frozenset[str] = frozenset()
    sign: str = ""  # of a currency, if it stands before the number

    def contradicts(self, other: "Quantity") -> bool:
        """Return whether both name a power of ten or a unit, and not the same. An unknown word contradicts nothing."""
        other_power = self.powers and other.powers and self.powers.isdisjoint(other.powers)
        return bool(other_power or (self.units and other.units and self.units.isdisjoint(other.units)))


def find_quantities(text: str, language: str) -> list[Quantity]:
    return [_read_quantity(number, language) for number in NUMBER.finditer(text)]


def find_changed_units(
    source: str, translation: str, languages: tuple[str, str]
) -> Iterator[tuple[Quantity, Quantity]]:
    """Yield each quantity of the source whose number has another unit in the translation, and that other quantity."""
    in_source = _group_by_value(find_quantities(source, languages[0]))
    in_target = _group_by_value(find_quantities(translation, languages[1])) if in_source else {}
    for value, quantities in in_source.items():
        written = in_target.get(value, [])
        if wrong := [other for other in written if all(map(other.contradicts, quantities))]:
            yield from ((one, wrong[0]) for one in quantities if all(map(one.contradicts, written)))


def write_quantity(text: str, quantity: Quantity, languages: tuple[str, str], wrong: Quantity | None = None) -> str:
    """Return a quantity of `text` as the target language writes it, or "" if it is not sure what the unit is.

    The `wrong` translation tells whether a word such as "pounds" is money, since the model has read the sentence.
    """
    number, (source, target) = text[slice(*quantity.number_span)], map(find_locale, languages)
    units = set(quantity.units) - {ALSO_MEANS.get(unit) for unit in quantity.units}
    if quantity.sign or (wrong and len(units) > 1):
        is_money = bool(quantity.sign or (wrong and not wrong.units.isdisjoint(CURRENCIES)))
        units = {unit for unit in units if (unit in CURRENCIES) == is_money}
    is_clear = quantity.sign or (len(units) + len(quantity.powers) == 1) or (units & {*CURRENCIES} and len(units) == 1)
    if not (source and target and is_clear and len(number) <= MAX_DIGITS):
        return ""
    try:
        value = parse_decimal(number, source, strict=True)
    except NumberFormatError:
        return ""
    written = write_number(number, languages, has_unit=True)
    if quantity.powers:
        scaled = value * Decimal(10) ** min(quantity.powers)
        written = format_compact_decimal(scaled, format_type="long", locale=target, fraction_digits=MAX_DIGITS // 3)
    if not units:
        return written
    if (unit := min(units)) not in CURRENCIES:
        return re.sub(r"\d(?:[\d.,'’\s]*\d)?", written, format_unit(value, unit, locale=target), count=1)
    if not (sign := quantity.sign or CURRENCY_SIGNS.get(unit, "")):
        return ""
    stands_first = target.currency_formats["standard"].pattern.startswith("¤") and not sign.isalpha()
    return sign + written if stands_first else f"{written} {sign}"


def write_number(number: str, languages: tuple[str, str], *, has_unit: bool = False) -> str:
    """Give a number the target language's separators. One that may be a version or a time, such as 3.11, stays."""
    source, target = map(find_locale, languages)
    if source and target and len(number) <= MAX_DIGITS and (has_unit or THREE_DIGITS_LAST.search(number)):
        with suppress(NumberFormatError):
            parse_decimal(number, source, strict=True)
            symbols = {ord(get(source)): get(target) for get in (get_group_symbol, get_decimal_symbol)}
            return number.translate(symbols)
    return number


def _read_quantity(number: re.Match[str], language: str) -> Quantity:
    """Read the currency before a number, and the power of ten and the unit after it."""
    text, (start, end), names = number.string, number.span(), load_unit_names(language)
    found, sign = set[Unit](), ""
    if before := CURRENCY_BEFORE.search(text, max(0, start - 4), start):
        start, sign, found = before.start(), before[1], set(names.units[before[1].lower()])
    after, name_end = names.match(text, _skip(BEFORE_UNIT, text, end))
    has_power = any(isinstance(unit, int) for unit in after)
    if after and (has_power or not sign):
        found, end = found | after, name_end
    if has_power and not sign:
        after, name_end = names.match(text, _skip(BEFORE_UNIT, text, _skip(AFTER_SCALE, text, end)))
        if after:
            found, end = {unit for unit in found if isinstance(unit, int)} | after, name_end
    powers = frozenset(unit for unit in found if isinstance(unit, int))
    units = frozenset(unit for unit in found if isinstance(unit, str))
    return Quantity((start, end), number.span(), normalise_number(number[0]), powers, units, sign)


def _group_by_value(quantities: list[Quantity]) -> dict[str, list[Quantity]]:
    """Group those that have a unit or a power of ten."""
    groups: dict[str, list[Quantity]] = {}
    for quantity in quantities:
        if quantity.powers or quantity.units:
            groups.setdefault(quantity.value, []).append(quantity)
    return groups


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position
