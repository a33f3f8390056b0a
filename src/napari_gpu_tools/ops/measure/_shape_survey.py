"""What the device finds out about objects' shapes and contacts, and how tiles' findings add up."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, empty, kernels, zeros
from ...execution import Box
from ._hulls import Lines, find_lines
from ._object_rows import Patches, row_image, rows_among
from ._region_sums import RegionSums

# The kernels of shapes.cl, with how far each looks beyond a pixel.
HALOS = {
    "outline_steps": 2,
    "surface_crossings": 1,
    "touching_pairs": 1,
    "line_reaches": 0,
}
_SUMS = {"outline_steps": 3, "surface_crossings": 7}  # for each object


class ShapeSurvey(NamedTuple):
    """`found` has what each of some kernels found of the objects with these `ids`."""

    ids: NDArray[Any]
    found: dict[str, Any]


def survey_shapes(
    labels: DeviceArray, objects: RegionSums, source: Box, target: Box, wanted: Collection[str]
) -> ShapeSurvey:
    """Of the pixels in `target`. `objects` are those of all the `labels`, which cover `source`."""
    rows, patches = row_image(labels, objects), Patches(labels.shape, target.within(source))
    found: dict[str, Any] = {}
    for kernel in wanted:
        if kernel == "line_reaches":
            found[kernel] = find_lines(rows, objects, source, target)
        elif kernel == "touching_pairs":
            found[kernel] = _touching_pairs(rows, patches, len(objects.ids))
        else:
            sums = zeros((len(objects.ids), _SUMS[kernel]), np.int64)
            patches.launch(kernels("measure/shapes"), kernel, 60, rows=rows, sums=sums)
            found[kernel] = np.asarray(sums)
            del sums
    return ShapeSurvey(objects.ids, found)


def joined_surveys(
    parts: Sequence[ShapeSurvey], objects: RegionSums, wanted: Collection[str]
) -> dict[str, Any]:
    """What each kernel found of `objects`, which are those of all the tiles."""
    if len(parts) == 1:
        return parts[0].found
    places = [rows_among(part.ids, objects) for part in parts]
    found: dict[str, Any] = {}
    for kernel in wanted:
        shares = zip([part.found[kernel] for part in parts], places, strict=True)
        if kernel == "line_reaches":
            found[kernel] = Lines.blank(objects)
            for lines, rows in shares:
                found[kernel].take_in(lines, rows)
        elif kernel == "touching_pairs":
            found[kernel] = np.vstack([np.empty((0, 2), int), *[rows[p] for p, rows in shares]])
        else:
            found[kernel] = np.zeros((len(objects.ids), _SUMS[kernel]), np.int64)
            for sums, rows in shares:
                found[kernel][rows] += sums
    return found


def _touching_pairs(rows: DeviceArray, patches: Patches, objects: int) -> NDArray[np.int32]:
    """Rows counted from 0, the lower first. A pair may be there several times."""
    room = min(64 * objects, rows.size // 32)
    while True:
        pairs, count = empty((room, 2), np.int32), zeros(1, np.uint32)
        program = kernels("measure/shapes")
        patches.launch(program, "touching_pairs", rows=rows, pairs=pairs, room=room, count=count)
        if (found := int(np.asarray(count)[0])) <= room:
            return np.asarray(pairs.download_run(0, (found, 2)) - 1)
        room = found
        del pairs
