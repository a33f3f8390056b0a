"""A short cut for a call that was checked before, since checks outlast kernels.

It serves the plain case only: one frame, which fits a tile. Anything else is left to `Job`. The
first repeat is traced, and later ones only make its launches again.
"""

import traceback
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine import (
    DeviceArray,
    DeviceMemoryError,
    Trace,
    cache_key,
    current_runtime,
    host_array,
    pinned_to,
    upload,
)
from ..engine.device.selection import group_limit
from ..engine.errors import DeviceResetError
from .binding import Recent, are_small
from .declaration.operation import Operation, Tile
from .image import Image, blank
from .job import Job
from .progress import SILENT
from .rearrangement import Rearrangement
from .results import ResultVolume, compute_tile
from .slabs import Slab, plan_slabs, try_slabs
from .tiling import planning as tiling
from .tiling.boxes import Box
from .tiling.planning import Need
from .tiling.volumes import ArrayVolume

_MOST_TRACES, _UNTRIED = 128, object()


@dataclass
class _Repeat:
    operation: Operation
    source: Box
    target: Box
    voxels: int
    geometry: Image | None  # of the result, for an `Image`

    @cached_property
    def need(self) -> Need:
        """For an input on the host."""
        source = self.operation.source
        volume = ArrayVolume(blank(source.shape, source.dtype), source.axes)
        return ResultVolume(self.operation, volume).tile_need(self.target)

    @cached_property
    def slabs(self) -> list[Slab]:
        return plan_slabs(self.operation)


_repeats: Recent[_Repeat] = Recent()


def key_of(declaration: type[Operation], image: Any, values: Mapping[str, Any]) -> Any:
    """What a call is remembered as; None if it cannot be."""
    data, geometry = image, None
    if isinstance(image, Image):
        data = image.data
        geometry = (
            image.axes,
            image.spacing,
            image.origin,
            image.unit,
            image.channels,
            image.interval,
        )
    if type(data) not in (DeviceArray, np.ndarray) or not are_small(values):
        return None
    return declaration, data.shape, data.dtype, cache_key(values), geometry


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
        geometry = job.as_image(blank(output.shape, output.dtype)) if job.returns_image else None
        _repeats.add(
            key, _Repeat(operation, whole, target, max(source.size, output.size), geometry)
        )


def repeated(key: Hashable, image: Any) -> Any:
    """The result of the call remembered as `key`; None if there is none, or if it needs tiles."""
    repeat, image = _repeats.get(key), image.data if isinstance(image, Image) else image
    is_resident = isinstance(image, DeviceArray)
    if repeat is None or repeat.voxels > tiling.MOST_VOXELS // 2:
        return None
    try:
        with pinned_to(image.runtime if is_resident else current_runtime()):
            if not (is_resident or tiling.fits(repeat.need)):
                return None
            result = _traced(key, repeat, image) if is_resident else _from_host(key, repeat, image)
            return result if repeat.geometry is None else repeat.geometry.with_data(result)
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)  # as in run_job
        is_recoverable = isinstance(error, DeviceResetError) and not is_resident
        if is_recoverable or isinstance(error, DeviceMemoryError):
            return None
        raise


def _from_host(key: Hashable, repeat: _Repeat, image: NDArray[Any]) -> NDArray[Any]:
    operation = repeat.operation
    if repeat.slabs:
        out = host_array(operation.output.shape, operation.output.dtype)
        if not try_slabs(operation, repeat.slabs, image, out):
            _traced(key, repeat, upload(image)).download_into(out)
        return out
    sent, wait = DeviceArray.upload_soon(image)
    result = np.asarray(_traced(key, repeat, sent))
    wait()
    return result


def _traced(key: Hashable, repeat: _Repeat, image: DeviceArray) -> DeviceArray:
    traces, key = image.runtime.traces, (key, group_limit(), Trace.signature(image))
    trace = traces.get(key, _UNTRIED)
    if trace is _UNTRIED:
        if len(traces) >= _MOST_TRACES:
            traces.clear()
        result, traces[key] = Trace.record(partial(_compute, repeat), image)
        return result
    replayed: DeviceArray | None = trace and trace.replay(image)
    return _compute(repeat, image) if replayed is None else replayed


def _compute(repeat: _Repeat, image: DeviceArray) -> DeviceArray:
    operation, statistics = repeat.operation, None
    if operation.has_statistics:
        statistics = operation.statistics(ArrayVolume(image, operation.source.axes))
    data = image.reshape((1, *image.shape)) if operation.takes_runs else image
    result = compute_tile(operation, Tile(data, repeat.source, repeat.target, SILENT, statistics))
    return (result.copy() if result.shares_memory(image) else result).reshape(
        operation.output.shape
    )
