"""Show a training run: a progress bar, a line for each validation, and the learning curve at the end."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from dragoman_model.training.run import Run, Step
from dragoman_model.training.state import Validation, replacing


def print_summary(console: Console, run: Run, dropped: Counter[str]) -> None:
    model = run.trainer.model
    console.print(f"{len(run.examples):,} pairs to learn from, and {len(run.held_out):,} to validate on.")
    for reason, count in dropped.most_common():
        console.print(f"  Dropped {count:,}: {reason}.")
    parameters, device = sum(parameter.numel() for parameter in model.parameters()), model.output.weight.device
    console.print(f"{parameters:,} parameters and {model.config.target_vocab_size:,} word pieces, on {device}.")
    if run.state.step:
        console.print(f"Resuming from step {run.state.step:,}.")


def train_with_progress(console: Console, run: Run) -> None:
    columns = BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}"), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task, started, tokens = bar.add_task("", total=1), time.monotonic(), 0
        for event in run.learn():
            tokens += event.target_tokens if isinstance(event, Step) else 0
            speed = f"{tokens / (time.monotonic() - started):,.0f} tokens/s"
            if isinstance(event, Step):
                status = f"step {run.state.step:,}, loss {event.loss:.2f}, {speed}, left"
                bar.update(task, completed=run.progress, description=status)
            else:
                where = f"Step {event.step:,} ({run.progress:.0%}, {event.seconds / 60:.1f} min, {speed})"
                console.print(f"{where}: loss {event.training_loss:.3f}; {format_scores(event)}")


def format_scores(validation: Validation) -> str:
    return f"validation loss {validation.loss:.3f}, BLEU {validation.bleu:.1f}"


def plot_history(history: Sequence[Validation], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure, steps = Figure(figsize=(8, 3.2), layout="constrained"), [point.step for point in history]
    loss, bleu = figure.subplots(1, 2)
    training_losses = [point.training_loss for point in history]
    loss.plot(steps, training_losses, ".--", color="#d55e00", label="Training, smoothed labels")
    loss.plot(steps, [point.loss for point in history], ".-", color="#0072b2", label="Validation")
    loss.set(xlabel="Step", title="Loss of a token")
    loss.legend()
    bleu.plot(steps, [point.bleu for point in history], ".-", color="#0072b2")
    bleu.set(xlabel="Step", title="Validation BLEU, greedy")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), replacing(path) as temporary_path:
        figure.savefig(temporary_path, format="svg", metadata={"Date": None})
