"""`dragoman evaluate`: BLEU, chrF and speed on a test set."""

import time
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from dragoman.cli import options
from dragoman.cli.connect import connect, local_settings, split_into_batches
from dragoman.cli.options import OUTPUT, TRANSLATION
from dragoman.cli.parallel_text import parse_language_pair, read_pairs
from dragoman.cli.scoring import bleu_metric, require_packages
from dragoman.errors import DragomanError, quoted
from dragoman.files import output_to

SCORING = options.Group("Scoring")


def evaluate(
    files: options.ParallelFiles,
    source: options.Source,
    target: options.Target,
    swap: options.Swap = False,
    output: Annotated[Path | None, OUTPUT.option("FILE", "Save the translations here.", "--output", "-o")] = None,
    lowercase: Annotated[bool, SCORING.option(None, "Ignore upper and lower case.", "--lowercase")] = False,
    tokenize: Annotated[str | None, SCORING.option("NAME", "Pick BLEU's tokenizer: 13a, intl, zh, char, none.")] = None,
    beam_size: Annotated[int, TRANSLATION.option("N", options.BEAM_SIZE_HELP, min=1, max=8)] = 4,
    url: options.Url = None,
    api_key: options.ApiKey = None,
    model: options.ModelName = None,
    checkpoints: options.Checkpoints = None,
    no_download: options.NoDownload = None,
    device: options.Device = None,
    precision: options.ModelPrecision = None,
    exact: options.Exact = None,
    threads: options.Threads = None,
    timeout: options.Timeout = None,
) -> None:
    """Measure a model's BLEU, chrF and speed on a test set.

    Each line is one sentence. To measure a server's true speed, start it with --cache-size 0.

    Examples:
      dragoman evaluate test.en test.de --from en --to de --model en-de
      dragoman evaluate test.tsv --from en --to de --url http://localhost:8000
    """
    require_packages("sacrebleu")
    from sacrebleu import CHRF

    languages = parse_language_pair(source, target)
    metrics = bleu_metric(languages[1], tokenize, lowercase=lowercase), CHRF(lowercase=lowercase)
    pairs = read_pairs(files, languages, swap=swap)
    if half := next(("".join(pair) for pair in pairs if not all(map(str.strip, pair))), None):
        raise DragomanError("bad_file", f"{files[0]} has a pair with an empty side: {quoted(half)}. Fill or remove it.")
    local = local_settings(url, checkpoints=checkpoints, no_download=no_download)
    local |= local_settings(url, device=device, precision=precision, exact=exact, threads=threads)
    with (
        output_to(output) if output else nullcontext(lambda _: None) as write,
        connect(url, api_key, timeout, model, cache_size=0, **local) as client,
    ):
        # So that fetching and loading the model are not timed.
        client.translate("Hello.", target, source=source, model=model if url else None, beam_size=1)
        started, translations = time.perf_counter(), []
        for batch in split_into_batches([text for text, _ in pairs]):
            translations += client.translate(
                batch, target, source=source, model=model if url else None, beam_size=beam_size, split_sentences=False
            )
        seconds, texts = time.perf_counter() - started, [translation.text for translation in translations]
        write("".join(f"{text}\n" for text in texts))
    print(f"Model\t{', '.join(sorted({translation.model for translation in translations if translation.model}))}")
    for metric in metrics:
        score = metric.corpus_score(texts, [[reference for _, reference in pairs]])
        print(f"{score.name}\t{score.score:.2f}\t{metric.get_signature()}")
    print(f"Speed\t{len(texts) / seconds:.1f}\tsentences a second: {len(texts):,} in {seconds:.1f} s, beam {beam_size}")
