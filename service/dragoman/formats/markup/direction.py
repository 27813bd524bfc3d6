"""The direction in which a language is written."""

from langcodes import Language

RIGHT_TO_LEFT_SCRIPTS = {"Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"}


def direction_of(language: str) -> str:
    """Return "rtl" or "ltr" for a canonical language code."""
    return "rtl" if Language.get(language).maximize().script in RIGHT_TO_LEFT_SCRIPTS else "ltr"
