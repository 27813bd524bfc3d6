"""`dragoman translate`."""

import re
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from dragoman.calls import Calls, TranslationOptions
from dragoman.cli.connection import ApiKey, ModelName, Url, batches, connect, local_settings
from dragoman.cli.files import output_to, read_text
from dragoman.cli.glossary import read_glossary
from dragoman.cli.options import (
    BeamSize,
    Checkpoints,
    Device,
    Memory,
    Output,
    Pairs,
    PrecisionOption,
    Source,
    Target,
    Threads,
    Timeout,
)
from dragoman.schemas import Delta, Translation, TranslationRequest

LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
LONG_INPUT = 2000  # characters; less is done before a progress bar could be read


def translate(
    to: Target,
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="Standard input, without this or --file.")] = None,
    file: Annotated[Path | None, typer.Option("--file", metavar="FILE", help="A plain text file.")] = None,
    source: Source = "auto",
    output: Output = None,
    model: ModelName = None,
    beam_size: BeamSize = 4,
    alternatives: Annotated[int, typer.Option(metavar="N", help="Add lines with up to N other translations.")] = 0,
    split_sentences: Annotated[bool, typer.Option(help="Turn it off if each line is one sentence.")] = True,
    glossary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Terms and their translations, as TSV, CSV or JSON.")
    ] = None,
    alignment: Annotated[
        bool, typer.Option("--alignment", help="Write each line's result as JSON, with its word links.")
    ] = False,
    url: Url = None,
    api_key: ApiKey = None,
    timeout: Timeout = None,
    pair: Pairs = None,
    checkpoints: Checkpoints = None,
    device: Device = None,
    precision: PrecisionOption = None,
    threads: Threads = None,
    memory: Memory = None,
) -> None:
    """Translate a text, a file or standard input, in this process or on a server. Lines stay lines."""
    if text is not None and file is not None:
        raise typer.BadParameter("give TEXT or --file, not both.")
    local = local_settings(
        url, pair=pair, checkpoints=checkpoints, device=device, precision=precision, threads=threads, memory=memory
    )
    options = TranslationOptions(
        source=source,
        model=model if url else None,
        beam_size=beam_size,
        alternatives=alternatives,
        split_sentences=split_sentences,
        glossary=read_glossary(glossary) if glossary else None,
        alignment=alignment,
    )
    TranslationRequest.parse({"text": text or "", "target": to, **options})  # before a model is loaded for nothing
    lines = LINE.findall(read_text(file) if text is None else text.removesuffix("\n") + "\n")
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda *_: sys.exit(1))  # so that the unfinished output is removed
    with output_to(output) as write, connect(url, api_key, timeout, model, (source, to), local) as translator:
        _translate_lines(translator, lines, to, options, write)


def _translate_lines(
    translator: Calls, lines: list[str], target: str, options: TranslationOptions, write: Callable[[str], object]
) -> None:
    console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
    total = sum(map(len, lines))
    hidden = total < LONG_INPUT or not console.is_terminal
    lines_done = characters_done = 0
    with Progress(console=console, transient=True, redirect_stdout=False, disable=hidden) as progress:
        task = progress.add_task("Translating", total=total)
        for batch in batches(lines):
            size, written = sum(map(len, batch)), 0
            translations: list[Translation] = []
            for event in translator.stream(batch, target, **options):
                if isinstance(event, Delta):
                    written += len(event.text)  # a translation is about as long as its source
                    progress.update(task, completed=characters_done + min(written, size))
                else:
                    translations = event.translations
            progress.stop()  # the bar and the results may share a terminal
            for number, translation in enumerate(translations, start=lines_done + 1):
                write(_as_json(translation) if options["alignment"] else _with_alternatives(translation))
                for warning in translation.warnings:
                    console.print(f"Warning, line {number}: {warning.message} ({warning.code})")
            progress.start()
            lines_done, characters_done = lines_done + len(batch), characters_done + size


def _as_json(translation: Translation) -> str:
    return translation.model_dump_json(exclude_unset=True) + "\n"


def _with_alternatives(translation: Translation) -> str:
    texts = [translation.text, *(alternative.text for alternative in translation.alternatives)]
    return ("" if translation.text.endswith(("\n", "\r")) else "\n").join(texts)
