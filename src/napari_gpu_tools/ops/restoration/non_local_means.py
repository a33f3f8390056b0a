"""Denoising."""

import math
from typing import NamedTuple

import numpy as np

from ...engine import DeviceArray, ceil_div, empty, kernels, traits
from ...execution import (
    Box,
    Kind,
    Operation,
    Tile,
    Volume,
    as_3d,
    declare,
)
from ...execution.declaration.parameters import (
    Choice,
    Integer,
    Number,
    optional,
)
from ...execution.limits import check_work
from ._noise import denoise_program, estimate_noise

_MOST_WORK_PER_ITEM = 4e6  # beyond it, even one work-group would be a long launch
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


class _Tuning(NamedTuple):
    """The macros of patches.cl."""

    group: int
    span: int
    lanes: int
    run: int
    batch: int
    chunk: int = 7


_ON_GPU = _Tuning(group=128, span=1, lanes=1, run=8, batch=4)
_ON_CPU = _Tuning(group=1, span=17, lanes=16, run=8, batch=2)


def _tuning() -> _Tuning:
    device = traits()
    if device.is_cpu:
        return _ON_CPU
    group = min(_ON_GPU.group, device.group)
    return _ON_GPU._replace(group=group, span=_ON_GPU.group // group)


class NonLocalMeans(Operation):
    """Denoise by averaging pixels whose surroundings look alike, which keeps edges and texture.

    Each pixel is compared with all within `patch_distance`, itself included. With s pixels along
    each of a patch's n axes, D = max(0, Σ(difference² − 2·sigma²)) / (sⁿ·h²), and the result is
    the mean weighted by exp(−D). The image is mirrored at its edges, and a NaN spoils every pixel
    that is compared with it. Patch sizes and distances are always in pixels.

    The ``"paper"`` variant (Buades, Coll and Morel) sums over the whole centred patch. The
    ``"skimage"`` variant leaves out the patch's first pixel along each axis and drops weights
    with D > 5, as the fast mode of `skimage.restoration.denoise_nl_means` does, and is within
    5e-3 of that function.

    Returns
    -------
    denoised
        float32, in the input's units.

    Examples
    --------
    >>> step = np.repeat([[100.0] * 32 + [200.0] * 32], 64, axis=0)
    >>> noisy = np.random.default_rng(0).normal(step, 10)
    >>> bool((gt.non_local_means(noisy) - step).std() < 2)
    True
    """

    name = "non_local_means"
    title = "Non-local means"
    menu = "filter"
    outputs = {"denoised": Kind.IMAGE}
    has_statistics = True

    patch_size = optional(
        Integer(
            None,
            "The width of the patches that are compared, in pixels; an even one is rounded up. "
            "By default 7, or 3 for a volume.",
            minimum=1,
            maximum=51,
            usual=(3, 15),
        )
    )
    patch_distance = optional(
        Integer(
            None,
            "How far to search for similar patches, in pixels. By default 11, or 3 for a volume.",
            minimum=0,
            maximum=100,
            usual=(1, 21),
        )
    )
    h = optional(
        Number(
            None,
            "The strength, in the image's units: higher is smoother. By default 1.2 times each "
            "volume's estimated noise, or that noise itself where sigma is given.",
            minimum=0,
            above_minimum=True,
        )
    )
    sigma = Number(
        0, "The noise's standard deviation, if known. Patches may differ by it freely.", minimum=0
    )
    variant = Choice("paper", "Whose definition of a patch to follow.", ("paper", "skimage"))

    def prepare(self) -> None:
        ndim = self.source.ndim
        size, distance = (3, 3) if ndim == 3 else (7, 11)
        self._radius = (self.patch_size or size) // 2
        distance = distance if self.patch_distance is None else self.patch_distance
        skipped = int(self.variant == "skimage")
        self._taps = as_3d([2 * self._radius + 1 - skipped] * ndim, 1)
        self._before = as_3d([max(self._radius - skipped, 0)] * ndim, 0)
        self._distance = as_3d([distance] * ndim, 0)
        self._halo = [self._radius + distance] * ndim
        self.has_statistics = self.h is None
        batches, work = self._batches(_ON_GPU)  # for a run of pixels
        sizes = f"patch_distance {distance} with patch_size {2 * self._radius + 1}"
        check_work(batches * work // _ON_GPU.run, self.source.size, sizes)

    def statistics(self, volume: Volume) -> float:
        """The strength h."""
        return estimate_noise(volume) * (1.0 if self.sigma else 1.2)

    def region(self, target: Box) -> Box:
        return target.grown(self._halo).clipped(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        batches, work = self._batches(_tuning())
        is_carried = batches * work > _MOST_WORK_PER_ITEM
        return [4 * math.prod(self._padded_shape(target)), 4 * target.size * is_carried]

    def compute(self, tile: Tile) -> DeviceArray:
        h, ndim, shape = (
            float(self.h or tile.statistics),
            self.source.ndim,
            as_3d(tile.target.shape, 1),
        )
        # Working in a power of two near h keeps the squares within float32, and rounds nothing.
        unit = 2.0 ** min(max(math.frexp(h)[1], -60), 100)
        h, sigma = min(max(h / unit, 1e-30), 1e30), min(self.sigma / unit, 1e30)
        expected = min(2 * sigma**2 * math.prod(self._taps), _LARGEST_FLOAT)
        gain = min(math.log2(math.e) / ((2 * self._radius + 1) ** ndim * h**2), _LARGEST_FLOAT)
        # Weights under 2**-100 change nothing, and denormal numbers would slow a CPU down.
        cutoff = 5 * math.log2(math.e) if self.variant == "skimage" else 100

        tuning, padded = _tuning(), self._pad(tile, 1 / unit)
        program = kernels(
            "restoration/patches", **{k.upper(): v for k, v in tuning._asdict().items()}
        )
        _, height, width = padded.shape
        strides = (height * width, width if ndim > 1 else 0, 1)
        overlap = ceil_div(max(self._taps[2] - 1, 0), tuning.lanes)
        columns = self._columns(shape[2], tuning)
        all_columns = shape[0] * ceil_div(shape[1], tuning.run) * columns
        groups = ceil_div(all_columns, tuning.group * tuning.span - overlap)
        batches, work = self._batches(tuning)
        per_launch = max(int(_MOST_WORK_PER_ITEM // work), 1)
        result, carried = empty(tile.target.shape), empty(shape) if batches > per_launch else None
        for first in range(0, batches, per_launch):
            stop = min(first + per_launch, batches)
            program.launch(
                "average_patches",
                groups * tuning.group,
                padded=padded,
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
                cutoff=cutoff,
                scale=unit,
                work=(stop - first) * work,
            )
            tile.progress(stop / batches)
        return result

    def _batches(self, tuning: _Tuning) -> tuple[int, int]:
        """How many batches of offsets there are, and a work-item's operations for one."""
        planes, rows, across = self._taps
        deep, down, wide = [2 * distance + 1 for distance in self._distance]
        per_pair = ceil_div(rows, tuning.chunk) * (6 * planes + tuning.chunk) + 2 * across + 8
        pairs = tuning.span * tuning.run * tuning.batch
        return deep * ceil_div(down, tuning.batch) * wide, pairs * per_pair

    def _columns(self, width: int, tuning: _Tuning) -> int:
        return ceil_div(width + max(self._taps[2] - 1, 0), tuning.lanes)

    def _padded_shape(self, target: Box) -> tuple[int, int, int]:
        """A shape with room for the whole runs, chunks and batches that the kernel reads."""
        (depth, height, width), tuning = as_3d(target.shape, 1), _tuning()
        needed = (height, max(self._taps[1], 1), 2 * self._distance[1] + 1)
        steps = (tuning.run, tuning.chunk, tuning.batch)
        rows = sum([ceil_div(n, step) * step for n, step in zip(needed, steps, strict=True)]) - 2
        return (
            depth + max(self._taps[0] - 1, 0) + 2 * self._distance[0],
            rows if self.source.ndim > 1 else 1,
            self._columns(width, tuning) * tuning.lanes + 2 * self._distance[2] + self._before[2],
        )

    def _pad(self, tile: Tile, scale: float) -> DeviceArray:
        shape, corner = self._padded_shape(tile.target), tile.target.within(tile.source).start
        axes = zip(as_3d(corner, 0), self._before, self._distance, strict=True)
        start = [first - before - distance for first, before, distance in axes]
        padded, program = empty(shape), denoise_program(tile.data.dtype)
        items = shape[0] * shape[1] * ceil_div(shape[2], program.group) * program.group
        held = as_3d(tile.source.shape, 1)
        program.launch(
            "pad_mirrored",
            items,
            source=tile.data,
            padded=padded,
            held=held,
            shape=shape,
            start=start,
            scale=scale,
        )
        return padded


non_local_means = declare(NonLocalMeans)
