"""The watershed of one tile's distance map, on the device."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, ceil_div, empty, kernels, table, upload, zeros
from ...execution import Box, as_3d
from ..measure._nearest import Metric, find_nearest, nearest_scratch
from ._union_find import RankedBits, components_scratch


class Seeds(NamedTuple):
    """The peaks that each start a label, in the order of their positions."""

    positions: NDArray[np.int32]  # flat
    owners: NDArray[np.int32]  # their numbers in the labelled components
    basins: NDArray[np.intp]  # their indices among all peaks


class Splitting:
    """The parts of a mask's objects, one for each seed, in a run of frames.

    `objects` holds the mask's labelled components. It is overwritten, and becomes the result.
    A seed's distance from the background costs at least `least_cost`.
    """

    def __init__(
        self,
        mask: DeviceArray,
        objects: DeviceArray,
        metric: Metric,
        radii: Sequence[float],
        least_cost: int,
    ) -> None:
        self._program = program = kernels("segmentation/splitting", COST=metric.dtype)
        frames, frame = len(mask), Box.whole(mask.shape[1:])
        shape, size = (*as_3d(frame.shape, 1), frames), mask.size
        costs = find_nearest(mask, frame, metric, "costs")
        links = empty(mask.shape, np.int32)
        peaks = empty(frames * _most_peaks(frame.size), np.int32)
        weights, found = as_3d(metric.weights, 1), zeros(1, np.int32)
        program.launch(
            "climb",
            size,
            costs=costs,
            objects=objects,
            shape=shape,
            weights=weights,
            links=links,
            peaks=peaks,
            peak_count=found,
            work=150,
        )
        count = int(np.asarray(found)[0])

        # A power of two, so that a moving threshold finds these buffers in the pool.
        room = min(1 << count.bit_length(), peaks.size)
        seeds, groups, passes, parents = (empty(room, np.int32) for _ in range(4))
        radii = [max(radius, 0.5) for radius in as_3d(radii, 0)]
        reach = [min(int(r * (1 + 1e-6)), n) for r, n in zip(radii, shape[:3], strict=True)]
        work = 32 + 8 * float(np.prod(np.multiply(reach, 2) + 1)) / program.group
        items = count * program.group
        program.launch(
            "find_seeds",
            items,
            costs=costs,
            objects=objects,
            shape=shape,
            peaks=peaks,
            reach=reach,
            per_step=[1 / radius for radius in radii],
            least_cost=least_cost,
            seeds=seeds,
            groups=groups,
            passes=passes,
            work=work,
        )

        # The objects are no longer needed, so their buffer takes turns with `links`.
        self._links, spare = objects, links
        while self._is_unfinished("leap", size, links=spare, count=size, further=self._links):
            self._links, spare = spare, self._links
        while True:
            program.launch(
                "find_passes",
                size,
                costs=costs,
                links=self._links,
                shape=shape,
                groups=groups,
                seeds=seeds,
                passes=passes,
            )
            program.launch(
                "cross_passes",
                count,
                links=self._links,
                shape=shape,
                count=count,
                groups=groups,
                passes=passes,
                parents=parents,
            )
            if not self._is_unfinished(
                "regroup",
                count,
                parents=parents,
                count=count,
                seeds=seeds,
                groups=groups,
                passes=passes,
            ):
                break

        self._groups, self._peaks, self._seeds, self._count = groups, peaks, seeds, count

    @cached_property
    def seeds(self) -> Seeds:
        """The seeds, on the host. This waits for the device."""
        owners, positions = (np.asarray(a[: self._count]) for a in (self._seeds, self._peaks))
        basins = np.flatnonzero(owners)
        basins = basins[np.argsort(positions[basins])]
        return Seeds(positions[basins], owners[basins], basins)

    def paint_in_order(self) -> DeviceArray:
        """Labels that count each frame's seeds in raster order."""
        size, count = self._links.size, self._count
        marks, numbers = zeros(ceil_div(size, 32), np.uint32), empty(self._groups.size, np.int32)
        launch = partial(self._program.launch, peaks=self._peaks, count=count)
        launch("mark_seeds", count, seeds=self._seeds, marks=marks)
        ranks, frame_size = RankedBits.of(marks).arguments, size // len(self._links)
        launch("number_seeds", count, frame_size=frame_size, numbers=numbers, **ranks)
        return self._painted(numbers, None)

    def paint(self, numbers: NDArray[Any], given: NDArray[np.int32] | None = None) -> DeviceArray:
        """Labels, from a number for each of `seeds`; those of `given` where that is 0."""
        of_basins = np.zeros(self._groups.size, np.int32)
        of_basins[self.seeds.basins] = numbers
        return self._painted(table(of_basins, np.int32), None if given is None else upload(given))

    def _painted(self, numbers: DeviceArray, given: DeviceArray | None) -> DeviceArray:
        """The label image. It overwrites the links, so it can be made only once."""
        links, groups = self._links, self._groups
        self._program.launch(
            "paint_basins",
            links.size,
            links=links,
            count=links.size,
            groups=groups,
            numbers=numbers,
            given=given,
        )
        return links

    def _is_unfinished(self, kernel: str, items: int, **arguments: Any) -> bool:
        """Launch one round of an iterated kernel, and wait to hear if another is needed."""
        flag = zeros(1, np.int32)
        self._program.launch(kernel, items, **arguments, is_unfinished=flag, work=60)
        return bool(np.asarray(flag)[0])


def splitting_scratch(box: Box, metric: Metric) -> list[int]:
    """The buffers of the most demanding stage, besides the mask and its objects."""
    costs = box.size * metric.dtype.itemsize
    stages = [
        components_scratch(box.shape, np.dtype(bool)),
        [costs, *nearest_scratch(box, box, metric)],
        [costs, 4 * box.size, *[4 * _most_peaks(box.size)] * 5],
    ]
    return max(stages, key=sum)


def _most_peaks(size: int) -> int:
    return (size + 1) // 2  # two peaks are never face neighbours
