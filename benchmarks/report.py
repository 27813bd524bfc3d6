"""What the benchmarks share: test sets, timing, BLEU, and tables in Markdown."""

import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Goal(NamedTuple):
    what: str
    measured: str
    goal: str
    met: bool


def read_test_set(source: Path, reference: Path | None) -> tuple[list[str], list[str]]:
    """Read the sources and the references, a sentence on each line. With no reference, the second list is empty."""
    lines, references = _lines(source), _lines(reference) if reference else []
    if references and len(references) != len(lines):
        sys.exit(f"{source} has {len(lines)} lines, but {reference} has {len(references)}.")
    return lines, references


def timed(work: Callable[[], T]) -> tuple[float, T]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def bleu(texts: list[str], references: list[str], language: str) -> float:
    import sacrebleu

    return float(sacrebleu.BLEU(trg_lang=language).corpus_score(texts, [references]).score)


def print_row(*cells: object, header: bool = False) -> None:
    row = f"| {' | '.join(map(str, cells))} |"
    print(f"\n{row}\n{'| --- ' * len(cells)}|" if header else row, flush=True)


def print_goals(goals: Sequence[Goal]) -> bool:
    """Print the goals as a table, and return whether all were met."""
    print_row("What", "Measured", "Goal", "Met", header=True)
    for *cells, met in goals:
        print_row(*cells, "yes" if met else "NO")
    return all(goal.met for goal in goals)


def _lines(path: Path) -> list[str]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except (OSError, UnicodeError) as error:
        sys.exit(f"{path} cannot be read as UTF-8: {error}")
    if not text.strip() or "\0" in text:
        sys.exit(f"{path} is empty, or is not UTF-8.")
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]
