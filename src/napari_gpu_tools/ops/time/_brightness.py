"""Each frame's mean, and the variance of its content without that of its noise.

Both are summed in patches that lie on a fixed grid, so that tiles do not change a bit of them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import ceil_div, empty, kernels
from ...execution import Box, Findings, Tile, as_3d
from ..filters._rows import kernel_shape
from ..filters._sort_keys import lane_macros

_SUMS = ("count", "zeros", "sum", "squares", "pairs", "steps", "all_pairs", "all_steps")
_FIELDS = (*_SUMS, "top", "left", "bottom", "right", "base")
_PATCH = (1, 32, 64)
_FULL = 0.99  # of a box; the rest may be dead pixels
_CHANCE = 6  # standard deviations of the contrast that pure noise shows


class Brightness(NamedTuple):
    """For each frame. `contrasts` is 0 where noise would explain it."""

    means: NDArray[np.float64]
    variances: NDArray[np.float64]
    contrasts: NDArray[np.float64]
    have_margins: NDArray[np.bool_]


def in_whole_patches(box: Box, shape: Sequence[int]) -> Box:
    edges = _PATCH[-len(shape) :]
    start = [at // edge * edge for at, edge in zip(box.start, edges, strict=True)]
    stop = [ceil_div(at, edge) * edge for at, edge in zip(box.stop, edges, strict=True)]
    return Box(tuple(start), tuple(stop)).clipped(shape)


def patch_bytes(box: Box) -> int:
    return 4 * len(_FIELDS) * _patches_of(box).size


def describe_patches(tile: Tile) -> tuple[Box, NDArray[Any]]:
    """The patches of a tile that holds only whole ones, and their values by field and frame."""
    patches = _patches_of(tile.source)
    fields = empty((len(_FIELDS), len(tile.data), *patches.shape))
    macros = {"PATCH_HEIGHT": _PATCH[1], "PATCH_WIDTH": _PATCH[2]} | lane_macros()
    kernels("time/brightness", T=tile.data.dtype, **macros).launch(
        "describe_patches",
        len(tile.data) * patches.size,
        source=tile.data,
        shape=kernel_shape(tile.data),
        target=fields,
        patches=len(tile.data) * patches.size,
        work=40 * _PATCH[1] * _PATCH[2],
    )
    return patches, np.asarray(fields)


def brightness_of(findings: Findings, shape: Sequence[int]) -> Brightness:
    grid = _patches_of(Box.whole(shape))
    patches = findings.surveys[0][1]
    if len(findings.surveys) > 1:
        patches = np.zeros((len(_FIELDS), findings.run.frames, *grid.shape), np.float32)
        for box, fields in findings.surveys:
            patches[..., *box.slices] = fields
    field = dict(zip(_FIELDS, patches.reshape(len(_FIELDS), -1, grid.size), strict=True))
    total = {name: field[name].astype(np.float64).sum(axis=1) for name in _SUMS}

    # Zeros are a margin, and no measurement, where all other pixels fill a box.
    z, y, x = np.indices(grid.shape).reshape(3, -1) * np.array(_PATCH)[:, None]
    planes = np.where(np.isfinite(field["top"]), z, np.nan)
    spans = [
        (planes, planes),
        (field["top"] + y, field["bottom"] + y),
        (field["left"] + x, field["right"] + x),
    ]
    lengths = [
        np.fmax.reduce(last, axis=1, initial=-np.inf)
        - np.fmin.reduce(first, axis=1, initial=np.inf)
        + 1
        for first, last in spans
    ]
    filled = np.prod(shape) - total["zeros"]
    have_margins = filled >= _FULL * np.prod(np.maximum(lengths, 0), axis=0)

    zeros = np.where(have_margins, 0, total["zeros"])
    counts = np.maximum(total["count"] + zeros, 1)
    bases = field["base"].astype(np.float64)
    means = (field["sum"] + field["count"] * bases).sum(axis=1) / counts
    above = bases - means[:, None]
    squares = field["squares"] + above * (2 * field["sum"] + above * field["count"])
    variances = (squares.sum(axis=1) + zeros * means**2) / counts
    # Noise differs from pixel to pixel and content hardly does, so half the mean squared step
    # between two nearby pixels is the noise's variance.
    steps = np.where(have_margins, total["steps"], total["all_steps"])
    pairs = np.maximum(np.where(have_margins, total["pairs"], total["all_pairs"]), 1)
    contrasts = variances - steps / pairs / 2
    is_sure = contrasts > _CHANCE * variances / np.sqrt(pairs)
    return Brightness(means, variances, np.where(is_sure, contrasts, 0), have_margins)


def _patches_of(box: Box) -> Box:
    start, stop = as_3d(box.start, 0), as_3d(box.stop, 1)
    return Box(tuple(map(int.__floordiv__, start, _PATCH)), tuple(map(ceil_div, stop, _PATCH)))
