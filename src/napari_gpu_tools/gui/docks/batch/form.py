"""Where a batch's images and results are, with a count of what it would find."""

import glob
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QTimer, Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import (
    QCheckBox,
    QFileDialog,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QWidget,
)

from ....batch.name_pattern import CHANNEL, NamePattern
from ....batch.outcome import BatchError
from ....batch.runner import Batch
from ....batch.stages import Process
from ....batch.survey import Survey, guess_channel_pattern, survey
from ....execution.axes import resolve_axes
from ...editor.status import PROBLEM_STYLE, WARNING_STYLE, text_label
from ..background import Background

_TYPING_MILLISECONDS = 300
_CONTROLS = {"--recursive": "Subfolders", "--overwrite": "Overwrite", "--axes": "Axes"}
_PATTERN_HELP = (
    "<p><b>*.tif</b> takes only those files.</p><p><b>{well}_w{channel}.tif</b> also makes a "
    "column of each part in braces, and joins files that differ only in {channel}.</p>"
)


def in_form_words(message: str) -> str:
    """With the form's controls in place of the command's options."""
    for option, control in _CONTROLS.items():
        message = message.replace(option, control)
    return message


class FolderForm(QWidget):
    """`surveyed` is sent when the count has caught up with the fields."""

    surveyed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.folder, self.pattern, self.axes, self.out = (QLineEdit() for _ in range(4))
        self.subfolders, self.overwrite = QCheckBox("Subfolders"), QCheckBox("Overwrite")
        self.pair = QCheckBox("Pair channels")
        self.folder_button, self.out_button = QPushButton("…"), QPushButton("…")
        self.found = text_label()
        self.survey: Survey | None = None
        self._counter, self._timer = Background(self), QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self.count)
        self._suggested_out = ""
        self._lay_out()
        self.folder.textChanged.connect(self._suggest_out)
        for field in (self.folder, self.pattern, self.axes, self.out):
            field.textChanged.connect(self._on_edited)
        self.subfolders.toggled.connect(self._on_edited)
        self.pair.clicked.connect(self._on_pair)
        self.folder_button.clicked.connect(self._ask_for_folder)
        self.out_button.clicked.connect(self._ask_for_out)

    @property
    def is_counting(self) -> bool:
        return self._timer.isActive() or self._counter.is_busy

    @property
    def out_path(self) -> Path | None:
        return Path(self.out.text()).expanduser() if self.out.text() else None

    def batch(self, process: Process) -> Batch:
        """Raises a `ValueError` that names the field to mend."""
        if not self.folder.text() or self.out_path is None:
            raise ValueError(
                f"Choose a folder {'for the results' if self.folder.text() else 'of images'}."
            )
        text, folder = self.pattern.text().strip(), Path(self.folder.text()).expanduser()
        is_deep, axes = self.subfolders.isChecked(), self.axes.text().strip().upper() or None
        try:
            pattern = NamePattern(text) if "{" in text or "}" in text else None
        except ValueError as error:
            raise ValueError(f"The pattern {error}") from None
        if text and pattern is None:  # a plain wildcard
            folder = Path(glob.escape(str(folder)), "**" * is_deep, text)
        return Batch(
            process,
            [str(folder)],
            self.out_path,
            axes=axes and resolve_axes(axes, (1,) * len(axes)),
            recursive=is_deep,
            pattern=pattern,
            overwrite=self.overwrite.isChecked(),
        )

    def count(self) -> None:
        self._timer.stop()
        try:
            self._counter.start(partial(survey, self.batch(_nothing)), self._show_count)
        except ValueError as error:
            self._counter.forget()
            self._tell(str(error), PROBLEM_STYLE * bool(self.folder.text()))
            self.surveyed.emit()

    def _lay_out(self) -> None:
        self.pattern.setPlaceholderText("all images")
        self.pattern.setToolTip(_PATTERN_HELP)
        self.axes.setPlaceholderText("as recorded")
        self.axes.setToolTip("<p>Such as TYX, for files that name no axes, or the wrong ones.</p>")
        self.pair.setToolTip(
            "<p>Each channel is a file. The pattern is guessed from the names.</p>"
        )
        self.overwrite.setToolTip(
            "<p>Do every file again. Without this, a run goes on where the last one stopped.</p>"
        )
        self.folder_button.setToolTip("Choose the folder of images")
        self.out_button.setToolTip("Choose a folder for the results")
        boxes, last = QHBoxLayout(), QHBoxLayout()
        boxes.addWidget(self.subfolders)
        boxes.addWidget(self.pair)
        last.addWidget(self.axes, 1)
        last.addWidget(self.overwrite)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        for row, name in ((0, "Images"), (1, "Pattern"), (4, "Results"), (5, "Axes")):
            grid.addWidget(QLabel(name), row, 0)
        for row, field, button in (
            (0, self.folder, self.folder_button),
            (4, self.out, self.out_button),
        ):
            grid.addWidget(field, row, 1)
            grid.addWidget(button, row, 2)
        grid.addWidget(self.pattern, 1, 1, 1, 2)
        grid.addLayout(boxes, 2, 1, 1, 2)
        grid.addWidget(self.found, 3, 0, 1, 3)
        grid.addLayout(last, 5, 1, 1, 2)
        self.found.hide()

    def _tell(self, text: str, style: str = "") -> None:
        self.found.setText(in_form_words(text))
        self.found.setStyleSheet(style)
        self.found.setHidden(not text)

    def _show_count(self, counted: Future[Survey]) -> None:
        try:
            self.survey = found = counted.result()
        except (BatchError, OSError, ValueError) as error:
            self._tell(str(error), PROBLEM_STYLE)
        else:
            lines = [str(found), *found.passed_over]
            self._tell("\n".join(lines), WARNING_STYLE * bool(found.incomplete))
        self.surveyed.emit()

    def _on_edited(self) -> None:
        self.survey = None
        self._counter.forget()
        self.pair.setChecked(f"{{{CHANNEL}" in self.pattern.text().lower())
        self._timer.start(_TYPING_MILLISECONDS)

    def _on_pair(self, is_wanted: bool) -> None:
        if not is_wanted:
            self.pattern.clear()
        elif self.survey and (text := guess_channel_pattern(self.survey.files)):
            self.pattern.setText(text)
        else:
            self.pair.setChecked(False)
            example = "{well}_w{channel}.tif"
            self._tell(
                f"The names show no channels. Type a pattern such as {example}", WARNING_STYLE
            )

    def _suggest_out(self, folder: str) -> None:
        """Beside the images, unless the user has chosen another place."""
        if self.out.text() == self._suggested_out:
            self._suggested_out = f"{Path(folder)}-results" if Path(folder).name else ""
            self.out.setText(self._suggested_out)

    def _ask_for_folder(self) -> None:
        self._ask(self.folder, self.folder_button)

    def _ask_for_out(self) -> None:
        self._ask(self.out, self.out_button)

    def _ask(self, field: QLineEdit, button: QPushButton) -> None:
        start = str(Path(self.folder.text()).parent)
        if name := QFileDialog.getExistingDirectory(self, button.toolTip(), start):
            field.setText(name)


def _nothing(image: Any) -> dict[str, Any]:
    return {}
