import inspect

import pytest

from dragoman.budget import Footprint, divide_memory
from dragoman.cli.serve import serve
from dragoman.errors import DragomanError
from dragoman.settings import ServerSettings


def test_every_setting_is_a_flag():
    assert set(inspect.signature(serve).parameters) - {"context"} == set(ServerSettings.model_fields)


def test_flags_win_over_variables_and_lists_are_comma_separated(monkeypatch):
    for name, value in {
        "MODEL": "a/b, c",
        "PORT": "9000",
        "TIMEOUT": "5",
        "MEMORY": "2GB",
        "PAIR": "de:en",
        "THREADS": "",
    }.items():
        monkeypatch.setenv(f"DRAGOMAN_{name}", value)
    settings = ServerSettings.read(port=9001, timeout=None)
    assert (settings.model, settings.pair, settings.port) == (["a/b", "c"], ["de:en"], 9001)
    assert (settings.timeout, settings.memory, settings.threads) == (5, 2 * 10**9, None)


def test_the_port_that_kubernetes_injects_is_ignored(monkeypatch):
    monkeypatch.setenv("DRAGOMAN_PORT", "tcp://10.0.0.1:80")
    assert ServerSettings.read().port == 8000


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("API_KEY", ""),
        ("API_KEY", "a,"),
        ("PORT", "http"),
        ("DEVICE", "gpu"),
        ("MEMORY", "lots"),
        ("PAIR", "de-en"),
        ("THREADS", "0"),
        ("TIMEOUT", "nan"),
    ],
)
def test_a_bad_variable_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"DRAGOMAN_{name}", value)
    with pytest.raises(DragomanError, match=f"DRAGOMAN_{name}"):
        ServerSettings.read()


MODELS = [Footprint(100 * 10**6, 200_000, 512), Footprint(20 * 10**6, 50_000, 128)]


@pytest.mark.parametrize("memory", [243 * 10**6, 10**9, 10**12])
def test_weights_and_caches_stay_within_the_budget(memory):
    shares = list(zip(MODELS, divide_memory(MODELS, 2, memory), strict=True))
    assert sum(model.weight_bytes + 2 * share.blocks * model.block_bytes for model, share in shares) <= memory
    assert all(model.fewest_blocks <= share.blocks <= model.most_blocks for model, share in shares)


def test_too_small_a_budget_says_what_is_needed():
    with pytest.raises(DragomanError, match="243 MB"):
        divide_memory(MODELS, 2, 242 * 10**6)
