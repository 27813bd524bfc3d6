"""A repeated short request skips the work on its text, and nothing else shows that it did."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from dragoman.catalog.routing import ForeignPart, Route
from dragoman.pipeline.active_text import TextContent
from dragoman.pipeline.reply_cache import MAX_CHARACTERS, MAX_ENTRY_BYTES, ReplyCache
from dragoman.schemas import Translation, TranslationReply, TranslationRequest

HOUSE = {"text": "the house", "target": "de", "beam_size": 2}
CHANGES = [
    {},
    {"text": " the house"},
    {"text": ["the house", "the", ""]},
    {"source": "en"},
    {"beam_size": 1},
    {"alternatives": 1},
    {"alignment": True, "text": "the"},
    {"glossary": {"house": "Bau"}},
    {"glossary": {"house": "Heim"}},
]
COUNTERS = ("cache_hits_total", "sentences_total", "warnings_total", "queue_wait_seconds_count")


@pytest.fixture
def prepared(monkeypatch):
    """The texts of each request that was prepared for the model."""
    seen, preprocess = [], TextContent.preprocess
    monkeypatch.setattr(TextContent, "preprocess", lambda own, *rest: seen.append(own.texts) or preprocess(own, *rest))
    return seen


def test_a_cached_reply_has_the_same_bytes_and_counts_as_one_from_cached_sentences(start, prepared):
    rig = start(cache_size=1000)
    rig.run_freely()

    def send_all():
        prepared.clear()
        before = list(map(rig.metric, COUNTERS))
        replies = [rig.http.post("/translate", json=HOUSE | change).raise_for_status().content for change in CHANGES]
        return replies, [rig.metric(name) - earlier for name, earlier in zip(COUNTERS, before, strict=True)]

    fresh, _ = send_all()
    assert len(prepared) == len(CHANGES)
    replies, counts = send_all()
    assert (replies, prepared) == (fresh, [])
    rig.pipeline._replies = ReplyCache(0)
    assert send_all() == (fresh, counts)
    assert [count > 0 for count in counts] == [True, False, True, True]


def test_a_cached_reply_is_charged_and_a_stream_still_gets_its_deltas(start, prepared):
    rig = start(cache_size=100, requests_per_minute=4)
    rig.run_freely()
    for _ in range(2):
        assert "event: delta" in rig.http.post("/translate", json=HOUSE | {"stream": True}).text
    assert [rig.http.post("/translate", json=HOUSE).status_code for _ in range(3)] == [200, 200, 429]
    assert len(prepared) == 3


def make_key(cache, text="a", model="best", **changes):
    route = replace(Route("en", "de", (("en", "de"),)), **changes)
    hop = SimpleNamespace(source="en", target="de", model=SimpleNamespace(name=model))
    return cache.make_key(TranslationRequest(text=text, target="de"), [route], {route: [hop]})


def test_the_key_has_the_model_and_even_those_parts_of_a_route_that_equality_ignores():
    cache, foreign = ReplyCache(1), (ForeignPart((0, 1), Route("fr", "de")),)
    changes = [{}, {"model": "stand-in"}, {"foreign": foreign}, {"advice": "Add it."}]
    assert len({make_key(cache, **change) for change in changes * 2}) == len(changes)


def test_the_cache_is_bounded_in_entries_and_in_bytes():
    def put(key, text=""):
        translation = Translation(text=text, source="en", target="de", model=None, confidence=None, warnings=[])
        cache.put(key, TranslationReply(translations=[translation]), ())

    cache = ReplyCache(2)
    put(b"used")
    put(b"unused")
    cache.get(b"used")
    put(b"new")
    put(b"large", "a" * MAX_ENTRY_BYTES)
    assert [key for key in (b"used", b"unused", b"new", b"large") if cache.get(key)] == [b"used", b"new"]
    assert make_key(cache, "a" * (MAX_CHARACTERS + 1)) is None
    assert make_key(ReplyCache(0)) is None
