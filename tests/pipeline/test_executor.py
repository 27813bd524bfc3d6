import asyncio
import threading

import pytest

from dragoman.errors import DragomanError
from dragoman.pipeline.executor import LONG, SHORT, Preparer


def test_a_book_holds_up_no_page_and_abandoned_work_is_never_done():
    async def scenario():
        preparer, free, done = Preparer(max_waiting=2), threading.Event(), []
        page, book = ["a" * SHORT], ["a" * LONG]
        slow = asyncio.create_task(preparer.run(lambda: free.wait(60), book))
        abandoned = asyncio.create_task(preparer.run(lambda: done.append("abandoned"), book))
        await asyncio.sleep(0)
        with pytest.raises(DragomanError, match="queue is full"):
            await preparer.run(list, page)
        await preparer.run(lambda: done.append("line"), ["a"])
        abandoned.cancel()
        await asyncio.wait([abandoned])
        await preparer.run(lambda: done.append("page"), page)
        free.set()
        await slow
        await preparer.run(lambda: done.append("book"), book)
        preparer.close()
        return done

    assert asyncio.run(scenario()) == ["line", "page", "book"]
