import pytest

from dragoman.errors import DragomanError
from dragoman.pipeline.rate_limit import Caller


def test_a_limit_holds_over_any_minute_and_says_when_a_request_will_fit():
    def wait_for(at, characters):
        now[0] = at
        try:
            with caller.charged(characters):
                return 0
        except DragomanError as error:
            return error.retry_after or error.code

    now = [0]
    caller = Caller(requests=3, characters=100, clock=lambda: now[0])
    assert [wait_for(0, 30), wait_for(10, 60), wait_for(20, 20), wait_for(20, 50)] == [0, 0, 40, 50]
    assert [wait_for(30, 10), wait_for(40, 0), wait_for(60, 101), wait_for(60, 30)] == [0, 20, "text_too_long", 0]
    with pytest.raises(DragomanError, match="full"), (other := Caller(requests=1)).charged(5):
        raise DragomanError("overloaded", "full")
    other.check()
    assert (caller.characters_sent, other.characters_sent) == (130, 0)
