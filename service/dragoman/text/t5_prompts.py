"""Text that T5 would obey. It is told its task by the first words that it reads, and takes a second order too."""

import re
from collections.abc import Iterator

from dragoman.text.protected import Kind, ProtectedSpan

# The tasks and fields that T5 was trained on (Raffel et al. 2020, appendix D).
COMMAND = re.compile(
    r"\b(?i:translate \w{1,20} (?:in)?to \w{1,20})(?=:)|\btranslate English to [A-Z]\w{1,20}"
    r"|\b(?<!\w )(?:translate [A-Z]\w{1,20} to [A-Z]\w{1,20}"  # the rest only where no word leads up to them
    r"|(?:(?:cola|sst2|stsb|mrpc|rte|mnli|qnli|qqp|cb|copa|multirc|record|wic) \w{1,12}|summarize|wsc"
    r"|question[12]?|context|sentence[12]|premise|hypothesis)(?=:))"
)


def commands(text: str) -> Iterator[ProtectedSpan]:
    if ":" in text or "translate" in text:
        yield from (ProtectedSpan(*each.span(), each[0], Kind.COMMAND) for each in COMMAND.finditer(text))
