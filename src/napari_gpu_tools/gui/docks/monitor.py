"""Looks at the device off the Qt thread, since opening or asking it can block."""

import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from qtpy.QtCore import QObject, Qt, QTimer, Signal  # type: ignore[attr-defined]

from ...engine import Device, DeviceError, Usage, diagnose, get_device, list_devices, usage
from ...workflow.worker import explain
from ..preferences import restore_device

_POLL_MILLISECONDS = 400
_thread = ThreadPoolExecutor(1, "gpu-tools-device")


@dataclass(frozen=True)
class Reading:
    """`advice` says why there is no device or no GPU, and `note` what an action came to."""

    devices: list[Device]
    device: Device | None
    usage: Usage | None
    advice: str
    note: str | None = None


class Monitor(QObject):
    """Emits `read` with a `Reading` a few times a second while it is started."""

    read = Signal(object)
    _arrived = Signal(object)

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self.pending = 0
        self._advice: str | None = None
        self._timer = QTimer(self)
        self._timer.setInterval(_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)
        self._arrived.connect(self._on_arrived, Qt.ConnectionType.QueuedConnection)
        _thread.submit(restore_device())

    def start(self) -> None:
        self._timer.start()
        self._poll()

    def stop(self) -> None:
        self._timer.stop()

    def do(self, action: Callable[[], Any]) -> None:
        """Act on the device, then read it. Text that the action returns becomes the note."""
        self.pending += 1
        _thread.submit(self._act_and_read, action)

    def _poll(self) -> None:
        if not self.pending:
            self.do(lambda: None)

    def _act_and_read(self, action: Callable[[], Any]) -> None:
        try:
            note = action()
        except (DeviceError, TypeError, ValueError) as error:
            note = explain(error)
        devices: list[Device] = []
        try:
            devices = list_devices()
            self._advice = diagnose(devices) if self._advice is None else self._advice
            reading = Reading(devices, get_device(), usage(), self._advice, note)
        except (DeviceError, ValueError) as error:
            reading = Reading(devices, None, None, explain(error), note)
        with contextlib.suppress(RuntimeError):  # the dock was closed meanwhile
            self._arrived.emit(reading)

    def _on_arrived(self, reading: Reading) -> None:
        self.pending -= 1
        self.read.emit(reading)
