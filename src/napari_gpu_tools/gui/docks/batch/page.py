"""The form, Run, and the review, as one page."""

from collections.abc import Callable

from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget

from ...editor.scrolling import ScrollingPage
from ...editor.status import PROBLEM_STYLE, WARNING_STYLE, text_label
from ...session import Session
from .form import FolderForm, in_form_words
from .offer import Offer
from .progress import BatchBar
from .review import Review


class BatchPage(ScrollingPage):
    def __init__(self, session: Session, offer: Callable[[], Offer]) -> None:
        page = QWidget()
        column = QVBoxLayout(page)
        super().__init__(page)
        self._offer = offer
        self.description, self.warnings = text_label(), text_label(style=WARNING_STYLE)
        self.form, self.run_button, self.bar = FolderForm(), QPushButton("Run"), BatchBar()
        self.message, self.review = text_label(), Review(session)
        column.setContentsMargins(0, 4, 0, 0)
        column.setSpacing(4)
        for part in (self.description, self.warnings, self.form, self.run_button, self.bar):
            column.addWidget(part)
        column.addWidget(self.message)
        column.addWidget(self.review, 1)
        column.addStretch()
        self.message.hide()
        self.run_button.clicked.connect(self.run)
        self.form.surveyed.connect(self._on_surveyed)
        self.bar.ended.connect(self._on_ended)

    def run(self) -> None:
        if self.bar.is_running or (recipe := self._offer().recipe) is None:
            return
        try:
            batch = self.form.batch(recipe)
        except ValueError as error:
            self._tell(str(error), PROBLEM_STYLE)
            return
        self.review.open(None)  # Windows cannot replace a file that a layer has open
        self.bar.start(batch)
        self._tell("")
        self.refresh()

    def refresh(self) -> None:
        offer, is_running = self._offer(), self.bar.is_running
        self.description.setText(offer.description)
        self.warnings.setText(in_form_words("\n".join(offer.warnings)))
        self.warnings.setHidden(not offer.warnings)
        self.form.setEnabled(not is_running)
        self.run_button.setHidden(is_running)
        self.run_button.setEnabled(offer.recipe is not None and not is_running)

    def _tell(self, text: str, style: str = "") -> None:
        self.message.setText(in_form_words(text))
        self.message.setStyleSheet(style)
        self.message.setHidden(not text)

    def _on_surveyed(self) -> None:
        out, run = self.form.out_path, self.review.run
        is_listed = out is not None and run is not None and run.record.out == out.resolve()
        if not (is_listed or self.bar.is_running or self.review.is_busy):
            self.review.open(out)

    def _on_ended(self, account: str, has_failed: bool) -> None:
        self._tell(account, PROBLEM_STYLE if has_failed else WARNING_STYLE * ("\n" in account))
        self.form.overwrite.setChecked(False)  # so that the next Run goes on from this one
        self.review.open(self.form.out_path, is_fresh=True)
        self.refresh()
