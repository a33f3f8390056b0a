"""A few blocks that stand for a whole image, the same ones however the image is tiled."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...engine import empty, heartbeat, kernels
from ...execution import Box, Volume, as_3d
from ...execution.tiling.planning import Need, plan_tiles

_READ_WHOLE = 4  # times the sample's size


class Sample(NamedTuple):
    """Finite blocks along a leading axis, and the share of the image that each stands for."""

    blocks: NDArray[np.float32]
    shares: NDArray[np.float64]
    draws: NDArray[np.intp]  # how often each was drawn


def sample_of(volume: Volume, edges: Sequence[int], voxels: int, unit: float) -> Sample:
    """Blocks with about these edges, and about `voxels` in all.

    Blocks with more contrast are likelier to be taken, so that a few cells in a dark field are
    not missed. `unit` is near the size of the image's values.
    """
    counts = [max(round(n / edge), 1) for n, edge in zip(volume.shape, edges, strict=True)]
    shape = [n // count for n, count in zip(volume.shape, counts, strict=True)]
    wanted = max(voxels // math.prod(shape), 1)
    variances = _variances(volume, counts, shape, unit).ravel()
    taken = np.flatnonzero(np.isfinite(variances))
    shares, draws = np.ones(len(taken)), np.ones(len(taken), np.intp)
    if len(taken) > wanted:
        contrast = np.sqrt(variances[taken].clip(0))
        chances = contrast + (contrast.mean() / 4 or 1)
        points = (np.arange(wanted) + 0.5) * chances.sum() / wanted
        drawn, draws = np.unique(np.searchsorted(chances.cumsum(), points), return_counts=True)
        taken, shares = taken[drawn], draws / chances[drawn]
    blocks = np.empty((len(taken), *shape), np.float32)
    # Each read is a wait for the device, so a small image is read at once.
    whole = on_host(volume, np.float32) if volume.whole.size <= _READ_WHOLE * voxels else None
    for block, at in zip(blocks, np.transpose(np.unravel_index(taken, counts)), strict=True):
        box = _voxels(Box(tuple(at.tolist()), tuple((at + 1).tolist())), shape)
        block[...] = np.asarray(volume.read(box))[0] if whole is None else whole[box.slices]
    return Sample(blocks, shares / shares.sum(), draws)


def on_host(volume: Volume, dtype: DTypeLike) -> NDArray[Any]:
    """All of a volume's only frame."""
    voxels = np.empty(volume.shape, dtype)
    for box in plan_tiles(volume.whole, volume.need):
        voxels[box.slices] = np.asarray(volume.read(box))[0]
    return voxels


def _voxels(blocks: Box, shape: Sequence[int]) -> Box:
    return Box(*[tuple(map(int.__mul__, corner, shape)) for corner in blocks])


def _variances(volume: Volume, counts: list[int], shape: list[int], unit: float) -> NDArray[Any]:
    def need_of(blocks: Box) -> Need:
        need = volume.need(_voxels(blocks, shape))
        as_floats = 4 * need.voxels * (volume.dtype == np.float64)
        return need._replace(total=need.total + Need.of([4 * blocks.size, as_floats], 0).total)

    found = np.empty(counts)
    for blocks in plan_tiles(Box.whole(counts), need_of):
        heartbeat()
        data, variances = volume.read(_voxels(blocks, shape)), empty(blocks.shape)
        data = data.astype(data.dtype, copy=False)  # kernels cannot read float64
        program = kernels("restoration/sample", T=data.dtype)
        program.launch(
            "block_variance",
            blocks.size * program.group,
            source=data,
            blocks=as_3d(blocks.shape, 1),
            edges=as_3d(shape, 1),
            scale=1 / unit,
            variances=variances,
            work=50 * math.prod(shape) / program.group,
        )
        found[blocks.slices] = np.asarray(variances)
        del data
    return found
