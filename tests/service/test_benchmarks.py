"""The benchmarks run from end to end on a tiny model. What they measure is not judged here."""

import pytest

from benchmarks import gpu


def test_the_gpu_benchmark_reports_every_part(folder_of, capsys, monkeypatch):
    monkeypatch.setattr(gpu, "RUNS", 1)
    monkeypatch.setattr(gpu, "PEER_BATCHES", (4,))
    with pytest.raises(SystemExit):
        gpu.main(["--device", "cpu", "--precision", "fp32", "--model", str(folder_of("marian")), "--sentences", "3"])
    printed = capsys.readouterr().out
    for line in ("| Beam 4 | 0.0000 | 3 of 3 |", "| One step of one sentence |", "| Beam 4 | transformers |"):
        assert line in printed
