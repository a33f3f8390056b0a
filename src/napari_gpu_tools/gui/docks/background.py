"""Reading and writing files without holding up Qt's thread."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from qtpy.QtCore import QObject, QTimer

_POLL_MILLISECONDS = 20

Finish = Callable[[Future[Any]], None]


class Background(QObject):
    """Does one job at a time on a thread. Of those that wait, only the newest is done.

    Parameters
    ----------
    delays_exit
        Whether Python waits for a job before it exits, as it must for one that writes.
    """

    def __init__(self, parent: Any, delays_exit: bool = False) -> None:
        super().__init__(parent)
        self._delays_exit = delays_exit
        self._running: tuple[Future[Any], Finish | None] | None = None
        self._waiting: tuple[Callable[[], Any], Finish] | None = None
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    def start(self, work: Callable[[], Any], finish: Finish) -> None:
        """`finish` is called on Qt's thread, unless a newer job has come by then."""
        if self._running is not None:
            self.forget()
            self._waiting = work, finish
            return
        future: Future[Any] = Future()
        self._running = future, finish
        threading.Thread(target=_fill, args=(future, work), daemon=not self._delays_exit).start()
        self._timer.start(_POLL_MILLISECONDS)

    def forget(self) -> None:
        self._running, self._waiting = self._running and (self._running[0], None), None

    def _poll(self) -> None:
        if self._running is not None and self._running[0].done():
            (future, finish), waiting = self._running, self._waiting
            self._running = self._waiting = None
            self._timer.stop()
            if waiting is not None:
                self.start(*waiting)
            elif finish is not None:
                finish(future)


def _fill(future: Future[Any], work: Callable[[], Any]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)
