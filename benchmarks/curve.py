"""Latency against offered load, with arrivals that do not wait for replies."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.report import print_row
from benchmarks.speed import CROWD, repeated, spread
from benchmarks.systems import System
from benchmarks.traffic import Traffic, percentile

SHARES = (0.1, 0.25, 0.5, 0.7, 0.85, 1.0)  # of what a system serves to 32 callers
SECONDS = 12.0  # at each load
Point = tuple[float, float, float]  # sentences a second, p50 and p99


def measure(system: System, lines: Sequence[str]) -> list[Point]:
    sample = spread(lines, 300)
    capacity, points = len(sample) / system.run(CROWD, sample).seconds, []
    for share in SHARES:
        traffic = Traffic("Arrivals", CROWD.beam_size, rate=share * capacity)
        count = max(1, round(SECONDS * traffic.rate))
        waits = system.run(traffic, repeated(spread(lines, count), count)).latencies
        points.append((traffic.rate, percentile(waits, 50), percentile(waits, 99)))
        print_row(system.name, f"{traffic.rate:.1f}", *(f"{wait:.3f}" for wait in points[-1][1:]))
    return points


def plot(systems: Sequence[System], lines: Sequence[str], title: str, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    print_row("System", "Offered, sentences/s", "p50, s", "p99, s", header=True)
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for system, colour, marker in zip(systems, ("#0072b2", "#d55e00"), "os", strict=True):
        rates, medians, tails = zip(*measure(system, lines), strict=True)
        axes.plot(rates, medians, color=colour, marker=marker, label=f"{system.name}, p50")
        axes.plot(rates, tails, color=colour, marker=marker, linestyle="--", label=f"{system.name}, p99")
    axes.set(xlabel="Offered load, sentences a second (beam 4)", ylabel="Latency, seconds", yscale="log", xlim=0)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_title(title, parse_math=False)
    axes.grid(which="both", alpha=0.25)
    axes.legend()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, format="svg", metadata={"Date": None})
    print(f"\nThe plot is in {path}.")
