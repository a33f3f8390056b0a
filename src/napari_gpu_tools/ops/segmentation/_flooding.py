"""The seeded watershed of one tile, on the device.

The result is the minimum spanning forest that is rooted in the markers (Cousty et al. 2009), which
needs no queue. Each voxel first descends to a marker or to the bottom of a basin. Then, round by
round, every group of basins without a marker joins the group beyond its lowest pass (Boruvka).
A round at least halves those groups, however long and winding the way to a marker is.

No two passes are equally low: ties go by the distance across a plateau, and then by position.
So the forest is unique, and neither threads nor tiles can change it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, ceil_div, empty, kernels, traits, zeros
from ...execution import as_3d

BASIN, MARKER, NO_PASS = 0x8000_0000, 0xC000_0000, 0xFFFF_FFFF  # as in basins.h
UNREACHED = 0xFFFF

_EACH = 16  # voxels for each work-item, in the kernels that skip most of them
# Sweeping until nothing changes would take a launch for each bend of a level spiral.
_SWEEPS_PER_AXIS = 4


class Plateaus(NamedTuple):
    """For each voxel: a bit for each neighbour in the mask, and for each of equal height; and the
    steps to the nearest marker or way down, as far as they are known.
    """

    sides: DeviceArray
    level_sides: DeviceArray
    distances: DeviceArray


class Landscape(NamedTuple):
    """A run of frames to flood. The markers are int32, and the mask is bool."""

    image: DeviceArray
    markers: DeviceArray
    mask: DeviceArray | None

    @property
    def steps(self) -> tuple[int, int]:
        """The strides of z and y."""
        _, height, width = as_3d(self.image.shape[1:], 1)
        return height * width, width

    def flood(self) -> DeviceArray:
        """The labels, where the frames are whole."""
        sides, level_sides, distances = self.plateaus()
        shape = as_3d(self.image.shape[1:], 1)
        for axis in sweep_order(shape):
            sweep(level_sides, distances, axis, (*self.steps, 1)[axis])
        del level_sides
        return self.flood_with(sides, distances)

    def plateaus(self) -> Plateaus:
        """The plateaus before any sweep."""
        shape, size = self.image.shape, self.image.size
        found = Plateaus(empty(shape, np.uint8), empty(shape, np.uint8), empty(shape, np.uint16))
        self._program().launch(
            "find_plateaus",
            size,
            **self._asdict(),
            count=size,
            shape=as_3d(shape[1:], 1),
            **found._asdict(),
            work=100,
        )
        return found

    def flood_with(self, sides: DeviceArray, distances: DeviceArray) -> DeviceArray:
        """The labels, from distances that have been swept. This overwrites `sides`."""
        shape, size = self.image.shape, self.image.size
        links, basin_count = empty(shape, np.int32), zeros(1, np.int32)
        self._program().launch(
            "descend",
            size,
            **self._asdict(),
            sides=sides,
            distances=distances,
            count=size,
            steps=self.steps,
            links=links,
            basin_count=basin_count,
            work=100,
        )
        links, labels = _followed(links, empty(shape, np.int32), size)
        groups = self.join_basins(links, int(np.asarray(basin_count)[0]), sides, distances)
        _basins().launch(
            "paint_markers",
            size,
            links=links,
            groups=groups,
            markers=self.markers,
            count=size,
            labels=labels,
        )
        return labels

    def join_basins(
        self,
        links: DeviceArray,
        count: int,
        sides: DeviceArray,
        distances: DeviceArray,
        crossed: DeviceArray | None = None,
    ) -> DeviceArray:
        """The group in which each of `count` basins ends up. This overwrites `sides`.

        `crossed` gets the passes over which groups were joined, each at the index of some basin.
        """
        size, frames = links.size, len(links)
        # A power of two, so that a moving slider upstream finds these buffers in the pool.
        room = min(1 << count.bit_length(), max(frames * most_basins(size // frames), count))
        groups, spare, passes = (empty(room, np.uint32) for _ in range(3))
        program, is_first = self._program(), True
        shared: dict[str, Any] = {"links": links, "steps": self.steps, "passes": passes}
        while count:
            _basins().launch(
                "start_round",
                count,
                count=count,
                is_first=is_first,
                groups=groups,
                bounds=spare,
                passes=passes,
            )
            program.launch(
                "find_lowest_passes",
                _items(size, program),
                image=self.image,
                distances=distances,
                groups=groups,
                count=size,
                sides=sides,
                bounds=spare,
                **shared,
                work=150 * _EACH,
            )
            has_joined, is_first = zeros(1, np.int32), False
            _basins().launch(
                "join_groups",
                count,
                count=count,
                groups=groups,
                parents=spare,
                crossed=crossed,
                has_joined=has_joined,
                **shared,
            )
            if not np.asarray(has_joined)[0]:
                break
            groups, spare = _followed(spare, groups, count)
        return groups

    def _program(self) -> Program:
        return kernels("segmentation/watershed", T=self.image.dtype, EACH=_EACH)


def sweep_order(shape: Sequence[int]) -> list[int]:
    """The axes of a (z, y, x) shape along which distances are carried, in turn."""
    return [axis for axis in (2, 1, 0) if shape[axis] > 1] * _SWEEPS_PER_AXIS


def sweep(level_sides: DeviceArray, distances: DeviceArray, axis: int, step: int) -> None:
    """Carry `distances` across the plateaus along one axis, whose stride is `step`."""
    program = _basins()
    program.launch(
        "sweep_plateaus",
        _items(distances.size, program),
        level_sides=level_sides,
        count=distances.size,
        axis=axis,
        step=step,
        distances=distances,
        work=30 * _EACH,
    )


def pass_order(
    heights: NDArray[Any], distances: NDArray[Any], positions: NDArray[Any]
) -> NDArray[np.intp]:
    """Sort passes as watershed.cl does. Each array has a row for either end, the earlier first."""
    if heights.dtype.kind == "f":
        heights = np.where(np.isnan(heights), np.inf, heights)
    is_falling = np.where(
        heights[0] == heights[1], distances[0] > distances[1], heights[0] > heights[1]
    )
    lower_first = [np.where(is_falling, key[::-1], key) for key in (positions, distances, heights)]
    return np.lexsort([row for key in lower_first for row in key])


def most_basins(size: int) -> int:
    return ceil_div(size, 2)  # the bottoms of two basins never share a face


def flooding_scratch(size: int, basins: int) -> list[int]:
    """The buffers for a frame of `size` voxels, besides its landscape and its labels."""
    return [size, 2 * size, 4 * size, *[4 * basins] * 3]


def _basins() -> Program:
    return kernels("segmentation/basins", EACH=_EACH)


def _items(size: int, program: Program) -> int:
    return ceil_div(size, _EACH * program.group) * program.group


def _followed(
    links: DeviceArray, spare: DeviceArray, count: int
) -> tuple[DeviceArray, DeviceArray]:
    """Both buffers: first the one in which no link is a pointer any more, then the free one."""
    # On a GPU, one long leap ends the chains of most images. Short ones end long chains sooner.
    steps = 8 if traits().is_cpu else 32
    while True:
        is_unfinished = zeros(1, np.int32)
        _basins().launch(
            "follow_links",
            count,
            links=links,
            count=count,
            steps=steps,
            further=spare,
            is_unfinished=is_unfinished,
            work=60,
        )
        links, spare, steps = spare, links, 8
        if not np.asarray(is_unfinished)[0]:
            return links, spare
