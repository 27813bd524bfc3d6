"""The direction in which a language is written."""

from dragoman.text.languages import script_of

RIGHT_TO_LEFT_SCRIPTS = {"Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"}


def direction_of(language: str) -> str:
    """Return "rtl" or "ltr" for a canonical language code."""
    return "rtl" if script_of(language) in RIGHT_TO_LEFT_SCRIPTS else "ltr"
