"""Telling the values that a program reads, such as ids, addresses and colours, from those that people read."""

import re

from dragoman.text.scripts import IS_UNSPACED

MAX_WORD_CHARACTERS = 200
SYMBOL_INSIDE = re.compile(
    r"[A-Za-z0-9](?:_++[A-Za-z0-9]|[.:=@\\][a-z0-9/]{2}|::)"  # user_name, app.title, a@b.org, https://
    r"|\A[a-z]++[A-Z][a-z]|\A[#/.~:_$@]++[A-Za-z0-9/]"  # userName, #fff, /home, .png
    r"|\A(?=[^0-9]*+[0-9])[A-Za-z0-9.+/=:-]{6,}+\Z(?<![a-z]{4})"  # 3f2a9c
    r"|\A[\d.-]++(?:px|r?em|[ds]p|pt|v[hw]|m?s)\Z"  # 12px
    r"|\A[a-z]{2,3}-(?:[A-Z]{2}|[A-Z][a-z]{3}-[A-Z]{2})\Z"  # en-GB
    r"|\A(?:[A-Z]{2,10}+[-/]?[0-9]++|true|false|TRUE|FALSE)\Z"  # AB-12
    r"|\A(?:text|image|audio|video|font|application)/[a-z0-9]|\A[a-z0-9]++(?:[-/][a-z0-9]++){3}"
)
FUNCTION_CALL = re.compile(r"[a-z][\w-]{0,40}+\((?![a-z]{1,2}\))[^()]{0,200}+\)")  # rgb(0, 0, 0), but not file(s)
CLASS_NAMES = re.compile(r"[a-z][a-z0-9:_ -]*+(?<!class)")
ALWAYS_NAMES = ("id", "icon", "slug")  # the keys of names that may have a capital
PLACEHOLDER_START = re.compile(r"[{%<]")
SHORT_NAME = re.compile(r"[a-z][a-z0-9/-]*+|[A-Z]{2,4}+")
KEY_OF_A_NAME = re.compile(
    r"(?:\A|[_.$-]|(?<=[a-z])(?=[A-Z]))"
    r"(?i:ids?|keys?|values|slug|type|kind|class(?:name)?|style|variant|icon|colou?rs?|background|font|code|lang(?:uage)?"
    r"|locale|dir|direction|align|layout|url|href|src|path|route|ref|method|format|currency|position|theme)\Z"
)


def is_identifier(text: str, key: str) -> bool:
    """Say whether a value is no prose. A word in lower case or an abbreviation is an id only if its key suggests it."""
    text = text.strip()
    if FUNCTION_CALL.fullmatch(text) or (key in ("class", "className") and CLASS_NAMES.fullmatch(text)):
        return True
    if " " in text or "\n" in text or (not text.isascii() and IS_UNSPACED.search(text)):
        return False
    if len(text) > MAX_WORD_CHARACTERS:
        return "{" not in text
    if PLACEHOLDER_START.search(text):
        return False  # its placeholders are protected, and it may have a word beside them
    is_label = key.lower().endswith(text.lower())  # as in "field_type": "type"
    is_name = key in ALWAYS_NAMES or (SHORT_NAME.fullmatch(text) and KEY_OF_A_NAME.search(key[-99:]))
    return bool((is_name and not is_label) or SYMBOL_INSIDE.search(text))
