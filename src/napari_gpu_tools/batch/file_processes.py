"""Processes that read and write a long run's small files, and so leave Python to `process`.

Only one thread runs Python at a time, and a small file takes more of it than a GPU's work on that
file does. They are an aid only: what none of them is free or able to do, the calling thread does.
"""

import os
import pickle
import select
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..engine import host_array
from .link import Link, link_ends

_CAN_START = hasattr(os, "memfd_create") and not getattr(sys, "frozen", False)
_COUNT = min(12, (os.cpu_count() or 1) // 4 * 3) * _CAN_START
_IDLE_SECONDS = 30  # they wait this long for another run, and then end
_PAUSED = "paused"

_running: set[Link] = set()
_idle: deque[Link] = deque()


def start() -> None:
    """In the background. Each is used once it is ready."""
    for _ in range(_COUNT - len(_running)):
        try:
            own_end, other_end = link_ends()
        except OSError:  # a sandbox may forbid shared memory
            return
        _running.add(link := Link(*own_end, host_array))  # pooled memory goes to a card fastest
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
        link.send((function, arguments, wait is not None))
        while (answer := link.receive()) == _PAUSED and wait:
            wait()
            link.send(None)
    except pickle.PicklingError:
        answer = None
    except (EOFError, OSError):
        link.socket.close()
        return None
    _idle.append(link)
    return answer


def serve() -> None:
    """What the other process runs."""
    import tifffile  # noqa: F401 (before it says that it is ready)

    def pause() -> None:
        link.send(_PAUSED)
        link.receive()  # this fails if the run has been killed

    link = Link(int(sys.argv[1]), int(sys.argv[2]))
    arrivals = select.poll()
    arrivals.register(link.socket, select.POLLIN)
    with link.socket, suppress(EOFError, ConnectionError):
        link.send(None)
        while arrivals.poll(1000 * _IDLE_SECONDS):
            function, arguments, may_pause = link.receive()
            try:
                link.send(function(*arguments, *[pause] * may_pause))
            except pickle.PicklingError:
                link.send(None)
            del arguments


def _keep(link: Link, other_end: tuple[int, int]) -> None:
    """Run one process from its start to its end."""
    try:
        with _spawn(other_end):  # which waits for its end
            link.receive()
            _idle.append(link)
        with suppress(ValueError):  # a thread that has it finds that it has ended
            _idle.remove(link)
            link.socket.close()
    except (EOFError, OSError):
        link.socket.close()
    _running.discard(link)


def _spawn(descriptors: tuple[int, int]) -> "subprocess.Popen[bytes]":
    code = f"import {__name__} as files; files.serve()"
    paths = os.pathsep.join([str(Path(path).absolute()) for path in sys.path])
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", code, *map(str, descriptors)],
            stdin=subprocess.DEVNULL,
            cwd=os.sep,
            # NumPy would start a thread for each core in each of them.
            env=os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"},
            pass_fds=descriptors,
            start_new_session=True,  # so that files under way are still saved after Ctrl-C
        )
    finally:
        for descriptor in descriptors:
            os.close(descriptor)
