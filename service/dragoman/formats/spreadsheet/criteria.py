"""Criteria, the strings that COUNTIF, MATCH and filters look for, such as `Done`, `<>Done` and `*late*`."""

import fnmatch
import re
from typing import NamedTuple

OPERATOR = re.compile(r"(<>|=)|([<>]=?)|")
NO_LETTER = re.compile(r"[\W\d]*+")
WILDCARD = re.compile(r"~[*?~]|[*?\[]")
SPECIAL = re.compile(r"\A[<>=]|[*?~]")
SPECIAL_IN_REGEX = re.compile(r"\A[<>=]|[.^$*+?()\[\]{}|\\]")
ANY_TEXT = {"*", "?*", "*?", ".*", ".+"}
MAX_PATTERN_CHARACTERS = 255  # as in Excel


class Criterion(NamedTuple):
    text: str = ""  # the one that it names, without its operator
    pattern: str = ""  # a regular expression for the texts that it finds, in lower case, if it has wildcards
    is_opaque: bool = False  # true if any translation might change what it finds, as with ">M"


class Matching(NamedTuple):
    """A workbook's settings for criteria. The defaults are Excel's, where they cannot be changed."""

    uses_regex: bool = False  # in place of wildcards
    whole_cell: bool = True

    def is_special(self, text: str) -> bool:
        """Say whether a text would be more than itself as a criterion."""
        return (SPECIAL_IN_REGEX if self.uses_regex else SPECIAL).search(text) is not None

    def parse(self, criterion: str) -> Criterion:
        operator = OPERATOR.match(criterion)
        text = criterion[operator.end() :] if operator else criterion
        if operator and operator[2]:
            return Criterion(text, is_opaque=not NO_LETTER.fullmatch(text))
        if text in ANY_TEXT or not self.is_special(text):
            return Criterion(text)
        if self.uses_regex or len(text) > MAX_PATTERN_CHARACTERS:
            return Criterion(text, is_opaque=True)
        # fnmatch's patterns never backtrack far. It escapes a character with brackets, where Excel uses a tilde.
        shell_pattern = WILDCARD.sub(lambda match: match[0] if match[0] in "*?" else f"[{match[0][-1]}]", text)
        return Criterion(text, fnmatch.translate(shell_pattern.casefold()))
