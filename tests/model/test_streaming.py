"""Weights are checked and converted a block at a time, with the results that converting them whole would give."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from dragoman_model import streaming
from dragoman_model.alignment.heads import find_aligning_heads
from dragoman_model.backends.cpu.packing import pack_model
from dragoman_model.backends.cpu.tiles import RUNNABLE
from dragoman_model.backends.cuda.weights import place_weights
from dragoman_model.backends.probe import largest_gap, log_probabilities
from dragoman_model.backends.pytorch.precision import exact_logits, with_matrices_in
from dragoman_model.backends.runtime import Blueprint
from dragoman_model.checkpoint import CheckpointError, load_checkpoint
from dragoman_model.decoding.interface import Hypothesis, Sentence
from tests.support import tiny

CPU = torch.device("cpu")
TABLE_ROWS = 256_000


@pytest.fixture
def small_blocks(monkeypatch):
    return lambda: monkeypatch.setattr(streaming, "BLOCK_NUMBERS", 1)


def arrays_of(value):
    if isinstance(value, tuple | list):
        return [array for part in value for array in arrays_of(part)]
    if isinstance(value, torch.Tensor):
        return [value.float().numpy()]
    return [value] if isinstance(value, np.ndarray) else []


@pytest.mark.parametrize("name", ["marian-bin", "madlad"])  # in fp16 and tied, and in fp32 and untied
def test_blocks_of_the_stored_weights_give_the_same_bits_as_the_whole_fp32_model(folder_of, small_blocks, name):
    checkpoint = load_checkpoint(folder_of(name))
    special = checkpoint.tokenizer.special

    def convert(build):
        placed = place_weights(build(), special, torch.bfloat16, CPU)
        rounded = with_matrices_in(build(), torch.bfloat16, CPU)
        packed = pack_model(build(), special, RUNNABLE[0])
        return arrays_of([packed, list(vars(placed).values()), list(rounded.state_dict().values())])

    whole = convert(checkpoint.build_model)
    small_blocks()
    for ours, expected in zip(convert(checkpoint.map_model), whole, strict=True):
        np.testing.assert_array_equal(ours, expected, strict=True)


@torch.inference_mode()
def test_a_model_in_its_stored_type_computes_what_the_fp32_model_does(folder_of, small_blocks):
    checkpoint = load_checkpoint(folder_of("marian-bin"))
    model, mapped, special = checkpoint.build_model(), checkpoint.map_model(), checkpoint.tokenizer.special
    small_blocks()
    with streaming.StreamedFp32():
        found = log_probabilities(mapped, special, [5, 6, 7], [[8, 9]])
    torch.testing.assert_close(found, log_probabilities(model, special, [5, 6, 7], [[8, 9]]))
    x = torch.ones(2, model.config.d_model)
    torch.testing.assert_close(exact_logits(mapped, x), model.project(x))


def test_the_checks_read_the_last_block_too(tmp_path, small_blocks, caplog):
    model = tiny.save_marian(tmp_path / "model")
    tiny.resave_as_bin(tmp_path / "model", model)
    tensors, head = model.state_dict(), model.lm_head.weight.detach().clone()
    head[-1, -1] = torch.nan
    small_blocks()
    torch.save(tensors | {"lm_head.weight": head}, tmp_path / "model/pytorch_model.bin")
    load_checkpoint(tmp_path / "model")
    assert "lm_head.weight is ignored" in caplog.text
    torch.save(tensors | {"model.encoder.embed_tokens.weight": head}, tmp_path / "model/pytorch_model.bin")
    with pytest.raises(CheckpointError, match="NaN"):
        load_checkpoint(tmp_path / "model")


def test_memory_that_no_file_backs_is_never_given_back():
    """Giving it back would fill it with zeros."""
    ones = torch.ones(4096, 1024)
    streaming.allow_page_release([ones])
    streaming.join_rows([ones], torch.bfloat16)
    assert ones.all()


def peak_growth(work):
    """Return by how many bytes this process's resident memory, mapped files included, rose at most during `work`."""

    def status(key):
        return 1024 * int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    try:
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    except OSError:
        pytest.skip("needs Linux's count of peak memory")
    before = status("VmRSS")
    work()
    return status("VmHWM") - before


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_loading_never_holds_the_model_in_fp32(tmp_path, dtype):
    """Two tables as long as MADLAD's are nearly all of this model, which takes 262 MB in fp32."""
    folder, width = tmp_path / "model", 128
    tiny.save_t5(folder, d_model=width, tie_word_embeddings=False)
    tiny.edit_json(folder / "config.json", vocab_size=TABLE_ROWS, tie_word_embeddings=False)
    tensors = {name: tensor.to(dtype, copy=True) for name, tensor in load_file(folder / "model.safetensors").items()}
    for name in ("shared.weight", "lm_head.weight"):
        tensors[name] = torch.rand(1000, width).to(dtype).repeat(TABLE_ROWS // 1000, 1)
    save_file(tensors, folder / "model.safetensors")
    del tensors
    fp32_bytes, model = 2 * TABLE_ROWS * width * 4, Blueprint.of(load_checkpoint(folder), "large")
    scored = [Sentence([5], 1, 1)], [[Hypothesis([5], 0.0, capped=True, token_log_probabilities=[0.0])]]
    shares = {  # of `fp32_bytes`, which the result itself takes
        "check": (0, lambda: load_checkpoint(folder)),
        "int8": (3 / 8, lambda: pack_model(model.build(), model.special, RUNNABLE[0])),
        "triton": (1 / 2, lambda: place_weights(model.build(), model.special, torch.bfloat16, CPU)),
        "pytorch": (1 / 2, lambda: with_matrices_in(model.build(), torch.bfloat16, CPU)),
        "probe": (0, lambda: largest_gap(model.build(), model.special, *scored)),
        "heads": (0, lambda: find_aligning_heads(load_checkpoint(folder))),
    }
    for name, (share, work) in shares.items():
        assert peak_growth(work) < (share + 0.3) * fp32_bytes, name
    (folder / "model.safetensors").unlink()
