"""Which table is in front, and the opening of the dock that shows it."""

import weakref
from typing import Any

from qtpy.QtCore import QObject, QTimer, Signal  # type: ignore[attr-defined]

from ...execution import Kind
from ...workflow.graph import Event
from ...workflow.nodes import Node, Step
from ..opening import show_dock
from .session import Session

RESULTS_DOCK = "Results"

_of_session: "weakref.WeakKeyDictionary[Session, Tables]" = weakref.WeakKeyDictionary()


def gives_rows(node: Node | None) -> bool:
    """Whether it is a step whose result is, or will be, a table of any kind."""
    known = (node.wanted or node.result) if isinstance(node, Step) else None
    return known is not None and known.kind.form == "rows"


def table_of(step: Step) -> Any:
    """Its last table, which may be out of date, or None."""
    return step.result.value if step.result and step.result.kind.form == "rows" else None


def count_of(step: Step) -> str:
    """Such as "12 objects", or nothing before the step has a table."""
    if step.result is None or (table := table_of(step)) is None:
        return ""
    count, noun = len(table), "object" if "label" in table else "row"
    if step.result.kind is Kind.POINTS:
        noun = "point"
    elif step.result.kind is Kind.TRACKS:
        count, noun = table["track"].nunique(), "track"
    return f"{count:,} {noun}{'s' * (count != 1)}{'' if step.is_complete else ' (out of date)'}"


def tables_of(session: Session) -> "Tables":
    return _of_session[session]


class Tables(QObject):
    """Editors and the batch say here which table the user is at, whether or not the dock is open.

    Attributes
    ----------
    front
        A step, or one of `others`.
    others
        Tables that no step made, such as a batch's summary.
    """

    changed = Signal()

    def __init__(self, viewer: Any, session: Session) -> None:
        super().__init__()
        self.front: Any = None
        self.others: list[Any] = []
        self._viewer, self._workflow = weakref.ref(viewer), session.workflow
        self._announced: weakref.WeakSet[Node] = weakref.WeakSet()
        self._opener = QTimer(self)
        self._opener.setSingleShot(True)
        self._opener.timeout.connect(self.open_dock)
        self._workflow.observe(self._on_event)
        _of_session[session] = self

    @property
    def all(self) -> list[Any]:
        return [*filter(gives_rows, self._workflow.steps), *self.others]

    def bring_to_front(self, table: Any) -> None:
        if table is not self.front:
            self.front = table
            self.changed.emit()

    def set_others(self, others: list[Any]) -> None:
        self.others = others
        self._settle()

    def open_dock(self) -> None:
        if (window := getattr(self._viewer(), "window", None)) and self.all:
            show_dock(window, RESULTS_DOCK).move_to_bottom()

    def _settle(self) -> None:
        if self.front not in (tables := self.all):
            self.front = tables[-1] if tables else None
        self.changed.emit()

    def _on_event(self, event: Event, node: Node) -> None:
        if event == "result" and gives_rows(node) and node not in self._announced:
            self._announced.add(node)
            self._opener.start(0)
        is_concerned = gives_rows(node) or node is self.front or event == "removed"
        if is_concerned and event not in ("preview", "status"):
            self._settle()
