"""What a start needs once the disk cache is filled, and what `bake-models.sh` puts into it for an image."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import psutil
import pytest

from benchmarks.server import ServerProcess
from dragoman import Client, Translator
from dragoman.catalog import offer
from dragoman.catalog.pulling import pull_models
from dragoman.catalog.stand_ins import PINNED_T5_SMALL
from dragoman.settings import Settings
from dragoman.text import unknown_tokens
from dragoman_model.alignment import calibration, heads, scoring
from dragoman_model.backends.cpu import packing
from dragoman_model.checkpoint.weights import StoredWeights
from tests.support import SENTENCES

ROOT = Path(__file__).parents[2]
WARM_START = """
import sys
import dragoman.api.server, dragoman.cli
from dragoman import Translator
from dragoman_model.backends.device import may_have_gpu

with Translator(sys.argv[1], device="cpu" if may_have_gpu() else "auto", threads=1) as translator:
    result = translator.translate("The house is wonderful.", "de", alignment=True, details=True)
    assert result.alignment and result.sentences
    assert not {"torch", "huggingface_hub.utils", "numba.np.linalg"} & sys.modules.keys()
    assert translator.attention("The house.", "de").cross_attention
    assert sys.modules["torch"].get_num_threads() == 1
"""


def test_a_warm_start_imports_pytorch_only_for_full_maps(server):
    """The server has filled the cache. Nor are the hub's client and Numba's compiler needed."""
    subprocess.run([sys.executable, "-c", WARM_START, PINNED_T5_SMALL], check=True)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the import loads them")
def test_pytorchs_libraries_can_be_loaded_before_its_import():
    """That is done without the GIL, so that the first request for attention maps does not stall the event loop."""
    script = """
from dragoman_model import lazy_torch
lazy_torch._load_libraries_without_gil()
assert "libtorch_cpu" in open("/proc/self/maps").read()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
def test_a_first_start_keeps_no_pytorch_and_two_at_once_or_a_damaged_cache_give_the_same_results(tmp_path):
    def serve():
        options = ("--model", PINNED_T5_SMALL, "--precision", "int8", "--threads", "1")
        return ServerProcess(*options, env={"DRAGOMAN_KERNEL_CACHE": str(tmp_path)})

    def translate(server):
        with Client(server.wait_until_ready().url) as client:
            results = client.translate(SENTENCES, "de", source="en", alignment=True)
        process = psutil.Process(server.process.pid)
        assert not process.children()
        assert not [region.path for region in process.memory_maps() if "libtorch" in region.path]
        return results

    with serve() as one, serve() as other:
        first = translate(one)
        assert translate(other) == first
        assert "is screened for en:de" in one.log + other.log  # a child's line
        assert "WARNING" not in one.log + other.log
    files = [*tmp_path.rglob("*.arrays"), *tmp_path.rglob("*.nbc")]
    for index, file in enumerate(files):
        content, middle = file.read_bytes(), file.stat().st_size // 2
        flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
        file.write_bytes([flipped, content[:middle], b""][index % 3])
    for warnings in (len(files), 0):
        with serve() as server:
            assert translate(server) == first
            assert server.log.count("WARNING") == warnings, server.log


def test_after_a_pull_a_copy_of_the_model_is_only_packed_and_tested_and_only_once(folder_of, tmp_path, monkeypatch):
    def start(folder):
        heads._by_key.clear()
        with Translator(folder, device="cpu", threads=1) as translator:
            return translator.translate("the house", "de", source="en", alignment=True)

    monkeypatch.setattr(heads, "_by_key", {})
    monkeypatch.setattr(unknown_tokens, "_index_words", mock.Mock(return_value=b"{}"))
    monkeypatch.setenv("DRAGOMAN_KERNEL_CACHE", str(tmp_path / "image"))
    list(pull_models(Settings.read(model=[str(folder_of("marian"))]), with_defaults=False, force=False))

    monkeypatch.setenv("DRAGOMAN_BAKED_MODELS", str(tmp_path / "image"))
    monkeypatch.setenv("DRAGOMAN_KERNEL_CACHE", str(tmp_path / "volume"))
    baked = [(StoredWeights, "check"), (scoring, "score_heads"), (calibration, "Calibration")]
    for owner, name in [*baked, (unknown_tokens, "_index_words")]:
        monkeypatch.setattr(owner, name, mock.Mock(side_effect=AssertionError(f"{name} was called")))
    for owner, name in ((packing, "pack_model"), (offer, "run_self_test")):
        monkeypatch.setattr(owner, name, mock.Mock(wraps=getattr(owner, name)))
    copy = shutil.copytree(folder_of("marian"), tmp_path / "copy", copy_function=shutil.copyfile)
    assert start(copy) == start(copy)
    assert (packing.pack_model.call_count, offer.run_self_test.call_count) == (1, 1)


def test_an_image_gets_only_the_portable_results(tmp_path):
    command = tmp_path / "bin/dragoman"  # a stand-in for `dragoman pull`
    command.parent.mkdir()
    command.write_text('#!/bin/sh\ncd "$DRAGOMAN_KERNEL_CACHE" && mkdir -p portable/thresholds packed-weights\n')
    command.chmod(0o755)
    subprocess.run(["sh", ROOT / "deploy/bake-models.sh", tmp_path, "de"], env={"PATH": os.environ["PATH"]}, check=True)
    assert [path.name for path in sorted((tmp_path / "models").rglob("*"))] == ["portable", "thresholds"]
