"""Small random models of each family, made with PyTorch alone. Their sizes fit no tile, so that every mask matters."""

import random
from dataclasses import replace

import torch

from benchmarks.shapes import SHAPES
from dragoman_model.backends.float_ladders import FLOAT_TYPES, gpu_ladder
from dragoman_model.backends.runtime import Blueprint
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import Sentence, SpecialTokens
from dragoman_model.transformer import Transformer
from tests.support.conformance import CHECKS, FLOAT_TOLERANCES, WIDTHS, Family, Subject, some_heads
from tests.support.weights import randomize

VOCABULARY = 300
SMALL = {
    "source_vocab_size": VOCABULARY,
    "target_vocab_size": VOCABULARY,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_d_ff": 96,
    "decoder_d_ff": 80,
    "max_length": 40,
}
_T5 = replace(SHAPES["t5-small"], **SMALL, relative_buckets=8, relative_max_distance=20)
CONFIGS = {
    "marian": replace(SHAPES["opus-mt"], **SMALL, d_model=72, heads=3, head_dim=24),
    "t5": replace(_T5, d_model=40, heads=3, head_dim=96),  # heads wide enough to need two programs a row
    "t5-v1.1": replace(
        _T5, d_model=64, heads=2, head_dim=8, gated=True, activation="gelu_tanh", scale_output=False, tie_output=False
    ),
    "m2m_100": TransformerConfig(
        **SMALL, d_model=48, heads=2, head_dim=24, positions="sinusoidal_fairseq", norm_first=True
    ),
}
SPECIAL = {
    "m2m_100": SpecialTokens(start=2, end=2, banned=(0, 1, *range(280, 300))),  # it starts with its end token
    "marian": SpecialTokens(start=299, end=0, banned=(299,)),
    "t5": SpecialTokens(start=0, end=1, banned=(0, *range(250, 300))),  # as in real T5, a whole tile is banned
}
SOURCE_LENGTHS, CAPS = (7, 3, 17, 9, 33, 16, 1, 40), (9, 6, 8, 1, 4, 7, 12, 5)  # short: the interpreter is slow


def blueprint(name):
    config, special = CONFIGS[name], SPECIAL[name.partition("-")[0]]

    def build():
        model = randomize(Transformer(config))
        with torch.no_grad():
            for module_name, module in model.named_modules():
                if module_name.endswith("query"):  # T5 does not scale its attention, so its queries start small
                    module.weight *= config.head_dim**-0.5 / config.attention_scale
            model.output.weight /= config.output_scale**0.5
            if config.output_bias:  # either way, so that some hypotheses end and others reach their cap
                model.output.bias[special.end] += 4.5
            elif config.linear_bias:
                model.decoder.final_norm.weight[::2] *= -1  # or it would repeat the token that it has just read
            else:
                model.output.weight[special.end] *= -4
        return model

    aligning = some_heads("output" if name == "t5" else "input")
    return Blueprint(name, config, special, build, overflows_fp16=False, find_heads=lambda: aligning)


def family_of(model):
    generator = random.Random(0)
    sources = [[generator.randrange(VOCABULARY) for _ in range(length)] for length in SOURCE_LENGTHS]
    sentences = list(map(Sentence, sources, WIDTHS, CAPS))
    return Family(model.build(), model.special, sentences, model.config.max_length, model.find_heads())


def assert_conforms(case, name, precision, device, rung, checks=CHECKS):
    """The rung is built directly: through the ladder, a broken one would give way to a sound one and pass."""
    model, dtype = blueprint(name), FLOAT_TYPES[precision]
    family = family_of(model)
    assert {found[0].capped for found in family.expected} == {True, False}
    new = gpu_ladder(model, dtype, torch.device(device), rung).rung.new_backend
    subject = Subject(family, new, precision, FLOAT_TOLERANCES[dtype])
    for check in checks:
        with case.subTest(model=name, precision=precision, rung=rung, check=check.__name__):
            check(family, subject)
