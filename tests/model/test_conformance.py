"""The conformance suite for the backends that run on a CPU. `make check-cuda` runs it for the GPU's."""

import functools
from dataclasses import replace

import pytest
import torch

from dragoman_model.backends.cpu.backend import Int8Backend
from dragoman_model.backends.cpu.tiles import RUNNABLE
from dragoman_model.backends.cpu.weights import pack_model
from dragoman_model.backends.pytorch.backend import PyTorchBackend
from dragoman_model.checkpoint import load_checkpoint
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import Sentence
from dragoman_model.transformer import Transformer
from tests.support import SENTENCES
from tests.support.conformance import CHECKS, FLOAT_TOLERANCES, WIDTHS, Family, Subject
from tests.support.weights import randomize

FAMILIES = ["paper", "paper-learned", "marian", "marian-separate", "t5-v1.0", "t5-v1.1", "t5-small", "flan-t5-small"]
CAPS = (20, 12, 18, 1, 6, 20, 35, 9)
INT8_TOLERANCE = 0.06


@pytest.fixture(scope="module", params=FAMILIES)
def family(request, folder_of):
    is_paper = request.param.startswith("paper")
    checkpoint = load_checkpoint(folder_of("marian" if is_paper else request.param))
    tokenizer, model = checkpoint.tokenizer, checkpoint.build_model()
    if is_paper:
        size = model.config.target_vocab_size
        config = TransformerConfig(size, size, 64, 2, 32, 2, 2, 128, 128, max_length=96)
        model = randomize(Transformer(replace(config, positions="learned") if "learned" in request.param else config))
    sources = [tokenizer.encode_source(text, tokenizer.directions[0]) for text in SENTENCES]
    longest_cap = 4 if "small" in request.param else model.config.max_length
    return Family(model, tokenizer.special, list(map(Sentence, sources, WIDTHS, CAPS)), longest_cap)


@pytest.fixture(scope="module", params=[None, *RUNNABLE], ids=lambda product: product.name if product else "pytorch")
def subject(request, family):
    if request.param is None:
        new = functools.partial(PyTorchBackend, family.model, family.special)
        return Subject(family, new, "fp32", FLOAT_TOLERANCES[torch.float32])
    packed = pack_model(family.model, family.special, request.param)
    new = functools.partial(Int8Backend, packed, family.model.config, family.special)
    if request.param.narrow_run:  # narrow sums cost the weights about a bit
        return Subject(family, new, "int8", 2 * INT8_TOLERANCE, agreement=1 / 3)
    return Subject(family, new, "int8", INT8_TOLERANCE)


@pytest.mark.parametrize("check", CHECKS)
def test_conformance(family, subject, check):
    check(family, subject)
