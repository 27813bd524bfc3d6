"""A real `dragoman serve` process on a free loopback port. The tests use it too."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from dragoman.catalog.stand_ins import BUNDLED, PINNED_T5_SMALL

# Naming the models gives the same results wherever the catalogue's own can be downloaded.
SMALL_MODELS = [argument for name in (PINNED_T5_SMALL, *BUNDLED) for argument in ("--model", name)]
COMMAND = (sys.executable, "-m", "dragoman")
START_SECONDS = 600  # a first start downloads and compiles


class ServerProcess:
    def __init__(self, *arguments: str, env: Mapping[str, str] | None = None, command: Sequence[str] = COMMAND) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        # The caller's own settings must not leak in, but compiled kernels are worth sharing.
        inherited = {name: value for name, value in os.environ.items() if not re.match("DRAGOMAN_(?!KERNEL)", name)}
        command = [*command, "serve", "--port", "0", "--cache-size", "0", *arguments]
        self.started = time.monotonic()
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env={**inherited, **(env or {})})

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace")

    @property
    def url(self) -> str:
        """The server's URL. It waits only until the port is open, and not until the models are loaded."""
        return self._wait_for(r"Listening on (http://\S+),")[1]

    def wait_until_ready(self) -> Self:
        self._wait_for("Ready after")
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.kill()
        self.process.wait()
        self._folder.cleanup()

    def _wait_for(self, pattern: str) -> re.Match[str]:
        while not (found := re.search(pattern, self.log)):
            if self.process.poll() is not None or time.monotonic() - self.started > START_SECONDS:
                raise RuntimeError(f"The server did not start:\n{self.log}")
            time.sleep(0.02)
        return found
