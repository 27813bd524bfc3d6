"""The report of a first run, in Markdown, and short enough to paste into a bug report."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from benchmarks.first_gpu_run.plan import Step

ROOT = Path(__file__).parents[2]
MAX_REPORT_CHARACTERS = 60_000  # an issue on GitHub may have 65,536
MAX_PASSED_CHARACTERS = 4000  # of the output of a step that needs no attention

Status = Literal["passed", "skipped", "FAILED", "TIMED OUT"]


class Outcome(NamedTuple):
    step: Step
    status: Status
    seconds: float
    output: str

    @property
    def is_failure(self) -> bool:
        return self.status not in ("passed", "skipped")


def summarise(steps: Sequence[Step], outcomes: Sequence[Outcome]) -> str:
    """Return a table of the steps. The first of them have `outcomes`, and the others have not ended."""
    rows: list[tuple[str, str]] = [(outcome.status, f"{outcome.seconds:.0f}") for outcome in outcomes]
    rows += [("not finished", "")] * (len(steps) - len(rows))
    lines = [f"| {step.name} | {' | '.join(row)} | {step.purpose} |" for step, row in zip(steps, rows, strict=True)]
    return "\n".join(["| Step | Result | Seconds | What it shows |", "| --- | --- | --- | --- |", *lines])


def write_report(file: Path, device: str, steps: Sequence[Step], outcomes: Sequence[Outcome]) -> None:
    title = "a rehearsal on the CPU, which says nothing of a GPU" if device == "cpu" else "a first run on a GPU"
    parts = [f"# Dragoman: {title}", summarise(steps, outcomes)]
    failures = sum(outcome.is_failure for outcome in outcomes)
    spare = MAX_REPORT_CHARACTERS - MAX_PASSED_CHARACTERS * len(outcomes)
    for outcome in outcomes:
        limit = MAX_PASSED_CHARACTERS + (spare // failures if outcome.is_failure else 0)
        output = _shorten(_hide_folders(outcome.output.strip()), limit)
        parts += [f"## {outcome.step.name}: {outcome.status}", f"````text\n{output}\n````"]
    file.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def _hide_folders(output: str) -> str:
    """Shorten the paths in tracebacks, which may hold a user's name."""
    for folder, short in ((ROOT, "."), (Path.home(), "~")):
        output = re.sub(rf"(?<![\w/.~]){re.escape(str(folder))}(?=/)", short, output)
    return output


def _shorten(output: str, limit: int) -> str:
    """Keep the beginning, which says what ran, and more of the end, which has the results or the error."""
    if len(output) <= limit:
        return output
    head = limit // 4
    return f"{output[:head]}\n[{len(output) - limit:,} characters are only in the log]\n{output[head - limit :]}"
