"""Plans: snapshots of what to compute, which a worker can use while the steps are edited."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from ..execution import Image, Job, Operation
from ..execution.axes import resolve_axes, spatial_axes
from ..execution.declaration.parameters import SmallImage

_LARGEST_SMALL_IMAGE = 2**26  # it is read whole, on the caller's thread


class NotReadyError(ValueError):
    """A step cannot be planned until the user has chosen or run one of its inputs."""


@dataclass(eq=False)
class Plan:
    """Pixels that exist already, or one checked call on other plans.

    Attributes
    ----------
    key
        Equal for plans that give equal results.
    image
        The result's axes, calibration, shape and dtype. Its data is a stand-in, never read.
    root
        The same for the data at the top of the chain, from whose grid the result's is derived.
    companions
        Second inputs that are read box by box, like `source`.
    result
        The complete result on the host, once there is one.
    """

    key: Hashable
    image: Image
    kind: str
    root: Image
    job: Job | None = None
    values: Mapping[str, Any] = field(default_factory=dict)
    source: "Plan | None" = None
    companions: Mapping[str, "Plan"] = field(default_factory=dict)
    result: Any = None

    @property
    def axes(self) -> str:
        return self.image.axes or ""

    @property
    def operation(self) -> Operation:
        assert self.job is not None
        return self.job.operation

    @property
    def has_pixels(self) -> bool:
        return self.kind in ("image", "mask", "labels")

    @property
    def inputs(self) -> list["Plan"]:
        return [plan for plan in (self.source, *self.companions.values()) if plan is not None]

    def unfinished(self) -> Iterator["Plan"]:
        """This plan and those above it, as far as they have no result yet."""
        if self.result is None:
            yield self
            for plan in self.inputs:
                yield from plan.unfinished()

    def holding(self, data: Any) -> Image:
        """`data` with this plan's geometry."""
        image = self.image
        return Image(data, image.axes, image.spacing, image.origin, image.unit)


def plan_of_data(image: Image, kind: str, root: Image | None = None) -> Plan:
    """A plan for pixels that exist. Uncalibrated ones get a grid that steps can move and scale."""
    axes = resolve_axes(image.axes, image.shape)
    calibration = (image.spacing or 1, image.origin or 0, image.unit)
    geometry = _geometry(image.shape, image.dtype, axes, *calibration)
    return Plan(object(), geometry, kind, root or geometry, result=image.data)


def plan_of_call(
    declaration: type[Operation],
    source: Plan,
    values: Mapping[str, Any],
    in_units: bool,
    grid: Plan | None = None,
) -> Plan:
    """Check a call, without device work. A value may be a plan, for a second input."""
    arguments, companions = dict(values), {}
    frozen = _frozen({name: value for name, value in values.items() if not callable(value)})
    for name, value in values.items():
        if not isinstance(value, Plan):
            continue
        if not isinstance(declaration.parameters.get(name), SmallImage):
            arguments[name], companions[name] = value.image, value
        elif math.prod(value.image.shape) > _LARGEST_SMALL_IMAGE:
            raise ValueError(
                f"{name} must have at most {_LARGEST_SMALL_IMAGE:,} voxels, not shape "
                f"{value.image.shape}. Choose another layer."
            )
        elif value.result is None:
            raise NotReadyError(f"Run the step that makes the {name} first.")
        else:
            arguments[name] = value.result
    spacing = source.image.spacing if in_units or declaration.takes is None else None
    job = Job(declaration, source.image, arguments, spacing=spacing)
    output, root = job.operation.output, (grid or source).root
    if declaration.takes is None:  # the source only lends its voxel size
        nothing = plan_of_data(Image(job.array), "image")
        geometry = (job.output_axes, spacing, output.origin, source.image.unit)
        image = _geometry(job.output_shape, output.dtype, *geometry)
        key = (declaration.name, frozen, spacing)
        return Plan(key, image, output.kind, root, job, arguments, nothing)
    kind: str = output.kind
    if kind == "image" and output.dtype == np.dtype(source.image.dtype).newbyteorder("="):
        kind = source.kind  # values were picked, so labels are still labels
    if kind in ("image", "mask", "labels"):
        geometry = (job.output_axes, output.spacing, output.origin, source.image.unit)
        image = _geometry(job.output_shape, output.dtype, *geometry)
    else:
        image = source.image
    if grid is not None:
        if spatial_axes(grid.axes) != output.axes:
            raise ValueError(f"The layer to resample onto must have the axes {output.axes} too.")
        other = grid.image
        image = Image(image.data, image.axes, other.spacing, other.origin, other.unit)
    call = (declaration.name, source.key, frozen, in_units, image.spacing)
    return Plan(call, image, kind, root, job, arguments, source, companions)


@lru_cache(maxsize=64)
def _geometry(shape: tuple[int, ...], dtype: Any, *calibration: Any) -> Image:
    """An image with a stand-in for its data."""
    return Image(np.broadcast_to(np.zeros((), dtype), shape), *calibration)


def _frozen(value: Any) -> Hashable:
    if isinstance(value, Plan):
        return value.key
    if isinstance(value, Mapping):
        return tuple([(name, _frozen(value[name])) for name in sorted(value)])
    if isinstance(value, list | tuple):
        return tuple(map(_frozen, value))
    if isinstance(value, np.ndarray):
        return (value.shape, value.dtype.str, value.tobytes())
    return value if isinstance(value, Hashable) and value == value else repr(value)
