"""The backslash escapes that Java, Android and Apple share. They write a character by its code units in UTF-16."""

import re

ESCAPE = re.compile(r"(?:\\[uU][0-9a-fA-F]{4})++|\\(?s:(.))")
CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "f": "\f"}


def unescape(text: str) -> str:
    """Read a text's escapes. A backslash before any other character stands for that character."""
    return ESCAPE.sub(_read_escape, text) if "\\" in text else text


def escape(text: str, special: str, *, max_code: int = 0x10FFFF, letter: str = "u") -> str:
    """Write a text. `special` characters get a backslash. Invisible ones, and those past `max_code`, go by code."""
    spellings = {"\n": "\\n", "\t": "\\t"} | {character: f"\\{character}" for character in f"\\{special}"}
    for character in set(text).difference(spellings):
        if ord(character) > max_code or not character.isprintable():
            units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).upper().split()
            spellings[character] = "".join(f"\\{letter}{unit}" for unit in units)
    return text.translate(str.maketrans(spellings))


def _read_escape(match: re.Match[str]) -> str:
    if match[1]:
        return CONTROLS.get(match[1], match[1])
    return bytes.fromhex(match[0].lower().replace("\\u", "")).decode("utf-16-be", "surrogatepass")
