"""Which labels a table of measurements describes, and the `features` that it gives their layer."""

import weakref
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels

from ...execution import Kind
from ...execution.declaration.tables import looped_lengths
from ...workflow.graph import Event
from ...workflow.nodes import Node, Step
from .session import Session


class Subject(NamedTuple):
    """The image that a table's rows lie in, and whether their `label` is its pixels' id."""

    node: Node
    has_ids: bool


def subject_of(step: Step) -> Subject | None:
    """For a step that has a table. One that only adds columns to another has that one's subject."""
    assert step.result is not None
    table, inputs = step.result.value, step.settings.inputs
    above = [n for n in inputs if isinstance(n, Step) and n.result and n.result.kind.form == "rows"]
    images = [node for node in inputs if node.plan is not None and node.plan.has_pixels]
    for other in above:
        if not images or (other.result and _extends(table, other.result.value)):
            subject = subject_of(other)
            return subject and Subject(subject.node, subject.has_ids and "label" in table)
    if "label" in table and step.result.kind is not Kind.POINTS:
        for node in images:
            if node.plan is not None and node.plan.kind.holds_ids:
                return Subject(node, has_ids=True)
    return Subject(images[0], has_ids=False) if images else None


def labels_layer(session: Session, step: Step) -> Any:
    """The layer whose objects a step's table describes, if there is one."""
    subject = subject_of(step)
    layer = session.layer_of(subject.node) if subject and subject.has_ids else None
    return layer if isinstance(layer, Labels) else None


def _extends(table: Any, other: Any) -> bool:
    return len(table) == len(other) and set(other) <= set(table)


class _Filled(NamedTuple):
    table: Any
    looped: list[str]
    frame: dict[str, int]


class LayerFeatures:
    """Keeps each up-to-date table in its labels layer's `features`, beside the user's columns."""

    def __init__(self, session: Session) -> None:
        self._session = weakref.proxy(session)
        self._filled: weakref.WeakKeyDictionary[Any, _Filled] = weakref.WeakKeyDictionary()
        session.workflow.observe(self._on_event)
        session.dims.events.point.connect(self.update)
        session.layers.events.inserted.connect(self.update)

    def update(self, *_: Any) -> None:
        session, wanted = self._session, {}
        for step in session.workflow.steps:
            has_table = step.is_complete and step.result.kind.form == "rows"
            if has_table and (layer := labels_layer(session, step)) is not None:
                placement = session.placement_of(session.node_of(layer))
                looped = list(looped_lengths(step.result.value))
                view = placement.view(session.dims) if placement and looped else {}
                frame = {a: view[a.upper()] for a in looped if a.upper() in view}
                wanted[layer] = _Filled(step.result.value, looped, frame)
        for layer in {*self._filled, *wanted}:
            old, new = self._filled.pop(layer, None), wanted.get(layer)
            if not (old and new and old.table is new.table and old.frame == new.frame):
                own = layer.features if old is None else _without(layer.features, old)
                layer.features = own if new is None else _with(own, new)
            if new:
                self._filled[layer] = new

    def _on_event(self, event: Event, node: Node) -> None:
        if event in ("planned", "removed", "result"):
            self.update()


def _without(features: Any, filled: _Filled) -> Any:
    """The user's own columns, with those that say which object a row is about."""
    keys = ["index", *filled.looped]
    own = features.drop(columns=filled.table.columns.difference(keys), errors="ignore")
    return own if len(own.columns.difference(keys)) else {}


def _with(own: Any, filled: _Filled) -> Any:
    # napari finds an id in the column "index", and takes the last row that has it.
    features = filled.table.assign(index=filled.table["label"])
    if len(own):
        own = own if "index" in own else own.assign(index=np.arange(len(own)))
        keys = [name for name in (*filled.looped, "index") if name in own]
        own = own.drop(columns=features.columns.difference(keys), errors="ignore")
        features = features.merge(own, "outer", keys)
    is_in_view = np.ones(len(features), bool)
    for name, at in filled.frame.items():
        is_in_view &= features[name].to_numpy() == at
    return features.iloc[np.argsort(is_in_view, kind="stable")].reset_index(drop=True)
