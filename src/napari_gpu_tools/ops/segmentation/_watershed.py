"""The watershed of one tile's distance map, on the device."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, empty, kernels, table, upload, zeros
from ...execution import Box, as_3d
from ..measure._nearest import Metric, find_nearest, nearest_scratch
from ._union_find import components_scratch


class Watershed:
    """The parts of a mask's objects, one for each seed. `objects` is used up.

    Attributes
    ----------
    seeds, owners
        Each seed's flat position, in rising order, and its number in `objects`.
    """

    def __init__(
        self, mask: DeviceArray, objects: DeviceArray, metric: Metric, radii: Sequence[float]
    ) -> None:
        self._program = program = kernels("segmentation/watershed", COST=metric.dtype)
        shape, size = as_3d(mask.shape, 1), mask.size
        costs = find_nearest(mask, Box.whole(mask.shape), metric, "costs")
        links, peaks = empty(mask.shape, np.int32), empty(_most_peaks(size), np.int32)
        weights, found = as_3d(metric.weights, 1), zeros(1, np.int32)
        program.launch("climb", size, costs, objects, shape, weights, links, peaks, found, work=150)
        count = int(np.asarray(found)[0])

        # A power of two, so that a moving threshold finds these buffers in the pool.
        room = min(1 << count.bit_length(), peaks.size)
        seeds, groups, passes, parents = (empty(room, np.int32) for _ in range(4))
        radii = [max(radius, 0.5) for radius in as_3d(radii, 0)]
        reach = [min(int(r * (1 + 1e-6)), n) for r, n in zip(radii, shape, strict=True)]
        window = (reach, [1 / radius for radius in radii], seeds, groups, passes)
        work = 32 + 8 * float(np.prod(np.multiply(reach, 2) + 1)) / program.group
        items = count * program.group
        program.launch("find_seeds", items, costs, objects, shape, peaks, *window, work=work)

        self._links, spare = objects, links
        while self._is_unfinished("leap", size, spare, size, self._links):
            self._links, spare = spare, self._links
        while True:
            program.launch("find_passes", size, costs, self._links, shape, groups, seeds, passes)
            program.launch(
                "cross_passes", count, self._links, shape, count, groups, passes, parents
            )
            if not self._is_unfinished("regroup", count, parents, count, seeds, groups, passes):
                break

        del parents, passes, window
        self._groups = groups
        owners, positions = np.asarray(seeds[:count]), np.asarray(peaks[:count])
        chosen = np.flatnonzero(owners)
        self._chosen = chosen[np.argsort(positions[chosen])]
        self.seeds, self.owners = positions[self._chosen], owners[self._chosen]

    def paint(self, numbers: NDArray[Any], given: NDArray[np.int32] | None = None) -> DeviceArray:
        """Labels, from a number for each seed; those of `given` where that is 0. Call it once."""
        of_basins, links = np.zeros(self._groups.size, np.int32), self._links
        of_basins[self._chosen] = numbers
        sources = (table(of_basins, np.int32), None if given is None else upload(given))
        self._program.launch("paint_basins", links.size, links, links.size, self._groups, *sources)
        return links

    def _is_unfinished(self, kernel: str, items: int, *arguments: Any) -> bool:
        flag = zeros(1, np.int32)
        self._program.launch(kernel, items, *arguments, flag, work=60)
        return bool(np.asarray(flag)[0])


def watershed_scratch(box: Box, metric: Metric) -> list[int]:
    """The buffers of the most demanding stage, besides the mask and its objects."""
    costs = box.size * metric.dtype.itemsize
    stages = [
        components_scratch(box.shape, np.dtype(bool)),
        [costs, *nearest_scratch(box, box, metric)],
        [costs, 4 * box.size, *[4 * _most_peaks(box.size)] * 5],
    ]
    return max(stages, key=sum)


def _most_peaks(size: int) -> int:
    return (size + 1) // 2  # no two share a face
