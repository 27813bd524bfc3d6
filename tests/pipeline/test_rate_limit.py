from dragoman.errors import DragomanError
from dragoman.pipeline.rate_limit import Caller, RateLimiter


def test_a_limit_holds_over_any_minute_and_says_when_a_request_will_fit():
    def wait_for(at, characters):
        now[0] = at
        try:
            limiter.charge(caller, characters)
        except DragomanError as error:
            return error.retry_after or error.code
        return 0

    now, caller, other = [0], Caller(0), Caller(1)
    limiter = RateLimiter(requests=3, characters=100, clock=lambda: now[0])
    assert [wait_for(0, 30), wait_for(10, 60), wait_for(20, 20), wait_for(20, 50)] == [0, 0, 40, 50]
    assert [wait_for(30, 10), wait_for(40, 0), wait_for(60, 101), wait_for(60, 30)] == [0, 20, "text_too_long", 0]
    for _ in range(4):
        limiter.refund(other, limiter.charge(other, 100))
    assert (limiter.characters_sent[caller], limiter.characters_sent[other]) == (130, 0)
