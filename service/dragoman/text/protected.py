"""Find the spans that no model may change: addresses, code, placeholders and emoji.

Every pattern takes linear time: it matches only from the start of a run, is possessive, or has a bounded length.
"""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

import regex

from dragoman.text import bbcode, date_patterns, tex
from dragoman.text.edits import START, Edit, Edited, Span
from dragoman.text.scripts import SPACED, UNSPACED


class Kind(Enum):
    """Why a span is protected, which decides how it is masked and put back."""

    VALUE = auto()  # acts as a noun or a number in its sentence, as a URL or a placeholder does
    ORNAMENT = auto()  # has no grammatical role, like an emoji or a tag, so it is left out at a sentence's edge
    NUMBER = auto()  # a number that the model has changed, with its unit
    TERM = auto()  # a glossary term
    OPEN_TERM = auto()  # one that is not masked, since the model may translate it as the glossary does
    WRITTEN_TERM = auto()  # one whose translation the model reads in its place
    FOREIGN = auto()  # a word with letters that the model lacks, or of another script
    TASK_PREFIX = auto()  # words that T5 would obey as an instruction
    BREAK = auto()  # a line break or tab inside a sentence; the model reads a space


class ProtectedSpan(NamedTuple):
    """A part of the source that bypasses the model."""

    start: int
    end: int
    text: str  # what the translation must hold in its place
    kind: Kind
    lemma: str = ""  # for a term that may take an ending, its translation as the glossary has it
    is_plural: bool = False  # of a term

    @property
    def span(self) -> Span:
        return self.start, self.end

    def shift(self, offset: int) -> "ProtectedSpan":
        return self._replace(start=self.start + offset, end=self.end + offset)


BREAKS = r"\n\r\v\f\x1c-\x1e\x85\u2028\u2029"
BEGIN = rf"(?<!{SPACED})"  # not inside a word
NAME = r"[A-Za-z_][A-Za-z0-9_]{0,99}+"
# A sentence's punctuation is part of an address only if more of the address follows. Chinese puts no space after one.
_PLAIN = rf"""[^\s<>"`()\[\].,;:!?'*“”‘’«»…—\u3000-\u303f\uff00-\uff65{UNSPACED}\u2600-\u27bf\U0001f000-\U0001faff]"""
_INNER = rf"{_PLAIN}|(?<=[/=#_])[{UNSPACED}]++|\([^\s()]{{0,200}}+\)|\[[^\s\[\]]{{0,200}}+\]"
ADDRESS = rf"(?:[.,;:!?'*]{{0,8}}+(?:{_INNER}))++"
PATH_PART = rf"(?:{SPACED}|[.@+~-]){{1,255}}+"
ENDINGS = (  # of hosts and files. Allowing any ending would also match "The end.Then", where a space is missing.
    "com|org|net|edu|gov|int|info|biz|io|ai|dev|app|eu|uk|de|fr|ro|cn|jp|ru|ch|nl|ca|au|co|tv|"
    "txt|md|rst|pdf|docx?|xlsx?|pptx?|odt|csv|tsv|json|ya?ml|toml|ini|cfg|conf|env|lock|log|xml|html?|css|[jt]sx?|py|rb|"
    "rs|java|cpp|php|sh|bat|sql|exe|dll|zip|tar|gz|png|jpe?g|gif|svg|webp|mp[34]|wav|srt|vtt|pot?"
)
IN_BRACES = rf"[^{{}}{BREAKS}]"
INLINE_TAGS = "[abipqsu]|br|hr|em|strong|span|div|code|sub|sup|small|mark|font|li|[ou]l|t[dhr]|h[1-6]"
BARE_TAG = rf"<(?!(?:{INLINE_TAGS})>){NAME}>"  # such as <file>, which stands for a noun
SUBTITLE_BREAK = rf"N(?![a-z]{{1,99}}+(?:\\(?!N)|\.(?:{ENDINGS})\b))"  # \N, unless it begins a folder or a file
WRITTEN_BREAKS = ("\\n", "\\r", "\\t", "\\N")
_KEY = r"(?:[A-Za-z?]|(?i:yes|no|all|none|quit|always|never|skip|abort|retry|cancel|help)|\[[A-Za-z]{1,20}+\])"
PROMPT_KEYS = rf"{_KEY}(?:(?: ?[/|] ?{_KEY}){{1,15}}|(?:,{_KEY}){{3,15}})"  # the answers to a prompt, as in [y/N]
SETTING_VALUE = (
    rf"""(?:"[^"{BREAKS}]{{0,200}}+"|'[^'{BREAKS}]{{0,200}}+'(?!\w)|<[\w -]{{1,40}}+>"""
    rf"|\$?\{{{{1,2}}{IN_BRACES}{{0,200}}+\}}{{1,2}}"
    rf"|(?:[.,;:!?'*]{{0,8}}+(?!\\[nN]|\[/)(?:{_INNER}))){{1,999}}+"
)
ORNAMENTS = (
    # The key of a line of settings whose value is a sentence, as in "title=Your order has shipped".
    rf"(?<![^{BREAKS}]){NAME}(?:[.-][A-Za-z0-9_]{{1,99}}+){{0,9}}+=(?=[A-Z][a-z']*+,? [^\W\d_]++(?![=\w]))",
    rf"(?<!\S)[^\s{UNSPACED}]{{300,}}+",  # no language goes so far without a space
    # A fenced block, or the first line of one that is never closed. Tildes below a word underline it.
    rf"(?<![^{BREAKS}])[ \t>]*+(?P<fence>`{{3,9}}+|(?<!\w\n)(?<!\w\r\n)~~~(?!~)) ?[\w+#.-]*+ *+(?![^{BREAKS}])"
    rf"(?:(?s:.+?)(?<=[{BREAKS}])[ \t>]*+(?P=fence)(?!~))?",
    rf"<!--(?:[^<>{BREAKS}]){{0,500}}+>",  # HTML comments and tags
    rf"(?!{BARE_TAG})</?[A-Za-z0-9][\w:.-]{{0,99}}+(?: [^<>={BREAKS}]{{1,99}}+=[^<>{BREAKS}]{{1,999}}+)? ?/?>",
    *bbcode.TAGS,
    *tex.ORNAMENTS,
    rf"\[{PROMPT_KEYS}\]|\({PROMPT_KEYS}\)|\[(?:Yn|yN|yn)\]",
    rf"\{{%{IN_BRACES}{{0,500}}+\}}|\{{\{{[#/]{IN_BRACES}{{0,200}}+\}}\}}",  # the statements of Jinja and Handlebars
    r"\x1b\[[0-9;?]{0,40}+[A-Za-z]",  # colours for a terminal
    rf"\\(?!{tex.SURE_COMMAND})[nrt](?![a-z]{{1,99}}+\\(?![nrt]))|\\{SUBTITLE_BREAK}",  # escapes
    rf"{BEGIN}:[a-z+][a-z0-9_+-]{{1,40}}+:|(?<!\S)(?:[:;]-?[()DP]|<3)(?!\S)",  # :smile: and :)
    r"(?P<sign>[^\w\s])(?P=sign){3,}+|[!-/:-@\[-`{-~]{16,}+",  # horizontal lines and rows of dots, on which models loop
)
STAND_INS = range(0x100000, 0x10FFFE)  # private-use characters, which stand for a document's images and other objects
STAND_IN = f"[{chr(STAND_INS[0])}-{chr(STAND_INS[-1])}]"
# The model reads a stand-in as a noun, as any number, or as one of the sample counts, by its range.
NOUN_STAND_INS, NUMBER_STAND_INS, SAMPLE_STAND_INS = STAND_INS[:-3000], STAND_INS[-3000:-2000], STAND_INS[-2000:]
SAMPLE_COUNTS = range(200)
# A placeholder that will be filled with a number.
COUNT_PLACEHOLDER = re.compile(
    rf"%(?:\d{{1,2}}\$|\({NAME}\))?[-+#0']?\d{{0,3}}(?:\.\d{{1,2}})?(?:(?:ll?|hh?|[zjt])?[diuf]|<PRI[diu]\w+>)"
    rf"|%\((?:count|num|number|n)\)s|[$%]?\{{\{{? ?(?:count|num|number|n|\w{{0,40}}:,?d) ?\}}?\}}"
    rf"|[{chr(NUMBER_STAND_INS[0])}-{chr(SAMPLE_STAND_INS[-1])}]"
)
VALUES = (
    STAND_IN,
    BARE_TAG,
    # Code in backticks, URLs, and email addresses.
    rf"{BEGIN}(?<!`)(?P<ticks>`{{1,3}}+)(?:[^`{BREAKS}]|(?!(?P=ticks))`){{1,999}}+(?P=ticks)",
    rf"{BEGIN}(?:[A-Za-z][A-Za-z0-9+]{{1,19}}+://|www\.|mailto:|tel:|data:(?=\w+/)|urn:){ADDRESS}",
    rf"{BEGIN}(?<![.+%-])(?:{SPACED}|[.+%'-]){{1,64}}+@(?:{SPACED}|-){{1,63}}+(?:\.(?:{SPACED}|-){{1,63}}+){{1,9}}+",
    # Settings and options with their values, the formats of dates, and a prompt's keys with no brackets.
    rf"{BEGIN}(?<![.-])-{{0,2}}+{NAME}(?:[.-][A-Za-z0-9_]{{1,99}}+){{0,9}}+(?:={SETTING_VALUE}|\[=\w{{1,40}}+\])",
    date_patterns.DATE_PATTERN,
    rf"{BEGIN}(?<!/)[Yy]/[Nn](?![\w/])",
    # Windows paths, where a folder's name may have spaces since a backslash ends it, and then Unix paths.
    rf"{BEGIN}(?:[A-Za-z]:|%{NAME}%|(?<![^\s(\x22'])\.\.?|\\)\\"
    rf"(?:{PATH_PART}(?: (?![A-Z]:)(?:{SPACED}|[().-]){{1,40}}+){{0,3}}+\\)*+(?:{ADDRESS})?",
    rf"{BEGIN}(?<![/.)\]])(?:~|\.\.?|[A-Z]:|\${NAME})?/(?=\.?[A-Za-z_]){ADDRESS}",
    # File and host names, @mentions and #tags, any host with a path, and relative Windows paths.
    rf"{BEGIN}(?<![./@+~-])(?:{PATH_PART}/){{0,20}}+(?:(?:{SPACED}|-){{0,255}}+\.){{1,9}}(?:{ENDINGS})(?!{SPACED})(?::\d++)?(?:/{ADDRESS}|/)?",
    rf"{BEGIN}(?<!&)(?:@{SPACED}++(?:[.@/-]{SPACED}++)*+|#(?=\d{{0,9}}+[^\W\d])(?:{SPACED}++(?:-{SPACED}++)*+|\w{{1,30}}+#))",
    rf"{BEGIN}(?<![./@-])(?:[a-z0-9-]{{2,63}}+\.){{1,9}}+[a-z]{{2,24}}+/{ADDRESS}",
    rf"{BEGIN}(?<![.@+~\\-]){PATH_PART}\\(?![nrt]|{SUBTITLE_BREAK}|{tex.SURE_COMMAND})"
    rf"(?:{SPACED}|\.?\\|[.-](?={SPACED}))++",
    *tex.VALUES,
    # Placeholders: braces in all their dialects, then printf's, the shell's, and others.
    rf"[$#%@]?\{{(?:{IN_BRACES}|\{{(?:{IN_BRACES}|\{{{IN_BRACES}{{0,200}}+\}}){{0,200}}+\}}){{0,200}}+\}}",
    rf"<[%?][^<>{BREAKS}]{{1,500}}+>|\[\[[^\[\]{BREAKS}]{{1,200}}+\]\]|>>\w{{1,40}}+<<|<\|\w{{1,40}}+\|>",
    rf"%{NAME}%|%%|(?<!\d)%(?:\d{{1,2}}\$|\({NAME}\)|<{NAME}>)?[-+#0]?\d{{0,3}}(?:\.\d{{1,2}})?(?:ll?|hh?|z)?[sdifuxXeEgGcrpqvo@]",
    rf"{BEGIN}(?:%L?\d{{1,2}}(?!\d)|\$t?\([\w.:-]{{1,99}}+\)|\${NAME}\$?|"
    rf"""(?<![^\s("“‘«])(?::[a-z_]{{2,40}}+|--[a-z]{{2,30}}+(?:-[a-z0-9]{{1,30}}+){{0,9}}+(?!-)))""",
    r"&(?:[a-zA-Z]{2,10}|#\d{1,7}|#x[0-9a-fA-F]{1,6});",
    # Identifiers, hashes, what looks like one of the masks' labels, and runs too long to be words.
    rf"{BEGIN}(?:(?=[A-Za-z0-9]{{1,99}}+_[A-Za-z0-9]|__[A-Za-z]{{1,99}}+__){SPACED}++(?:\(\))?|{NAME}\(\)|[Xx]\d{SPACED}*+|{SPACED}{{80,}}+)",
    rf"{BEGIN}(?:[0-9a-fA-F]{{8}}(?:-[0-9a-fA-F]{{4}}){{3}}-[0-9a-fA-F]{{12}}|(?=\d{{0,63}}+[a-f])[0-9a-f]{{12,64}}+(?!{SPACED}))",
    rf"(?P<letter>[{UNSPACED}])(?P=letter){{20,}}+",
)
# No protected span begins in a short word before a space, nor in other prose such as `"It's`, `well-known,` or `2013.`
SHORT_WORD = rf"(?!{date_patterns.FIRST_WORD})[^\W\d_]{{1,11}}+[,.]? "
_PROSE_PART = rf"(?![Xx]\d|[0-9a-fA-F]{{12}}|{date_patterns.DATE_PATTERN})[A-Za-z0-9]{{1,40}}+"
PROSE_WORD = rf"""["“]?{_PROSE_PART}(?:['’-]{_PROSE_PART}){{0,3}}+[,.;:!?"”’')]{{0,3}}+(?: |\Z)"""
# The unnamed branches skip such words many at a time. That is faster, and lets other threads run during a long text.
PROTECTED = re.compile(
    rf"(?:{SHORT_WORD}|{PROSE_WORD}){{1,200}}+"
    rf"|(?P<ornament>{'|'.join(ORNAMENTS)})|(?P<value>{'|'.join(VALUES)})"
    rf"| {{2,200}}+|[{UNSPACED}]{{1,8}}+"
)
# Fillers for `make_outline`. Cleaning removes both characters, so they never come from the caller.
BREAK_FILLER = "\u200b"  # ends a sentence, as a line break does
SPACE_FILLER = "\u2060"  # counts as white space, but a run of them does not separate columns
EMOJI = regex.compile(
    r"(?:[0-9#*]\ufe0f?\u20e3|[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}]"
    r"[\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]*+)++"
)


def count_stand_ins(sample: int | None) -> range:
    """Return the stand-ins that the model reads as this number, or else as any number."""
    if sample is None or sample not in SAMPLE_COUNTS:
        return NUMBER_STAND_INS
    return SAMPLE_STAND_INS[sample :: len(SAMPLE_COUNTS)]


def find_sample_count(character: str) -> int | None:
    """Return the number that the model is to read for a stand-in, if it has one."""
    return SAMPLE_STAND_INS.index(code) % len(SAMPLE_COUNTS) if (code := ord(character)) in SAMPLE_STAND_INS else None


def find_protected_spans(text: str) -> list[ProtectedSpan]:
    spans = [
        ProtectedSpan(*match.span(), match[0], Kind.VALUE if match["ornament"] is None else Kind.ORNAMENT)
        for match in PROTECTED.finditer(text)
        if match.lastgroup
    ]
    if tags := [ProtectedSpan(*tag, text[slice(*tag)], Kind.ORNAMENT) for tag in bbcode.find_paired_start_tags(text)]:
        spans = _drop_overlaps(sorted([*spans, *tags], key=lambda span: (span.start, -span.end)))
    if text.isascii():
        return spans
    emoji = (ProtectedSpan(*match.span(), match[0], Kind.ORNAMENT) for match in EMOJI.finditer(blank_out(text, spans)))
    return merge_spans(spans, emoji)


def _drop_overlaps(spans: Iterable[ProtectedSpan]) -> list[ProtectedSpan]:
    kept: list[ProtectedSpan] = []
    for span in spans:
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return kept


def merge_spans(first: Iterable[ProtectedSpan], second: Iterable[ProtectedSpan]) -> list[ProtectedSpan]:
    """Merge two sorted lists. They must not overlap, so `blank_out` the first before searching for the second."""
    return sorted([*first, *second], key=START)


def blank_out(text: str, spans: Sequence[ProtectedSpan | Edit]) -> str:
    if not spans:
        return text
    return Edited(text, (Edit(span.start, span.end, " " * (span.end - span.start)) for span in spans)).text


def make_outline(text: str, spans: Sequence[ProtectedSpan]) -> str:
    """Return the text for sentence splitting: each protected span becomes a plain word or a gap of the same length."""
    if not spans:
        return text
    edits = []
    tex_ends = tex.mark_sentence_ends(span.text for span in spans if span.kind in (Kind.ORNAMENT, Kind.BREAK))
    for start, end, content, kind, *_ in spans:
        if kind in (Kind.ORNAMENT, Kind.BREAK):
            filler = BREAK_FILLER if next(tex_ends) or content in WRITTEN_BREAKS else SPACE_FILLER
            edits.append(Edit(start, end, filler * (end - start)))
        else:
            edits.append(Edit(start, end, "X".ljust(end - start, "x")))
    return Edited(text, edits).text
