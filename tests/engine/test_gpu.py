"""What the service does about a GPU, with the card played by stand-ins. `make check-cuda` checks the backend itself."""

import logging
from dataclasses import replace
from functools import partial
from typing import get_args
from unittest import mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.shapes import SHAPES, random_model
from dragoman.settings import GpuBackend
from dragoman_model.alignment.heads import FIRST_HEAD
from dragoman_model.backends import device as device_module
from dragoman_model.backends.device import CPU, Device, UnsupportedRuntimeError, choose_device, is_out_of_memory
from dragoman_model.backends.ladder import GPU_BACKENDS, Fallback, Ladder, Rung
from dragoman_model.backends.probe import ProbeError, check_results, probe
from dragoman_model.backends.pytorch.backend import PyTorchBackend
from dragoman_model.backends.pytorch.precision import with_matrices_in
from dragoman_model.backends.runtime import Blueprint, prepare
from dragoman_model.checkpoint import load_checkpoint
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import Capacity, Sentence
from dragoman_model.maps import mean_map

CARD = Device("cuda:0")


@pytest.fixture
def cards(monkeypatch):
    def install(count, *, capability=(9, 0), error=None, driver=13000):
        def get_version(pointer):
            pointer._obj.value = driver
            return 0

        def ones(size, device):
            if error:
                raise RuntimeError(error)
            return torch.zeros(size)

        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda card: capability)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90", "sm_120", "compute_120"])
        monkeypatch.setattr(torch.version, "cuda", "13.0")
        monkeypatch.setattr(device_module.ctypes, "CDLL", lambda name: mock.Mock(cuDriverGetVersion=get_version))
        monkeypatch.setattr(torch, "ones", ones)
        monkeypatch.setattr(device_module.shutil, "which", lambda name: None)

    return install


def test_a_card_is_the_default_and_can_be_picked(cards):
    cards(2)
    names = ("auto", "cuda", "cuda:1", "cpu")
    assert [str(choose_device(name, "auto")) for name in names] == ["cuda:0", "cuda:0", "cuda:1", "cpu"]
    assert choose_device("auto", "int8") == CPU
    with pytest.raises(UnsupportedRuntimeError, match="cuda:2: it sees 2 GPU"):
        choose_device("cuda:2", "auto")


def test_an_unusable_card_is_never_passed_over_in_silence(cards, caplog):
    cards(1, error="CUDA error: no kernel image is available\nFor debugging consider...")
    with pytest.raises(UnsupportedRuntimeError, match=r"no kernel image is available\. Check"):
        choose_device("cuda", "auto")
    assert choose_device("auto", "auto") == CPU
    assert "no kernel image" in caplog.text


@pytest.mark.parametrize(
    ("machine", "message"),
    [
        ({"driver": 12040}, r"built for CUDA 13\.0, .* only 12\.4\. Update the driver to 580 or newer, or .*=cu126"),
        ({"driver": 11080}, r"only 11\.8\. Update the driver to 580 or newer\.$"),
        ({"capability": (7, 0)}, r"compute capability 7\.5 or newer, and the GPU has 7\.0\. .*=cu126"),
        ({"capability": (3, 7)}, r"has 3\.7\. Use a newer GPU\.$"),
    ],
)
def test_a_driver_or_a_card_that_is_too_old_is_named_with_its_remedy(cards, caplog, machine, message):
    cards(1, error="CUDA error", **machine)
    with pytest.raises(UnsupportedRuntimeError, match=message) as caught:
        choose_device("cuda", "auto")
    assert choose_device("auto", "auto") == CPU
    assert str(caught.value).partition(": ")[2] in caplog.text


def test_a_machine_with_no_card_needs_no_warning(cards, caplog):
    cards(0, error="Found no NVIDIA driver on your system.")
    assert (choose_device("auto", "auto"), caplog.text) == (CPU, "")


@pytest.mark.parametrize("sign", [None, "driver", "device file", "nvidia-smi"])
def test_any_sign_of_a_gpu_is_enough_to_ask_pytorch(monkeypatch, tmp_path, sign):
    monkeypatch.setattr(device_module, "sys", mock.Mock(modules={}))  # as before PyTorch is imported
    monkeypatch.setattr(device_module.ctypes, "CDLL", mock.Mock(side_effect=None if sign == "driver" else OSError))
    monkeypatch.setattr(device_module, "NVIDIA_DEVICE_FILE", tmp_path if sign == "device file" else tmp_path / "none")
    monkeypatch.setattr(device_module, "AMD_DEVICE_FILE", tmp_path / "none")
    monkeypatch.setattr(device_module.shutil, "which", lambda name: name == sign)
    assert device_module.may_have_gpu() == bool(sign)


@pytest.mark.parametrize(
    ("capability", "shape", "precision"),
    [((8, 0), "base", "bf16"), ((9, 0), "t5-small", "bf16"), ((7, 5), "base", "fp16"), ((7, 5), "t5-small", "fp32")],
)
def test_the_precision_follows_the_card_and_the_family(cards, capability, shape, precision):
    cards(1, capability=capability)
    assert prepare(random_model(shape, SHAPES[shape]), CARD, "auto").precision == precision


def test_a_precision_that_cannot_work_is_refused(cards):
    cards(1, capability=(7, 5))
    for precision, cause in (("bf16", "has no bf16"), ("fp16", "overflow")):
        with pytest.raises(UnsupportedRuntimeError, match=cause):
            prepare(random_model("t5", SHAPES["t5-small"]), CARD, precision)


def test_every_rung_can_be_named_as_the_first(cards):
    cards(1)
    assert get_args(GpuBackend) == GPU_BACKENDS
    for name in GPU_BACKENDS:
        assert prepare(random_model("base", SHAPES["base"]), CARD, "auto", name).ladder.rung.name == name


def test_the_ladder_steps_down_until_a_rung_passes(caplog):
    def check(backend):
        if backend == "wrong":
            raise ProbeError("far off")

    rungs = [Rung("first", lambda _: 1 / 0), Rung("second", lambda _: "wrong"), Rung("third", lambda _: "sound")]
    ladder = Ladder("model", rungs, check)
    assert (ladder.new_backend(None), ladder.rung.name) == ("sound", "third")
    causes = ["ZeroDivisionError: division by zero", "ProbeError: far off"]
    assert ladder.fallbacks == list(map(Fallback, ("first", "second"), causes))
    assert [record.levelno for record in caplog.records] == [logging.WARNING] * 2
    with pytest.raises(UnsupportedRuntimeError, match=r"first \(ZeroDivisionError.*second \(ProbeError: far off\)"):
        Ladder("model", rungs[:2], check).new_backend(None)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        pytest.param("t5-small", torch.bfloat16, marks=pytest.mark.slow),
        ("marian", torch.bfloat16),
        ("marian", torch.float16),
    ],
)
def test_mixed_precision_passes_the_probe_and_a_missing_sub_layer_does_not(folder_of, name, dtype):
    model = Blueprint.of(load_checkpoint(folder_of(name)), name)
    rounded = with_matrices_in(model.build(), dtype, CPU)
    assert {parameter.dtype for name, parameter in rounded.named_parameters() if "norm" in name} == {torch.float32}
    backend = PyTorchBackend(rounded, model.special, Capacity(8, 40))
    run = partial(probe, backend, model.build(), model.special, dtype)
    assert (backend.cache.dtype, run() > 1e-5) == (dtype, True)
    rounded.decoder.layers[-1].cross_attention.output.weight.data.zero_()
    with pytest.raises(ProbeError, match="from the readable model's"):
        run()


def test_the_lowest_rung_takes_a_large_batch_in_parts(folder_of, monkeypatch):
    monkeypatch.setattr("dragoman_model.backends.pytorch.backend.ROWS_AT_ONCE", 3)  # so that beams are parted too
    model = Blueprint.of(load_checkpoint(folder_of("marian")), "marian")
    backend = PyTorchBackend(model.build(), model.special, Capacity(8, 40))
    assert probe(backend, model.build(), model.special, torch.float32) < 1e-4


@pytest.mark.slow  # a dispatch mode imports PyTorch's compiler
def test_the_lowest_rung_and_the_maps_make_no_product_that_pytorch_sends_to_triton(folder_of):
    inner_sizes = set()

    class NoteProducts(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            if function in (torch.ops.aten.bmm.default, torch.ops.aten.matmul.default):
                inner_sizes.add(args[0].shape[-1])
            return function(*args, **kwargs or {})

    model = Blueprint.of(load_checkpoint(folder_of("marian")), "marian")
    readable = model.build()
    with NoteProducts():
        decode_all(PyTorchBackend(readable, model.special, Capacity(8, 40)), [Sentence([5], 2, 3)])
        mean_map(readable, [5], [model.special.start], "cross", [(0, 0)])
    assert min(inner_sizes) == 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda found: replace(found, token_log_probabilities=found.token_log_probabilities[::-1]), "log-probabilit"),
        (lambda found: replace(found, token_log_probabilities=()), "for each token"),
        (lambda found: replace(found, attention=bytes(len(found.attention))), "of its attention"),
    ],
)
def test_the_probe_checks_the_tokens_and_the_attention_of_every_beam(folder_of, damage, message):
    model = Blueprint.of(load_checkpoint(folder_of("marian")), "marian")
    readable, sentences = model.build(), [Sentence([5, 6, 7], 2, 4)]
    [[best, second]] = decode_all(PyTorchBackend(readable, model.special, Capacity(8, 40)), sentences)
    check = partial(check_results, readable, model.special, torch.float32, FIRST_HEAD, sentences)
    assert check([[best, second]]) < 1e-4
    with pytest.raises(ProbeError, match=message):
        check([[best, damage(second)]])


def test_the_probe_gives_up_on_a_backend_that_never_ends(folder_of):
    model = Blueprint.of(load_checkpoint(folder_of("marian")), "marian")
    backend = PyTorchBackend(model.build(), model.special, Capacity(8, 40))
    backend.step = dict
    with pytest.raises(RuntimeError, match="no sentence ended"):
        probe(backend, model.build(), model.special, torch.float32)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"), True),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"), True),
        (RuntimeError("Triton Error [CUDA]: out of memory"), True),
        (RuntimeError("CUDA error: an illegal memory access was encountered"), False),
    ],
)
def test_running_out_of_memory_is_known_whoever_says_it(error, expected):
    assert is_out_of_memory(error) == expected
