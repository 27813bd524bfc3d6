"""Start a front end's process, with a channel, and with a socket of its own on each of the server's ports.

The sockets share their ports through `SO_REUSEPORT`, so Linux spreads connections evenly among the front ends. If they
all accepted from one socket, the quickest would take most of a client's pool of connections, and keep it.
"""

import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from dragoman.api.server import BACKLOG
from dragoman.frontends.metrics import FOLDER_VARIABLE


class Address(NamedTuple):
    family: socket.AddressFamily
    name: Any  # as `getsockname` gives it


def launch(
    addresses: Sequence[Address], metrics_folder: str, *, listens: bool
) -> tuple["subprocess.Popen[bytes]", socket.socket]:
    """Return the process, and this end of its channel. If it `listens`, connections queue for it from now on."""
    environment = os.environ | {
        FOLDER_VARIABLE: metrics_folder,
        "PYTHONPATH": os.pathsep.join(sys.path),  # with -P, it imports the very code that this process runs
        "OMP_NUM_THREADS": "1",  # or NumPy would start a thread for each core, in each front end
    }
    with ExitStack() as inherited:
        ours, theirs = socket.socketpair()
        sockets = [inherited.enter_context(theirs), *(inherited.enter_context(_bind(address)) for address in addresses)]
        for listener in sockets[1:] if listens else ():
            listener.listen(BACKLOG)
        numbers = [inheritable.fileno() for inheritable in sockets]
        command = [sys.executable, "-P", "-m", "dragoman.frontends", *map(str, numbers)]
        # In a process group of its own, it gets a terminal's Ctrl-C only once, from the supervisor.
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, pass_fds=numbers, env=environment, process_group=0
        )
    return process, ours


def _bind(address: Address) -> socket.socket:
    bound = socket.socket(address.family)
    for level, option in (
        (socket.SOL_SOCKET, socket.SO_REUSEADDR),
        (socket.SOL_SOCKET, socket.SO_REUSEPORT),
        (socket.IPPROTO_TCP, socket.TCP_NODELAY),
    ):
        bound.setsockopt(level, option, 1)
    if address.family == socket.AF_INET6:
        bound.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)  # as a server with one process has it
    bound.bind(address.name)
    return bound
