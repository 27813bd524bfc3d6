import inspect

import pytest

from dragoman.cli.serve import serve
from dragoman.errors import DragomanError
from dragoman.settings import ServerSettings


def test_every_setting_is_a_flag_of_serve():
    assert set(inspect.signature(serve).parameters) - {"context"} == set(ServerSettings.model_fields)


def test_flags_win_over_variables_and_lists_are_comma_separated(monkeypatch):
    variables = {"MODEL": "a/b, c", "PORT": "9000", "TIMEOUT": "5", "MEMORY": "2GB", "PAIR": "de:en", "THREADS": ""}
    for name, value in variables.items():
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
        ("GPU_BACKEND", "graphs"),
        ("MEMORY", "lots"),
        ("PAIR", "de-en"),
        ("THREADS", "0"),
        ("TIMEOUT", "nan"),
        ("DRAIN_TIMEOUT", "inf"),
        ("LIBRETRANSLATE_PORT", "65536"),
    ],
)
def test_a_bad_variable_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"DRAGOMAN_{name}", value)
    with pytest.raises(DragomanError, match=f"DRAGOMAN_{name}"):
        ServerSettings.read()
