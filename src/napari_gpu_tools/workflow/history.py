"""Undo and redo, in which one gesture is one entry."""

import time
from collections.abc import Hashable

from .nodes import Node, Settings, Step

State = dict[Step, Settings]

_ONE_GESTURE_SECONDS = 1.5  # edits of one value that follow each other sooner are undone together
_MOST_UNDOS = 200


class History:
    def __init__(self) -> None:
        self.undos: list[State] = []
        self.redos: list[State] = []
        self._gesture: tuple[Hashable, float] = (None, 0.0)
        self._drag: object | None = None

    def begin_drag(self) -> None:
        """All edits until `end_drag` are undone together, however long they take."""
        self._drag = self._drag or object()

    def end_drag(self) -> None:
        self._drag = None

    def note(self, state: State, gesture: Hashable = None) -> None:
        """Keep the state before an edit, unless the edit goes on with the last one's gesture."""
        last, then = self._gesture
        gesture, now = self._gesture = (self._drag or gesture, time.monotonic())
        is_late = self._drag is None and now - then > _ONE_GESTURE_SECONDS
        if gesture is None or gesture != last or is_late:
            self.undos = [*self.undos[-_MOST_UNDOS:], state]
        self.redos = []

    def travel(self, present: State, is_back: bool) -> State | None:
        """The state to go to, if there is one."""
        origin, destination = (self.undos, self.redos) if is_back else (self.redos, self.undos)
        if not origin:
            return None
        self._gesture = (None, 0.0)
        destination.append(present)
        return origin.pop()

    def mentions(self, node: Node) -> bool:
        states = (*self.undos, *self.redos)
        return any(node in settings.inputs for state in states for settings in state.values())

    def clear(self) -> None:
        self.undos, self.redos, self._gesture = [], [], (None, 0.0)
