"""Spans that no model may change: addresses, code, placeholders and emoji.

Every pattern takes linear time: it starts only at the start of a run, never gives back what it took, or has a bound.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from heapq import merge
from typing import NamedTuple

import regex

from dragoman.text.edits import START, Edit, Edited
from dragoman.text.scripts import SPACED, UNSPACED


class Kind(Enum):
    VALUE = auto()  # stands in its sentence as a noun or a number would
    ORNAMENT = auto()  # has no part in the grammar, so at a sentence's edge no model need see it
    TERM = auto()  # of the glossary
    FOREIGN = auto()  # a word that the model cannot carry
    COMMAND = auto()  # words that the model would obey
    BREAK = auto()  # a line break or tab inside a sentence; the model reads a space


class ProtectedSpan(NamedTuple):
    start: int
    end: int
    text: str  # what the translation must hold in its place
    kind: Kind

    def shifted(self, by: int) -> "ProtectedSpan":
        return ProtectedSpan(self.start + by, self.end + by, self.text, self.kind)


BREAKS = r"\n\r\v\f\x1c-\x1e\x85\u2028\u2029"
ALONE = rf"(?<!{SPACED})"
NAME = r"[A-Za-z_][A-Za-z0-9_]{0,99}+"
# A sentence's punctuation is part of an address only if more of the address follows. Chinese puts no space after one.
_PLAIN = rf"""[^\s<>"`()\[\].,;:!?'*“”‘’«»…—\u3000-\u303f\uff00-\uff65{UNSPACED}\u2600-\u27bf\U0001f000-\U0001faff]"""
_INNER = rf"{_PLAIN}|(?<=[/=#_])[{UNSPACED}]++|\([^\s()]{{0,200}}+\)|\[[^\s\[\]]{{0,200}}+\]"
ADDRESS = rf"(?:[.,;:!?'*]{{0,8}}+(?:{_INNER}))++"
STEP = rf"(?:{SPACED}|[.@+~-]){{1,255}}+"
ENDINGS = (  # of host names and of files. Any ending would also take a sentence that lacks a space after its stop.
    "com|org|net|edu|gov|int|info|biz|io|ai|dev|app|eu|uk|de|fr|ro|cn|jp|ru|ch|nl|ca|au|co|tv|"
    "txt|md|rst|pdf|docx?|xlsx?|pptx?|odt|csv|tsv|json|ya?ml|toml|ini|cfg|conf|env|lock|log|xml|html?|css|[jt]sx?|py|rb|"
    "rs|java|cpp|php|sh|bat|sql|exe|dll|zip|tar|gz|png|jpe?g|gif|svg|webp|mp[34]|wav|srt|vtt|pot?"
)
BRACES = rf"[^{{}}{BREAKS}]"
INLINE_TAGS = "[abipqsu]|br|hr|em|strong|span|div|code|sub|sup|small|mark|font|li|[ou]l|t[dhr]|h[1-6]"
BARE_TAG = rf"<(?!(?:{INLINE_TAGS})>){NAME}>"  # such as <file>, which stands for a noun
ORNAMENTS = (
    rf"(?<!\S)[^\s{UNSPACED}]{{300,}}+",  # no language goes so far without a space
    # A fenced block, or the first line of one that is never closed. Tildes below a word underline it.
    rf"(?<![^{BREAKS}])[ \t>]*+(?P<fence>`{{3,9}}+|(?<!\w\n)(?<!\w\r\n)~~~(?!~)) ?[\w+#.-]*+ *+(?![^{BREAKS}])"
    rf"(?:(?s:.+?)(?<=[{BREAKS}])[ \t>]*+(?P=fence)(?!~))?",
    rf"<!--(?:[^<>{BREAKS}]){{0,500}}+>",
    rf"(?!{BARE_TAG})</?[A-Za-z0-9][\w:.-]{{0,99}}+(?: [^<>={BREAKS}]{{1,99}}+=[^<>{BREAKS}]{{1,999}}+)? ?/?>",
    r"\[/?(?:b|i|u|s|url|img|code|quote|color|size)(?:=[^\s\[\]]{1,500}+)?\]",  # BBCode
    rf"\{{%{BRACES}{{0,500}}+\}}|\{{\{{[#/]{BRACES}{{0,200}}+\}}\}}",  # the statements of Jinja and Handlebars
    r"\x1b\[[0-9;?]{0,40}+[A-Za-z]|\\[nrt](?![a-z]{1,99}+\\)",  # colours for a terminal, and escapes
    rf"{ALONE}:[a-z+][a-z0-9_+-]{{1,40}}+:|(?<!\S)(?:[:;]-?[()DP]|<3)(?!\S)",
    r"(?P<sign>[^\w\s])(?P=sign){3,}+|[!-/:-@\[-`{-~]{16,}+",  # rules and rows of dots, on which models loop
)
STAND_INS = range(0x100000, 0x10FFFE)  # private characters, which stand for the objects in a document's text
STAND_IN = f"[{chr(STAND_INS[0])}-{chr(STAND_INS[-1])}]"
NOUNS, NUMBERS, ONES = STAND_INS[:-2000], STAND_INS[-2000:-1000], STAND_INS[-1000:]  # by what they are read as
# A placeholder that will be filled with a number.
COUNT = re.compile(
    rf"%(?:\d{{1,2}}\$|\({NAME}\))?[-+#0']?\d{{0,3}}(?:\.\d{{1,2}})?(?:(?:ll?|hh?|[zjt])?[diuf]|<PRI[diu]\w+>)"
    rf"|%\((?:count|num|number|n)\)s|[$%]?\{{\{{? ?(?:count|num|number|n|\w{{0,40}}:,?d) ?\}}?\}}"
    rf"|[{chr(NUMBERS[0])}-{chr(ONES[-1])}]"
)
VALUES = (
    STAND_IN,
    BARE_TAG,
    rf"{ALONE}(?<!`)(?P<ticks>`{{1,3}}+)(?:[^`{BREAKS}]|(?!(?P=ticks))`){{1,999}}+(?P=ticks)",
    rf"{ALONE}(?:[A-Za-z][A-Za-z0-9+]{{1,19}}+://|www\.|mailto:|tel:|data:(?=\w+/)|urn:){ADDRESS}",
    rf"{ALONE}(?<![.+%-])(?:{SPACED}|[.+%'-]){{1,64}}+@(?:{SPACED}|-){{1,63}}+(?:\.(?:{SPACED}|-){{1,63}}+){{1,9}}+",
    # Windows paths. A folder's name may have spaces, since a backslash shows where it ends.
    rf"{ALONE}(?:[A-Za-z]:|%{NAME}%|(?<![^\s(\x22'])\.\.?|\\)\\"
    rf"(?:{STEP}(?: (?![A-Z]:)(?:{SPACED}|[().-]){{1,40}}+){{0,3}}+\\)*+(?:{ADDRESS})?",
    rf"{ALONE}(?<![/.)\]])(?:~|\.\.?|[A-Z]:|\${NAME})?/(?=\.?[A-Za-z_]){ADDRESS}",
    rf"{ALONE}(?<![./@+~-])(?:{STEP}/){{0,20}}+(?:(?:{SPACED}|-){{0,255}}+\.){{1,9}}(?:{ENDINGS})(?!{SPACED})(?::\d++)?(?:/{ADDRESS}|/)?",
    rf"{ALONE}(?<!&)(?:@{SPACED}++(?:[.@/-]{SPACED}++)*+|#(?=\d{{0,9}}+[^\W\d])(?:{SPACED}++(?:-{SPACED}++)*+|\w{{1,30}}+#))",
    rf"{ALONE}(?<![./@-])(?:[a-z0-9-]{{2,63}}+\.){{1,9}}+[a-z]{{2,24}}+/{ADDRESS}",
    rf"{ALONE}(?<![.@+~\\-]){STEP}\\(?![nrt])(?:{SPACED}|\.?\\|[.-](?={SPACED}))++",
    # Placeholders: braces in all their dialects, then printf's, the shell's, and others.
    rf"[$#%@]?\{{(?:{BRACES}|\{{(?:{BRACES}|\{{{BRACES}{{0,200}}+\}}){{0,200}}+\}}){{0,200}}+\}}",
    rf"<[%?][^<>{BREAKS}]{{1,500}}+>|\[\[[^\[\]{BREAKS}]{{1,200}}+\]\]|>>\w{{1,40}}+<<|<\|\w{{1,40}}+\|>",
    rf"%{NAME}%|%%|(?<!\d)%(?:\d{{1,2}}\$|\({NAME}\)|<{NAME}>)?[-+#0]?\d{{0,3}}(?:\.\d{{1,2}})?(?:ll?|hh?|z)?[sdifuxXeEgGcrpqvo@]",
    rf"{ALONE}(?:%L?\d{{1,2}}(?!\d)|\$t?\([\w.:-]{{1,99}}+\)|\${NAME}\$?|"
    rf"""(?<![^\s("“‘«])(?::[a-z_]{{2,40}}+|--[a-z]{{2,30}}+(?:-[a-z0-9]{{1,30}}+){{0,9}}+(?!-)))""",
    r"&(?:[a-zA-Z]{2,10}|#\d{1,7}|#x[0-9a-fA-F]{1,6});",
    # Identifiers, hashes, what looks like one of our masks, and runs too long to be words.
    rf"{ALONE}(?:(?=[A-Za-z0-9]{{1,99}}+_[A-Za-z0-9]|__[A-Za-z]{{1,99}}+__){SPACED}++(?:\(\))?|{NAME}\(\)|[Xx]\d{SPACED}*+|{SPACED}{{80,}}+)",
    rf"{ALONE}(?:[0-9a-fA-F]{{8}}(?:-[0-9a-fA-F]{{4}}){{3}}-[0-9a-fA-F]{{12}}|(?=\d{{0,63}}+[a-f])[0-9a-f]{{12,64}}+(?!{SPACED}))",
    rf"(?P<letter>[{UNSPACED}])(?P=letter){{20,}}+",
)
# Plain words are taken many at a time. That is faster, and lets other threads run during a long text.
PROTECTED = re.compile(
    rf"(?:[^\W\d_]{{1,11}}+[,.]? ){{1,200}}+|(?P<ornament>{'|'.join(ORNAMENTS)})|(?P<value>{'|'.join(VALUES)})"
    rf"| {{2,200}}+|[{UNSPACED}]{{1,8}}+"
)
EDGE = "\u200b"  # ends a sentence, as a line break does; no cleaned text has it
GAP = "\u2060"  # counts as white space, but not as the spaces between two columns; no cleaned text has it
EMOJI = regex.compile(
    r"(?:[0-9#*]\ufe0f?\u20e3|[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}]"
    r"[\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]*+)++"
)


def protected_spans(text: str) -> list[ProtectedSpan]:
    found = [
        ProtectedSpan(*each.span(), each[0], Kind.VALUE if each["ornament"] is None else Kind.ORNAMENT)
        for each in PROTECTED.finditer(text)
        if each.lastgroup
    ]
    if text.isascii():
        return found
    return among(
        found, (ProtectedSpan(*each.span(), each[0], Kind.ORNAMENT) for each in EMOJI.finditer(blanked(text, found)))
    )


def among(first: Iterable[ProtectedSpan], second: Iterable[ProtectedSpan]) -> list[ProtectedSpan]:
    """Both in order. They must not overlap, so find the second in the `blanked` text."""
    return list(merge(first, second, key=START))


def blanked(text: str, kept: Iterable[ProtectedSpan | Edit]) -> str:
    return Edited(text, (Edit(each.start, each.end, " " * (each.end - each.start)) for each in kept)).text


def shadow(text: str, kept: Iterable[ProtectedSpan]) -> str:
    """The text as it looks to rules for sentences: each kept span is a plain word, or a gap, of the same length."""

    def fillers() -> Iterator[Edit]:
        for start, end, written, kind in kept:
            if kind in (Kind.ORNAMENT, Kind.BREAK):
                yield Edit(start, end, (EDGE if written in ("\\n", "\\r", "\\t") else GAP) * (end - start))
            else:
                yield Edit(start, end, "X".ljust(end - start, "x"))

    return Edited(text, fillers()).text
