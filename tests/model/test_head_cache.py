"""A model's aligning heads are searched for once, and never taken from the cache of another model."""

import gc
import json
import os
import shutil
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest import mock

import pytest
from safetensors.torch import load_file, save_file

from dragoman_model.alignment import heads, scoring
from dragoman_model.alignment.heads import find_aligning_heads
from dragoman_model.backends.device import CPU
from dragoman_model.backends.runtime import Blueprint, prepare
from dragoman_model.checkpoint import load_checkpoint
from dragoman_model.decoding.interface import Capacity
from tests.support import tiny


@pytest.fixture
def folder(folder_of, tmp_path):
    return shutil.copytree(folder_of("marian"), tmp_path / "model")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DRAGOMAN_KERNEL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def search(cache, monkeypatch):
    """Counts the searches, which begin with an empty cache."""
    monkeypatch.setattr(heads, "_by_key", {})
    monkeypatch.setattr(scoring, "score_heads", mock.Mock(wraps=scoring.score_heads))
    return scoring.score_heads


def find_after_a_restart(folder):
    heads._by_key.clear()
    return find_aligning_heads(load_checkpoint(folder))


def test_threads_share_one_search_and_a_restart_needs_none(folder, search):
    search.side_effect = lambda *arguments: time.sleep(0.1) or mock.DEFAULT  # so that the threads overlap
    checkpoints = [load_checkpoint(folder), load_checkpoint(folder)] * 2
    with ThreadPoolExecutor(4) as pool:
        [found] = set(pool.map(find_aligning_heads, checkpoints))
    assert (find_after_a_restart(folder), search.call_count) == (found, 1)


def change_weights_but_not_their_size_or_time(folder, monkeypatch):
    path = folder / "model.safetensors"
    before, tensors = path.stat(), {name: tensor.clone() for name, tensor in load_file(path).items()}
    tensors["model.decoder.layers.0.encoder_attn.q_proj.weight"] *= -1
    save_file(tensors, path, {"format": "pt"})
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def change_config(folder, monkeypatch):
    tiny.edit_json(folder / "config.json", activation_function="relu")


def change_tokenizer(folder, monkeypatch):
    table = json.loads((folder / "vocab.json").read_text())
    pieces = [piece for piece in table if not piece.startswith("<")]
    tiny.edit_json(folder / "vocab.json", **dict(zip(pieces, map(table.get, reversed(pieces)), strict=True)))


def change_code(folder, monkeypatch):
    monkeypatch.setattr(heads, "HEAD_SCORES", replace(heads.HEAD_SCORES, sources=heads.HEAD_SCORES.sources[:-1]))


@pytest.mark.parametrize(
    "change", [change_weights_but_not_their_size_or_time, change_config, change_tokenizer, change_code]
)
def test_a_change_means_a_new_search(folder, search, monkeypatch, change):
    find_aligning_heads(load_checkpoint(folder))
    change(folder, monkeypatch)
    find_after_a_restart(folder)
    assert search.call_count == 2


def test_a_copy_of_the_files_needs_no_search(folder, tmp_path, search):
    found = find_after_a_restart(folder)
    copy = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copyfile)
    assert (find_after_a_restart(copy), search.call_count) == (found, 1)


def test_a_damaged_file_is_replaced(folder, cache, search):
    found = find_after_a_restart(folder)
    [file] = cache.glob("portable/aligning-heads/*")
    file.write_bytes(file.read_bytes()[:-9])
    assert (find_after_a_restart(folder), find_after_a_restart(folder), search.call_count) == (found, found, 2)


def test_an_unwritable_cache_costs_one_search_for_each_start(folder, cache, search, caplog):
    cache.touch()  # a file in the folder's place stops root too
    found = find_after_a_restart(folder)
    assert (find_aligning_heads(load_checkpoint(folder)), search.call_count) == (found, 1)
    assert (find_after_a_restart(folder), search.call_count) == (found, 2)
    assert "cannot be cached" in caplog.text


def test_a_search_that_failed_starts_again(folder, search):
    checkpoint = load_checkpoint(folder)
    search.side_effect = [MemoryError, mock.DEFAULT]
    with pytest.raises(MemoryError):
        find_aligning_heads(checkpoint)
    assert find_aligning_heads(checkpoint).heads


def test_the_checkpoint_is_not_kept_alive(folder, search):
    checkpoint = load_checkpoint(folder)
    find_aligning_heads(checkpoint)
    reference = weakref.ref(checkpoint)
    del checkpoint
    gc.collect()
    assert reference() is None


def test_the_search_waits_for_the_first_backend_whose_blocks_are_as_large_as_promised(folder, search):
    runtime = prepare(Blueprint.of(load_checkpoint(folder), "marian"), CPU, "fp32")
    assert not search.called
    backend = runtime.ladder.new_backend(Capacity(4, 10))
    assert search.call_count == 1
    slots = backend.search.slots
    assert (
        backend.cache.nbytes + slots.cell_attention.nbytes + slots.cell_log_probability.nbytes
        == 10 * runtime.block_bytes
    )
