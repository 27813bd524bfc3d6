"""`dragoman evaluate`."""

import time
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.connect import ApiKey, ModelName, Url, batches, connect, local_settings
from dragoman.cli.options import Checkpoints, Device, PrecisionOption, Threads, Timeout
from dragoman.cli.parallel_text import Files, Swap, language_pair, read_pairs
from dragoman.cli.scoring import bleu_metric, require_extra
from dragoman.errors import DragomanError
from dragoman.files import output_to


def evaluate(
    files: Files,
    source: Annotated[str, typer.Option("--from", "--source", metavar="LANG", help="The sources' language.")],
    to: Annotated[str, typer.Option("--to", "--target", metavar="LANG", help="The references' language.")],
    swap: Swap = False,
    model: ModelName = None,
    url: Url = None,
    api_key: ApiKey = None,
    beam_size: Annotated[int, typer.Option(min=1, max=8, metavar="N", help="1 is greedy.")] = 4,
    lowercase: Annotated[bool, typer.Option("--lowercase", help="Ignore case.")] = False,
    tokenize: Annotated[
        str | None, typer.Option(metavar="NAME", help="BLEU's tokenizer, if not the language's.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Keep the translations.")
    ] = None,
    timeout: Timeout = None,
    checkpoints: Checkpoints = None,
    device: Device = None,
    precision: PrecisionOption = None,
    threads: Threads = None,
) -> None:
    """BLEU, chrF and speed on a test set, for a model or a running server. Each line is one sentence.

    For a server's true speed, start it with --cache-size 0.
    """
    require_extra("sacrebleu")
    from sacrebleu import CHRF

    languages = language_pair(source, to)
    metrics = bleu_metric(languages[1], tokenize, lowercase=lowercase), CHRF(lowercase=lowercase)
    pairs = read_pairs(files, languages, swap=swap)
    if lone := next((pair for pair in pairs if not all(map(str.strip, pair))), None):
        raise DragomanError("bad_file", f"{files[0]} has a pair with an empty side: {''.join(lone)[:60]!r}.")
    local = local_settings(url, checkpoints=checkpoints, device=device, precision=precision, threads=threads)
    with (
        output_to(output) if output else nullcontext(len) as write,
        connect(url, api_key, timeout, model, languages, local | {"cache_size": 0}) as translator,
    ):
        started, texts, used = time.perf_counter(), list[str](), set[str]()
        for batch in batches([text for text, _ in pairs]):
            found = translator.translate(
                batch, to, source=source, model=model if url else None, beam_size=beam_size, split_sentences=False
            )
            texts += [translation.text for translation in found]
            used |= {translation.model for translation in found if translation.model}
        seconds = time.perf_counter() - started
        write("".join(f"{text}\n" for text in texts))
    print(f"Model\t{', '.join(sorted(used))}")
    for metric in metrics:
        score = metric.corpus_score(texts, [[reference for _, reference in pairs]])
        print(f"{score.name}\t{score.score:.2f}\t{metric.get_signature()}")
    print(f"Speed\t{len(texts) / seconds:.1f}\tsentences a second: {len(texts):,} in {seconds:.1f} s, beam {beam_size}")
