"""The disk cache gives back exactly what was saved, and no fault in it is worse than computing that again."""

import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest import mock

import numba
import numpy as np
import pytest

from dragoman_model import array_file, compiled, disk_cache
from dragoman_model.backends.cpu.packing import pack_model
from dragoman_model.backends.cpu.tiles import RUNNABLE
from dragoman_model.backends.cpu.weight_cache import load_or_pack
from dragoman_model.checkpoint import digests, load_checkpoint
from dragoman_model.disk_cache import ArrayCache

CACHE = ArrayCache("test results", sources=("config.py",))
TABLE = np.arange(3000, dtype=np.uint16).reshape(3, 1000)
ARRAYS = {
    "flag": np.array(True),
    "table": TABLE,
    "the same table": TABLE,
    "transposed": np.arange(6, dtype=np.float32).reshape(2, 3).T,
    "words": np.array(["one", "three"]),
    "empty": np.zeros((0, 4), np.int8),
}


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("DRAGOMAN_KERNEL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compute():
    return mock.Mock(return_value=ARRAYS)


def assert_is_intact(arrays):
    assert arrays.keys() == ARRAYS.keys()
    for name, expected in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], expected, strict=True)


def test_arrays_are_computed_once_and_mapped_on_cache_lines(compute):
    CACHE.get("key", compute)["table"][:] = 0  # which must not reach the file
    arrays = CACHE.get("key", compute)
    assert_is_intact(arrays)
    assert compute.call_count == 1
    assert not any(array.ctypes.data % 64 for array in arrays.values() if array.size)
    assert arrays["table"] is arrays["the same table"]


def test_other_keys_code_and_formats_have_other_files(compute, monkeypatch):
    CACHE.get("key", compute)
    assert CACHE.load("another key") is None
    assert replace(CACHE, sources=("positions.py",)).load("key") is None
    monkeypatch.setattr(array_file, "VERSION", 2)
    assert CACHE.load("key") is None


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: bytes(4),
        lambda content: content[: len(content) // 2],
        lambda content: content + b"\0",
        lambda content: content.replace(b"[3, 1000]", b"[1000, 3]"),
        lambda content: content[:4000] + bytes([content[4000] ^ 1]) + content[4001:],
    ],
)
def test_a_damaged_file_is_replaced(root, compute, damage, caplog):
    CACHE.get("key", compute)
    [file] = root.glob("*/*")
    file.write_bytes(damage(file.read_bytes()))
    for _ in range(2):
        assert_is_intact(CACHE.get("key", compute))
    assert (compute.call_count, caplog.text.count("cannot be read")) == (2, 1)


def test_an_unwritable_cache_only_costs_time(root, compute, caplog):
    root.touch()  # a file in the folder's place stops root too
    assert_is_intact(CACHE.get("key", compute))
    assert "cannot be cached" in caplog.text


def test_a_full_disk_leaves_no_partial_file(root, compute, monkeypatch):
    monkeypatch.setattr(disk_cache, "write_arrays", mock.Mock(side_effect=OSError("No space left on device")))
    assert_is_intact(CACHE.get("key", compute))
    assert not list(root.glob("*/*"))


def test_writers_of_one_key_do_not_disturb_each_other(root, compute, monkeypatch, caplog):
    all_are_writing = threading.Barrier(4, timeout=30)

    def write_together(file, arrays):
        all_are_writing.wait()
        array_file.write_arrays(file, arrays)

    monkeypatch.setattr(disk_cache, "write_arrays", write_together)
    with ThreadPoolExecutor(4) as pool:
        for arrays in pool.map(lambda _: CACHE.get("key", compute), range(4)):
            assert_is_intact(arrays)
    assert (len(list(root.glob("*/*"))), caplog.text) == (1, "")


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILES", 1), ("MAX_BYTES", 10_000), ("MAX_UNUSED_SECONDS", 60)])
def test_the_least_recently_used_and_the_abandoned_files_are_removed(root, monkeypatch, limit, value):
    for key in ("used", "unused"):
        CACHE.save(key, ARRAYS)
    abandoned, growing = root / "test-results/abandoned.partial", root / "test-results/growing.partial"
    abandoned.touch()
    for file in root.glob("*/*"):
        os.utime(file, (time.time() - 3600,) * 2)
    growing.touch()
    CACHE.load("used")
    monkeypatch.setattr(disk_cache, limit, value)
    CACHE.save("new", ARRAYS)
    assert [key for key in ("used", "unused", "new") if CACHE.load(key)] == ["used", "new"]
    assert (abandoned.exists(), growing.exists()) == (False, True)


def test_a_new_releases_kernels_replace_those_that_are_long_unused(root):
    for name, file, days in (("a" * 16, "step.nbi", 40), ("b" * 16, "step.nbi", 20), ("c" * 16, "notes.txt", 40)):
        (root / name / "cpu").mkdir(parents=True)
        (root / name / "cpu" / file).touch()
        os.utime(root / name, (time.time() - days * 86_400,) * 2)
    folder = compiled.cache_folder.__wrapped__()
    assert set(root.iterdir()) == {folder, root / ("b" * 16), root / ("c" * 16)}


def test_only_portable_results_are_taken_from_an_image(root, tmp_path, monkeypatch):
    portable = replace(CACHE, is_portable=True)
    for cache in (CACHE, portable):
        cache.save("key", ARRAYS)
    monkeypatch.setenv("DRAGOMAN_BAKED_MODELS", str(root.rename(tmp_path / "image")))
    assert_is_intact(portable.load("key"))
    assert CACHE.load("key") is None


def test_a_checkpoints_digest_follows_its_content_and_not_its_place_or_times(folder_of, tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "MIN_REMEMBERED_BYTES", 0)
    monkeypatch.setattr(digests, "MIN_SETTLED_SECONDS", 0)
    copy = shutil.copytree(folder_of("marian"), tmp_path / "copy", copy_function=shutil.copyfile)
    digest = load_checkpoint(folder_of("marian")).digest
    assert load_checkpoint(copy).digest == digest
    weights = copy / "model.safetensors"
    before, content = weights.stat(), bytearray(weights.read_bytes())
    content[-400] ^= 1
    weights.write_bytes(content)
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load_checkpoint(copy).digest != digest


def test_mapped_weights_have_the_packed_values_and_types_and_each_product_has_its_own(folder_of):
    checkpoint = load_checkpoint(folder_of("marian"))
    for product in RUNNABLE:
        packed = pack_model(checkpoint.map_model(), checkpoint.tokenizer.special, product)
        pack = mock.Mock(return_value=packed)
        load_or_pack(checkpoint.digest, product, pack)
        mapped = load_or_pack(checkpoint.digest, product, pack)
        np.testing.assert_equal(mapped, packed)
        assert (pack.call_count, numba.typeof(mapped)) == (1, numba.typeof(packed))  # or kernels would compile twice
