"""Written Chinese: one script, one style of punctuation, and when two sentences count as the same."""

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
}  # which OpenCC leaves, and the mainland does not write
_WIDE = str.maketrans(",.?!:;「」『』", "，。？！：；“”‘’")


def simplified(text: str) -> str:
    """Taiwan writes 著 for 着 too. Only `tw2s` knows which is meant, and only in text that is all Traditional."""
    pairs = zip(_PLAIN.convert(text), _TAIWANESE.convert(_TRADITIONAL.convert(text)), strict=True)
    text = "".join(taiwanese if plain == "著" else plain for plain, taiwanese in pairs)
    return re.sub("|".join(_VARIANTS), lambda found: _VARIANTS[found[0]], text)


def typeset(text: str) -> str:
    """Mainland punctuation, and no spaces beside it or beside a Chinese character."""
    text = re.sub(r'"([^"]*)"', r"“\1”", text)
    marks = rf"[「」『』]|(?<={HAN}) *(?:[,?!:;]|\.(?![.A-Za-z0-9]))|[,?!;](?= *{HAN})|(?<!\.)[.?!]$"
    text = re.sub(marks, lambda found: found[0].translate(_WIDE), text)
    wide = f"(?:{HAN}|[，。？！：；、“”（）])"
    return re.sub(rf"(?<={wide}) +| +(?={wide})", "", text)


def folded(text: str) -> str:
    """Without case, punctuation, spaces or script. 著 and 着 are one here, since the conversion can err."""
    text = simplified(unicodedata.normalize("NFKC", text)).replace("著", "着")
    return "".join(filter(str.isalnum, text.casefold()))
