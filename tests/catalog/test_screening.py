"""Which directions are screened, and what a screen and `exact` do to a real model's results."""

from dataclasses import replace

import pytest

from dragoman.catalog.model import ServedModel
from dragoman.catalog.screening import choose_screened_directions
from dragoman.catalog.self_test import decode_alone
from dragoman.catalog.stand_ins import FLAN_T5_BASE, PINNED_T5_SMALL
from dragoman.settings import Settings
from dragoman_model.backends.cpu.screen_calibration import compare_results
from dragoman_model.backends.device import CPU
from dragoman_model.checkpoint import load_checkpoint, locate
from tests.support import SENTENCES


@pytest.mark.parametrize(
    ("model", "name", "expected"),
    [
        ("marian", "", {"en:de"}),
        ("t5-v1.1", FLAN_T5_BASE, {"de:en", "fr:en", "ro:en", "es:en"}),
        ("m2m-100", "", set()),
    ],
)
def test_a_model_is_calibrated_for_its_directions_unless_they_are_many(folder_of, model, name, expected):
    directions = choose_screened_directions(load_checkpoint(folder_of(model)), name)
    assert {f"{direction.source}:{direction.target}" for direction in directions} == expected


def test_t5_small_is_screened_in_every_direction_and_drops_beams_unless_it_is_exact(monkeypatch):
    location = locate(PINNED_T5_SMALL)
    checkpoint = load_checkpoint(location.folder)
    fast = ServedModel(location, checkpoint, CPU, Settings())
    monkeypatch.setenv("DRAGOMAN_EXACT", "1")
    exact, tokenizer = ServedModel(location, checkpoint, CPU, Settings()), checkpoint.tokenizer
    for direction in tokenizer.directions:
        sentences = [direction.make_sentence(tokenizer.encode_source(text, direction), 1, 512) for text in SENTENCES]
        score = compare_results(decode_alone(fast, sentences), decode_alone(exact, sentences))
        assert score.miss_rate < 0.02
        assert 0 < score.confidence_error < 0.01

    whole = replace(sentences[0], beam_size=8)
    for model in (fast, exact):
        kept, dropped = decode_alone(model, [whole, replace(whole, may_drop_beams=True)])
        assert (len(kept), kept == dropped) == (8, model is exact)
