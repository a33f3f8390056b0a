"""A short cut for a call on a device array that was checked before, since checks outlast kernels.

It serves the plain case only: one volume in, one tile out. Anything else is left to `Job`.
"""

import traceback
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from ..engine import DeviceArray, DeviceMemoryError, pinned_to
from .binding import Recent, exact_forms
from .declaration.operation import Operation, Tile
from .job import Job
from .progress import SILENT
from .tiling import planning as tiling
from .tiling.boxes import Box
from .tiling.volumes import ArrayVolume


class _Repeat(NamedTuple):
    operation: Operation
    source: Box
    target: Box
    voxels: int


_repeats: Recent[_Repeat] = Recent()


def key_of(declaration: type[Operation], image: DeviceArray, values: Mapping[str, Any]) -> Any:
    """What a call is remembered as; None if it cannot be."""
    forms = exact_forms(values)
    return forms and (declaration, image.shape, image.dtype, forms)


def remember(key: Hashable, job: Job) -> None:
    operation = job.operation
    source, output = operation.source, operation.output
    is_plain = (
        job.companion is None
        and output.kind not in ("number", "table")
        and (job.array.shape, job.array.dtype) == (source.shape, source.dtype)
        and job.output_shape == output.shape
        and source.size > 0
        and output.size > 0
    )
    whole, target = Box.whole(source.shape), Box.whole(output.shape)
    if is_plain and operation.region(target) == whole:
        _repeats.add(key, _Repeat(operation, whole, target, max(source.size, output.size)))


def repeated(key: Hashable, image: DeviceArray) -> DeviceArray | None:
    """The result of the call remembered as `key`; None if there is none, or if it needs tiles."""
    repeat = _repeats.get(key)
    if repeat is None or repeat.voxels > tiling.MOST_VOXELS // 2:
        return None
    try:
        with pinned_to(image.runtime):
            result = _compute(repeat, image)
            return result.copy() if result.shares_memory(image) else result
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)  # as in Job.run
        if isinstance(error, DeviceMemoryError):
            return None
        raise


def _compute(repeat: _Repeat, image: DeviceArray) -> DeviceArray:
    operation, statistics = repeat.operation, None
    if type(operation).statistics is not Operation.statistics:
        statistics = operation.statistics(ArrayVolume(image))
    return operation.compute(Tile(image, repeat.source, repeat.target, SILENT, statistics))
