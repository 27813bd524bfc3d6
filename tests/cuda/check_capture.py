"""What makes a function safe to capture, shown on `meta` tensors, which have shapes and no numbers.

Each check is also run on a step that is broken on purpose, to show that it can fail.
"""

import itertools
import sys
import unittest
from contextlib import nullcontext
from functools import partial
from unittest import mock

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from benchmarks.shapes import random_model
from dragoman.engine.admission import QueueLimits
from dragoman.engine.messages import Job
from dragoman.engine.scheduler import Policy
from dragoman.engine.workers import Engine, ModelBackends
from dragoman_model.backends.cuda import step
from dragoman_model.backends.cuda.backend import CudaBackend
from dragoman_model.backends.cuda.tables import PADDING, Sources, Tables
from dragoman_model.backends.cuda.weights import Weights, place_weights
from dragoman_model.decoding.interface import Capacity, Sentence
from tests.cuda.models import CONFIGS, blueprint
from tests.cuda.recording import recording, tensors_in

META = torch.device("meta")


def meta_works(model, mode=None):
    """The encoder and the decoder's step as the backend binds them, in bf16."""
    weights = place_weights(model.build(), model.special, torch.bfloat16, META, model.find_heads())
    if mode:
        weights = Weights(**tree_map_only(torch.Tensor, mode.from_tensor, vars(weights)))
    with mode or nullcontext():
        tables = Tables(model.config, Capacity(64, 100), torch.bfloat16, META)
        sources = Sources(*torch.zeros(4, 64, dtype=torch.int64, device=META))
        return [partial(step.encode, weights, tables, sources), partial(step.decode, weights, tables, tables.rows(32))]


class NoTensorsFromPython(TorchFunctionMode):
    """On a card, these are copies from pageable memory, which wait. On `meta` they leave no other trace."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        assert function not in (torch.tensor, torch.as_tensor, torch.Tensor.new_tensor), "a copy from the host"
        return function(*args, **kwargs or {})


def no_host_sync(model):
    """A plain meta tensor raises if it is asked for a number, or for a shape that depends on one."""
    for work in meta_works(model):
        with NoTensorsFromPython(), recording() as calls:
            work()
        assert any(call.grid for call in calls)


def one_device(model):
    """Fake tensors raise if an operation mixes devices. Copies and kernels, which they let pass, are looked at here."""
    mode = FakeTensorMode()
    for work in meta_works(model, mode):
        with mode, recording() as calls:
            work()
        for call in calls:
            devices = {tensor.device for tensor in call.inputs + tensors_in(call.result)}
            assert devices <= {META}, f"{call.function} has tensors on {devices}"


def fixed_launches(model):
    """Every call, number, shape and address is the same from one step to the next."""
    for work in meta_works(model):
        runs = []
        for _ in range(3):
            with recording() as calls:
                work()
            runs.append(calls)  # they hold their tensors, so no address is used twice by chance
        first, *later = map(described, runs)
        assert all(run == first for run in later), "the launches changed"


def described(calls):
    """Memory from before the step is known by its address, and scratch by the order in which it was made."""
    scratch, description = {}, []

    def place(tensor):
        storage = tensor.untyped_storage()._cdata
        return scratch.get(storage, storage), tensor.storage_offset(), tensor.shape, tensor.stride(), tensor.dtype

    for call in calls:
        description.append((call.function, call.grid, tree_map_only(torch.Tensor, place, (call.args, call.kwargs))))
        read = {tensor.untyped_storage()._cdata for tensor in call.inputs}
        for made in {tensor.untyped_storage()._cdata for tensor in tensors_in(call.result)} - read:
            scratch[made] = f"scratch {len(scratch)}"
    return description


class Sound(unittest.TestCase):
    def test_every_family(self):
        for name, check in itertools.product(CONFIGS, (no_host_sync, one_device, fixed_launches)):
            with self.subTest(model=name, check=check.__name__):
                check(blueprint(name))


class BrokenOnPurpose(unittest.TestCase):
    def assert_caught(self, check, fault, message):
        """`fault` runs at the start of the decoder's step, in place of listing the rows."""
        with mock.patch.object(step, "list_rows", fault), self.assertRaisesRegex(Exception, message):
            check(blueprint("t5"))

    def test_host_syncs(self):
        faults = [
            lambda tables, rows, start: int(tables.slots.position.max()),
            lambda tables, rows, start: rows.slot.cpu(),
            lambda tables, rows, start: rows.token[rows.slot >= 0],
            lambda tables, rows, start: bool(rows.ended.any()),
            lambda tables, rows, start: torch.tensor([start], device=META),
        ]
        for fault in faults:
            self.assert_caught(no_host_sync, fault, "meta|data-independent|from the host")

    def test_mixed_devices(self):
        real = step.list_rows
        faults = [
            lambda tables, rows, start: rows.position + torch.arange(len(rows.position)),
            lambda tables, rows, start: rows.position.copy_(torch.zeros(len(rows.position))),
            lambda tables, rows, start: real(tables, rows._replace(beam=torch.zeros(len(rows.beam))), start),
        ]
        for fault in faults:
            self.assert_caught(one_device, fault, "cpu")

    def test_changing_launches(self):
        real, count = step.list_rows, itertools.count()

        def move_a_buffer(tables, rows, start):
            tables.beams = tables.beams._replace(ancestry=tables.beams.ancestry.clone())
            real(tables, rows, start)

        faults = [
            move_a_buffer,
            lambda tables, rows, start: real(tables, rows, next(count)),
            lambda tables, rows, start: tables.beams.ancestry[:, :, : next(count)].sum(),
        ]
        for fault in faults:
            self.assert_caught(fixed_launches, fault, "the launches changed")


class HostCost(unittest.TestCase):
    def lines_in_a_round(self, sentences):
        """The lines of Python that the engine, the scheduler and the backend run while every sentence continues."""
        model, capacity, lines = random_model("tiny", CONFIGS["marian"]), Capacity(512, 2048), itertools.count()
        weights = place_weights(model.build(), model.special, torch.float32, torch.device("cpu"))

        def continue_all(weights, tables, rows):
            rows.final_cell.fill_(PADDING)

        def count_line(frame, event, arg):
            next(lines)
            return count_line

        with mock.patch.multiple(step, encode=mock.DEFAULT, decode=continue_all):
            backend = CudaBackend(weights, capacity, use_graphs=False)
        with mock.patch.object(Engine, "_run_until_stopped"):  # this thread takes the worker's place
            engine = Engine({"tiny": ModelBackends(capacity, [backend], Policy(4096))}, QueueLimits(10, 10**6))
        engine.submit(Job(0, "tiny", [Sentence([5] * 4, 1, 20)] * sentences), lambda event: None)
        for _ in range(3):
            engine._step("tiny", 0)
        assert backend.free.rows == capacity.rows - sentences
        sys.settrace(count_line)
        engine._step("tiny", 0)
        sys.settrace(None)
        return next(lines)

    def test_a_round_costs_the_same_python_for_any_number_of_rows(self):
        assert self.lines_in_a_round(2) == self.lines_in_a_round(400) > 0
