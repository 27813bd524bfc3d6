"""The table: four kinds of traffic, for Dragoman and its peers."""

import itertools
import statistics
from collections.abc import Iterator, Sequence

from benchmarks.corpus import Corpus
from benchmarks.floor import Floor
from benchmarks.peers import Setup
from benchmarks.report import Goal, print_row
from benchmarks.systems import InProcess, OverHttp, System
from benchmarks.traffic import Outcome, Traffic, percentile

CROWD = Traffic("32 callers, beam 4", 4, callers=32)
# The goals: how many times as fast as CTranslate2, with AVX-512 VNNI and without.
GOALS = {
    Traffic("Bulk, greedy", 1): (2.8, 2.2),
    Traffic("Bulk, beam 4", 4): (3.0, 2.8),
    CROWD: (3.5, 3.0),
    Traffic("One at a time, greedy", 1, callers=1): (3.0, 3.5),
}
LONE_LINES = 100  # one at a time, and for transformers, which is slow
TUNING_ROWS = 1000
WARMING_LINES = 8
COLUMNS = "Lines", "Sentences/s", "Tokens/s", "Dragoman's lead", "p50, s", "p99, s", "Peak MB", "BLEU", "Of dense floor"


def spread(lines: Sequence[str], most: int) -> Sequence[str]:
    return lines[:: -(-len(lines) // most)]


def repeated(lines: Sequence[str], count: int) -> list[str]:
    return list(itertools.islice(itertools.cycle(lines), count))


def setups_to_try(traffic: Traffic, cores: int) -> list[Setup]:
    """List the set-ups to try for CTranslate2. The last is a single worker on all the cores."""
    if traffic.callers == 1:
        return [Setup(1), Setup(1, 1, cores)]
    sizes = (8, 16, 32) if traffic.callers else (16, 32, 64, 128)
    return [*(Setup(size, cores) for size in sizes), Setup(32, 1, cores)]


def tune(peer: InProcess, traffic: Traffic, lines: Sequence[str], cores: int) -> None:
    sample = spread(lines, 20 if traffic.callers == 1 else TUNING_ROWS // traffic.beam_size)
    peer.tune(traffic, sample, setups_to_try(traffic, cores))


def table(
    corpus: Corpus, ours: OverHttp, peers: Sequence[InProcess], cores: int, runs: int, *, has_vnni: bool
) -> Iterator[Goal]:
    """Print the table. The first peer, CTranslate2, is tuned and takes turns with Dragoman. Others run once."""
    floor, (rival, *others) = Floor(corpus.checkpoint.config, cores), peers
    print(f"The dense floor: {floor.products / 1e9:.0f} G multiply-adds and {floor.bandwidth / 1e9:.0f} GB a second.")
    print_row("Traffic", "System", *COLUMNS, "Set-up", header=True)

    def report(system: System, traffic: Traffic, part: Corpus, turns: list[tuple[Outcome, int]], lead: str) -> None:
        lines, outcomes = part.lines, [outcome for outcome, _ in turns]
        seconds, texts = statistics.median(each.seconds for each in outcomes), outcomes[0].outputs
        tokens, waits = corpus.target_tokens(lines, texts), [wait for each in outcomes for wait in each.latencies]
        print_row(
            *(traffic.name, system.name, len(lines), f"{len(lines) / seconds:.1f}", f"{tokens / seconds:,.0f}", lead),
            *(f"{percentile(waits, percent):.3f}" if traffic.callers else "-" for percent in (50, 99)),
            f"{max(peak for _, peak in turns) / 1e6:,.0f}",
            part.bleu(texts),
            f"{floor.seconds(traffic, corpus.sentences(lines, traffic.beam_size), tokens) / seconds:.0%}",
            getattr(system, "setup", ""),
        )

    for traffic, goals in GOALS.items():
        few = corpus.every(max(1, len(corpus.lines) // LONE_LINES))
        part = few if traffic.callers == 1 else corpus
        lines = part.lines
        tune(rival, traffic, lines, cores)
        ours.run(traffic, spread(lines, WARMING_LINES))  # as the peer is warm from its tuning
        turns = [(ours.run_watched(traffic, lines), rival.run_watched(traffic, lines)) for _ in range(runs)]
        leads = [theirs[0].seconds / own[0].seconds for own, theirs in turns]
        lead, goal = statistics.median(leads), goals[not has_vnni]
        report(ours, traffic, part, [own for own, _ in turns], "")
        report(rival, traffic, part, [theirs for _, theirs in turns], f"{lead:.2f}")
        for other in others:
            other.setup = Setup(16, 1, cores)
            turn = other.run_watched(traffic, few.lines)
            report(other, traffic, few, [turn], f"{turn[0].seconds / ours.run(traffic, few.lines).seconds:.0f}")
        measured = f"{lead:.2f} ({min(leads):.2f} to {max(leads):.2f})"
        yield Goal(f"{traffic.name}: times CTranslate2", measured, f"{goal}", lead >= goal)
