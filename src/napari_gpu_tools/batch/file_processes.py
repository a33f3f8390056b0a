"""Processes that read and write a long run's small files, and so leave Python to `process`.

Only one thread runs Python at a time, and a small file takes more of it than a GPU's work on that
file does. They are an aid only: what none of them is free or able to do, the calling thread does.
"""

import os
import pickle
import select
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..engine import host_array
from .messages import receive, send

_CAN_START = os.name == "posix" and not getattr(sys, "frozen", False)
_COUNT = min(8, (os.cpu_count() or 1) // 4 * 2) * _CAN_START
_IDLE_SECONDS = 30  # they wait this long for another run, and then end
_PAUSED = "paused"

_running: set[socket.socket] = set()
_idle: deque[socket.socket] = deque()


def start() -> None:
    """In the background. Each is used once it is ready."""
    for _ in range(_COUNT - len(_running)):
        link, other_end = socket.socketpair()
        _running.add(link)
        threading.Thread(target=_keep, args=(link, other_end), daemon=True).start()


def elsewhere(
    function: Callable[..., Any], *arguments: Any, wait: Callable[[], Any] | None = None
) -> Any:
    """What one of our functions returns in an idle process, or None if none could run it.

    With `wait`, the function gets a last argument, which pauses it while `wait` is called here.
    """
    try:
        link = _idle.pop()
    except IndexError:
        return None
    try:
        send(link, (function, arguments, wait is not None))
        while (answer := receive(link, _pooled_bytes)) == _PAUSED and wait:
            wait()
            send(link, None)
    except pickle.PicklingError:
        answer = None
    except (EOFError, OSError):
        link.close()
        return None
    _idle.append(link)
    return answer


def serve() -> None:
    """What the other process runs."""
    import tifffile  # noqa: F401 (before it says that it is ready)

    def pause() -> None:
        send(link, _PAUSED)
        receive(link)  # this fails if the run has been killed

    with socket.socket(fileno=0) as link, suppress(EOFError, ConnectionError):
        send(link, None)
        while select.select([link], [], [], _IDLE_SECONDS)[0]:
            function, arguments, may_pause = receive(link)
            try:
                send(link, function(*arguments, *[pause] * may_pause))
            except pickle.PicklingError:
                send(link, None)
            del arguments


def _keep(link: socket.socket, other_end: socket.socket) -> None:
    """Run one process from its start to its end."""
    command = [sys.executable, "-P", "-c", f"import {__name__} as files; files.serve()"]
    paths = os.pathsep.join([str(Path(path).absolute()) for path in sys.path])
    options: dict[str, Any] = {"env": os.environ | {"PYTHONPATH": paths}, "cwd": os.sep}
    try:
        with other_end:
            # Apart from the terminal, so that files under way are still saved after Ctrl-C.
            process = subprocess.Popen(
                command, stdin=other_end.fileno(), start_new_session=True, **options
            )
        with process:  # which waits for its end
            receive(link)
            _idle.append(link)
        with suppress(ValueError):  # a thread that has it finds that it has ended
            _idle.remove(link)
            link.close()
    except (EOFError, OSError):
        link.close()
    _running.discard(link)


def _pooled_bytes(count: int) -> Any:
    return host_array((count,), np.uint8)  # which go to the device fastest
