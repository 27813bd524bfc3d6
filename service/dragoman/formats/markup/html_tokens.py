"""Tokenizing HTML so that each token has its offsets in the source."""

import re
from collections.abc import Iterator

from turbohtml import Token, tokenize

from dragoman.formats.markup.html_names import RAW_TEXT

DISGUISED_NAMES = {f"{name[:-1]}_": name for name in (*RAW_TEXT, "noscript")}  # see `_prepare_for_tokenizer`
NEEDS_DISGUISE = re.compile(
    rf"<(?i:/>|noscript|(?P<empty>{'|'.join(RAW_TEXT)})(?:\s[^<>]{{0,2000}}?)?/>"
    r"|\?(?:php|=)(?:[^?]++|\?(?!>))*+(?P<php>\?>)?)|/(?i:noscript)"
)


def find_tokens(text: str) -> Iterator[tuple[Token, int, int]]:
    """Yield each token with its start and end."""
    prepared = _prepare_for_tokenizer(text)
    for token in tokenize(prepared, resolve_references=False, capture_source=True, capture_attributes=False):
        yield token, token.col, token.col + len(token.source or token.data or "")


def _prepare_for_tokenizer(text: str) -> str:
    """Disguise what the tokenizer would read wrongly for our purpose, without changing any offset.

    It gives columns and not offsets, so the text becomes one line. It skips </> silently, and ends PHP at any >. It
    takes all that follows <noscript> or <script/> as raw text, so the last letter of such a name becomes _.
    """

    def disguise(match: re.Match[str]) -> str:
        if match["php"]:
            return f"{match[0][:-1].replace('>', '_')}>"
        if name := match["empty"]:  # empty as in XHTML, unless an end tag follows
            next_tag = re.compile(rf"<(/?){name}\b", re.IGNORECASE).search(text, match.end())
            return match[0] if next_tag and next_tag[1] else f"<{name[:-1]}_{match[0][len(name) + 1 :]}"
        return {"</>": "<!>", "<noscript": "<noscrip_", "/noscript": "/noscrip_"}.get(match[0].lower(), match[0])

    return NEEDS_DISGUISE.sub(disguise, text.replace("\r", " ").replace("\n", " "))


def tag_name(token: Token) -> str:
    return DISGUISED_NAMES.get(token.tag or "", token.tag or "")
