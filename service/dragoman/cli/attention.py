"""`dragoman attention`."""

import sys
from typing import Annotated, Literal

import typer

from dragoman.cli.connect import ApiKey, ModelName, Url, connect, local_settings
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
from dragoman.client.base import AttentionOptions
from dragoman.files import output_to
from dragoman.schemas import AttentionKind, AttentionRequest


def attention(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="One sentence.")],
    to: Target,
    source: Source = "auto",
    output: Output = None,
    translation: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Explain this translation in place of the model's own.")
    ] = None,
    kind: Annotated[AttentionKind | None, typer.Option(help="Only this kind of attention.")] = None,
    layer: Annotated[int | None, typer.Option(metavar="N", help="Only this layer, counted from 0.")] = None,
    head: Annotated[int | None, typer.Option(metavar="N", help="Only this head, counted from 0.")] = None,
    form: Annotated[
        Literal["svg", "json"] | None, typer.Option("--format", help="svg, unless the output ends in .json.")
    ] = None,
    model: ModelName = None,
    beam_size: BeamSize = 4,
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
    """Draw what the model attended to as it translated a sentence, or write every map as JSON."""
    local = local_settings(
        url, pair=pair, checkpoints=checkpoints, device=device, precision=precision, threads=threads, memory=memory
    )
    suffix = output.suffix.lower() if output else ""
    if form is None and suffix not in ("", ".svg", ".json"):
        raise typer.BadParameter(f"the output is SVG or JSON, not {suffix}. End its name so, or give --format.")
    whole = AttentionOptions(source=source, model=model if url else None, beam_size=beam_size, translation=translation)
    narrowed = AttentionOptions(**whole, kind=kind, layer=layer, head=head)
    AttentionRequest.parse({"text": text, "target": to, **narrowed})  # before a model is loaded for nothing
    with output_to(output) as write, connect(url, api_key, timeout, model, (source, to), local) as translator:
        if form == "json" or (form is None and suffix == ".json"):
            found = translator.attention(text, to, **narrowed)
            write(found.model_dump_json(exclude_unset=True) + "\n")
        else:
            write(translator.attention_svg(text, to, **narrowed))
            found = translator.attention(text, to, **whole | {"kind": "cross", "layer": 0, "head": 0})
    for warning in found.warnings:
        print(f"Warning: {warning.message} ({warning.code})", file=sys.stderr)
