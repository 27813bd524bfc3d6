"""Dragoman and its peers under one interface. Each has a process of its own, and so a memory figure of its own."""

import http.client
import json
import multiprocessing
import queue
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from os import getpid
from typing import TYPE_CHECKING, Any

import psutil

from benchmarks.peers import Peer, Setup, Tokens
from benchmarks.server import ServerProcess
from benchmarks.traffic import Outcome, Traffic, Translate
from dragoman_model.decoding.interface import Sentence

if TYPE_CHECKING:  # a peer's process loads this module, and must not be charged for PyTorch
    from benchmarks.corpus import Corpus


class System(ABC):
    name: str
    process_id: int

    @abstractmethod
    def run(self, traffic: Traffic, lines: Sequence[str]) -> Outcome:
        """Translate the lines under this traffic. The outputs are the translated texts."""

    def run_watched(self, traffic: Traffic, lines: Sequence[str]) -> tuple[Outcome, int]:
        """Run the traffic, and also return the peak of resident memory meanwhile, in bytes."""
        process, peak = psutil.Process(self.process_id), 0
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(self.run, traffic, lines)
            while not running.done():
                wait([running], timeout=0.1)
                peak = max(peak, process.memory_info().rss)
        return running.result(), peak


class OverHttp(System):
    """Dragoman, called with the standard library's client, which takes the least CPU away from the server."""

    name = "Dragoman"

    def __init__(self, server: ServerProcess, languages: tuple[str, str]) -> None:
        self.process_id, self._address = server.process.pid, server.url.removeprefix("http://")
        self._fields = {"source": languages[0], "target": languages[1], "split_sentences": False}

    def run(self, traffic: Traffic, lines: Sequence[str]) -> Outcome:
        own = threading.local()

        def translate(texts: Sequence[str]) -> list[str]:
            if not hasattr(own, "connection"):
                own.connection = http.client.HTTPConnection(self._address)
                connections.callback(own.connection.close)
            body = json.dumps({"text": list(texts), "beam_size": traffic.beam_size, **self._fields})
            own.connection.request("POST", "/translate", body.encode())
            reply = json.load(own.connection.getresponse())
            if "error" in reply:
                raise RuntimeError(reply["error"]["message"])
            return [translation["text"] for translation in reply["translations"]]

        with ExitStack() as connections:
            return traffic.drive(translate, lines)


class InProcess(System):
    """A peer, called with no HTTP, and with its tokenising done for it outside the timing."""

    def __init__(self, stack: ExitStack, name: str, load: Callable[[], Peer], corpus: "Corpus") -> None:
        self.name, self._corpus, self._stack, self._load = name, corpus, stack, load
        self.setup = Setup(1)
        self._start()

    def _start(self) -> None:
        self._process = self._stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        self._process.submit(_load, self._load).result()
        self.process_id = self._process.submit(getpid).result()

    def run(self, traffic: Traffic, lines: Sequence[str]) -> Outcome:
        sentences = self._corpus.sentences(lines, traffic.beam_size)
        outcome = self._process.submit(_run, traffic, sentences, self.setup).result()
        return replace(outcome, outputs=list(map(self._corpus.checkpoint.tokenizer.decode_target, outcome.outputs)))

    def tune(self, traffic: Traffic, lines: Sequence[str], setups: Sequence[Setup]) -> None:
        """Keep the fastest set-up. The best two are timed again, since a wrong pick would flatter Dragoman."""

        def seconds(setup: Setup) -> float:
            self.setup = setup
            return self.run(traffic, lines).seconds

        times = {setup: seconds(setup) for setup in setups}
        finalists = sorted(times, key=times.__getitem__)[:2]
        self.setup = min(finalists, key=lambda setup: times[setup] + seconds(setup))
        self._process.shutdown()  # or it would be charged for the memory of the set-ups that lost
        self._start()


_loaded: list[Peer] = []  # in a peer's process


def _load(load: Callable[[], Peer]) -> None:
    _loaded.append(load())


def _run(traffic: Traffic, sentences: Sequence[Sentence], setup: Setup) -> Outcome:
    translate = partial(_loaded[0].translate, setup=setup)
    translate(sentences[:1])  # warm
    if traffic.callers == 1 or not (traffic.callers or traffic.rate):
        return traffic.drive(translate, sentences)
    with _dynamic_batching(translate, setup) as gathered:
        return traffic.drive(gathered, sentences)


@contextmanager
def _dynamic_batching(translate: Translate, setup: Setup) -> Iterator[Translate]:
    """Batch a peer's requests as a good server would: each free worker takes a batch of whatever waits."""
    waiting: queue.SimpleQueue[tuple[Sentence, Future[Tokens]] | None] = queue.SimpleQueue()
    taking = threading.Lock()

    def work() -> None:
        while True:
            with taking:
                batch = [waiting.get()]
                while batch[-1] and len(batch) < setup.batch_size and not waiting.empty():
                    batch.append(waiting.get())
            requests = [request for request in batch if request]
            if not requests:
                return
            try:
                for (_, future), tokens in zip(requests, translate([each for each, _ in requests]), strict=True):
                    future.set_result(tokens)
            except Exception as error:
                for _, future in requests:
                    future.set_exception(error)

    def gathered(sentences: Sequence[Any]) -> list[Tokens]:
        future: Future[Tokens] = Future()
        waiting.put((sentences[0], future))
        return [future.result()]

    with ThreadPoolExecutor(setup.workers) as pool:
        for _ in range(setup.workers):
            pool.submit(work)
        try:
            yield gathered
        finally:
            for _ in range(setup.workers):
                waiting.put(None)
