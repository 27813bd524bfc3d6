"""Fetch the catalogue's models, run their self-tests, and compare them with transformers: `make check-catalogue`."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

import torch
import transformers
import typer

from dragoman.catalog.catalogue import load_catalogue
from dragoman.catalog.check_sentences import find_sentences
from dragoman.catalog.directions import find_direction
from dragoman.catalog.offer import Offer, Role
from dragoman.catalog.pairs import LanguagePair
from dragoman.catalog.selection import STARTER_LANGUAGES, choose_languages
from dragoman.catalog.self_test import BEAM_SIZE, decode_alone
from dragoman.catalog.stand_ins import STAND_INS, reference_of
from dragoman.settings import Settings
from dragoman_model.backends.device import CPU
from dragoman_model.backends.pytorch.backend import PyTorchBackend
from dragoman_model.checkpoint import Checkpoint, CheckpointError, Direction
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import Capacity

MAX_LOGIT_GAP = 0.01  # both run in fp32, so only the order of their sums differs


def main(
    languages: Annotated[str, typer.Argument(help="Such as de,ja, or all.")] = ",".join(STARTER_LANGUAGES),
    stand_ins: Annotated[bool, typer.Option(help="Check the stand-ins in place of the catalogue's models.")] = False,
) -> None:
    """Print a line for each direction, and exit with 1 unless every model could be fetched and passed."""
    transformers.logging.set_verbosity_error()
    entries = load_catalogue().entries_for(choose_languages(Settings.read(languages=languages), []).offered)
    models = {pair: STAND_INS.get(pair) if stand_ins else entry.model for pair, entry in entries.items()}
    failures = 0
    for name in filter(None, dict.fromkeys(models.values())):
        for pair, problems in check_model(name, [pair for pair in models if models[pair] == name]):
            print(":".join(pair), name, " ".join(problems) or "passed", sep="\t", flush=True)
            failures += bool(problems)
    raise typer.Exit(int(failures > 0))


def check_model(name: str, pairs: list[LanguagePair]) -> Iterator[tuple[LanguagePair, list[str]]]:
    """Yield each pair with what is wrong with the model for it, in sentences."""
    offer = Offer(name, reference_of(name), Role.CATALOGUES, Settings.read(), CPU)
    try:
        model = offer.open()
    except CheckpointError as error:
        offer.record_failure(error)
        yield from ((pair, [offer.failure]) for pair in pairs)
        return
    checkpoint = model.checkpoint
    oracle = transformers.AutoModelForSeq2SeqLM.from_pretrained(checkpoint.folder, dtype=torch.float32)
    for pair in pairs:
        offer.test(pair, partial(decode_alone, model))
        problems = [offer.describe_verdict(pair), *_compare_facts(offer, checkpoint)]
        if offer.has_passed(pair):
            problems += _compare_with_transformers(checkpoint, pair, find_direction(checkpoint, pair, name), oracle)
        yield pair, list(dict.fromkeys(filter(None, problems)))


def _compare_facts(offer: Offer, checkpoint: Checkpoint) -> Iterator[str]:
    actual = vars(checkpoint.config) | {"licence": checkpoint.card.licence}
    for fact, listed in offer.facts or ():
        if actual.get(fact) not in (None, listed):
            yield f"Its {fact} is {actual[fact]}, but the catalogue says {listed}."


@torch.inference_mode()
def _compare_with_transformers(
    checkpoint: Checkpoint, pair: LanguagePair, direction: Direction, oracle: Any
) -> Iterator[str]:
    """Compare the token ids, the beam search's output and its logits, on the self-test's sentences."""
    tokenizer, model = checkpoint.tokenizer, checkpoint.build_model()
    their_tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint.folder)
    backend = PyTorchBackend(model, tokenizer.special, Capacity(rows=BEAM_SIZE, blocks=128))
    for text in find_sentences(pair[0]):
        if tokenizer.source.encode(text) != their_tokenizer(text, add_special_tokens=False).input_ids:
            yield "Its token ids differ from transformers'."
        sentence = direction.make_sentence(tokenizer.encode_source(text, direction), BEAM_SIZE, model.config.max_length)
        [[best, *_]] = decode_all(backend, [sentence])
        source = torch.tensor([sentence.source])
        expected = oracle.generate(
            source,
            attention_mask=torch.ones_like(source),
            num_beams=BEAM_SIZE,
            max_new_tokens=sentence.cap,
            forced_bos_token_id=next(iter(direction.target_prefix), None),
            # These replace the model's own settings for the search, which Dragoman does not use.
            suppress_tokens=[token for token in tokenizer.special.banned if token not in direction.target_prefix],
            renormalize_logits=True,
            length_penalty=1.0,
            early_stopping=False,
        )
        if best.tokens != expected[0, 1:].tolist():
            yield "Its translation differs from transformers'."
        gap = model(source, expected[:, :-1]) - oracle(input_ids=source, decoder_input_ids=expected[:, :-1]).logits
        if not gap.nan_to_num(0).abs().max() < MAX_LOGIT_GAP:  # a token with a bias of minus infinity gives NaN
            yield "Its logits differ from transformers'."


if __name__ == "__main__":
    typer.run(main)
