"""A Shapes layer as regions to measure, or as a crop. Both follow the shapes as they are moved."""

from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Shapes
from numpy.typing import NDArray

from ...execution import Image
from ...execution.axes import spatial_axes
from ...ops.transform.crop import Crop
from ...workflow.graph import Event
from ...workflow.nodes import Node, Settings, Source, Step
from .session import Session

_AREAS = ("rectangle", "ellipse", "polygon")


def areas_of(layer: Any) -> list[int]:
    """The numbers of a layer's shapes that enclose something."""
    kinds = layer.shape_type if isinstance(layer, Shapes) else []
    return [at for at, kind in enumerate(kinds) if kind in _AREAS]


class Regions:
    """An outline counts in every plane and frame, whichever it was drawn in."""

    def __init__(self, session: Session) -> None:
        self._session, self._workflow = session, session.workflow
        self._shapes: dict[Node, Any] = {}  # the layer that each drawn source or crop follows
        self._workflow.observe(self._on_event)
        session.layers.events.removed.connect(self._on_layer_removed)

    def as_labels(self, shapes: Any, host: Source) -> Source:
        """On the host's pixels. Label 1 is the first shape, and a later one covers an earlier."""
        for node, layer in self._shapes.items():
            if layer is shapes and isinstance(node, Source) and node.lies_on is host:
                return node
        source = Source(shapes.name)
        source.lies_on, source.is_drawn = host, True
        self._workflow.include(source, self._labels(shapes, host), "labels")
        self._follow(source, shapes)
        return source

    def crop(self, shapes: Any, node: Node) -> Step:
        """To the box around all the shapes."""
        step = self._session.add_step(Crop, Settings(node, self._box(shapes, node)))
        self._follow(step, shapes)
        return step

    def _follow(self, node: Node, shapes: Any) -> None:
        self._shapes[node] = shapes
        shapes.events.data.connect(self._on_drawn)
        if (shapes.face_color == 1).all():  # napari's white, which would hide what is inside
            shapes.face_color = shapes.current_face_color = "transparent"
            shapes.edge_color = shapes.current_edge_color = "yellow"

    def _outlines(self, shapes: Any, node: Node) -> list[NDArray[np.float64]]:
        """Each shape's vertices, as rows and columns of the node's pixels."""
        placement = self._session.placement_of(node)
        if placement is None or not {"Y", "X"} <= set(placement.axes):
            raise ValueError(f"{node.name} has no plane of Y and X for shapes to lie in.")
        plane = [placement.axes.index(letter) for letter in "YX"]
        inverse, ndim = np.linalg.inv(placement.to_world), len(placement.to_world) - 1
        outlines = []
        for vertices in shapes.data:
            world = [[*[0] * ndim, *shapes.data_to_world(vertex)][-ndim:] for vertex in vertices]
            outlines.append((np.column_stack([world, np.ones(len(world))]) @ inverse.T)[:, plane])
        return outlines

    def _labels(self, shapes: Any, host: Source) -> Image:
        outlines, image = self._outlines(shapes, host), host.image
        assert image is not None
        letters = self._session.axes_of(host)
        axes, lengths = spatial_axes(letters), dict(zip(letters, image.shape, strict=True))
        areas, plane = areas_of(shapes), np.zeros((lengths["Y"], lengths["X"]), np.int32)
        if areas:
            kinds = [shapes.shape_type[at] for at in areas]
            flat = Shapes([outlines[at] for at in areas], shape_type=kinds)
            plane = np.array([0, *np.add(areas, 1)], np.int32)[flat.to_labels(plane.shape)]
        plane = plane if axes.index("Y") < axes.index("X") else plane.T
        index = tuple([slice(None) if letter in "YX" else None for letter in axes])
        data = np.broadcast_to(plane[index], [lengths[letter] for letter in axes])
        return Image(data, axes, image.spacing, image.origin, image.unit)

    def _box(self, shapes: Any, node: Node) -> dict[str, Any]:
        outlines = self._outlines(shapes, node)
        assert node.plan is not None
        lengths = dict(zip(node.plan.axes, node.plan.image.shape, strict=True))
        vertices = np.concatenate([outlines[at] for at in areas_of(shapes)])
        # The pixels whose centres are inside.
        low = dict(zip("YX", np.ceil(vertices.min(axis=0)), strict=True))
        high = dict(zip("YX", np.floor(vertices.max(axis=0)) + 1, strict=True))
        axes = spatial_axes(node.plan.axes)
        return {
            "start": tuple([int(np.clip(low.get(a, 0), 0, lengths[a])) for a in axes]),
            "stop": tuple([int(np.clip(high.get(a, np.inf), 0, lengths[a])) for a in axes]),
        }

    def _on_drawn(self, event: Any) -> None:
        if event.action in ("added", "changed", "removed"):
            for node in [node for node, layer in self._shapes.items() if layer is event.source]:
                self._update(node)

    def _update(self, node: Node) -> None:
        shapes = self._shapes[node]
        try:
            if isinstance(node, Source) and node.lies_on is not None:
                self._workflow.set_data(node, self._labels(shapes, node.lies_on), "labels")
            elif isinstance(node, Step) and node.settings.source and areas_of(shapes):
                box = self._box(shapes, node.settings.source)
                self._workflow.edit(node, replace(node.settings, values=box, in_units=False))
        except ValueError as error:  # a crop has its input's problem already
            if isinstance(node, Source):
                self._workflow.set_problem(node, str(error))

    def _on_layer_removed(self, event: Any) -> None:
        """The regions and crops stay as they were last drawn."""
        self._shapes = {n: layer for n, layer in self._shapes.items() if layer is not event.value}

    def _on_event(self, event: Event, node: Node) -> None:
        if event == "removed":
            self._shapes.pop(node, None)
        elif event == "edited":
            for drawn in [one for one in self._shapes if getattr(one, "lies_on", None) is node]:
                self._update(drawn)
