"""The dialects of placeholders. gettext names a message's dialect, and in other files it must be told from the text."""

import re
from collections.abc import Collection
from typing import NamedTuple

from dragoman.text.protected import COUNT_PLACEHOLDER

PRINTF = (  # SPACE is replaced by " " where the space flag is allowed
    r"%(?:\d{1,2}\$|\([^()]{1,99}+\)|<(?!PRI)\w{1,20}+>)?[-+#0'SPACE]{0,5}+(?:\*|\d{0,3})(?:\.(?:\*|\d{0,3}))?"
    r"(?:<PRI\w+>|(?:hh?|ll?|[LqjztI])?[a-zA-Z@])"
)
LIKELY_PRINTF = r"(?<![\d%])" + PRINTF.replace("SPACE", "")  # "5% of" holds no placeholder
BRACES = r"\{(?:[^{}]|\{[^{}]{0,99}+\}){0,200}+\}|[{}]"
EMPTY_BRACES = r"(?<![{$])\{\}"  # all other placeholders in braces are protected in any text
OTHER_DIRECTIVE = r"%[^\s%]{0,99}+(?:%(?![a-zA-Z(]))?"  # of a dialect that is not printf's, such as Ruby's %{name}
MOBILE_PLACEHOLDERS = r"%(?:\d{1,2}\$)?#@\w{1,99}+@|%(?:\d{1,2}\$)?,d"  # Apple's plurals, and Java's grouped digits
# Symfony's %name%, Drupal's %name, a count or a filter in braces, Laravel's :Name, and Vue's link to another message.
WEB_PLACEHOLDERS = (
    rf"%[A-Za-z_]\w{{1,40}}+%|(?<![\d%])%[a-z_]{{4,40}}+|(?<!\{{)(?:{COUNT_PLACEHOLDER.pattern})(?!\}})"
    r"|\{{1,2}+[^{}|]{0,200}+\|[^{}]{0,200}+\}{1,2}+|(?<![^\s(\"']):[A-Z][A-Za-z_]{2,40}+(?!:)"
    r"|@(?:\.\w{1,20}+)?:\w(?:\.?\w){0,200}+"
)
JAVA_ARGUMENT = re.compile(r"\{\d{1,2}[,}]")
# gettext's flags name the dialect of a message's placeholders, as in "c-format".
NOT_PRINTF = ("brace", "qt", "kde", "csharp", "java-format", "lisp", "scheme", "sh-", "rust", "smalltalk", "c++")
DOUBLES_BRACES = ("python-brace", "csharp", "rust", "c++")
ALLOWS_NUMBERING = {f"{name}-format" for name in ("c", "objc", "php", "perl", "awk", "javascript", "java-printf")}


class Dialect(NamedTuple):
    placeholders: str  # a pattern
    doubled: str = ""  # the characters that are escaped by doubling
    allows_numbering: bool = False  # as in %2$s
    quotes_braces: bool = False  # as in '{', which Java and ICU read as a plain brace
    curls_apostrophes: bool = False  # since it is not known whether ' is an escape
    has_pipes: bool = False  # between the plural forms, as in Vue, Laravel and Symfony


def choose_gettext_dialect(flags: Collection[str]) -> Dialect:
    names = [flag for flag in flags if flag.endswith("-format") and not flag.startswith("no-")]
    is_java = "java-format" in names
    is_printf = any(not any(other in name for other in NOT_PRINTF) for name in names)
    doubles_braces = any(name.startswith(DOUBLES_BRACES) for name in names)
    doubled = ("'" if is_java else "") + ("%" if is_printf else "") + ("{}" if doubles_braces else "")
    printf = f"{PRINTF.replace('SPACE', ' ')}|{OTHER_DIRECTIVE}" if is_printf else LIKELY_PRINTF
    braces = BRACES if doubles_braces or is_java else EMPTY_BRACES
    return Dialect(f"{printf}|{braces}", doubled, not ALLOWS_NUMBERING.isdisjoint(names), is_java)


def choose_mobile_dialect(text: str) -> Dialect:
    """Return the dialect of a string of Android or Apple, which is printf's."""
    placeholders = f"{MOBILE_PLACEHOLDERS}|{LIKELY_PRINTF}|{EMPTY_BRACES}"
    return Dialect(placeholders, _choose_doubled_percent(text), allows_numbering=True)


def choose_java_dialect(text: str) -> Dialect:
    """Return the dialect of a Java property. With an argument such as {0}, it is that of MessageFormat."""
    if JAVA_ARGUMENT.search(text) and "'" not in text.replace("''", "").replace("'{'", "").replace("'}'", ""):
        return Dialect(rf"'[{{}}]'|{LIKELY_PRINTF}|\$?(?:{BRACES})", "'", quotes_braces=True)
    has_argument = JAVA_ARGUMENT.search(text) is not None
    return choose_web_dialect(text)._replace(allows_numbering=True, curls_apostrophes=has_argument, has_pipes=False)


def choose_web_dialect(text: str) -> Dialect:
    """Return the dialect of a string that any library may read."""
    placeholders = f"{WEB_PLACEHOLDERS}|{MOBILE_PLACEHOLDERS}|{LIKELY_PRINTF}|{EMPTY_BRACES}"
    return Dialect(placeholders, _choose_doubled_percent(text), has_pipes=True)


def _choose_doubled_percent(text: str) -> str:
    """Return % if the text is plainly a format string: each % in it is doubled, or begins a placeholder."""
    return "%" if "%" in text and "%" not in re.sub(f"%%|{LIKELY_PRINTF}", "", text) else ""
