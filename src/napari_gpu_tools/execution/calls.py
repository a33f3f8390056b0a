"""Takes any kind of array into a `Job`, and gives the results back in that kind."""

from collections import namedtuple
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from ..engine.array.foreign import is_from, like
from . import repeats
from .cautions import warn_of
from .declaration.inputs import Input
from .declaration.operation import Operation
from .image import Image
from .interop.xarray import image_of, is_xarray, relabelled
from .job import Job
from .progress import reporting
from .rearrangement import Rearrangement
from .running import ResultOf, estimate, run_job, run_outputs
from .tiling.turns import Turn


def call(
    declaration: type[Operation],
    image: Any,
    values: Mapping[str, Any],
    axes: str | None,
    spacing: Any,
    out: Any,
    progress: Any,
) -> Any:
    """What every public function does."""
    key = None
    if out is None and progress is None:
        key = repeats.key_of(declaration, image, {**values, "axes": axes, "spacing": spacing})
    if key is not None:
        with Turn():
            if (result := repeats.repeated(key, image)) is not None:
                return result
    values = {
        name: _unlabelled(value) if isinstance(declaration.parameters.get(name), Input) else value
        for name, value in values.items()
    }
    source = image_of(image, axes) if is_xarray(image) else image
    job = Job(declaration, source, values, axes, spacing)
    warn_of(cautions := job.cautions(), stacklevel=3)
    if key is not None and not cautions:
        repeats.remember(key, job)
    results = {}
    if (pixels := declaration.pixel_output()) is not None:
        result = result_in_kind(job, pixels, out, progress)
        is_converted = out is None or source is image
        results[pixels] = (
            _like_input(result, job, image, source, out is None) if is_converted else result
        )
    if others := [name for name in declaration.outputs if name != pixels]:
        progress = None if job.estimated else progress  # then they are at hand
        results |= zip(others, run_outputs(job, others, None, progress), strict=True)
    return (
        results.popitem()[1] if len(results) == 1 else _named_tuple(*declaration.outputs)(**results)
    )


def result_in_kind(
    job: Job, output: str, out: Any = None, progress: Any = None, result_of: ResultOf | None = None
) -> Any:
    """One output, in the kind of the first array: lazy for dask, unless there is an `out`."""
    has_pixels = job.operation.outputs[output].has_pixels
    is_lazy = is_from(job.array, "dask.array", "Array") and out is None and has_pixels
    if is_lazy and not isinstance(job.operation, Rearrangement):
        from .interop.dask_graph import lazy_result

        if job.operation.has_estimates:
            with reporting(progress, job.operation.title) as stretch:
                estimate(job, stretch)
        return lazy_result(job)
    return run_job(job, output, out, progress, result_of)


def _like_input(result: Any, job: Job, image: Any, source: Any, is_new: bool) -> Any:
    if is_new and isinstance(result, np.ndarray):
        result = like(result, source.data if isinstance(source, Image) else source)
    if not job.returns_image:
        return result
    result = job.as_image(result)
    if source is image:
        return result
    operation, picked = job.operation, {}
    if isinstance(operation, Rearrangement) and not operation.joins_channels:
        positions = operation.picked[0].positions.items()
        picked = {letter: at if isinstance(at, int) else list(at) for letter, at in positions}
    return relabelled(result, image, source, picked)


def _unlabelled(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_unlabelled, value))
    return image_of(value) if is_xarray(value) else value


@cache
def _named_tuple(*names: str) -> Any:
    return namedtuple("Results", names)
