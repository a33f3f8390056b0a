"""The median over a box."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...engine import DeviceArray, Program, ceil_div, empty, kernels, traits
from ...engine.array.windows import Window
from ...execution import Box, Kind, Layout, Tile, as_3d, declare
from ...execution.declaration.parameters import Size
from ._bit_planes import Blocks, plane_programs
from ._borders import BORDER_MODES, BorderedFilter
from ._box import box_halo
from ._median_by_table import find_medians, network_for, table_program
from ._shared_network import Network
from ._sliding import box_size
from ._sort_keys import is_paired, key_flip, lane_count, pad_keys, padding_macros, whole_vectors
from ._sorting_networks import merging_steps

_SMALL_NETWORKS = ((1, 3, 3), (1, 5, 5), (3, 3, 3))
_LARGE_NETWORKS = ((1, 7, 7), (1, 9, 9), (1, 11, 11), (3, 5, 5), (5, 5, 5))
_NETWORK_RUN = 32
_SEARCH_RUN = 4
_MOST_SEARCHED_ON_GPU = 300  # pixels in a box; beyond this, ranking is quicker
_MOST_SEARCHED_ON_CPU = 1000
# A CPU takes a shared network unless another method is quicker. Their costs for one median, in
# comparisons of such a network:
_SEARCH_STEPS = 5  # the bitwise search, for each pixel of the box
_RANKING_BYTE_STEPS = (17_000, 50_000)  # ranking in 2D and in 3D, times a pixel's bytes
_MOST_PIXELS = 2**22  # in a box, so that a place in ranked_median.h fits 32 bits
_BYTES_PER_PIXEL = 7.7  # of scratch, before the pool rounds it up
_MOST_LISTED = 2**25  # entries that are sorted at a time


class _Geometry(NamedTuple):
    """The shapes and boxes of a tile, as three axes."""

    source_shape: tuple[int, ...]
    shape: tuple[int, ...]
    padded: Box
    key_count: int  # a row's last vector reads past the end of `padded`


class MedianFilter(BorderedFilter):
    """Remove specks and keep edges: the median of a box, as in `scipy.ndimage.median_filter`.

    The box is ``2 * radius + 1`` wide, and holds at most 4,194,304 pixels: a radius of 1000 in
    2D, or 80 in 3D. NaN counts as larger than every number. In constant mode, `cval` must be a
    value of the image's dtype.

    Returns
    -------
    smoothed
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.median_filter(np.array([1, 1, 90, 1, 5, 5, 5])).tolist()
    [1, 1, 1, 5, 5, 5, 5]
    """

    name = "median_filter"
    title = "Median filter"
    menu = "filter"
    synonyms = ("denoise", "despeckle", "outliers", "hot", "noise")
    positional = ("radius",)
    outputs = {"smoothed": Kind.IMAGE}
    takes_runs = True

    radius = Size(1, "How far the box reaches to each side.", maximum=1000, usual=(0, 10))

    def prepare(self) -> None:
        self.halo = box_halo(self.radius, self.source.shape, self.mode)
        if box_size(self.halo) > _MOST_PIXELS:
            raise ValueError(
                f"radius must give a box of at most {_MOST_PIXELS:,} pixels, but a radius of "
                f"{self.halo} pixels gives {box_size(self.halo):,}"
            )
        self._outside = _as_pixel(self.cval, self.source.dtype) if self.mode == "constant" else 0
        pairs = enumerate(zip(self.source.shape, self.halo, strict=True))
        self._busy_axes = [axis for axis, (n, radius) in pairs if n > 1 or radius]
        self._radii = self._in_volume(self.halo, 0)
        self._taps = tuple([2 * radius + 1 for radius in self._radii])
        self._blocks = Blocks(self._taps)
        self._geometry = lru_cache(maxsize=4)(self._find_geometry)

    def describe(self) -> Layout:
        return self.source.picked()

    def scratch(self, source: Box, target: Box) -> list[int]:
        itemsize = self.source.dtype.itemsize
        geometry = self._geometry(source, target, lane_count())
        buffers = [geometry.key_count * itemsize]
        if self._is_by_planes():
            # The keys are gone before the result is made, and a run's frames have planes between.
            shape = (geometry.padded.shape[0], *geometry.shape[1:])
            buffers = [max(buffers[0] - target.size * itemsize, 0) + buffers[0] // 32]
            buffers += self._blocks.scratch(shape, itemsize)
        elif network := self._network(geometry):
            buffers.append(network.steps.nbytes)
        elif self._is_ranked():
            lists = _Lists(geometry, self._taps, itemsize)
            buffers += [lists.batch * lists.length * size for size in (itemsize, 4)] * 2
        return buffers

    def compute(self, tile: Tile) -> DeviceArray:
        geometry, frames = self._geometry(tile.source, tile.target, lane_count()), len(tile.data)
        data = tile.data.reshape((frames, *geometry.source_shape))
        (depth, *plane), padded_depth = geometry.shape, geometry.padded.shape[0]
        if self._taps in _network_boxes(data.dtype):
            medians = self._by_network(data, geometry)
        elif frames == 1 or depth == padded_depth:
            medians = self._medians(data, geometry, frames * depth, tile)
        else:
            # Padded frames are filtered as one tall stack, and the planes between them dropped.
            tall = self._medians(data, geometry, (frames - 1) * padded_depth + depth, tile)
            area = math.prod(plane)
            medians = tall.gathered(Window(0, (frames, depth * area), (padded_depth * area, 1)))
        return medians.reshape((frames, *tile.target.shape))

    def _program(self) -> Program:
        dtype = self.source.dtype
        plane_programs(dtype)  # these two, so that no later radius has to make them
        table_program(dtype)
        macros = padding_macros(dtype) | _networks(_network_boxes(dtype))
        return kernels("filters/median", **macros, SEARCH_RUN=_SEARCH_RUN, PAIRED=is_paired(dtype))

    def _keys(
        self, program: Program, data: DeviceArray, frame: _Geometry
    ) -> tuple[DeviceArray, int]:
        """The padded frames' keys, and their flip."""
        # Keys in falling order have the same median, and put NaN above all numbers.
        flip, lanes = key_flip(data.dtype, descending=True), lane_count()
        keys = empty(len(data) * (frame.key_count - lanes) + lanes, data.dtype)
        pad_keys(program, data, keys, frame.padded, self.mode, self._outside, flip)
        return keys, flip

    def _by_network(self, data: DeviceArray, frame: _Geometry) -> DeviceArray:
        program, (depth, height, width) = self._program(), frame.shape
        lanes = lane_count() << is_paired(data.dtype)
        has_room = self.mode != "constant" and frame.source_shape[1] > self._taps[1]
        if data.dtype.kind in "ub" and has_room and not traits().is_cpu:
            # Unsigned pixels are their own keys.
            keys, flip, mode = data, 0, self.mode_number
            held, corner = frame.source_shape, frame.padded.start
        else:
            (keys, flip), mode = self._keys(program, data, frame), BORDER_MODES.index("nearest")
            held, corner = frame.padded.shape, ()
        result = empty((len(data) * depth, height, width), data.dtype)
        program.launch(
            f"median_{_name(self._taps)}",
            len(result) * ceil_div(width, lanes) * ceil_div(height, _NETWORK_RUN),
            keys=keys,
            target=result,
            held=held,
            corner=corner,
            mode=mode,
            depth=depth,
            shape=result.shape,
            flip=flip,
            run=_NETWORK_RUN,
            work=_NETWORK_RUN * 8 * math.prod(self._taps),
        )
        return result

    def _medians(self, data: DeviceArray, frame: _Geometry, planes: int, tile: Tile) -> DeviceArray:
        """The first `planes` of the padded frames' medians."""
        dtype, taps, program = data.dtype, self._taps, self._program()
        frames, shape = len(data), (planes, *frame.shape[1:])
        keys, flip = self._keys(program, data, frame)
        depth, *plane = frame.padded.shape
        padded = (frames * depth, *plane)
        if self._is_by_planes():
            words = self._blocks.transposed(keys, padded, shape)
            del keys
            self._blocks.select(words, result := empty(shape, dtype), flip)
            return result
        result = empty(shape, dtype)
        if network := self._network(frame):
            find_medians(network, keys, padded, result, flip)
            return result
        if self._is_ranked():
            geometry = frame._replace(shape=shape, key_count=keys.size)
            lists = _Lists(geometry, taps, dtype.itemsize, frames)
            lists.find_medians(program, keys, padded, result, flip, tile)
            return result
        program.launch(
            "median_by_bits",
            planes * ceil_div(shape[2], lane_count()) * ceil_div(shape[1], _SEARCH_RUN),
            keys=keys,
            target=result,
            padded=padded,
            shape=shape,
            flip=flip,
            taps=taps,
            work=_SEARCH_RUN * 16 * dtype.itemsize * math.prod(taps),
        )
        return result

    def _is_by_planes(self) -> bool:
        dtype = self.source.dtype
        return self._taps not in _network_boxes(dtype) and self._blocks.suit(dtype)

    def _network(self, frame: _Geometry) -> Network | None:
        """The table for a box that has no network of its own in the program."""
        dtype = self.source.dtype
        if self._taps in _network_boxes(dtype):
            return None
        most_steps = _RANKING_BYTE_STEPS[self._taps[0] > 1] / max(dtype.itemsize, 2)
        if not self._is_ranked():
            most_steps = min(most_steps, _SEARCH_STEPS * math.prod(self._taps))
        return network_for(self._taps, frame.shape, dtype, most_steps)

    def _is_ranked(self) -> bool:
        most = _MOST_SEARCHED_ON_CPU if traits().is_cpu else _MOST_SEARCHED_ON_GPU
        return math.prod(self._taps) > most

    def _in_volume(self, values: Sequence[int], fill: int) -> tuple[int, ...]:
        return as_3d([values[axis] for axis in self._busy_axes], fill)

    def _find_geometry(self, source: Box, target: Box, lanes: int) -> _Geometry:
        start, stop = target.within(source)
        part = Box(self._in_volume(start, 0), self._in_volume(stop, 1))
        padded = whole_vectors(part.grown(self._radii), lanes)
        return _Geometry(self._in_volume(source.shape, 1), part.shape, padded, padded.size + lanes)


class _Lists:
    """The patches of an output and their sorted lists, as ranked_median.h describes them."""

    def __init__(
        self, geometry: _Geometry, taps: tuple[int, ...], itemsize: int, frames: int = 1
    ) -> None:
        shape = geometry.shape
        # Larger patches sort fewer pixels twice, but a box is a smaller share of their lists.
        counts = [ceil_div(n, width * 3 // 2) for n, width in zip(shape, taps, strict=True)]
        self.shape, self.taps, self.count = shape, taps, math.prod(counts)
        self.patch = [ceil_div(n, count) for n, count in zip(shape, counts, strict=True)]
        self.region = [n + width - 1 for n, width in zip(self.patch, taps, strict=True)]
        self.length = ceil_div(math.prod(self.region), 16) * 16
        # The lists and the keys share two float32 copies of the tile, but the lists get at least
        # two bytes for each pixel.
        room = max(
            _BYTES_PER_PIXEL * math.prod(shape) - itemsize * geometry.key_count,
            2 * math.prod(shape),
        )
        most = max(min(int(room) // (2 * (itemsize + 4)), _MOST_LISTED) // self.length, frames)
        self.batch = ceil_div(self.count, ceil_div(self.count, most))

    def find_medians(
        self,
        program: Program,
        padded_keys: DeviceArray,
        padded_shape: tuple[int, ...],
        result: DeviceArray,
        flip: int,
        tile: Tile,
    ) -> None:
        y_bits, x_bits = [n.bit_length() + 1 for n in self.region[1:]]
        layout: dict[str, Any] = {
            "length": self.length,
            "region": self.region,
            "shifts": (y_bits + x_bits, x_bits),
        }
        dtypes = (result.dtype, np.dtype(np.uint32))
        size = self.batch * self.length
        keys, places, spare_keys, spare_places = [empty(size, dtype) for dtype in dtypes * 2]
        for first in range(0, self.count, self.batch):
            lists = min(self.batch, self.count - first)
            total = lists * self.length
            patches = layout | {"shape": self.shape, "patch": self.patch, "first_patch": first}
            program.launch(
                "list_regions",
                total // 8,
                padded_keys=padded_keys,
                keys=keys,
                places=places,
                total=total,
                padded=padded_shape,
                **patches,
                work=400,
            )
            for power in range(3, (self.length - 1).bit_length()):
                program.launch(
                    "merge_runs",
                    total // 16,
                    keys=keys,
                    places=places,
                    merged_keys=spare_keys,
                    merged_places=spare_places,
                    total=total,
                    length=self.length,
                    run=1 << power,
                    work=400,
                )
                keys, places, spare_keys, spare_places = spare_keys, spare_places, keys, places
            ranks = spare_places
            program.launch(
                "rank_pixels",
                total // 16,
                places=places,
                ranks=ranks,
                total=total,
                **layout,
                work=300,
            )
            program.launch(
                "median_by_ranks",
                lists * self.patch[0] * self.patch[2],
                keys=keys,
                places=places,
                ranks=ranks,
                target=result,
                lists=lists,
                **patches,
                flip=flip,
                work=4 * self.length + 16 * self.patch[1] * self.taps[0] * self.taps[2],
            )
            tile.progress((first + lists) / self.count)


def _as_pixel(cval: float, dtype: np.dtype[Any]) -> float:
    if dtype.kind == "f":
        fits = not math.inf > abs(cval) > float(np.finfo(dtype).max)
        allowed = "within the range of float32"
    else:
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        fits = low <= cval <= high and cval == int(cval)
        allowed = f"a whole number from {low} to {high} for an image of {dtype}"
    if not fits:
        raise ValueError(f"cval must be {allowed}, not {cval!r}")
    return cval if dtype.kind == "f" else int(cval)


@cache
def _name(taps: tuple[int, ...]) -> str:
    return "".join(map(str, taps))


def _network_boxes(dtype: np.dtype[Any]) -> tuple[tuple[int, ...], ...]:
    """The boxes whose networks fit the registers, and repay the time that they take to build."""
    if dtype.itemsize == 8:
        return ()
    # Intel's runtime for CPUs would take over ten seconds for the large ones, at any radius.
    builds_all = traits().is_cpu and not traits().compiles_at_launch
    return _SMALL_NETWORKS if builds_all else _SMALL_NETWORKS + _LARGE_NETWORKS


@cache
def _networks(boxes: tuple[tuple[int, ...], ...]) -> dict[str, str]:
    macros = {}
    for taps in boxes:
        size, middle = taps[0] * taps[2], math.prod(taps) // 2
        macros[f"SORT_{_name(taps)}"] = merging_steps(size, 1, range(size))
        ranks = range(middle - size, middle + 1)
        macros[f"MERGE_{_name(taps)}"] = merging_steps(taps[1] - 1, size, ranks)
    return macros


median_filter = declare(MedianFilter)
