"""`python -m benchmarks.dependability`: the quality of the whole pipeline, its warnings, its cost and its growth."""

import random
import re
import statistics
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.report import Goal, bleu, print_goals, read_test_set, timed
from benchmarks.served import decode
from dragoman import Translator
from dragoman.catalog.stand_ins import PINNED_T5_SMALL
from dragoman.pipeline.local_core import LocalCore
from dragoman.schemas import Translation
from dragoman.text.checks import check_translation

Pair = tuple[str, str]
Plant = Callable[[str, str, random.Random], str | None]
MONOTONOUS = {"one letter": "a", "brackets": "([{<", "dots": ".", "emoji": "🎂👩🏽‍🍳"}


class Part(StrEnum):
    QUALITY = "quality"
    COST = "cost"
    GROWTH = "growth"


def change_a_number(source: str, translation: str, chance: random.Random) -> str | None:
    digits = [at for each in re.finditer("[0-9]+", translation) if each[0] in source for at in range(*each.span())]
    if not digits:
        return None
    at = chance.choice(digits)
    return translation[:at] + chance.choice("0123456789".replace(translation[at], "")) + translation[at + 1 :]


def loop(source: str, translation: str, chance: random.Random) -> str:
    """Repeat a phrase of one to five words, four to eight times."""
    words = translation.split()
    end = chance.randint(1, len(words))
    return " ".join(words[:end] + words[max(0, end - chance.randint(1, 5)) : end] * chance.randint(3, 7) + words[end:])


def lose_half(source: str, translation: str, chance: random.Random) -> str | None:
    words = translation.split()
    start = chance.randint(0, len(words) - len(words) // 2)
    return " ".join(words[:start] + words[start + len(words) // 2 :]) if len(words) > 1 else None


PLANTS: dict[str, tuple[Plant, float]] = {  # by warning: how to plant its fault, and the share to catch
    "number_changed": (change_a_number, 0.9),
    "untranslated": (lambda source, translation, chance: source, 0.9),
    "repetition": (loop, 0.9),
    "likely_omission": (lose_half, 0.5),
}


def caught(code: str, good: Sequence[Pair], languages: Pair) -> tuple[int, int]:
    """Plant a fault in each good translation. Return how many get their warning, and how many were planted."""
    chance = random.Random(0)
    planted = [(source, bad) for source, translation in good if (bad := PLANTS[code][0](source, translation, chance))]
    return sum(any(fault.code == code for fault in check_translation(*pair, languages)) for pair in planted), len(
        planted
    )


def quality(lines: list[str], references: list[str], results: list[Translation], languages: Pair) -> Iterator[Goal]:
    texts = [result.text for result in results]
    score = bleu(texts, references, languages[1])
    yield Goal(f"BLEU on {len(lines):,} lines", f"{score:.2f}", "24.6", score >= 24.6)
    marks = sum(bool(re.search("⁇|<unk>|\ufffd", text)) for text in texts)
    yield Goal("Lines with an unknown mark", str(marks), "0", not marks)
    codes = Counter(code for result in results for code in {warning.code for warning in result.warnings})
    share = statistics.mean(bool(result.warnings) for result in results)
    print("Lines for each warning:", ", ".join(f"{code} {count}" for code, count in codes.most_common()))
    yield Goal("Lines with a warning", f"{share:.1%}", "at most 5%", share <= 0.05)
    good = [(line, result.text) for line, result in zip(lines, results, strict=True) if not result.warnings]
    for code, (_, goal) in PLANTS.items():
        found, total = caught(code, good, languages)
        if total:
            yield Goal(
                f"Planted, and given {code}", f"{found / total:.1%} of {total:,}", f"{goal:.0%}", found >= goal * total
            )


def bare(core: LocalCore, lines: Sequence[str], languages: Pair, beam_size: int) -> list[str]:
    """Translate with only the engine and the tokenizer, to see what the rest of the pipeline costs."""
    pair_model = core.models.registry.choices_for(languages)[0].open().pair_model(languages)
    tokenizer, max_length = pair_model.tokenizer, pair_model.max_length
    sources = [tokenizer.encode_source(line, pair_model.direction)[:max_length] for line in lines]
    sentences = [
        replace(pair_model.direction.make_sentence(source, beam_size, max_length), may_drop_beams=True)
        for source in sources
    ]
    return [
        tokenizer.decode_target(best.tokens)
        for best, *_ in decode(core.started.engine, pair_model.model.name, sentences)
    ]


def cost(translator: Translator, lines: list[str], languages: Pair, runs: int) -> Iterator[Goal]:
    """Time the pipeline against the bare engine. They take turns on each part, since the machine's speed drifts."""
    for beam_size in (4, 1):
        seconds = [0.0, 0.0]
        for number, start in enumerate([*range(0, len(lines), 500)] * runs):
            part = lines[start : start + 500]
            ways = (
                partial(bare, translator._core, part, languages, beam_size),
                partial(translator.translate, part, languages[1], beam_size=beam_size),
            )
            for way in (0, 1) if number % 2 else (1, 0):
                seconds[way] += timed(ways[way])[0]
        lost = 1 - seconds[0] / seconds[1]
        yield Goal(f"Bulk throughput lost to the pipeline, beam {beam_size}", f"{lost:.1%}", "at most 5%", lost <= 0.05)


def growth(translator: Translator, target: str) -> Iterator[Goal]:
    for name, unit in MONOTONOUS.items():
        texts = ["It is " + (unit * size)[: size - 6] for size in (100_000, 1_000_000)]
        tenth, whole = (timed(partial(translator.translate, text, target))[0] for text in texts)
        measured = f"{whole:.2f} s, {whole / tenth:.1f} times a tenth's"
        yield Goal(f"A million characters of {name}", measured, "at most 15 times", whole <= 15 * tenth)


def measure(
    source: Annotated[Path, typer.Argument(help="One sentence a line.")],
    reference: Annotated[Path, typer.Argument(help="Its translation.")],
    pair: str = "en:de",
    only: Annotated[list[Part] | None, typer.Option(help="Repeatable.")] = None,
    runs: Annotated[int, typer.Option(min=1, help="Times that the cost is measured.")] = 1,
) -> None:
    """Measure the default models in process. Exit with 1 if a goal for t5-small on newstest2014 is missed."""
    lines, references = read_test_set(source, reference)
    parts, languages, goals = only or list(Part), (pair.partition(":")[0], pair.partition(":")[2]), list[Goal]()
    with Translator(PINNED_T5_SMALL, cache_size=0, device="cpu") as translator:
        if Part.QUALITY in parts:
            goals += quality(lines, references, translator.translate(lines, languages[1]), languages)
        if Part.COST in parts:
            goals += cost(translator, lines, languages, runs)
        if Part.GROWTH in parts:
            goals += growth(translator, languages[1])
    sys.exit(not print_goals(goals))


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(measure)
    app()
