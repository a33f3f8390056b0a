"""One call of an operation: its checks, its loop over frames, and where the result goes."""

import itertools
import math
import traceback
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..engine import (
    DeviceArray,
    DeviceMemoryError,
    check_survives_rounding,
    current_runtime,
    device_dtype,
    empty,
    pinned_to,
)
from .axes import SPATIAL_LETTERS, check_spacing, resolve_axes, spatial_axes
from .binding import bind
from .declaration.operation import Layout, Operation
from .declaration.parameters import Companion
from .image import Image, readable
from .outputs import check_out
from .progress import Progress, reporting
from .results import ResultVolume
from .tiling import planning as tiling
from .tiling.boxes import Box
from .tiling.retries import with_retries
from .tiling.volumes import ArrayVolume, Frame


class Job:
    """A checked call. Making one does no device work, and reads no pixels.

    Attributes
    ----------
    operation
        The declaration, bound to one volume of the image.
    axes, output_axes, output_shape
        With the looped axes included.
    """

    def __init__(
        self,
        declaration: type[Operation],
        image: Any,
        values: Mapping[str, Any],
        axes: str | None = None,
        spacing: Any = None,
    ) -> None:
        if declaration.takes is None:
            image = _no_input(declaration, spacing)
        self.image = image if isinstance(image, Image) else None
        self.array = readable(image)
        dtype = device_dtype(self.array.dtype, declaration.takes or "image")
        known_axes = self.image.axes if self.image and axes is None else axes
        self.axes = resolve_axes(known_axes, self.array.shape)
        self._lengths = dict(zip(self.axes, self.array.shape, strict=True))
        together = self._together = declaration.axes_together(self.axes, values)
        shape = tuple([self._lengths[letter] for letter in together])
        source = Layout(shape, dtype, together)
        if self.image is not None:
            voxel_size = self.image._along(self.axes, self.image.spacing, 1.0, together)
            origin = self.image._along(self.axes, self.image.origin, 0.0, together)
            source = Layout(shape, dtype, together, voxel_size, origin)
        given_spacing = None if spacing is None else check_spacing(spacing, spatial_axes(self.axes))
        self.companion = None
        for name, value in values.items():
            if isinstance(declaration.parameters.get(name), Companion) and np.ndim(value):
                self.companion = self._checked_companion(name, value)
                second = source.holding("image", device_dtype(self.companion.dtype, name))
                values = {**values, name: second}
        self.operation = bind(declaration, source, values, given_spacing)

        output = self.operation.output
        lengths = {a: n for a, n in self._lengths.items() if a not in together}
        lengths.update(zip(output.axes, output.shape, strict=True))
        self.output_axes = "".join([letter for letter in self.axes if letter in lengths])
        self.output_shape = tuple([lengths[letter] for letter in self.output_axes])

    def frames(self, axes: str | None = None) -> list[Frame]:
        """Every volume of the input in C order, or with `output_axes`, of the output."""
        positions = [
            [None] if letter in self._together else range(self._lengths[letter])
            for letter in (self.axes if axes is None else axes)
        ]
        return list(itertools.product(*positions))

    def result_of(self, frame: Frame) -> ResultVolume:
        companion = None if self.companion is None else ArrayVolume(self.companion, frame)
        return ResultVolume(self.operation, ArrayVolume(self.array, frame), companion)

    def run(self, out: Any = None, progress: Any = None) -> Any:
        """Compute every frame, and return the result in the kind of the input, or `out`."""
        for array in [self.array] if self.companion is None else [self.array, self.companion]:
            if out is not None:
                check_out(out, array, self.output_shape, self.operation.output.dtype)
            check_survives_rounding(array)
        is_resident = isinstance(self.array, DeviceArray)
        try:
            with (
                reporting(progress, self.operation.title) as stretch,
                pinned_to(self.array.runtime if is_resident else current_runtime()),
            ):
                if self.operation.output.kind == "number":
                    return self._numbers(stretch)
                if self.operation.output.kind == "table":
                    return self._table(stretch)
                return self.with_geometry(self._pixels(out, stretch))
        except BaseException as error:
            # A notebook or a test keeps the traceback, which must not keep device memory.
            traceback.clear_frames(error.__traceback__)
            raise

    def with_geometry(self, result: Any) -> Any:
        """`result` as an `Image`, if the input was one."""
        if self.image is None:
            return result
        output = self.operation.output
        return Image(result, self.output_axes, output.spacing, output.origin, self.image.unit)

    def _checked_companion(self, name: str, value: Any) -> Any:
        array = readable(value)
        if tuple(array.shape) != tuple(self.array.shape):
            raise ValueError(
                f"{name} must have the first array's shape {tuple(self.array.shape)}, "
                f"not {tuple(array.shape)}"
            )
        return array

    def _numbers(self, progress: Progress) -> Any:
        frames, numbers = self.frames(), []
        for index, frame in enumerate(frames):
            volume = ArrayVolume(self.array, frame)
            numbers.append(with_retries(partial(self.operation.statistics, volume)))
            progress((index + 1) / len(frames))
        return np.array(numbers).reshape(self.output_shape) if self.output_axes else numbers[0]

    def _table(self, progress: Progress) -> Any:
        import pandas as pd

        def columns_of(frame: Frame, stretch: Progress) -> dict[str, Any]:
            return self.result_of(frame).table(stretch)

        frames, tables = self.frames(), []
        for index, frame in enumerate(frames):
            columns = with_retries(partial(columns_of, frame, progress.part(index, len(frames))))
            looped = {
                a.lower(): at for a, at in zip(self.axes, frame, strict=True) if at is not None
            }
            tables.append(pd.DataFrame(looped | columns, copy=False))
        if not tables:
            looped_names = [a.lower() for a in self.axes if a not in SPATIAL_LETTERS]
            return pd.DataFrame(columns=[*looped_names, *self.operation.tabulate([], [])])
        return pd.concat(tables, ignore_index=True) if len(tables) > 1 else tables[0]

    def _pixels(self, out: Any, progress: Progress) -> Any:
        shape, dtype = self.output_shape, self.operation.output.dtype
        frames = self.frames()
        if out is None and isinstance(self.array, DeviceArray):
            if len(frames) == 1 and math.prod(shape):
                whole = self._in_one_tile(frames[0], progress)
                if whole is not None:
                    return whole
            out = empty(shape, dtype, exact=True)
        elif out is None:
            out = np.empty(shape, dtype)
        if math.prod(shape):
            places = self.frames(self.output_axes)
            for index, (frame, place) in enumerate(zip(frames, places, strict=True)):
                stretch = progress.part(index, len(frames))
                with_retries(partial(self._fill, ArrayVolume(out, place), frame, stretch))
        return out

    def _fill(self, destination: ArrayVolume, frame: Frame, progress: Progress) -> None:
        self.result_of(frame).write_to(destination.write, progress)

    def _in_one_tile(self, frame: Frame, progress: Progress) -> DeviceArray | None:
        """Most resident calls fit, so try before planning. A lone tile is the result itself."""
        result = self.result_of(frame)
        if max(self.array.size, result.whole.size) > tiling.MOST_VOXELS // 2:
            targets = result.plan()  # what it reads may be larger than either
        else:
            targets = [result.whole]
        computed: dict[Box, DeviceArray] = {}
        try:
            if len(targets) == 1:
                result.write_to(computed.__setitem__, progress, targets)
        except DeviceMemoryError as error:
            traceback.clear_frames(error.__traceback__)
        if not computed:
            return None
        whole = computed[result.whole]
        if whole.shares_memory(self.array):
            whole = whole.copy()
        return whole if whole.shape == self.output_shape else whole.reshape(self.output_shape)


def _no_input(declaration: type[Operation], spacing: Any) -> Any:
    if np.ndim(spacing) != 1 or not 1 <= len(spacing) <= len(SPATIAL_LETTERS):
        raise ValueError(
            f"{declaration.name} needs spacing: the voxel size along each of one to three axes, "
            f"such as (0.2, 0.1, 0.1), not {spacing!r}"
        )
    return np.empty((0,) * len(spacing), np.float32)
