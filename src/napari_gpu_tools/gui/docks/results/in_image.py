"""Finding a table's rows in the image, and the row of what is clicked there."""

from typing import Any

import numpy as np
from napari.layers import Points
from numpy.typing import NDArray

from ....execution.axes import spatial_axes
from ....execution.declaration.tables import looped_lengths
from ....workflow.nodes import Step
from ...session import Session
from ...session.features import labels_layer, subject_of
from ...session.sources import unit_ratio
from .canvas import CLICK_PIXELS, SELECTED
from .listing import NO_ROWS, Rows

MARKS_NAME = "Selected rows"
_MOST_MARKS = 5_000
_MOST_SEARCHED_VOXELS = 2**25
_MARK_PIXELS = 16  # on the screen
_POINT_RADIUS = 5  # in the image's pixels, about that of a spot's ring
_PLANES_OF_A_POINT = 1.5  # how far from its centroid a row without a box is in view

Places = dict[str, NDArray[Any]]  # the index of each row along some axes, by their letters


class Locator:
    """Where the rows of a complete step's table are. A row may give only its frame."""

    def __init__(self, session: Session, step: Step) -> None:
        subject = subject_of(step)
        if step.result is None or subject is None or subject.node.plan is None:
            raise LookupError("The table's image is gone.")
        if (placement := session.placement_of(subject.node)) is None:
            raise LookupError("The table's image is not in the viewer.")
        self.session, self.table, self.placement = session, step.result.value, placement
        self.plan, self.has_ids = subject.node.plan, subject.has_ids
        self.layer = labels_layer(session, step)
        self.spatial = spatial_axes(self.plan.axes)
        self._looped = list(looped_lengths(self.table))

    def places(self, rows: Rows | slice) -> Places:
        places = self._frames(rows) | self._in_pixels("centroid", rows)
        if self.has_ids and not places.keys() >= set(self.spatial):
            places |= self._centres(self._column("label", rows), places)
        return places

    def widths(self, rows: Rows) -> NDArray[Any]:
        """Of a ring that is a little wider than each object, in pixels."""
        low, high = (self._in_pixels(name, rows) for name in ("bbox_min", "bbox_max"))
        sides = [high[letter] - low[letter] for letter in self.spatial[-2:] if letter in low]
        return 1.2 * np.max(sides, axis=0) if sides else np.full(len(rows), 2.5 * _POINT_RADIUS)

    def is_in_view(self, rows: Rows | slice, places: Places) -> NDArray[np.bool_]:
        low, high = (self._in_pixels(name, rows) for name in ("bbox_min", "bbox_max"))
        found = np.ones(len(self.table), bool)[rows]
        for letter, at in self.placement.view(self.session.dims).items():
            if letter in low and letter in high:
                found &= (low[letter] - 0.5 < at) & (at < high[letter] - 0.5)
            elif letter in places:
                found &= abs(places[letter] - at) <= _PLANES_OF_A_POINT * (letter in self.spatial)
        return found

    def go_to(self, row: int) -> None:
        """Move the sliders to a row, and the camera if it has a place."""
        dims, axes = self.session.dims, self.placement.axes[: self.placement.physical.ndim]
        place = {a: at[0] for a, at in self.places(np.array([row])).items() if np.isfinite(at[0])}
        world = self._to_world(np.array([[round(place.get(a, 0)) for a in axes]]))[0]
        point = list(dims.point)
        for at in range(1, min(len(world), len(point)) + 1):
            if axes[-at] in place:
                point[-at] = world[-at]
        dims.point = point
        if place.keys() >= set(self.spatial):
            self.session.camera.center = [point[axis] for axis in dims.displayed]

    def rows_at(self, event: Any) -> Rows:
        """The rows of the object that was clicked, or of the centroid that is near."""
        if self.layer is not None:
            ray = {"view_direction": event.view_direction, "dims_displayed": event.dims_displayed}
            value = self.layer.get_value(event.position, world=True, **ray)
            value = value[1] if isinstance(value, tuple) else value  # after a pyramid's level
            rows = np.flatnonzero(self.table["label"].to_numpy() == value)
            return rows[self.is_in_view(rows, self._frames(rows))]
        places = self._in_pixels("centroid", slice(None))
        if not places:
            return NO_ROWS
        rows = np.flatnonzero(self.is_in_view(slice(None), self._frames(slice(None)) | places))
        shown = [axis - self.session.dims.ndim for axis in event.dims_displayed]
        world = self._to_world(self.points({a: at[rows] for a, at in places.items()}))
        offsets = world[:, shown] - np.asarray(event.position)[shown]
        if len(shown) == 3 and event.view_direction is not None:  # across the line of sight
            offsets = np.cross(offsets, np.asarray(event.view_direction)[shown])
        distances = np.linalg.norm(offsets, axis=1)
        pixel = abs(self.placement.physical.scale[-1])
        reach = max(CLICK_PIXELS / self.session.camera.zoom, _POINT_RADIUS * pixel)
        nearest = np.argsort(distances)[:1]
        return np.asarray(rows[nearest[distances[nearest] <= reach]])

    def points(self, places: Places) -> NDArray[np.float64]:
        """In the layer's indices. Along an axis that the rows lack, they lie where the view is."""
        view, count = self.placement.view(self.session.dims), len(next(iter(places.values())))
        axes = self.placement.axes[: self.placement.physical.ndim]
        return np.column_stack([places.get(a, np.full(count, view.get(a, 0.0))) for a in axes])

    def _to_world(self, points: NDArray[Any]) -> NDArray[Any]:
        matrix, units = self.placement.to_world, self.session.dims.units or ()
        world = points @ matrix[:-1, :-1].T + matrix[:-1, -1]
        for at in range(1, min(world.shape[1], len(units)) + 1):
            world[:, -at] *= unit_ratio(self.placement.physical.units[-at], units[-at])
        return np.asarray(world)

    def _column(self, name: str, rows: Rows | slice) -> NDArray[Any]:
        return np.asarray(self.table[name].to_numpy()[rows])

    def _frames(self, rows: Rows | slice) -> Places:
        return {name.upper(): self._column(name, rows) for name in self._looped}

    def _in_pixels(self, prefix: str, rows: Rows | slice) -> Places:
        places = {}
        for letter in self.spatial:
            if (name := f"{prefix}_{letter.lower()}") in self.table:
                size = self.table.attrs.get("spacing", {}).get(letter.lower(), 1)
                places[letter] = self._column(name, rows) / size
        return places

    def _centres(self, ids: NDArray[Any], frames: Places) -> Places:
        """From the pixels, for a table without centroids. NaN where that would take too long."""
        centres = np.full((len(self.spatial), len(ids)), np.nan)
        looped = [letter for letter in self.plan.axes if letter not in self.spatial]
        positions = np.zeros((len(ids), len(looped)), int)
        for at, letter in enumerate(looped):
            positions[:, at] = frames.get(letter, 0)
        searched = 0
        for position in np.unique(positions, axis=0) if self.plan.result is not None else ():
            frame_at = dict(zip(looped, position, strict=True))
            frame = self.plan.result[tuple([frame_at.get(a, slice(None)) for a in self.plan.axes])]
            if (searched := searched + frame.size) > _MOST_SEARCHED_VOXELS:
                break
            rows, frame = np.flatnonzero((positions == position).all(axis=1)), np.asarray(frame)
            wanted, which = np.unique(ids[rows], return_inverse=True)
            where = np.nonzero(np.isin(frame, wanted))
            owners = np.searchsorted(wanted, frame[where])
            counts = np.bincount(owners, minlength=len(wanted))
            with np.errstate(invalid="ignore"):
                sums = [np.bincount(owners, along, len(wanted)) for along in where]
                centres[:, rows] = (sums / counts)[:, which]
        return dict(zip(self.spatial, centres, strict=True))


class Marks:
    """A points layer that rings the selected rows in view, for as long as any are selected."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.layer: Any = None
        self._locator: Locator | None = None
        self._rows, self._places = NO_ROWS, Places()

    def show(self, locator: Locator, rows: Rows) -> None:
        places = locator.places(rows)
        if self._locator is None or self._locator.placement is not locator.placement:
            self.remove()
        if not places.keys() >= set(locator.spatial):
            self.remove()
            return
        self._locator, self._rows, self._places = locator, rows, places
        if self.layer not in self._session.layers:
            self.layer = Points(
                ndim=locator.placement.physical.ndim,
                name=MARKS_NAME,
                face_color="transparent",
                border_color=SELECTED,
                blending="translucent_no_depth",
                **locator.placement.options,
            )
            self.layer.editable = False
            add_quietly(self._session, self.layer)
        self.follow_view()

    def follow_view(self) -> None:
        """An object keeps its ring in every plane that it reaches."""
        if (locator := self._locator) is None or self.layer not in self._session.layers:
            return
        found = np.flatnonzero(locator.is_in_view(self._rows, self._places))
        found = found[:: len(found) // _MOST_MARKS + 1]
        view = locator.placement.view(self._session.dims)
        points = locator.points({a: at[found] for a, at in self._places.items() if a not in view})
        on_screen = _MARK_PIXELS / self._session.camera.zoom / abs(self.layer.scale[-1])
        sizes = np.fmax(locator.widths(self._rows[found]), on_screen)
        is_known = np.isfinite(points).all(axis=1)
        self.layer.data = points[is_known]
        self.layer.size = sizes[is_known]
        self.layer.border_width = (on_screen / 8 / sizes[is_known]).clip(max=0.15)
        self.layer.selected_data = set()

    def remove(self) -> None:
        layer, self.layer, self._locator = self.layer, None, None
        if layer is not None and layer in self._session.layers:
            self._session.layers.remove(layer)


def add_quietly(session: Session, layer: Any) -> None:
    """Add a layer without changing which layer and step are selected."""
    selected, session.is_rearranging = list(session.layers.selection), True
    try:
        session.layers.append(layer)
        session.layers.selection.clear()
        session.layers.selection.update(selected)
    finally:
        session.is_rearranging = False
