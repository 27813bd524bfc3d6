"""`dragoman serve`."""

import logging
import os
import signal
from typing import Annotated

import typer

from dragoman import logs
from dragoman.cli.options import (
    Checkpoints,
    Device,
    GpuBackendOption,
    Memory,
    Models,
    Pairs,
    PrecisionOption,
    Threads,
    Timeout,
    exit_status,
    setting,
)
from dragoman.errors import DragomanError
from dragoman.settings import LogFormat, LogLevel, ServerSettings


def serve(
    context: typer.Context,
    model: Models = None,
    pair: Pairs = None,
    glossary: Annotated[
        list[str] | None, setting("glossary", "Terms for every request of a pair. Repeatable.", "FROM:TO=FILE")
    ] = None,
    checkpoints: Checkpoints = None,
    host: Annotated[str | None, setting("host", "The address to listen on.", "HOST")] = None,
    port: Annotated[int | None, setting("port", "0 picks a free one.", "PORT")] = None,
    libretranslate_port: Annotated[
        int | None, setting("libretranslate_port", "Also serve LibreTranslate's API at the root of this port.", "PORT")
    ] = None,
    device: Device = None,
    precision: PrecisionOption = None,
    gpu_backend: GpuBackendOption = None,
    threads: Threads = None,
    memory: Memory = None,
    cache_size: Annotated[
        int | None, setting("cache_size", "Sentences to remember for each model; 0 reuses none.", "N")
    ] = None,
    api_key: Annotated[list[str] | None, setting("api_key", "Require one of these keys. Repeatable.", "KEY")] = None,
    api_key_file: Annotated[str | None, setting("api_key_file", "More keys, one on each line.", "FILE")] = None,
    requests_per_minute: Annotated[int | None, setting("requests_per_minute", "A limit for each key.", "N")] = None,
    characters_per_minute: Annotated[int | None, setting("characters_per_minute", "A limit for each key.", "N")] = None,
    cors_origin: Annotated[
        list[str] | None, setting("cors_origin", "Let pages of this origin, or *, call. Repeatable.", "ORIGIN")
    ] = None,
    timeout: Timeout = None,
    drain_timeout: Annotated[float | None, setting("drain_timeout", "Time to finish at shutdown.", "SECONDS")] = None,
    client_timeout: Annotated[
        float | None, setting("client_timeout", "How long a caller may stall as it sends or reads.", "SECONDS")
    ] = None,
    log_format: Annotated[LogFormat | None, setting("log_format", "The form of a line.")] = None,
    log_level: Annotated[LogLevel | None, setting("log_level", "info has a line for each request.")] = None,
    max_body: Annotated[str | None, setting("max_body", "Most bytes in a request's body.", "SIZE")] = None,
    max_characters: Annotated[int | None, setting("max_characters", "Most characters in a request.", "N")] = None,
    max_texts: Annotated[int | None, setting("max_texts", "Most texts in a request.", "N")] = None,
    max_glossary_terms: Annotated[int | None, setting("max_glossary_terms", "Most terms in a glossary.", "N")] = None,
    max_depth: Annotated[int | None, setting("max_depth", "Most levels of nesting in a document.", "N")] = None,
    max_markup: Annotated[int | None, setting("max_markup", "Most tags or lines in a document.", "N")] = None,
    max_unpacked: Annotated[str | None, setting("max_unpacked", "Most bytes in an unpacked DOCX.", "SIZE")] = None,
    max_attention_numbers: Annotated[
        int | None, setting("max_attention_numbers", "Most weights in an attention reply.", "N")
    ] = None,
    max_queued_requests: Annotated[
        int | None, setting("max_queued_requests", "Most requests waiting for a model.", "N")
    ] = None,
    max_queued_tokens: Annotated[
        int | None, setting("max_queued_tokens", "Most source tokens waiting for a model.", "N")
    ] = None,
) -> None:
    """Run the HTTP server. Flags win over variables, and a variable's list is comma-separated."""
    settings = ServerSettings.read(**{name: value for name, value in context.params.items() if value != ()})
    logs.configure(settings.log_format, settings.log_level)
    # Until the server takes over. A container's first process would otherwise not hear the signal at all.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    if settings.log_format == "json":
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")

    from dragoman.api.server import serve as run_server  # imports PyTorch, which --help should not wait for

    try:
        run_server(settings)
    except DragomanError as error:
        if settings.log_format == "plain":
            raise
        logging.getLogger(__name__).critical("%s", error)
        raise typer.Exit(exit_status(error)) from None
