"""`dragoman train`."""

import math
from collections import Counter
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich.console import Console

from dragoman.catalog.selection import BUNDLED, DEFAULT_CHECKPOINTS, resolve_model_name
from dragoman.cli.options import Device, Threads
from dragoman.cli.parallel_text import Files, Pair, Swap, language_pair, read_pairs
from dragoman.cli.scoring import bleu_metric, require_extra
from dragoman.errors import DragomanError
from dragoman.settings import Settings
from dragoman_model.training import TrainingError
from dragoman_model.training.recipe import PRESETS, Recipe

if TYPE_CHECKING:
    from dragoman_model.checkpoint import Checkpoint
    from dragoman_model.checkpoint.tokenizer import Direction

SHAPE = ("vocab_size", "layers", "d_model", "d_ff", "heads", "positions")
FINE_TUNING: dict[str, Any] = {"learning_rate": 1e-4, "warmup": 200}  # a preset's rate would undo what the model knows


def _count(description: str) -> Any:
    return typer.Option(min=1, metavar="N", help=description)


def _share(description: str, most: float = 0.9) -> Any:
    return typer.Option(min=0, max=most, metavar="X", help=description)


def train(
    context: typer.Context,
    files: Files,
    source: Annotated[str, typer.Option("--from", "--source", metavar="LANG", help="The language to read.")],
    to: Annotated[str, typer.Option("--to", "--target", metavar="LANG", help="The language to write.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="If not given, one in ./checkpoints.")
    ] = None,
    valid: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Validation text: a TSV, or given twice, two files.")
    ] = None,
    swap: Swap = False,
    preset: Annotated[Literal["tiny", "small", "base", "big"], typer.Option(help="The rest override it.")] = "small",
    init: Annotated[str | None, typer.Option(metavar="MODEL", help="Fine-tune this Marian model.")] = None,
    steps: Annotated[int | None, _count("Stop after so many steps.")] = None,
    minutes: Annotated[float | None, typer.Option(min=0.001, metavar="X", help="Stop after so long.")] = None,
    vocab_size: Annotated[int | None, _count("The most pieces.")] = None,
    layers: Annotated[int | None, _count("In each stack.")] = None,
    d_model: Annotated[int | None, _count("The model's width.")] = None,
    d_ff: Annotated[int | None, _count("The feed-forward network's width.")] = None,
    heads: Annotated[int | None, _count("Of attention.")] = None,
    positions: Annotated[Literal["sinusoidal", "learned"] | None, typer.Option(help="Section 3.5.")] = None,
    dropout: Annotated[float | None, _share("On every sub-layer and the embeddings.")] = None,
    label_smoothing: Annotated[float | None, _share("The share of each answer that is spread evenly.")] = None,
    weight_decay: Annotated[float | None, _share("As in AdamW.")] = None,
    batch_tokens: Annotated[int | None, _count("In a step, over all processes.")] = None,
    warmup: Annotated[int | None, _count("Steps until the peak rate.")] = None,
    learning_rate: Annotated[float | None, typer.Option(min=1e-9, max=1, metavar="X", help="The peak rate.")] = None,
    cooldown: Annotated[float | None, _share("The last share of the run, in which the rate falls to 0.", 1)] = None,
    save_every: Annotated[int | None, _count("Steps between validations and saves.")] = None,
    average: Annotated[int | None, _count("The last saves to average.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**32, metavar="N", help="For all that is random.")] = None,
    precision: Annotated[Literal["auto", "fp32", "bf16"], typer.Option(help="auto is bf16 where it is fast.")] = "auto",
    export_fp16: Annotated[bool, typer.Option("--export-fp16", help="Halve the size of the result.")] = False,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Train the paper's Transformer on sentence pairs, into a folder that can be served. Repeat a command to resume."""
    require_extra("sacrebleu", "matplotlib")
    languages, recipe = language_pair(source, to), _recipe(context.params)
    settings, folder = Settings.read(device=device, threads=threads), output or _usual_folder(languages)
    pairs, validation = read_pairs(files, languages, swap=swap), valid and read_pairs(valid, languages, swap=swap)

    import torch  # which --help and a wrong file should not wait for

    from dragoman.cli import training_view as view
    from dragoman.host import usable_cores
    from dragoman_model.backends.device import UnsupportedRuntimeError, choose_device, has_bf16, is_out_of_memory
    from dragoman_model.checkpoint import CheckpointError
    from dragoman_model.training.cpu import keep_freed_memory, multiplies_bf16
    from dragoman_model.training.run import Plan, Run
    from dragoman_model.training.team import Team, own_device

    def bleu(texts: list[str], references: list[str]) -> float:
        return float(bleu_metric(languages[1]).corpus_score(texts, [references]).score)

    try:
        team, dropped = Team(choose_device(own_device(settings.device), precision)), Counter[str]()
        torch.set_num_threads(settings.threads or max(1, usable_cores() // team.size))
        keep_freed_memory()
        is_native = has_bf16(team.device) if team.device.type == "cuda" else multiplies_bf16()
        bf16 = precision == "bf16" or (precision == "auto" and is_native)
        parent, direction = _parent(init, languages)
        seconds = 60 * minutes if minutes else math.inf
        run = Run(
            Plan(pairs, validation or None, direction, recipe, folder, bleu, parent, seconds, bf16), team, dropped
        )
        console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True, quiet=not team.leads)
        view.introduce(console, run, dropped)
        view.follow(console, run)
        if team.leads:
            saves, result = run.finish(torch.float16 if export_fp16 else torch.float32)
            view.plot(run.state.history, folder / "loss.svg")
            console.print(
                f"The {f'average of the last {saves} saves' if saves > 1 else 'last save'}: {view.scores(result)}."
            )
            console.print(f"The curve is in {folder / 'loss.svg'}. Next: dragoman serve --model {folder}")
    except (TrainingError, CheckpointError, UnsupportedRuntimeError, OSError) as error:
        raise DragomanError("training_failed", str(error)) from error
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        advice = "Start again in another folder, with a smaller --preset, or with --batch-tokens below 6000."
        raise DragomanError("training_failed", f"Training ran out of memory. {advice}") from error


def _usual_folder(languages: Pair) -> Path:
    name = "-".join(languages)
    return DEFAULT_CHECKPOINTS / (f"my-{name}" if name in BUNDLED else name)


def _recipe(options: dict[str, Any]) -> Recipe:
    given = {field.name: options[field.name] for field in fields(Recipe) if options[field.name] is not None}
    if options["init"] and (fixed := [name for name in SHAPE if name in given]):
        raise typer.BadParameter(f"--{fixed[0].replace('_', '-')} cannot go with --init, whose model has its own.")
    if any(isinstance(value, float) and not math.isfinite(value) for value in options.values()):
        raise typer.BadParameter("every number must be finite.")
    if options["minutes"]:
        given.setdefault("steps", 10**7 - 1)  # so the time alone ends it
    recipe = replace(PRESETS[options["preset"]], **(FINE_TUNING if options["init"] else {}) | given)
    if recipe.d_model % recipe.heads or recipe.d_model % 2:
        raise typer.BadParameter(f"--d-model ({recipe.d_model}) must be even, and a multiple of --heads.")
    return recipe


def _parent(name: str | None, languages: Pair) -> tuple["Checkpoint | None", "Direction"]:
    from dragoman.catalog.registry import language_pairs
    from dragoman_model.checkpoint import load_checkpoint, locate
    from dragoman_model.checkpoint.tokenizer import Direction

    if name is None:
        return None, Direction(*languages)
    parent = load_checkpoint(locate(resolve_model_name(name, DEFAULT_CHECKPOINTS)).folder)
    if parent.family.name != "marian":
        raise TrainingError(f"--init takes a Marian model, and {name} is {parent.family.name}.")
    if languages not in (directions := language_pairs(parent)):
        offered = ", ".join(" to ".join(pair) for pair in list(directions)[:20])
        raise TrainingError(f"{name} does not translate {' to '.join(languages)}. It has: {offered}.")
    return parent, directions[languages]
