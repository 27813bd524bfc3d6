"""The conformance suite for the backends that run on a CPU. `make check-cuda` runs it for the GPU's."""

import functools
import itertools
from dataclasses import replace

import pytest
import torch

from dragoman_model.alignment.scoring import choose_direction
from dragoman_model.backends.cpu.backend import Int8Backend
from dragoman_model.backends.cpu.packing import pack_model
from dragoman_model.backends.cpu.tiles import RUNNABLE
from dragoman_model.backends.pytorch.backend import PyTorchBackend
from dragoman_model.checkpoint import load_checkpoint
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import Sentence
from dragoman_model.transformer import Transformer
from tests.support import SENTENCES
from tests.support.conformance import (
    CHECKS,
    FLOAT_TOLERANCES,
    WIDTHS,
    Family,
    Subject,
    cached_search_finds_what_uncached_search_does,
    some_heads,
)
from tests.support.weights import randomize

TINY_FAMILIES = ["paper", "paper-learned", "marian", "marian-separate", "t5-v1.0", "t5-v1.1", "nllb"]  # MADLAD is v1.1
REAL_FAMILIES = ["t5-small", "flan-t5-small"]
OUTPUT_STEP = {"paper", "marian-separate", "t5-v1.1", "flan-t5-small"}  # the others' heads align at the input step
PRODUCTS = {product.name: product for product in RUNNABLE}
CAPS = (20, 12, 18, 1, 6, 20, 35, 9)
INT8_TOLERANCE = 0.06


def new_family(name, folder_of):
    is_paper = name.startswith("paper")
    checkpoint = load_checkpoint(folder_of("marian" if is_paper else name))
    tokenizer, model = checkpoint.tokenizer, checkpoint.build_model()
    if is_paper:
        size = model.config.target_vocab_size
        config = TransformerConfig(size, size, 64, 2, 32, 2, 2, 128, 128, max_length=96)
        model = randomize(Transformer(replace(config, positions="learned") if "learned" in name else config))
    sources = [tokenizer.encode_source(text, choose_direction(tokenizer)) for text in SENTENCES]
    longest_cap = 4 if name in REAL_FAMILIES else model.config.max_length
    aligning = some_heads("output" if name in OUTPUT_STEP else "input")
    return Family(model, tokenizer.special, list(map(Sentence, sources, WIDTHS, CAPS)), longest_cap, aligning)


def new_subject(family, backend):
    if backend == "pytorch":
        new = functools.partial(PyTorchBackend, family.model, family.special, aligning=family.aligning)
        return Subject(family, new, "fp32", FLOAT_TOLERANCES[torch.float32])
    packed = pack_model(family.model, family.special, PRODUCTS[backend])
    new = functools.partial(Int8Backend, packed, family.model.config, family.special, aligning=family.aligning)
    if PRODUCTS[backend].narrow_run:  # sums in 16 bits cost the weights about one bit of precision
        return Subject(family, new, "int8", 2 * INT8_TOLERANCE, agreement=1 / 3)
    return Subject(family, new, "int8", INT8_TOLERANCE)


@pytest.fixture(scope="module")
def subject_of(folder_of):
    """Build a backend for a family. The latest of each is cached, so that consecutive checks share their decoding."""
    family_of = functools.lru_cache(1)(lambda name: new_family(name, folder_of))
    return functools.lru_cache(1)(lambda name, backend: new_subject(family_of(name), backend))


def cases():
    """Every check of every backend. With real weights, the quick set has only the default model on the default path."""
    for name, backend, check in itertools.product(TINY_FAMILIES + REAL_FAMILIES, ["pytorch", *PRODUCTS], CHECKS):
        is_default = (name, backend) == ("t5-small", RUNNABLE[0].name)
        needs_uncached_search = check is cached_search_finds_what_uncached_search_does
        is_quick = name in TINY_FAMILIES or (is_default and not needs_uncached_search)
        yield pytest.param(name, backend, check, marks=() if is_quick else pytest.mark.slow)


@pytest.mark.parametrize(("name", "backend", "check"), list(cases()))
def test_conformance(subject_of, name, backend, check):
    subject = subject_of(name, backend)
    check(subject.family, subject)
