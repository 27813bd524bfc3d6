"""Normalise Chinese text to one script and one style of punctuation, and compare sentences regardless of both."""

import re
import unicodedata

from opencc import OpenCC

HAN = "[\u3400-\u9fff]"
_PLAIN, _TAIWANESE, _TRADITIONAL = OpenCC("t2s"), OpenCC("tw2s"), OpenCC("s2t")
_VARIANTS = {
    "穿著": "穿着",
    "甚么": "什么",
    "妳": "你",
    "牠": "它",
}  # forms that OpenCC leaves alone, but that the mainland does not use
_WIDE = str.maketrans(",.?!:;「」『』", "，。？！：；“”‘’")


def simplified(text: str) -> str:
    """Convert to Simplified Chinese.

    Taiwan also writes 著 for 着. Only `tw2s` can tell which is meant, and only in text that is all Traditional.
    """
    pairs = zip(_PLAIN.convert(text), _TAIWANESE.convert(_TRADITIONAL.convert(text)), strict=True)
    text = "".join(taiwanese if plain == "著" else plain for plain, taiwanese in pairs)
    return re.sub("|".join(_VARIANTS), lambda found: _VARIANTS[found[0]], text)


def typeset(text: str) -> str:
    """Use mainland punctuation, and remove the spaces beside it and beside Chinese characters."""
    text = re.sub(r'"([^"]*)"', r"“\1”", text)
    marks = rf"[「」『』]|(?<={HAN}) *(?:[,?!:;]|\.(?![.A-Za-z0-9]))|[,?!;](?= *{HAN})|(?<!\.)[.?!]$"
    text = re.sub(marks, lambda found: found[0].translate(_WIDE), text)
    wide = f"(?:{HAN}|[，。？！：；、“”（）])"
    return re.sub(rf"(?<={wide}) +| +(?={wide})", "", text)


def folded(text: str) -> str:
    """Remove case, punctuation, spaces and script, for comparing. 著 and 着 are merged, since conversion can err."""
    text = simplified(unicodedata.normalize("NFKC", text)).replace("著", "着")
    return "".join(filter(str.isalnum, text.casefold()))
