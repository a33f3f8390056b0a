"""The device dock: which device is in use, and how full it is."""

from functools import partial
from typing import Any

from qtpy.QtCore import QRectF
from qtpy.QtGui import QColor, QPainter
from qtpy.QtWidgets import QComboBox, QFormLayout, QPushButton, QSpinBox, QWidget

from ...engine import Device, Usage, format_bytes, select_device, set_memory_limit
from ...workflow.worker import Worker, drop_all_copies, release_everything
from ..editor.status import PROBLEM_STYLE, WARNING_STYLE, format_seconds, text_label
from ..preferences import saved_choices
from .monitor import Monitor, Reading

_MIB = 2**20


def describe_device(device: Device) -> str:
    kind = device.kind.upper() if device.kind in ("gpu", "cpu") else device.kind
    return f"{kind}, {format_bytes(device.memory)}: {device.name}"


def describe_usage(usage: Usage) -> str:
    in_use, cached, limit = map(format_bytes, (usage.in_use, usage.cached, usage.limit))
    on_host = f". {format_bytes(usage.host_cached)} of the computer's kept for results"
    return f"{in_use} in use, {cached} cached, of {limit}{on_host if usage.host_cached else ''}"


class MemoryBar(QWidget):
    """Memory in use, and paler, memory cached, as shares of the limit."""

    def __init__(self, height: int) -> None:
        super().__init__()
        self.shares = (0.0, 0.0)
        self.setFixedHeight(height)

    def show_usage(self, usage: Usage | None) -> None:
        held = (usage.in_use, usage.in_use + usage.cached) if usage else (0, 0)
        limit = usage.limit if usage else 1
        self.shares = (held[0] / limit, held[1] / limit)
        self.setToolTip(describe_usage(usage) if usage else "")
        self.update()

    def paintEvent(self, event: Any) -> None:  # noqa: N802
        painter = QPainter(self)
        painter.fillRect(self.rect(), QColor(128, 128, 128, 70))
        for share, opacity in zip(self.shares, (255, 100), strict=True):
            width = max(share * self.width(), 2) if share else 0
            painter.fillRect(QRectF(0, 0, width, self.height()), QColor(30, 144, 255, opacity))


class MonitoredWidget(QWidget):
    """Is told about the device for as long as it is shown."""

    def __init__(self) -> None:
        super().__init__()
        self.monitor = Monitor(self)
        self.monitor.read.connect(self.show_reading)

    def show_reading(self, reading: Reading) -> None:
        raise NotImplementedError

    def showEvent(self, event: Any) -> None:  # noqa: N802
        self.monitor.start()

    def hideEvent(self, event: Any) -> None:  # noqa: N802
        self.monitor.stop()


class DeviceLine(MonitoredWidget):
    """The device and its memory in one line."""

    def __init__(self) -> None:
        super().__init__()
        self.label, self.bar = text_label(), MemoryBar(4)
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setSpacing(2)
        form.addRow(self.label)
        form.addRow(self.bar)

    def show_reading(self, reading: Reading) -> None:
        device, usage = reading.device, reading.usage
        text = "No device: see the Device dock"
        if device is not None and usage is not None:
            text = f"{format_bytes(usage.in_use)} on {device.kind.upper()}: {device.name}"
        self.label.setText(text)
        self.label.setToolTip(reading.advice)
        self.bar.show_usage(usage)


class LimitBox(QSpinBox):
    """Steps from the limit that is in force, where that is automatic."""

    automatic = 0

    def stepBy(self, steps: int) -> None:  # noqa: N802
        step = self.singleStep()
        start = self.value() or round(self.automatic / step) * step
        self.setValue(max(start + steps * step, 0 if self.value() else step))

    def stepEnabled(self) -> Any:  # noqa: N802
        return super().stepEnabled() | self.StepEnabledFlag.StepDownEnabled


class DeviceDock(MonitoredWidget):
    """Choose the device, watch and limit its memory, and release it."""

    def __init__(self) -> None:
        super().__init__()
        self._devices: list[Device] = []
        self.chooser, self.limit, self.bar = QComboBox(), LimitBox(), MemoryBar(14)
        self.memory, self.timing, self.note = text_label(), text_label(), text_label()
        self.advice, self.release_button = text_label(), QPushButton("Release memory")
        self.device_name = text_label()
        policy = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        self.chooser.setSizeAdjustPolicy(policy)
        self.limit.setRange(0, 2**24)
        self.limit.setSingleStep(256)
        self.limit.setSuffix(" MiB")
        self.limit.setSpecialValueText("automatic")
        self.limit.setKeyboardTracking(False)
        self.limit.setValue(saved_choices().memory_limit_mib)
        self.limit.setToolTip("Larger work is done in tiles. 0 is automatic.")
        self.release_button.setToolTip("Stop all work and free the device. Layers are not touched.")
        form = QFormLayout(self)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        form.addRow("device", self.chooser)
        form.addRow(self.device_name)
        form.addRow("limit", self.limit)
        for widget in (self.bar, self.memory, self.timing, self.release_button, self.note):
            form.addRow(widget)
        form.addRow(self.advice)
        self.advice.hide()
        self.chooser.activated.connect(self.choose)
        self.limit.valueChanged.connect(self._set_limit)
        self.release_button.clicked.connect(self._release)

    def choose(self, index: int) -> None:
        device = self._devices[index]
        saved_choices().id = device.id
        self.monitor.do(partial(_switch_to, device))

    def show_reading(self, reading: Reading) -> None:
        if reading.devices != self._devices:
            self._devices = reading.devices
            self.chooser.clear()
            self.chooser.addItems(list(map(describe_device, reading.devices)))
        if reading.device in self._devices and not self.monitor.pending:
            self.chooser.setCurrentIndex(self._devices.index(reading.device))
            self.device_name.setText(self.chooser.currentText())  # which the list may cut short
        if reading.usage is not None and not (self.limit.value() or self.monitor.pending):
            self.limit.automatic = reading.usage.limit // _MIB
        self.bar.show_usage(reading.usage)
        self.memory.setText(describe_usage(reading.usage) if reading.usage else "")
        if Worker.last_timing is not None:
            title, seconds = Worker.last_timing
            self.timing.setText(f"Last: {title}, {format_seconds(seconds)}")
        if reading.note is not None:
            self.note.setText(reading.note)
        if reading.advice != self.advice.text():
            self.advice.setText(reading.advice)
            self.advice.setStyleSheet(WARNING_STYLE if reading.device else PROBLEM_STYLE)
        self.advice.setHidden(not reading.advice)

    def _set_limit(self, mebibytes: int) -> None:
        saved_choices().memory_limit_mib = mebibytes
        self.monitor.do(partial(_limit_to, mebibytes * _MIB or None))

    def _release(self) -> None:
        self.note.setText("Releasing…")
        self.monitor.do(lambda: f"Freed {format_bytes(release_everything())}.")


def _switch_to(device: Device) -> str:
    select_device(device)
    drop_all_copies(cancel=False)  # a run ends on the device where it began
    return f"Now using {device.name}."


def _limit_to(n_bytes: int | None) -> None:
    set_memory_limit(n_bytes)
    drop_all_copies(cancel=False)
