"""The benchmarks run from end to end on a tiny model. What they measure is not judged here."""

import threading

import pytest

from benchmarks import gpu
from benchmarks.tags import judge_terms
from benchmarks.traffic import Traffic, percentile


@pytest.mark.slow
def test_the_gpu_benchmark_reports_every_part(folder_of, capsys, monkeypatch):
    monkeypatch.setattr(gpu, "RUNS", 1)
    monkeypatch.setattr(gpu, "PEER_BATCHES", (4,))
    with pytest.raises(SystemExit):
        gpu.main(["--device", "cpu", "--precision", "fp32", "--model", str(folder_of("marian")), "--sentences", "3"])
    printed = capsys.readouterr().out
    for line in ("| Beam 4 | 0.0000 | 3 of 3 |", "| One step of one sentence |", "| Beam 4 | transformers |"):
        assert line in printed


def test_callers_wait_for_their_replies_and_arrivals_do_not():
    everyone = threading.Barrier(20, timeout=60)
    arrivals = Traffic("", 1, rate=1000).drive(lambda inputs: [everyone.wait() * 0 + inputs[0]], range(20))
    assert (arrivals.outputs, len(arrivals.latencies)) == (list(range(20)), 20)

    three, senders = threading.Barrier(3, timeout=60), set()
    Traffic("", 1, callers=3).drive(lambda inputs: [senders.add(threading.get_ident()), three.wait()], range(12))
    assert len(senders) == 3
    assert Traffic("", 1).drive(lambda inputs: [len(inputs)], range(12)).outputs == [12]


def test_percentiles_are_by_nearest_rank():
    assert [percentile(range(200, 0, -1), percent) for percent in (50, 99, 100)] == [100, 198, 200]
    assert percentile([7], 50) == 7


def test_a_tagged_term_is_matched_by_its_text_and_not_by_its_id():
    reference = '<g id="1">Prix</g> et <g id="2">coûts</g> des <g id="3">mesures</g> <g id="4">vertes</g>'
    translation = '<g id="1">Coûts</g> et <g id="2">prix</g> <g id="3">des mesures</g> ouvertes'
    judged = {term.text: term.is_exact for term in judge_terms(translation, reference)}
    assert judged == {"prix": True, "coûts": True, "mesures": False}
