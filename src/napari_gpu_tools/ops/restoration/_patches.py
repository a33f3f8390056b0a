"""The launches of non-local means: each pixel becomes a mean of those whose patches are alike."""

import math
from typing import NamedTuple

import numpy as np

from ...engine import DeviceArray, Program, ceil_div, empty, kernels, traits, variants
from ...execution import Box, Progress, as_3d
from ._noise import denoise_program

_MOST_WORK_PER_ITEM = 4e6  # beyond it, even one work-group would be a long launch
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


class _Tuning(NamedTuple):
    """The macros of patches.h and the files that include it."""

    group: int
    span: int
    lanes: int
    run: int
    batch: int
    chunk: int


_ON_GPU = _Tuning(group=128, span=1, lanes=1, run=8, batch=4, chunk=8)
_ON_CPU = _Tuning(group=1, span=17, lanes=16, run=8, batch=2, chunk=7)
# What is refused as too much work must not depend on the device, nor on the kernels' tuning.
_FOR_LIMIT = _Tuning(group=1, span=1, lanes=1, run=8, batch=4, chunk=7)
_WIDEST_KNOWN = 15  # on a GPU, patches up to this size have kernels of their own
_PANEL_BITS = 5  # see patch_strips.cl


def _whole(length: int, step: int) -> int:
    return ceil_div(length, step) * step


class PatchSearch:
    """Patches over the last `ndim` axes. Along a further one, in front, they never meet."""

    def __init__(self, ndim: int, radius: int, distance: int, is_skimage: bool) -> None:
        self.ndim, self.reach = ndim, radius + distance
        self._size = (2 * radius + 1) ** ndim
        self._taps = as_3d([2 * radius + 1 - is_skimage] * ndim, 1)
        self._before = as_3d([max(radius - is_skimage, 0)] * ndim, 0)
        self._distance = as_3d([distance] * ndim, 0)
        # Weights under 2**-100 change nothing, and denormal numbers would slow a CPU down.
        self._cutoff = 5 * math.log2(math.e) if is_skimage else 100
        self._known_sizes = tuple(range(1 + is_skimage, _WIDEST_KNOWN + 1, 2)) * (ndim > 1)
        batches, work = self._batches(_FOR_LIMIT)  # for a run of pixels
        self.work_per_pixel = batches * work // _FOR_LIMIT.run

    def scratch(self, shape: tuple[int, ...], images: int = 1) -> list[int]:
        """For a result of this shape, with this many padded images."""
        batches, work = self._batches(self._tuning())
        is_carried = batches * work > _MOST_WORK_PER_ITEM
        padded = 4 * math.prod(self._padded_shape(shape))
        return [*[padded] * images, 4 * math.prod(shape) * is_carried]

    def pad(self, data: DeviceArray, part: Box, scale: float) -> DeviceArray:
        """A scaled float copy of all that is compared with the pixels of `part`."""
        shape = self._padded_shape(part.shape)
        axes = zip(self._as_volume(part.start, 0), self._before, self._distance, strict=True)
        start = [first - before - distance for first, before, distance in axes]
        padded, program = empty(shape), denoise_program(data.dtype)
        items = shape[0] * shape[1] * ceil_div(shape[2], program.group) * program.group
        program.launch(
            "pad_mirrored",
            items,
            source=data,
            padded=padded,
            held=self._as_volume(data.shape, 1),
            shape=shape,
            start=start,
            scale=scale,
            panel_bits=31 if traits().is_cpu else _PANEL_BITS,
        )
        return padded

    def average(
        self,
        padded: DeviceArray,
        averaged: DeviceArray,
        result_shape: tuple[int, ...],
        *,
        h: float,
        sigma: float,
        scale: float,
        progress: Progress,
    ) -> DeviceArray:
        """The means of `averaged` times `scale`, with weights from the patches of `padded`.

        Both come from `pad`. `h` and `sigma` are in the units of `padded`.
        """
        h, sigma = min(max(h, 1e-30), 1e30), min(sigma, 1e30)
        expected = min(2 * sigma**2 * math.prod(self._taps), _LARGEST_FLOAT)
        gain = min(math.log2(math.e) / (self._size * h**2), _LARGEST_FLOAT)
        tuning, shape = self._tuning(), self._as_volume(result_shape, 1)
        program = self._program(tuning)
        _, height, width = padded.shape
        strides = (height * width, width if self.ndim > 1 else 0, 1)
        if not traits().is_cpu:
            strides = (height * width, 2**_PANEL_BITS, height * 2**_PANEL_BITS)
        overlap, columns = self._columns(0, tuning), self._columns(shape[2], tuning)
        all_columns = shape[0] * ceil_div(shape[1], tuning.run) * columns
        groups = ceil_div(all_columns, tuning.group * tuning.span - overlap)
        batches, work = self._batches(tuning)
        per_launch = max(int(_MOST_WORK_PER_ITEM // work), 1)
        result, carried = empty(result_shape), empty(shape) if batches > per_launch else None
        for first in range(0, batches, per_launch):
            stop = min(first + per_launch, batches)
            program.launch(
                "average_patches",
                groups * tuning.group,
                padded=padded,
                averaged=averaged,
                target=result,
                carried=carried,
                shape=shape,
                strides=strides,
                taps=self._taps,
                before=self._before,
                distance=self._distance,
                batches=(first, stop),
                columns=columns,
                overlap=overlap,
                expected=expected,
                gain=gain,
                cutoff=self._cutoff,
                scale=scale,
                work=(stop - first) * work,
            )
            progress(stop / batches)
        return result

    def _tuning(self) -> _Tuning:
        device = traits()
        if device.is_cpu:
            return _ON_CPU
        group = min(_ON_GPU.group, device.group)
        chunk = self._taps[1] if self._taps[1] in self._known_sizes else _ON_GPU.chunk
        return _ON_GPU._replace(group=group, span=_ON_GPU.group // group, chunk=chunk)

    def _program(self, tuning: _Tuning) -> Program:
        macros = {name.upper(): value for name, value in tuning._asdict().items()}
        if traits().is_cpu:
            return kernels("restoration/patches", **macros)
        family, sizes = "restoration/patch_strips", self._known_sizes
        del macros["CHUNK"]
        macros |= {"PANEL": 2**_PANEL_BITS, "IS_3D": self.ndim == 3}
        # All are made now, so that a slider makes none.
        known = variants(family, "CHUNK", sizes, **macros, IS_KNOWN=True) if sizes else []
        general = kernels(family, **macros, IS_KNOWN=False, CHUNK=_ON_GPU.chunk)
        return dict(zip(sizes, known, strict=True)).get(self._taps[1], general)

    def _batches(self, tuning: _Tuning) -> tuple[int, int]:
        """How many batches of offsets there are, and a work-item's operations for one."""
        planes, rows, across = self._taps
        deep, down, wide = [2 * distance + 1 for distance in self._distance]
        per_pair = ceil_div(rows, tuning.chunk) * (6 * planes + tuning.chunk) + 2 * across + 8
        pairs = tuning.span * tuning.run * tuning.batch
        return deep * ceil_div(down, tuning.batch) * wide, pairs * per_pair

    def _columns(self, width: int, tuning: _Tuning) -> int:
        """For the patches of this many pixels: whole vectors on a CPU, and strips on a GPU."""
        columns = ceil_div(width + max(self._taps[2] - 1, 0), tuning.lanes)
        return columns if traits().is_cpu else _whole(columns, tuning.run)

    def _padded_shape(self, shape: tuple[int, ...]) -> tuple[int, int, int]:
        """A shape with room for the whole runs, chunks and batches that the kernel reads."""
        (depth, height, width), tuning = self._as_volume(shape, 1), self._tuning()
        needed = (height, max(self._taps[1], 1), 2 * self._distance[1] + 1)
        steps = (tuning.run, tuning.chunk, tuning.batch)
        rows = sum(map(_whole, needed, steps)) - 2
        width = (
            self._columns(width, tuning) * tuning.lanes + 2 * self._distance[2] + self._before[2]
        )
        if not traits().is_cpu:
            # Below a line's only row come its next panels, which are read and not used.
            width = _whole(width, 2**_PANEL_BITS) + (self.ndim == 1) * rows * 2**_PANEL_BITS
        depth += max(self._taps[0] - 1, 0) + 2 * self._distance[0]
        return depth, rows if self.ndim > 1 else 1, width

    def _as_volume(self, values: tuple[int, ...], fill: int) -> tuple[int, ...]:
        """The kernel takes rows in runs, so rows that must not meet are laid out as planes."""
        is_rows = self.ndim == 1 and len(values) == 2
        return (values[0], fill, values[1]) if is_rows else as_3d(values, fill)
