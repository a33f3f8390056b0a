"""Strided parts of device arrays, and copies between them."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..device.driver import opencl
from ..memory.dtypes import bits_of
from ..programs.program import kernels

_KERNEL_AXES = 4


@dataclass(frozen=True)
class Window:
    """Where the elements of a part lie in a C-ordered array, counted in elements."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def of(cls, shape: tuple[int, ...], index: Any) -> "Window":
        """The part that NumPy's basic indexing would choose."""
        parts = list(index) if isinstance(index, tuple) else [index]
        for part in parts:
            is_basic = part is None or part is ... or isinstance(part, slice | int | np.integer)
            if not is_basic or isinstance(part, bool):
                raise TypeError(
                    f"index must be made of integers, slices, None and ..., not {part!r}"
                )
        np.broadcast_to(False, shape)[index]  # raises NumPy's own error for a bad index
        if ... not in parts:
            parts.append(...)
        at, used = parts.index(...), sum(part is not None for part in parts) - 1
        parts[at : at + 1] = [slice(None)] * (len(shape) - used)

        offset, axis, lengths, strides = 0, 0, [], []
        for part in parts:
            if part is None:
                lengths.append(1)
                strides.append(0)
                continue
            stride, chosen = math.prod(shape[axis + 1 :]), range(shape[axis])[part]
            if isinstance(chosen, range):
                offset += chosen.start * stride
                lengths.append(len(chosen))
                strides.append(chosen.step * stride)
            else:
                offset += chosen * stride
            axis += 1
        return cls(offset, tuple(lengths), tuple(strides))

    def transposed(self, order: Sequence[int]) -> "Window":
        shape, strides = ([values[at] for at in order] for values in (self.shape, self.strides))
        return Window(self.offset, tuple(shape), tuple(strides))

    def broadcast(self, shape: tuple[int, ...]) -> "Window":
        if np.broadcast_shapes(self.shape, shape) != shape:
            raise ValueError(f"values of shape {self.shape} do not fit a part of shape {shape}")
        own = [0 if n == 1 else step for n, step in zip(self.shape, self.strides, strict=True)]
        return Window(self.offset, shape, (*[0] * (len(shape) - len(own)), *own))


def copy_window(source: Any, read: Window, target: Any, write: Window) -> None:
    """Copy between two windows of one shape, in device arrays of one dtype."""
    if 0 in write.shape:
        return
    axes = _merged_axes(read, write)
    if len(axes) == 1 and axes[0][1:] == (1, 1):
        runtime, size = target.runtime, target.dtype.itemsize
        runtime.call(
            opencl().enqueue_copy,
            runtime.queue,
            target.writable_buffer_on(runtime),
            source.buffer_on(runtime),
            byte_count=axes[0][0] * size,
            src_offset=read.offset * size,
            dst_offset=write.offset * size,
        )
        return
    axes = [(1, 0, 0)] * (_KERNEL_AXES - len(axes)) + axes
    shape, read_strides, write_strides = zip(*axes, strict=True)
    inner = slice(-_KERNEL_AXES, None)
    program = kernels("engine/copy", T=bits_of(target.dtype))
    for outer in np.ndindex(shape[:-_KERNEL_AXES]):
        program.launch(
            "copy_window",
            math.prod(shape[inner]),
            source=source,
            read_offset=read.offset + sum(map(operator.mul, outer, read_strides)),
            read_strides=read_strides[inner],
            target=target,
            write_offset=write.offset + sum(map(operator.mul, outer, write_strides)),
            write_strides=write_strides[inner],
            shape=shape[inner],
        )


def _merged_axes(read: Window, write: Window) -> list[tuple[int, int, int]]:
    """(length, read stride, write stride), with axes joined where both windows are contiguous."""
    axes: list[tuple[int, int, int]] = []
    for length, read_step, write_step in zip(write.shape, read.strides, write.strides, strict=True):
        if length == 1:
            continue
        if axes and axes[-1][1:] == (read_step * length, write_step * length):
            length *= axes.pop()[0]
        axes.append((length, read_step, write_step))
    return axes or [(1, 1, 1)]
