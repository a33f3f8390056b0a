"""Tables of spots and of tracks as Points and Tracks layers."""

from typing import Any

import numpy as np
from napari.layers import Points, Tracks
from numpy.typing import NDArray

from ...execution import Kind
from ...execution.axes import spatial_axes
from ...execution.declaration.tables import centroids_in_pixels
from .appearance import copy_looks
from .placement import Placement

_RING_PIXELS = 9


def make_markers(table: Any, kind: Kind, placement: Placement, model: Any) -> Any:
    """A layer with a mark for each row. It looks like `model`, if that is of its type."""
    if marker_type(table, kind, placement) is Tracks:
        layer = Tracks(**_contents(table, kind, placement), **placement.options)
    else:
        layer = Points(
            **_contents(table, kind, placement),
            ndim=len(placement.axes),
            size=_RING_PIXELS,
            face_color="transparent",
            border_color="yellow",
            border_width=0.1,
            **placement.options,
        )
    copy_looks(model, layer)
    update_markers(layer, table, kind, placement)
    return layer


def update_markers(layer: Any, table: Any, kind: Kind, placement: Placement) -> None:
    for name, value in _contents(table, kind, placement).items():
        setattr(layer, name, value)
    if isinstance(layer, Points):
        layer.selected_data, layer.size = set(), layer.current_size
    layer.editable = False  # the steps below read the table, and would not follow


def marker_type(table: Any, kind: Kind, placement: Placement) -> Any:
    """napari draws tracks only with time first and two or three axes after it, and not if empty."""
    axes = placement.axes
    is_drawn = kind is Kind.TRACKS and axes[0] == "T" and len(axes) in (3, 4) and len(table) > 0
    return Tracks if is_drawn else Points


def _contents(table: Any, kind: Kind, placement: Placement) -> dict[str, Any]:
    places = _places(table, placement)
    if marker_type(table, kind, placement) is Points:
        return {"data": places, "features": table}
    order = np.lexsort((places[:, 0], table["track"]))  # as napari wants them
    rows = table.iloc[order].reset_index(drop=True)
    daughters = rows[rows["parent_track"] > 0]
    pairs = zip(daughters["track"].tolist(), daughters["parent_track"].tolist(), strict=True)
    graph = {track: [parent] for track, parent in pairs}
    return {
        "data": np.column_stack([rows["track"], places[order]]),
        "features": rows,
        "graph": graph,
    }


def _places(table: Any, placement: Placement) -> NDArray[np.float64]:
    """Along the layer's axes. One that the table lacks has length 1 in the layer."""
    spatial = spatial_axes(placement.array_axes)
    pixels = dict(
        zip(spatial, centroids_in_pixels(table, spatial, (1.0,) * len(spatial)).T, strict=True)
    )
    columns = [pixels.get(a, table.get(a.lower(), np.zeros(len(table)))) for a in placement.axes]
    return np.column_stack(columns).astype(float)
