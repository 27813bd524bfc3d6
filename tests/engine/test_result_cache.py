"""Reuse of translations: the store, the scheduler's rule for it, and the whole pipeline."""

import random
import tracemalloc
from collections import Counter

import pytest

from dragoman import Translator
from dragoman.engine.admission import QueueLimits
from dragoman.engine.result_cache import ResultCache, cache_key
from dragoman.engine.scheduler import MAX_REUSED_AT_ONCE, JobState, Policy, Scheduler
from dragoman_model.decoding.interface import Capacity, Hypothesis, Sentence
from dragoman_model.decoding.pool import Pool

CAPACITY = Capacity(rows=8, blocks=100)


def result_of(sentence):
    return [Hypothesis([*sentence.source, sentence.beam_size, sentence.cap], -1.5, capped=False)]


def job_of(*numbers):
    return JobState([Sentence([number], 1, 3) for number in numbers])


def new_scheduler(size=100, workers=1):
    return Scheduler(CAPACITY, workers, QueueLimits(10**6, 10**9), Policy(cache_size=size))


def run_a_step(scheduler):
    """Returns what the backend was given, and the answers."""
    plan = scheduler.plan(batch := scheduler.batches[0])
    results = {ticket: result_of(running.sentence) for ticket, running in batch.running.items()}
    return list(plan.admit.values()), plan.results + scheduler.finish(batch, results)


def test_the_least_recently_used_goes_first():
    cache = ResultCache(2)
    found = [Hypothesis([1, 2], -0.25, True, 1, [0.0, -0.25], b"\1\2\3\4"), Hypothesis([3], -1.0, False)]
    for key in (b"a", b"b", b"b"):
        cache.put(key, found)
    cache.get(b"a")[0].tokens.clear()  # a caller's copy
    cache.put(b"c", found)
    assert [cache.get(key) for key in (b"a", b"b", b"c")] == [found, None, found]


@pytest.mark.parametrize(
    ("width", "length", "source"), [(1, 500, 1), (8, 3, 3), (4, 30, 35), (8, 56, 1), (2, 200, 200)]
)
def test_the_size_bounds_the_bytes(width, length, source):
    tokens, by_token = list(range(1000, 1000 + length)), [-0.5] * length
    tracemalloc.start()
    cache = ResultCache(100)
    for number in range(500):
        found = [Hypothesis(tokens, -1.0, False, 0, by_token, bytes(length * source)) for _ in range(width)]
        cache.put(cache_key(Sentence([number] * source, width, length)), found)
    del found
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 100_000 < held < 100 * 16_000


def test_every_field_of_a_sentence_is_in_its_key():
    sentences = [
        Sentence([5, 6], 1, 9),
        Sentence([5, 7], 1, 9),
        Sentence([5, 6], 2, 9),
        Sentence([5, 6], 1, 8),
        Sentence([5, 6], 1, 9, "en:fr"),
        Sentence([5, 6], 1, 9, target_prefix=[7]),
        Sentence([5, 6], 1, 9, next_tokens=[7]),
        Sentence([5, 6], 1, 9, may_drop_beams=True),
    ]
    assert len(set(map(cache_key, sentences))) == len(sentences) == 1 + len(Sentence.__dataclass_fields__)
    assert cache_key(Sentence([6], 1, 9, target_prefix=[5])) != cache_key(Sentence([5, 6], 1, 9))
    assert cache_key(Sentence([6], 1, 9, next_tokens=[5])) != cache_key(Sentence([5, 6], 1, 9))


@pytest.mark.parametrize(("size", "computed"), [(100, 2), (0, 6)])
def test_identical_sentences_are_computed_once_unless_the_size_is_0(size, computed):
    scheduler = new_scheduler(size)
    answers = scheduler.submit(job_of(1, 1, 2)) + scheduler.submit(job_of(2, 1))
    admitted, later = run_a_step(scheduler)
    answers += later + scheduler.submit(job_of(2))
    again, last = run_a_step(scheduler)
    assert (len(admitted + again), len(answers + last)) == (computed, 6)


def test_a_sentence_runs_for_as_long_as_anybody_wants_it():
    scheduler, first, second, third = new_scheduler(), job_of(1), job_of(1), job_of(1)
    batch = scheduler.batches[0]
    scheduler.submit(first)
    [ticket] = scheduler.plan(batch).admit
    scheduler.submit(second)
    scheduler.cancel(first)
    assert (scheduler.plan(batch).release, scheduler.jobs(batch)) == ([], {second})
    scheduler.cancel(second)
    scheduler.submit(third)
    plan = scheduler.plan(batch)
    assert (plan.release, list(plan.admit.values())) == ([ticket], third.sentences)


def test_a_request_does_not_wait_for_its_twin_at_the_end_of_a_document():
    scheduler, short = new_scheduler(), job_of(999)
    scheduler.submit(job_of(*range(1000)))
    scheduler.plan(scheduler.batches[0])
    scheduler.submit(short)
    assert run_a_step(scheduler)[0] == short.sentences


def test_a_known_document_is_answered_a_part_at_a_time_and_holds_nobody_up():
    scheduler, short = new_scheduler(), job_of(2)
    scheduler.submit(job_of(1))
    run_a_step(scheduler)
    assert len(scheduler.submit(job_of(*[1] * 10_000))) == MAX_REUSED_AT_ONCE
    scheduler.submit(short)
    rounds = [run_a_step(scheduler) for _ in range(2)]
    assert [admitted for admitted, _ in rounds] == [[], short.sentences]


@pytest.mark.parametrize("seed", range(20))
def test_under_random_traffic_everyone_gets_their_own_results_once(seed):
    generator, scheduler = random.Random(seed), new_scheduler(size=1 + seed % 7, workers=2)
    held, live, answered = [{}, {}], set(), Counter()

    def take(answers):
        for job, number, found in answers:
            assert job in live
            assert found == result_of(job.sentences[number])
            answered[job, number] += 1

    for turn in range(3000):
        action, worker = generator.random(), generator.randrange(2)
        if turn < 500 and action < 0.15:
            shapes = generator.choices([([token], width, 3) for token in range(6) for width in (1, 4)], k=1 + turn % 9)
            live.add(job := JobState([Sentence(*shape) for shape in shapes]))
            take(scheduler.submit(job))
        elif turn < 500 and action < 0.25 and scheduler.jobs():
            job = min(scheduler.jobs(), key=lambda job: (len(job.sentences) * turn % 11, repr(job.sentences)))
            scheduler.cancel(job)
            live.remove(job)
        elif action < 0.7:
            plan = scheduler.plan(scheduler.batches[worker])
            take(plan.results)
            held[worker] = {ticket: each for ticket, each in held[worker].items() if ticket not in plan.release}
            held[worker] |= plan.admit
            assert sum(each.beam_size for each in held[worker].values()) <= CAPACITY.rows
        else:
            ended = [ticket for ticket in held[worker] if generator.random() < 0.5]
            take(
                scheduler.finish(scheduler.batches[worker], {each: result_of(held[worker].pop(each)) for each in ended})
            )
        running = [cache_key(running.sentence) for batch in scheduler.batches for running in batch.running.values()]
        assert len(running) == len(set(running))
    assert {answered[job, number] for job in live for number in range(len(job.sentences))} == {1}
    assert (scheduler.jobs(), held, scheduler.waiting.tokens) == (set(), [{}, {}], 0)


def test_a_reused_translation_is_the_fresh_one_whatever_was_asked_before(folder_of, monkeypatch):
    requests = [
        ("Good morning.  The house 🏠 is red. Good morning.", "de", {}),
        ("Good morning.", "fr", {}),
        ("Good morning.", "de", {"beam_size": 1}),
        (" Good morning.", "de", {"alternatives": 3}),
        ("Good morning.", "de", {"alternatives": 5}),
    ]
    seated, seat = [], Pool.seat
    monkeypatch.setattr(Pool, "seat", lambda pool, sentences: seated.extend(sentences) or seat(pool, sentences))
    replies, counts = [], []
    for size in (0, None):
        with Translator(folder_of("t5-small"), device="cpu", cache_size=size) as translator:
            seated.clear()
            replies.append([translator.translate(text, target, **options) for text, target, options in 2 * requests])
            counts.append(len(seated))
    assert replies[0] == replies[1]
    assert counts == [18, 7]  # alternatives take a second search, with the whole beam


def test_the_same_tokens_for_another_target_are_decoded_again():
    """Some families name the target language only to the decoder."""
    scheduler = new_scheduler()
    german, french = (Sentence([5, 6], 1, 3, direction) for direction in ("en:de", "en:fr"))
    scheduler.submit(JobState([german, french, german]))
    assert run_a_step(scheduler)[0] == [german, french]
