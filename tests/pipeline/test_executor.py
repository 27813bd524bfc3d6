import asyncio
import threading

import pytest

from dragoman.errors import DragomanError
from dragoman.pipeline.executor import LONG_CHARACTERS, SHORT_CHARACTERS, TextExecutor


def test_a_book_holds_up_no_page_and_abandoned_work_is_never_done():
    async def scenario():
        executor, free, done = TextExecutor(max_waiting=2), threading.Event(), []
        page, book = ["a" * SHORT_CHARACTERS], ["a" * LONG_CHARACTERS]
        slow = asyncio.create_task(executor.run(lambda: free.wait(60), book))
        abandoned = asyncio.create_task(executor.run(lambda: done.append("abandoned"), book))
        await asyncio.sleep(0)
        with pytest.raises(DragomanError, match="queue is full"):
            await executor.run(list, page)
        await executor.run(lambda: done.append("line"), ["a"])
        abandoned.cancel()
        await asyncio.wait([abandoned])
        await executor.run(lambda: done.append("page"), page)
        free.set()
        await slow
        await executor.run(lambda: done.append("book"), book)
        executor.close()
        return done

    assert asyncio.run(scenario()) == ["line", "page", "book"]
