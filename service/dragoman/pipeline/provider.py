"""Provide the model for a pair: download it, test it, and while it cannot be had, use its stand-in.

Each model is prepared on a thread of its own. So all callers share one download, which goes on if they leave.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from dragoman.catalog.model import ServedModel
from dragoman.catalog.offer import Offer
from dragoman.catalog.pairs import LanguagePair, name_pair
from dragoman.catalog.registry import Choices
from dragoman.errors import DragomanError, draining
from dragoman.pipeline.installer import Installer
from dragoman_model.lazy_torch import limit_threads

logger = logging.getLogger(__name__)

MIN_RETRY_SECONDS, MAX_RETRY_SECONDS = 10.0, 3600.0  # after each failure the wait doubles, from one to the other
MAX_DOWNLOADS = 4  # at once


@dataclass
class Preparation:
    """The thread that prepares one model. After a failure it stays, and tries again at `retry_at`."""

    thread: threading.Thread
    pairs: dict[LanguagePair, None] = field(default_factory=dict)  # those that wait for a self-test, in order
    retry_at: float = 0


class ModelProvider:
    def __init__(self, installer: Installer, max_waiting: int) -> None:
        self._installer, self._max_waiting = installer, max_waiting
        self._preparations: dict[Offer, Preparation] = {}
        self._listeners: set[Callable[[], object]] = set()  # one for each caller that waits
        self._announced: set[tuple[Offer, LanguagePair]] = set()  # the stand-ins that the log has told of
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._downloads = threading.Semaphore(MAX_DOWNLOADS)

    def poll(self, choices: Choices, pair: LanguagePair) -> ServedModel | None:
        """Return the best available model if it is ready. Else start to prepare it, and return None.

        Raise `model_unavailable` if none of the choices is available.
        """
        for offer in choices:
            if self._installer.is_installed(offer) and offer.has_passed(pair):
                if offer is not choices[0] and (offer, pair) not in self._announced:
                    self._announced.add((offer, pair))
                    logger.warning("%s stands in for %s, from %s.", offer.name, choices[0].name, name_pair(pair))
                return offer.served
            if not offer.find_obstacle(pair):
                self._prepare_in_background(offer, pair)
                return None
        raise self._unavailable(choices, pair)

    def start(self, choices_by_pair: Mapping[LanguagePair, Choices]) -> None:
        """Begin to prepare the models for several pairs, so that their downloads run side by side."""
        for pair, choices in choices_by_pair.items():
            with suppress(DragomanError):  # whoever waits for that pair is told
                self.poll(choices, pair)

    async def wait_for(self, choices: Choices, pair: LanguagePair) -> ServedModel:
        """Wait until `poll` has a model."""
        if len(self._listeners) >= self._max_waiting:
            raise DragomanError("overloaded", "Too many requests are waiting for a download. Try again shortly.")
        changed = asyncio.Event()
        with self._listen(partial(asyncio.get_running_loop().call_soon_threadsafe, changed.set)):
            while not (model := self.poll(choices, pair)):
                await changed.wait()
                changed.clear()
        return model

    def block_for(self, choices: Choices, pair: LanguagePair) -> ServedModel:
        """Block until `poll` has a model."""
        changed = threading.Event()
        with self._listen(changed.set):
            while not (model := self.poll(choices, pair)):
                changed.wait()
                changed.clear()
        return model

    def stop(self) -> None:
        """Fail those who wait, and stop trying again."""
        self._closed.set()
        self._notify()

    def join(self, timeout: float) -> None:
        """Wait for the threads to end. A download cannot be interrupted, so it is left to end by itself."""
        deadline = time.monotonic() + timeout
        for offer, preparation in list(self._preparations.items()):
            if not offer.is_downloading:
                preparation.thread.join(max(0, deadline - time.monotonic()))

    @contextmanager
    def _listen(self, listener: Callable[[], object]) -> Iterator[None]:
        self._listeners.add(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def _notify(self) -> None:
        for listener in list(self._listeners):
            with suppress(RuntimeError):  # its event loop has closed
                listener()

    def _prepare_in_background(self, offer: Offer, pair: LanguagePair) -> None:
        with self._lock:
            if self._closed.is_set():
                raise draining()
            if offer not in self._preparations:
                thread = threading.Thread(target=self._keep_trying, args=(offer,), name="download", daemon=True)
                self._preparations[offer] = Preparation(thread)
                thread.start()
            self._preparations[offer].pairs[pair] = None

    def _keep_trying(self, offer: Offer) -> None:
        limit_threads(1)  # the other cores go on translating
        seconds = MIN_RETRY_SECONDS
        while pair := self._next_pair(offer):
            try:
                self._prepare(offer, pair)
            except Exception as error:
                if self._closed.is_set():
                    return
                self._preparations[offer].retry_at = time.monotonic() + seconds
                offer.record_failure(error)
                logger.log(logging.WARNING if seconds == MIN_RETRY_SECONDS else logging.INFO, "%s", offer.failure)
                self._notify()
                if offer.cannot_run:
                    self._preparations[offer].pairs.clear()
                    continue
                logger.info("%s is tried again in %.0f s.", offer.name, seconds)
                self._closed.wait(seconds)
                seconds = min(2 * seconds, MAX_RETRY_SECONDS)
            else:
                offer.failure = ""
                del self._preparations[offer].pairs[pair]
                self._notify()

    def _next_pair(self, offer: Offer) -> LanguagePair | None:
        """Return the next pair that waits for a model. If there is none, the model's thread must end."""
        with self._lock:
            if (pairs := self._preparations[offer].pairs) and not self._closed.is_set():
                return next(iter(pairs))
            del self._preparations[offer]
            return None

    def _prepare(self, offer: Offer, pair: LanguagePair) -> None:
        if not offer.is_downloaded:
            offer.is_downloading = True  # also while it waits for its turn
            with self._downloads:
                offer.open()
        self._installer.install(offer)
        if not (offer.has_passed(pair) or offer.recall_verdict(pair)):
            offer.test(pair, partial(self._installer.decode, offer))
        if offer.has_passed(pair):
            logger.info("%s is ready for %s.", offer.name, name_pair(pair))
            return
        logger.warning("%s", offer.describe_verdict(pair))
        if not any(map(offer.has_passed, offer.pairs)):
            self._installer.unload(offer)

    def _unavailable(self, choices: Choices, pair: LanguagePair) -> DragomanError:
        causes = " ".join(offer.find_obstacle(pair) for offer in choices)
        preparations = (self._preparations.get(offer) for offer in choices if not offer.cannot_run)
        retries = [preparation.retry_at for preparation in preparations if preparation]
        retry_after = max(1.0, min(retries) - time.monotonic()) if retries else MAX_RETRY_SECONDS
        advice = "Try again later." if retries else "Serve another model for it with --model."
        message = f"No model for {name_pair(pair)} is available. {causes} {advice}"
        return DragomanError("model_unavailable", message, retry_after=retry_after)
