"""More models than fit in memory."""

import gc
import shutil
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dragoman import DragomanError, Translator
from dragoman.engine import loader, workers
from dragoman.engine.memory_budget import Footprint, divide_memory
from dragoman.engine.messages import Job
from dragoman_model.decoding.interface import Capacity, Sentence
from tests.support import SENTENCES, tiny, wait_until, without_word_lists

PAIRS = ["en-de", "fr-en", "en-it", "en-nl", "en-sv", "en-pl"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("many")
    for pair in PAIRS:
        tiny.save_marian(root / pair, languages=pair.split("-"))
    with without_word_lists():
        yield root


@pytest.fixture(scope="module")
def roomy(models):
    with Translator(PAIRS, checkpoints=models, device="cpu", threads=2, cache_size=0) as translator:
        yield translator


@pytest.fixture
def with_room_for(models, roomy):
    footprint = Footprint.of(roomy._pipeline.registry.find_offer("en-de").served.runtime, 96)
    size = footprint.size(2, Capacity(divide_memory([footprint], 2, None)[0].rows, footprint.min_blocks))
    return lambda count, folder=models: Translator(
        PAIRS, checkpoints=folder, device="cpu", threads=2, cache_size=0, memory=count * size + 1000
    )


def loaded(translator):
    return [model.name for model in translator.models() if model.loaded]


def test_the_first_few_load_at_start_and_the_rest_on_demand(models):
    with Translator(PAIRS, checkpoints=models, device="cpu", threads=1) as translator:
        assert loaded(translator) == PAIRS[:4]
        assert translator.translate("house", "pl", source="en").model == "en-pl"
        assert loaded(translator) == [*PAIRS[:4], "en-pl"]


def test_the_model_idle_longest_leaves_and_its_memory_is_freed(with_room_for):
    with with_room_for(2) as translator:
        first = translator.translate("house", "de", source="en")
        started = translator._core.started
        held = [weakref.ref(started.engine._models["fr-en"].backends[0].model.projection)]
        held.append(weakref.ref(started.registry.find_offer("fr-en").served.open()))
        translator.translate("house", "it", source="en")
        gc.collect()
        assert (loaded(translator), [each() is None for each in held]) == (["en-de", "en-it"], [True, True])
        translator.translate("house", "nl", source="en")
        assert loaded(translator) == ["en-it", "en-nl"]
        assert translator.translate("house", "de", source="en") == first


def test_with_room_for_one_every_caller_and_a_pivot_get_the_same_as_with_room_for_all(
    with_room_for, roomy, monkeypatch
):
    monkeypatch.setattr(loader, "collect_all_garbage", lambda: None)  # it takes a second in a process that runs tests
    calls = [("fr", "de"), ("en", "it"), ("en", "sv"), ("fr", "pl"), ("en", "de")]
    texts = {"en": SENTENCES, "fr": ["La maison est petite.", "Ma sœur a vu la mer."]}
    with with_room_for(1) as tight, ThreadPoolExecutor(5) as pool:
        results = list(pool.map(lambda pair: tight.translate(texts[pair[0]], pair[1], source=pair[0]), calls))
        assert len(loaded(tight)) == 1
    assert results == [roomy.translate(texts[source], target, source=source) for source, target in calls]
    assert results[0][0].via.model == "fr-en"


def test_a_model_that_is_always_busy_gives_way_after_its_turn(with_room_for, monkeypatch):
    monkeypatch.setattr(loader, "MIN_LOADED_SECONDS", 0.05)
    with with_room_for(1) as translator:
        engine, done = translator._core.started.engine, []
        engine.submit(Job(-1, "en-de", [Sentence([3, 4], 1, 8)] * 10**6), done.append)
        assert translator.translate("house", "it", source="en").model == "en-it"
        so_far = len(done)
        wait_until(lambda: len(done) > so_far + 100)
        assert so_far < 10**6


def test_loading_stalls_neither_a_loaded_model_nor_the_loading_of_another(with_room_for):
    with with_room_for(2) as translator, ThreadPoolExecutor(2) as pool:
        loadables, begun, free = translator._core.started.loader._models, threading.Event(), threading.Event()
        load = loadables["en-pl"].load
        loadables["en-pl"] = replace(loadables["en-pl"], load=lambda: (begun.set(), free.wait(60), load())[-1])
        slow = pool.submit(translator.translate, "house", "pl", source="en")
        assert begun.wait(60)
        assert (translator.translate("house", "en", source="fr").model, slow.done()) == ("fr-en", False)
        assert pool.submit(translator.translate, "house", "sv", source="en").result(30).model == "en-sv"
        assert (loaded(translator), slow.done()) == (["en-sv"], False)  # the slow one's room is reserved
        free.set()
        assert slow.result(60).model == "en-pl"


@pytest.mark.parametrize("is_open", [False, True])
def test_a_model_whose_files_have_gone_fails_only_its_own_requests(
    with_room_for, models, tmp_path, monkeypatch, is_open
):
    with with_room_for(2, shutil.copytree(models, tmp_path / "copy")) as translator:
        if is_open:
            translator._pipeline.registry.find_offer("en-pl").served.pair_model(("en", "pl"))
        (tmp_path / "copy" / "en-pl" / "model.safetensors").unlink()
        monkeypatch.setenv("DRAGOMAN_KERNEL_CACHE", str(tmp_path / "cache"))  # packed weights would still serve
        with pytest.raises(DragomanError, match="model en-pl have changed"):
            translator.translate("house", "pl", source="en")
        assert translator.translate("house", "sv", source="en").model == "en-sv"


def test_a_models_size_is_known_before_it_is_loaded(folder_of):
    def arrays(item):
        if isinstance(item, tuple):
            return {key: size for each in item for key, size in arrays(each).items()}
        return {id(item): item.nbytes} if isinstance(item, np.ndarray) else {}

    with Translator([folder_of("t5-small"), "en-zh"], device="cpu", threads=1) as translator:
        registry, engine, *_ = translator._core.started
        for name, offer in registry.offers.items():
            [backend] = engine._models[name].backends
            actual = sum(arrays((backend.model, backend._screen.packed)).values())
            assert offer.served.runtime.weight_bytes == pytest.approx(actual, rel=0.03)


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_a_loaded_model_goes_on_serving_whatever_happens_to_its_weights(folder_of, tmp_path, precision):
    folder = shutil.copytree(folder_of("marian"), tmp_path / "mine")
    weights = folder / "model.safetensors"

    def ask(translator):
        return translator.translate("the house", "de", source="en"), translator.attention("house", "de", source="en")

    options = {"device": "cpu", "precision": precision, "threads": 1, "cache_size": 0}
    with without_word_lists(), Translator(folder, **options) as used, Translator(folder, **options) as fresh:
        weights.touch()
        before = ask(used)
        assert str(weights) not in Path("/proc/self/maps").read_text(), "truncating it would end the process"
        weights.write_bytes(b"")
        assert ask(used) == before
        assert fresh.translate("the house", "de", source="en") == before[0]
        with pytest.raises(DragomanError, match="model mine have changed"):
            ask(fresh)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux zeroes the pages that are given back")
def test_an_idle_worker_gives_back_its_cache_and_translates_as_before(folder_of, monkeypatch):
    monkeypatch.setattr(workers, "SHRINK_SECONDS", 0.01)
    with without_word_lists(), Translator(folder_of("t5-small"), device="cpu", threads=1, cache_size=0) as translator:
        [model] = translator._core.started.engine._models.values()
        first = translator.translate("The house is wonderful.", "de", source="en")
        wait_until(lambda: not model.backends[0].cache[0, 0].any())
        assert translator.translate("The house is wonderful.", "de", source="en") == first
