"""Counting the Markdown nodes that no markup character stands for, before the parser builds all of them at once."""

import re
from collections.abc import Iterable

DELIMITER_ROW = re.compile(r"[ \t>]*+[-|: \t]++")  # the row under a table's header
CONTAINER_MARKERS = re.compile(r"(?:[-+*>:.)\d \t]++|\[\^[^\]]*+\])*+")  # all that may open lists and quotes
LIST_MARKERS = [marker + space for marker in "-+.):" for space in " \t"]  # * is a markup character already


def count_implied_markup(lines: Iterable[str]) -> int:
    """Count the cells that the parser adds to a table's short rows, and the lists that a line opens after its first.

    Code is not told from prose, so the count may be too high, but it is 0 for most documents.
    """
    count = columns = 0
    for line in lines:
        if not line.strip(" \t>"):
            columns = 0
            continue
        if "|" in line and "-" in line and DELIMITER_ROW.fullmatch(line):
            columns = max(columns, line.strip(" \t>|").count("|") + 1)
            continue
        if columns:
            count += max(0, columns - 1 - line.count("|"))
        if (markers := CONTAINER_MARKERS.match(line)) and markers.end() > len("1. "):
            count += max(0, sum(map(markers[0].count, LIST_MARKERS)) - 1)
    return count
