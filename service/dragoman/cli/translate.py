"""`dragoman translate`."""

import re
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, cast

import typer
from rich.progress import Progress

from dragoman.cli.connect import ApiKey, ModelName, Url, batches, connect, local_settings
from dragoman.cli.document import error_console, translate_document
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
from dragoman.client.base import BaseClient, FileOptions, TranslationOptions
from dragoman.files import Decoded, decode_file, output_to, read_bytes
from dragoman.formats.names import FileFormat, format_of, require_format
from dragoman.schemas import Delta, Translation, TranslationRequest, Upload
from dragoman.translation.glossary_files import read_glossary

LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
NOT_PROSE = re.compile(r"\.(?:ass|ssa|sub|json|ya?ml|toml|[ct]sv|tex|rst|xlf|xliff|properties|strings|php|svg)$", re.I)
LONG_INPUT = 2000  # characters; less is done before a progress bar could be read
NO_LIMIT = 1e9  # seconds. A document is one request, and in this process nobody else is waiting


def translate(
    to: Target,
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="Standard input, without this or --file.")] = None,
    file: Annotated[Path | None, typer.Option("--file", metavar="FILE", help="Its extension tells its format.")] = None,
    format: Annotated[
        FileFormat | None, typer.Option(help="By default that of --file, or else text.", show_default=False)
    ] = None,
    ignore_tags: Annotated[
        str | None, typer.Option(metavar="A,B", help="Elements of XML or HTML that are not translated.")
    ] = None,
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
    """Translate a text, a document or standard input, in this process or on a server."""
    if text is not None and file is not None:
        raise typer.BadParameter("give TEXT or --file, not both.")
    local = local_settings(
        url, pair=pair, checkpoints=checkpoints, device=device, precision=precision, threads=threads, memory=memory
    )
    filename = file.name.removesuffix(".gz") if file else ""
    kind = format or (require_format(filename) if NOT_PROSE.search(filename) else format_of(filename)) or "text"
    if kind != "text" and (alternatives or alignment or not split_sentences):
        raise typer.BadParameter(
            f"--alternatives, --alignment and --no-split-sentences are for plain text, not {kind}."
        )
    if kind == "docx" and output is None and sys.stdout.isatty():
        raise typer.BadParameter("a Word document cannot be shown here. Save it with -o FILE.")
    options = TranslationOptions(
        source=source,
        model=model if url else None,
        beam_size=beam_size,
        glossary=read_glossary(glossary) if glossary else None,
        ignore_tags=[ignore_tags] if ignore_tags else None,
    )
    by_line = options | TranslationOptions(
        alternatives=alternatives, split_sentences=split_sentences, alignment=alignment
    )
    TranslationRequest.parse({"text": text or "", "target": to, **by_line})  # before a model is loaded for nothing
    content = read_bytes(file) if text is None else (text.removesuffix("\n") + "\n").encode()
    if kind == "text":
        work = partial(_translate_lines, decode_file(content, file), by_line)
    else:
        work = partial(translate_document, Upload(filename, content), cast(FileOptions, {**options, "format": kind}))
        timeout = timeout or (None if url else NO_LIMIT)
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda *_: sys.exit(1))  # so that the unfinished output is removed
    with output_to(output) as write, connect(url, api_key, timeout, model, (source, to), local) as translator:
        work(translator, to, write)


def _translate_lines(
    decoded: Decoded, options: TranslationOptions, translator: BaseClient, target: str, write: Callable[[bytes], object]
) -> None:
    """Plain text goes in batches, so it may be of any length."""
    console, lines, mark = error_console(), LINE.findall(decoded.text), decoded.mark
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
                if options["alignment"]:
                    write(_as_json(translation).encode())
                else:
                    write(mark + _with_alternatives(translation).encode(decoded.encoding))
                    mark = b""
                for warning in translation.warnings:
                    console.print(f"Warning, line {number}: {warning.message} ({warning.code})")
            progress.start()
            lines_done, characters_done = lines_done + len(batch), characters_done + size


def _as_json(translation: Translation) -> str:
    return translation.model_dump_json(exclude_unset=True) + "\n"


def _with_alternatives(translation: Translation) -> str:
    texts = [translation.text, *(alternative.text for alternative in translation.alternatives)]
    return ("" if translation.text.endswith(("\n", "\r")) else "\n").join(texts)
