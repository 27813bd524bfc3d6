"""Every kernel compiles to machine code for each card, with the very arguments that a full-sized step gives it."""

import importlib
import pkgutil
import re
import subprocess
import tempfile
import unittest
from functools import cache
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from benchmarks.shapes import SHAPES, random_model
from dragoman_model.backends.cuda import kernels, step
from dragoman_model.backends.cuda.tables import Sources, Tables
from dragoman_model.backends.cuda.weights import place_weights
from dragoman_model.decoding.interface import Capacity
from tests.cuda.recording import recording

# The most shared memory that a program may ask for, in kB, by compute capability.
SHARED_MEMORY = {75: 64, 80: 163, 86: 99, 89: 99, 90: 227}
BUILDS = [
    *((shape, torch.bfloat16, card) for card in (80, 86, 89, 90) for shape in ("base", "t5-small")),
    ("base", torch.float16, 75),  # what a T4 gets
    ("t5-small", torch.float32, 75),
    ("t5-base", torch.float32, 86),
]


@cache
def launches(shape, dtype):
    model, meta = random_model(shape, SHAPES[shape]), torch.device("meta")
    weights = place_weights(model.build(), model.special, dtype, meta, model.find_heads())
    tables = Tables(model.config, Capacity(1024, 65_536), dtype, meta)
    with recording() as calls:
        step.encode(weights, tables, Sources(*torch.zeros(4, 4096, dtype=torch.int64, device=meta)))
        for bucket in (16, 1024):
            step.decode(weights, tables, tables.rows(bucket))
    return [call for call in calls if call.grid]


def compile_for(card, calls):
    """Through Triton's own way from a launch to a binary, with a driver that only names the card."""
    driver = SimpleNamespace(
        get_current_device=lambda: card,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", card, 32),
    )
    triton.runtime.driver.set_active(driver)
    compiled = [call.function.warmup(*call.args, grid=call.grid, **call.kwargs) for call in calls]
    return list({kernel.hash: kernel for kernel in compiled}.values())


def spilled_bytes(kernel):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True)
    return int(re.search(r"STACK:(\d+)", usage)[1])


class Compile(unittest.TestCase):
    def test_every_kernel_fits_every_card(self):
        for shape, dtype, card in BUILDS:
            with self.subTest(shape=shape, dtype=dtype, card=card):
                for kernel in compile_for(card, launches(shape, dtype)):
                    assert f".target sm_{card}" in kernel.asm["ptx"]
                    assert kernel.metadata.shared <= SHARED_MEMORY[card] * 1024, f"{kernel.name} needs too much memory"
                    # The assembler may give up a few words to fit more warps; without tensor cores, it has to.
                    allowed = 32 if dtype == torch.bfloat16 else 512
                    assert spilled_bytes(kernel) <= allowed, f"{kernel.name} runs out of registers"

    def test_no_kernel_is_left_out(self):
        names = [module.name for module in pkgutil.iter_modules(kernels.__path__, f"{kernels.__name__}.")]
        values = [value for name in names for value in vars(importlib.import_module(name)).values()]
        defined = {value.fn.__name__: value.src for value in values if isinstance(value, triton.JITFunction)}
        launched = {call.function.fn.__name__ for call in launches("base", torch.bfloat16)}
        helpers = {name for name in defined for user in launched - {name} if f"{name}(" in defined[user]}
        assert launched | helpers == set(defined)
