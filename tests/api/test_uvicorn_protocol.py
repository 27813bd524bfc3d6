"""`GuardedProtocol` and `Server` extend parts of uvicorn that are not public. These tests say when those change."""

import hashlib
import inspect

import pytest
import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from dragoman.api.uvicorn_protocol import GuardedProtocol

REVIEWED = [
    (HttpToolsProtocol, "94a148c66b4a"),
    (RequestResponseCycle, "e67d470d435d"),
    (uvicorn.Server.shutdown, "287fcc765b4f"),
]


@pytest.mark.parametrize(("code", "digest"), REVIEWED, ids=[code.__qualname__ for code, _ in REVIEWED])
def test_uvicorns_code_is_that_which_was_reviewed(code, digest):
    current = hashlib.sha256(inspect.getsource(code).encode()).hexdigest()[:12]
    assert current == digest, (
        f"{code.__qualname__} has changed in uvicorn {uvicorn.__version__}. Check api/uvicorn_protocol.py and "
        f"api/server.py against the new code, run tests/api, and then put {current!r} in this test."
    )


def test_only_these_private_methods_are_overridden():
    private = {name for name in vars(GuardedProtocol) if name.startswith("_") and not name.endswith("__")}
    assert private & vars(HttpToolsProtocol).keys() == {"_should_upgrade", "_start_asgi_task"}
