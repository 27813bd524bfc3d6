"""The proofing language, by which Office checks the spelling of a text, hyphenates it and chooses its fonts."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from langcodes import Language

from dragoman.formats.base import Languages
from dragoman.formats.markup.entities import find_attributes
from dragoman.text.languages import base_language, canonical_language, script_of

MAX_TAG_CHARACTERS = 1000  # of a tag that names a language
REST_OF_SHORT_TAG = rf"\s[^<>]{{0,{MAX_TAG_CHARACTERS - 100}}}+>"
EAST_ASIAN_SCRIPTS = {"Hans", "Hant", "Jpan", "Kore"}
# What Word calls complex scripts: those written from right to left, and those of South and Southeast Asia.
COMPLEX_SCRIPTS = {
    "Arab", "Hebr", "Syrc", "Thaa", "Nkoo", "Adlm", "Deva", "Beng", "Guru", "Gujr", "Orya", "Taml", "Telu", "Knda",
    "Mlym", "Sinh", "Thai", "Laoo", "Khmr", "Mymr", "Tibt",
}  # fmt: skip
NAMED_WITH_SCRIPT = {"az", "bs", "ha", "sr", "tg", "uz"}  # Office knows sr-Cyrl-RS, but not sr-RS
OFFICE_NAMES = {"no": "nb", "tl": "fil"}


def spoken_language(code: str) -> str:
    """Return the language that a code names, whatever its script and region. It is "" if the code names none."""
    language = base_language(canonical_language(code) or "")
    return OFFICE_NAMES.get(language, language)


@lru_cache(maxsize=256)
def office_code(language: str) -> str:
    """Return Office's code for a language, which has the likeliest region: de-DE for de, and zh-TW for zh-Hant."""
    likely, name = Language.get(language).maximize(), spoken_language(language) or language
    return "-".join(filter(None, (name, likely.script if name in NAMED_WITH_SCRIPT else None, likely.territory)))


def retarget_drawing_tag(tag: str, languages: Languages) -> str:
    """Make a DrawingML tag's `lang` the target, if it is the source."""
    is_source = spoken_language(_get(tag, "lang") or "") == spoken_language(languages.source)
    return _set_language(tag, "lang", languages.target) if is_source else tag


def retarget_word_tag(tag: str, languages: Languages, prefix: str, *, is_default: bool = False) -> str:
    """Make a `w:lang` tag name the target, unless it marks its text as being in a language other than the source."""
    source_name, target_name = (prefix + word_attribute(language) for language in languages)
    if (marked := _get(tag, source_name)) is None:  # the text inherits its language, and so must the translation
        applies = _get(tag, target_name) is not None
    else:
        applies = spoken_language(marked) == spoken_language(languages.source)
    return _set_language(tag, target_name, languages.target) if applies or is_default else tag


def replace_tags(chunks: Iterable[str], tags: re.Pattern[str], rewrite: Callable[[str], str]) -> Iterator[str]:
    """Rewrite some tags of XML as it is written. Every run may have one, which is too many to hold an edit for each."""
    rewrite, held = lru_cache(maxsize=256)(rewrite), ""
    for chunk in chunks:
        text = held + chunk
        cut = text.rfind("<", -MAX_TAG_CHARACTERS)
        if cut < 0 or text.find(">", cut) >= 0:
            cut = len(text)
        held = text[cut:]  # a tag that the next chunk finishes
        yield tags.sub(lambda tag: rewrite(tag[0]), text[:cut])
    yield held


def word_attribute(language: str) -> str:
    """Return the attribute of `w:lang` that Word consults for text in a language's script."""
    script = script_of(language)
    return "eastAsia" if script in EAST_ASIAN_SCRIPTS else "bidi" if script in COMPLEX_SCRIPTS else "val"


def _get(tag: str, name: str) -> str | None:
    return next((attribute.value for attribute in find_attributes(tag, (0, len(tag)), (name,))), None)


def _set_language(tag: str, name: str, language: str) -> str:
    """Set an attribute of a tag to a language. One that names it already keeps its region."""
    for attribute in find_attributes(tag, (0, len(tag)), (name,)):
        start, end = attribute.span
        is_set = canonical_language(attribute.value) == language
        return tag if is_set else tag[:start] + office_code(language) + tag[end:]
    end = len(tag) - (2 if tag.endswith("/>") else 1)
    return f'{tag[:end]} {name}="{office_code(language)}"{tag[end:]}'
