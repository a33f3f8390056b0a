"""What a table of measurements does to its labels layer: it fills `features`, and finds objects."""

import weakref
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels

from ...execution.axes import spatial_axes
from ...workflow.graph import Event
from ...workflow.nodes import Node, Step
from .session import Session
from .sources import unit_ratio


def labels_layer(session: Session, step: Step) -> Any:
    """The layer whose objects a step measures, if there is one."""
    layer = session.layer_of(step.settings.source)
    return layer if isinstance(layer, Labels) else None


def show_object(session: Session, step: Step, row: int) -> None:
    """Move the sliders and the camera to the object in one row of a complete step's table."""
    source, outcome = step.settings.source, step.result
    placement = session.placement_of(source) if source else None
    if outcome is None or placement is None:
        return
    table, image, dims = outcome.value, outcome.image, session.dims
    place = {a.upper(): float(table[a].iloc[row]) for a in _looped(step)}
    for axis, letter in enumerate(spatial_axes(image.axes or "")):
        size = image.spacing[axis] if step.settings.in_units and image.spacing else 1
        place[letter] = round(table[f"centroid_{letter.lower()}"].iloc[row] / size)
    world = (placement.to_world @ [*[place.get(a, 0) for a in placement.axes], 1])[:-1]
    point = list(dims.point)
    for at in range(1, min(len(world), len(point)) + 1):
        ratio = unit_ratio(placement.physical.units[-at], dims.units[-at]) if dims.units else 1
        if placement.axes[len(world) - at] in place:  # not along an axis that the labels lack
            point[-at] = world[-at] * ratio
    dims.point = point
    session.camera.center = [point[axis] for axis in dims.displayed]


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
            has_table = (
                step.is_complete and step.result.kind == "table" and "label" in step.result.value
            )
            if has_table and (layer := labels_layer(session, step)) is not None:
                placement, looped = session.placement_of(step.settings.source), _looped(step)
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


def _looped(step: Step) -> list[str]:
    """The table's columns for the looped axes, which come first."""
    names = list(step.result.value) if step.result else ["label"]
    return names[: names.index("label")]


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
