"""Find task prefixes in a caller's text. T5 is told its task by a prefix, and it would obey a second one too."""

import re
from collections.abc import Iterator

from dragoman.text.protected import Kind, ProtectedSpan

# The tasks and fields that T5 was trained on (Raffel et al. 2020, appendix D).
TASK_PREFIX = re.compile(
    r"\b(?i:translate \w{1,20} (?:in)?to \w{1,20})(?=:)|\btranslate English to [A-Z]\w{1,20}"
    r"|\b(?<!\w )(?:translate [A-Z]\w{1,20} to [A-Z]\w{1,20}"  # the rest only where no word comes just before
    r"|(?:(?:cola|sst2|stsb|mrpc|rte|mnli|qnli|qqp|cb|copa|multirc|record|wic) \w{1,12}|summarize|wsc"
    r"|question[12]?|context|sentence[12]|premise|hypothesis)(?=:))"
)


def find_task_prefixes(text: str) -> Iterator[ProtectedSpan]:
    if ":" in text or "translate" in text:
        yield from (ProtectedSpan(*match.span(), match[0], Kind.TASK_PREFIX) for match in TASK_PREFIX.finditer(text))
