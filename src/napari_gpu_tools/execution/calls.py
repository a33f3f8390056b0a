"""Takes any kind of array into a `Job`, and gives the result back in that kind."""

from collections.abc import Mapping
from typing import Any

from ..engine import DeviceArray
from ..engine.array.foreign import is_from, like
from . import repeats
from .axes import axes_from_dims, resolve_axes
from .declaration.operation import Operation
from .image import Image
from .interop.xarray import image_of, relabelled
from .job import Job


def call(
    declaration: type[Operation],
    image: Any,
    values: Mapping[str, Any],
    axes: str | None,
    spacing: Any,
    out: Any,
    progress: Any,
) -> Any:
    key = None
    result: Any
    if type(image) is DeviceArray and out is None and progress is None:
        key = repeats.key_of(declaration, image, {**values, "axes": axes, "spacing": spacing})
        if (result := repeats.repeated(key, image)) is not None:
            return result
    elif is_from(image, "xarray", "DataArray"):
        source = image_of(image, resolve_axes(axes or axes_from_dims(image.dims), image.shape))
        result = call(declaration, source, values, None, spacing, out, progress)
        if not isinstance(result, Image):
            return result
        return relabelled(result, image, source) if out is None else out

    job = Job(declaration, image, values, axes, spacing)
    if key is not None:
        repeats.remember(key, job)
    if out is not None or job.operation.output.kind in ("number", "table"):
        return job.run(out, progress)
    given = image.data if isinstance(image, Image) else image
    if is_from(given, "dask.array", "Array"):
        from .interop.dask_graph import lazy_result

        return job.with_geometry(lazy_result(job))
    result = job.run(None, progress)
    if given is job.array:
        return result
    return job.with_geometry(like(result.data if isinstance(result, Image) else result, given))
