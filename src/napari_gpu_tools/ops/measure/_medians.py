"""The exact median of each object, by radix selection over a volume's tiles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, bits_of, ceil_div, heartbeat, kernels, to_device, zeros
from ...execution import Box, Volume
from ...execution.tiling.planning import Need, plan_tiles
from ..filters._sort_keys import key_flip, key_macros, values_of_keys
from ..statistics._extent import finite_extents, numeric
from ._object_rows import Patches, row_image, rows_among, rows_scratch
from ._region_sums import RegionSums, joined, sum_regions

_DIGIT_BITS, _DIGITS = 4, 16  # as in medians.cl


def object_medians(labels: Volume, intensity: Volume) -> list[NDArray[np.float64]]:
    """For each channel, in the order of `sum_regions`. A NaN counts as the lowest value."""
    selection = _Selection(labels, intensity)
    keys = selection.middle_keys()
    with np.errstate(invalid="ignore"):
        return [values_of_keys(k, selection.dtype).astype(np.float64).mean(axis=1) for k in keys]


class _Selection:
    def __init__(self, labels: Volume, intensity: Volume) -> None:
        self._labels, self._intensity, self.dtype = labels, intensity, numeric(intensity.dtype)
        self._channel_box = Box.whole(intensity.shape[: -len(labels.shape)])
        self._channels = range(self._channel_box.size)
        self._prefix, digits = _common_digits(intensity)
        self._shifts = range(0, digits * _DIGIT_BITS, _DIGIT_BITS)[::-1]

    def middle_keys(self) -> NDArray[Any]:
        """By channel and object: the sort keys of the two middle values."""
        whole = self._labels.whole
        if not whole.size:
            return self._first_prefixes(0)
        boxes = [whole] if self._labels.frames > 1 else plan_tiles(whole, self._need)
        return self._on_the_device() if len(boxes) == 1 else self._tile_by_tile(boxes)

    def _need(self, box: Box) -> Need:
        needs = [
            self._labels.need(box),
            self._intensity.need(box.after(self._channel_box)),
            Need.of(rows_scratch(box.size), box.size),
        ]
        totals, largest, voxels = zip(*needs, strict=True)
        return Need(sum(totals), max(largest), max(voxels))

    def _on_the_device(self) -> NDArray[Any]:
        labels, values = self._read(self._labels.whole)
        objects = sum_regions(labels, self._labels.whole.start)
        rows, count = row_image(labels, objects), len(objects.ids)
        keys, counts = self._first_prefixes(count), zeros((count, 2, _DIGITS), np.uint32)
        for channel in self._channels if count else []:
            prefixes, ranks = to_device(keys[channel]), to_device(_middle_ranks(objects))
            for shift in self._shifts:
                self._count(rows, values, channel, shift, prefixes, counts)
                self._program().launch(
                    "choose_digits",
                    count,
                    counts=counts,
                    prefixes=prefixes,
                    ranks=ranks,
                    objects=count,
                    work=200,
                )
            prefixes.download_into(keys[channel])
        return keys

    def _tile_by_tile(self, boxes: list[Box]) -> NDArray[Any]:
        """Each digit takes a pass over the tiles, so the host holds nothing but counts."""
        parts = []
        for box in boxes:
            parts.append(sum_regions(self._labels.read(box), box.start))
        objects = joined(parts)
        prefixes = self._first_prefixes(len(objects.ids))
        ranks = np.broadcast_to(_middle_ranks(objects), prefixes.shape).copy()
        for shift in self._shifts:
            counts = np.zeros((*prefixes.shape, _DIGITS), np.int64)
            for box, part in zip(boxes, parts, strict=True):
                if len(own := rows_among(part.ids, objects)):
                    heartbeat()
                    counts[:, own] += self._count_tile(box, part, shift, prefixes[:, own])
            _choose_digits(counts, prefixes, ranks)
        return prefixes

    def _count_tile(
        self, box: Box, objects: RegionSums, shift: int, prefixes: NDArray[Any]
    ) -> NDArray[Any]:
        labels, values = self._read(box)
        rows, found = row_image(labels, objects), np.empty((*prefixes.shape, _DIGITS), np.uint32)
        for channel in self._channels:
            counts = zeros(found.shape[1:], np.uint32)
            self._count(rows, values, channel, shift, to_device(prefixes[channel]), counts)
            counts.download_into(found[channel])
            del counts
        return found

    def _count(
        self,
        rows: DeviceArray,
        values: DeviceArray,
        channel: int,
        shift: int,
        prefixes: DeviceArray,
        counts: DeviceArray,
    ) -> None:
        Patches(rows.shape).launch(
            self._program(),
            "count_digits",
            rows=rows,
            values=values,
            channel=channel,
            channels=len(self._channels),
            flip=key_flip(self.dtype),
            shift=shift,
            prefixes=prefixes,
            counts=counts,
        )

    def _read(self, box: Box) -> tuple[DeviceArray, DeviceArray]:
        values = self._intensity.read(box.after(self._channel_box))
        return self._labels.read(box), values.astype(values.dtype, copy=False)

    def _first_prefixes(self, objects: int) -> NDArray[Any]:
        return np.full((len(self._channels), objects, 2), self._prefix, bits_of(self.dtype))

    def _program(self) -> Program:
        return kernels("measure/medians", **key_macros(self.dtype))


def _common_digits(volume: Volume) -> tuple[int, int]:
    """The digits that all keys begin with, and how many follow. Few integers use all their bits."""
    dtype = numeric(volume.dtype)
    if dtype.kind == "f":
        return 0, 8 * dtype.itemsize // _DIGIT_BITS
    extents = finite_extents(volume)
    low, high = (int(end) + key_flip(dtype) for end in (extents.lows.min(), extents.highs.max()))
    digits = ceil_div((low ^ high).bit_length(), _DIGIT_BITS)
    return low >> digits * _DIGIT_BITS, digits


def _middle_ranks(objects: RegionSums) -> NDArray[np.int64]:
    return np.column_stack([(objects.counts - 1) // 2, objects.counts // 2])


def _choose_digits(counts: NDArray[Any], prefixes: NDArray[Any], ranks: NDArray[Any]) -> None:
    """As the kernel of this name."""
    is_shared = prefixes[..., 0] == prefixes[..., 1]
    counts[is_shared, 1] = counts[is_shared, 0]
    is_before = counts.cumsum(axis=-1) <= ranks[..., None]
    ranks -= counts.sum(axis=-1, where=is_before)
    prefixes[...] = prefixes << _DIGIT_BITS | is_before.sum(axis=-1).astype(prefixes.dtype)
