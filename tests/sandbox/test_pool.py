"""The workers' caps and turns, with jobs from the standard library that cost whatever a test needs."""

import asyncio
import os
import re
import signal
import sys
from functools import partial

import psutil
import pytest

from dragoman.errors import DragomanError
from dragoman.sandbox import pool
from dragoman.sandbox.caps import Caps
from dragoman.sandbox.pool import LARGE_BYTES, WorkerPool
from dragoman.sandbox.turns import Turns

SECRET = "a user's text"
NEVER_ENDS = partial(re.match, "(a+)+b", "a" * 100)  # in one call to C, which no Python code could interrupt


def in_a_pool(test):
    """Make a test of a coroutine that takes a function to open a pool."""

    def run(monkeypatch, caplog):
        pools = []

        def open_pool(seconds=600, max_jobs=10):
            pools.append(WorkerPool((), Caps(memory=50_000_000, seconds=seconds), 1, max_jobs, 3 * LARGE_BYTES))
            return pools[-1]

        try:
            asyncio.run(asyncio.wait_for(test(open_pool, monkeypatch, caplog), 120))
        finally:
            for opened in pools:
                opened.close()

    run.__name__ = test.__name__
    return run


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.01)


async def refusal(work):
    with pytest.raises(DragomanError) as raised:
        await work
    return raised.value


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has both caps")
@in_a_pool
async def test_a_job_that_passes_a_cap_or_dies_costs_only_itself(open_pool, monkeypatch, caplog):
    workers = open_pool(seconds=0.2)
    for job, status, cause in [
        (partial(bytearray, 60_000_000), 413, "--max-document-memory"),
        (os.abort, 413, "--max-document-memory"),
        (NEVER_ENDS, 413, "--max-document-seconds"),
        (partial(signal.raise_signal, signal.SIGKILL), 500, "died"),
        (partial(int, SECRET), 500, "log"),
    ]:
        error = await refusal(workers.run(job, caller=0, size=1))
        assert (error.status, cause in error.message) == (status, True)
    assert len(await workers.run(partial(bytes, 40_000_000), caller=0, size=1)) == 40_000_000
    assert ("SIGKILL" in caplog.text, "ValueError" in caplog.text, SECRET in caplog.text) == (True, True, False)


@in_a_pool
async def test_a_worker_is_reused_is_killed_with_its_job_and_leaves_when_idle(open_pool, monkeypatch, caplog):
    workers = open_pool()
    first = await workers.run(os.getpid, caller=0, size=1)
    assert await workers.run(os.getpid, caller=1, size=1) == first != os.getpid()
    spent = psutil.Process(first).cpu_times().user
    endless = asyncio.create_task(workers.run(NEVER_ENDS, caller=0, size=1))
    await until(lambda: psutil.Process(first).cpu_times().user > spent + 0.05)
    endless.cancel()
    await until(lambda: not psutil.pid_exists(first))
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.01)
    second = await workers.run(os.getpid, caller=0, size=1)
    await until(lambda: not psutil.pid_exists(second))
    assert not caplog.text


@in_a_pool
async def test_a_short_job_passes_long_ones_even_if_they_looked_small(open_pool, monkeypatch, caplog):
    monkeypatch.setattr(pool, "SHORT_SECONDS", 0.2)
    workers = open_pool()
    endless = [asyncio.create_task(workers.run(NEVER_ENDS, caller=0, size=size)) for size in (1, 1, LARGE_BYTES)]
    await asyncio.sleep(0)
    assert await workers.run(partial(max, 1, 2), caller=0, size=1000) == 2
    assert not any(job.done() for job in endless)


@in_a_pool
async def test_what_may_wait_is_bounded_in_bytes_and_in_number(open_pool, monkeypatch, caplog):
    workers = open_pool(max_jobs=3)

    async def is_taken(caller, size, **options):
        jobs.append(job := asyncio.create_task(workers.run(NEVER_ENDS, caller, size, **options)))
        await asyncio.sleep(0)
        return not job.done() or job.exception().code != "overloaded"

    jobs = []
    assert await is_taken(0, 3 * LARGE_BYTES)
    assert not await is_taken(0, LARGE_BYTES)
    assert await is_taken(1, LARGE_BYTES), "another caller has nothing waiting"
    assert await is_taken(0, 1), "a small job is not refused for bytes"
    assert not await is_taken(2, 1)
    assert await is_taken(0, LARGE_BYTES, is_accepted=True)


def test_callers_take_turns_and_each_has_its_smallest_and_its_oldest_job_in_turns():
    async def run():
        turns, order = Turns(1), []

        async def job(caller, size):
            await turns.take(caller, size)
            order.append((caller, size))
            turns.leave()

        assert turns.take_if_free()
        jobs = [asyncio.create_task(job(*one)) for one in [(0, 9), (0, 8), (0, 1), (0, 2), (0, 3), (1, 7), (1, 6)]]
        await asyncio.sleep(0)
        jobs.pop(2).cancel()
        await asyncio.sleep(0)
        turns.leave()
        await asyncio.gather(*jobs)
        assert turns.take_if_free() != turns.take_if_free()
        return order

    assert asyncio.run(run()) == [(0, 2), (1, 6), (0, 9), (1, 7), (0, 3), (0, 8)]
