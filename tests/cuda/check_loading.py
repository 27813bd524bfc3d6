"""Loads, unloads and faults, through the real engine, loader, ladder and backend, on the stand-in for `torch.cuda`."""

import gc
import logging
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode

from benchmarks.served import decode
from dragoman.engine.admission import QueueLimits
from dragoman.engine.loader import Loadable, Loader
from dragoman.engine.scheduler import Policy
from dragoman.engine.workers import Engine, ModelBackends
from dragoman.errors import DragomanError
from dragoman_model.backends import float_ladders
from dragoman_model.backends.cuda import graphs, step
from dragoman_model.backends.device import Device, DeviceLostError, NotEnoughMemoryError
from dragoman_model.backends.float_ladders import gpu_ladder
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import Capacity, Sentence
from dragoman_model.lazy_torch import empty_gpu_cache, start_torch
from tests.cuda.models import CONFIGS, blueprint, family_of
from tests.cuda.stand_in import POOLED_STREAMS, StandInCuda
from tests.support.conformance import assert_true_scores

CARD, CPU, CAPACITY = Device("cuda:0"), torch.device("cpu"), Capacity(4, 10)
SENTENCES = [Sentence([8, 7], 2, 2)]
OUT_OF_MEMORY = "CUDA out of memory. Tried to allocate 2 GiB"
WAIT_SECONDS = 120  # it only ends a test that would hang


def ladder_of(name):
    """The real ladder of a model whose tensors are on the CPU, but whose faults are those of a GPU."""
    ladder = gpu_ladder(blueprint(name), torch.float32, CPU, "triton-graphs")
    ladder._device = CARD
    return ladder


def load(ladder):
    return ModelBackends(CAPACITY, [ladder.new_backend(CAPACITY)])


def fail(message, *arguments):
    raise RuntimeError(message)


class OnTheStandIn(unittest.TestCase):
    """The probe is left out, since it is slow under the interpreter. `check_ladder` has it."""

    def setUp(self):
        start_torch()
        self.cuda = self.enterContext(StandInCuda())
        self.enterContext(mock.patch.multiple(float_ladders, probe=lambda *arguments: 0.0))
        logging.disable()
        self.addCleanup(logging.disable, logging.NOTSET)

    def once(self, action, fault, *, is_capturing=False):
        """Call `fault` at the next such action, in the thread that takes it."""

        def before(found):
            if found == action and bool(self.cuda.local.capture) == is_capturing:
                self.cuda.before = lambda action: None
                fault()

        self.cuda.before = before


class Serving(OnTheStandIn):
    """Three models, of which two fit in memory."""

    def setUp(self):
        super().setUp()
        self.engine = Engine({}, QueueLimits(10, 10**6), device=CARD, workers=1)
        self.loader = Loader(self.engine, budget=2)
        self.ladders = {name: ladder_of(name) for name in ("marian", "t5-v1.1", "m2m_100")}
        for name, ladder in self.ladders.items():
            self.loader.register(name, Loadable(1, partial(load, ladder), close=lambda: None))
            self.engine.register(name, CAPACITY, Policy())
        self.loader.start()
        self.addCleanup(self.loader.join, WAIT_SECONDS)
        self.addCleanup(self.engine.close)

    def assert_translates(self, name, rung="triton-graphs"):
        assert_true_scores(family_of(blueprint(name)), SENTENCES, decode(self.engine, name, SENTENCES), 1e-4)
        assert (self.ladders[name].rung.name, self.engine.healthy) == (rung, True)

    def assert_fails(self, name, code, message):
        with self.assertRaisesRegex(DragomanError, message) as caught:
            decode(self.engine, name, SENTENCES)
        assert caught.exception.code == code

    def test_a_model_outlives_the_one_that_was_loaded_before_it(self):
        for name in ("marian", "t5-v1.1", "m2m_100", "t5-v1.1"):
            self.assert_translates(name)
        assert list(self.loader.loaded) == ["t5-v1.1", "m2m_100"]
        assert len({graph.pool for graph in self.cuda.graphs}) == 2
        captures = {(entry.thread, entry.stream) for entry in self.cuda.log if entry.action == "capture"}
        assert (len(captures), self.cuda.count("wait for the device")) == (1, 0)

    def test_a_step_that_fails_during_another_threads_capture_harms_neither(self):
        self.assert_translates("marian")
        capturing, diagnosed = threading.Event(), threading.Event()
        self.once("launch", lambda: (capturing.set(), diagnosed.wait(WAIT_SECONDS)), is_capturing=True)
        with ThreadPoolExecutor() as pool:
            loading = pool.submit(self.assert_translates, "t5-v1.1")
            assert capturing.wait(WAIT_SECONDS)
            self.once("replay", partial(fail, OUT_OF_MEMORY))
            try:
                self.assert_fails("marian", "out_of_memory", "ran out of memory")
                self.assert_translates("marian")
            finally:
                diagnosed.set()
            loading.result()

    def test_a_load_that_runs_out_of_memory_frees_it_and_later_gets_the_top_rung(self):
        graphs_left = {}
        self.cuda.before = lambda action: graphs_left.update({action: len(self.cuda.graphs)})
        with mock.patch.object(float_ladders, "probe", partial(fail, OUT_OF_MEMORY)):
            self.assert_fails("marian", "out_of_memory", "while it loaded marian")
        assert (self.cuda.count("empty cache"), graphs_left["empty cache"]) == (2, 0)  # before the capture, and after
        self.once("launch", partial(fail, OUT_OF_MEMORY), is_capturing=True)
        self.assert_fails("marian", "out_of_memory", "while it loaded marian")
        self.assert_translates("marian")

    def test_a_rung_that_cannot_work_is_given_up_for_good(self):
        self.once("launch", torch.cuda.synchronize, is_capturing=True)
        self.assert_translates("marian", "triton")
        [fallback] = self.ladders["marian"].fallbacks
        assert "not permitted when stream is capturing" in fallback.cause  # the first error, not the one it led to
        self.loader.unload("marian")
        captures = self.cuda.count("capture")
        self.assert_translates("marian", "triton")
        assert self.cuda.count("capture") == captures

    def test_a_device_that_is_lost_in_a_load_stops_the_engine(self):
        self.once("launch", self.cuda.lose)
        self.assert_fails("marian", "engine_fault", "The GPU is lost")
        assert (self.engine.healthy, self.ladders["marian"].fallbacks) == (False, [])

    def test_a_device_that_is_lost_in_a_step_stops_the_engine(self):
        self.assert_translates("marian")
        self.once("wait for an event", self.cuda.lose)
        self.assert_fails("marian", "engine_fault", "The GPU is lost")
        assert not self.engine.healthy


class AtStart(OnTheStandIn):
    def test_a_lost_device_and_a_lack_of_memory_each_say_what_to_do(self):
        self.once("launch", partial(fail, OUT_OF_MEMORY))
        with self.assertRaisesRegex(NotEnoughMemoryError, r"on cuda:0 while marian loaded: CUDA out.*lower --memory"):
            load(ladder_of("marian"))
        self.once("launch", self.cuda.lose)
        with self.assertRaisesRegex(DeviceLostError, r"illegal memory access.*use --gpu-backend triton\.$"):
            load(ladder_of("marian"))


class Workspaces(unittest.TestCase):
    def capture_a_product(self):
        [replay] = graphs.capture([partial(step.linear, torch.ones(1, 2), torch.ones(3, 2))], CPU)
        return replay

    def test_more_models_than_streams_come_and_go(self):
        for drops_workspaces in (True, False):
            with self.subTest(drops=drops_workspaces), StandInCuda(drops_workspaces=drops_workspaces) as cuda:
                replays = [self.capture_a_product() for _ in range(POOLED_STREAMS + 2)]
                while replays:
                    del replays[0]
                    for index in range(len(replays)):
                        replays[index]()
                assert (cuda.is_lost, len(cuda.graphs)) == (False, 0)

    def test_the_stand_in_catches_a_shared_workspace(self):
        with StandInCuda() as cuda, torch.cuda.stream(torch.cuda.Stream()):
            work = partial(step.linear, torch.ones(1, 2), torch.ones(3, 2))
            work()
            first, second = (graphs._capture_graph(work, torch.cuda.graph_pool_handle()) for _ in range(2))
            second.replay()
            del first
            gc.collect()
            with self.assertRaisesRegex(RuntimeError, "illegal memory access"):
                second.replay()
            assert cuda.is_lost

    def test_another_capture_and_emptying_the_cache_wait_for_a_capture(self):
        start_torch()
        others = []

        def start_the_others():
            if cuda.local.capture:
                others.extend([pool.submit(self.capture_a_product), pool.submit(empty_gpu_cache)])
                assert not wait(others, timeout=0.5).done

        with StandInCuda() as cuda, ThreadPoolExecutor(2) as pool:
            graphs.capture([start_the_others], CPU)
            for other in others:
                other.result(WAIT_SECONDS)
            assert cuda.count("empty cache") == 3


class NoWaiting(TorchFunctionMode):
    """Fails at a call that makes the host wait if its tensor is on a GPU."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        assert name not in ("item", "tolist", "cpu", "nonzero", "__bool__", "__int__", "__float__", "__index__"), name
        assert name not in ("to", "copy_") or kwargs.get("non_blocking"), f"{name} blocks"
        return function(*args, **kwargs)


class Steps(OnTheStandIn):
    def test_every_family_and_option_runs_inside_the_graphs_with_one_wait_for_each_step(self):
        sentences = [Sentence([8, 7, 9], 2, 3, target_prefix=[5], next_tokens=[9, 6, 7]), Sentence([4], 1, 2)]
        for name in CONFIGS:
            with self.subTest(model=name):
                backend = ladder_of(name).new_backend(CAPACITY)
                self.cuda.log.clear()
                with NoWaiting(), mock.patch.object(backend, "step", wraps=backend.step) as steps:
                    results = decode_all(backend, sentences)
                assert {entry.action for entry in self.cuda.log} == {"replay", "wait for an event"}
                assert self.cuda.count("wait for an event") == steps.call_count
                assert_true_scores(family_of(blueprint(name)), sentences, results, 1e-4)

    def test_a_wait_on_the_host_is_caught(self):
        for waiting in (torch.Tensor.item, torch.Tensor.cpu, bool, lambda tensor: tensor.copy_(tensor)):
            with NoWaiting(), self.assertRaises(AssertionError):
                waiting(torch.ones(1))
