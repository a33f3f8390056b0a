"""A short cut for a call that was checked before, since checks outlast kernels.

It serves the plain case only: one frame in, one tile out. Anything else is left to `Job`.
"""

import traceback
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..engine import DeviceArray, DeviceMemoryError, cache_key, current_runtime, pinned_to, upload
from ..engine.errors import DeviceResetError
from .binding import Recent, are_small
from .declaration.operation import Operation, Tile
from .job import Job
from .progress import SILENT
from .rearrangement import Rearrangement
from .results import compute_tile
from .tiling import planning as tiling
from .tiling.boxes import Box
from .tiling.volumes import ArrayVolume

_MOST_HOST_VOXELS = 2**24  # beside the transfers of larger arrays, the checks do not show


class _Repeat(NamedTuple):
    operation: Operation
    source: Box
    target: Box
    voxels: int


_repeats: Recent[_Repeat] = Recent()


def key_of(declaration: type[Operation], image: Any, values: Mapping[str, Any]) -> Any:
    """What a call is remembered as; None if it cannot be."""
    return (declaration, image.shape, image.dtype, cache_key(values)) if are_small(values) else None


def remember(key: Hashable, job: Job) -> None:
    operation = job.operation
    source, output = operation.source, operation.output
    is_plain = (
        len(job.arrays) == 1
        and [kind.form for kind in operation.outputs.values()] == ["pixels"]
        and not (operation.trims or operation.has_estimates or isinstance(operation, Rearrangement))
        and (job.array.shape, job.array.dtype) == (source.shape, source.dtype)
        and job.output_shape == output.shape
        and source.size > 0
        and output.size > 0
    )
    whole, target = Box.whole(source.shape), Box.whole(output.shape)
    if is_plain and operation.region(target) == whole:
        _repeats.add(key, _Repeat(operation, whole, target, max(source.size, output.size)))


def repeated(key: Hashable, image: Any) -> Any:
    """The result of the call remembered as `key`, for a device or NumPy array.

    None if there is none, or if it needs tiles.
    """
    repeat, is_resident = _repeats.get(key), isinstance(image, DeviceArray)
    most = tiling.MOST_VOXELS // 2 if is_resident else min(tiling.MOST_VOXELS, _MOST_HOST_VOXELS)
    if repeat is None or repeat.voxels > most:
        return None
    try:
        with pinned_to(image.runtime if is_resident else current_runtime()):
            if not is_resident:
                return np.asarray(_compute(repeat, upload(image)))
            result = _compute(repeat, image)
            return result.copy() if result.shares_memory(image) else result
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)  # as in run_job
        is_recoverable = isinstance(error, DeviceResetError) and not is_resident
        if is_recoverable or isinstance(error, DeviceMemoryError):
            return None
        raise


def _compute(repeat: _Repeat, image: DeviceArray) -> DeviceArray:
    operation, statistics = repeat.operation, None
    if operation.has_statistics:
        statistics = operation.statistics(ArrayVolume(image, operation.source.axes))
    data = image.reshape((1, *image.shape)) if operation.takes_runs else image
    result = compute_tile(operation, Tile(data, repeat.source, repeat.target, SILENT, statistics))
    return result.reshape(operation.output.shape)
