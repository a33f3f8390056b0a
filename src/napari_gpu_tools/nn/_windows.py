"""Launches pooling and upsampling, with a U-Net's skip connections."""

import math
from typing import Any

from ..engine import DeviceArray, ceil_div, kernels, traits
from ._arrays import Shape, new, xyz, xyzw


def covering(shape: Shape, size: Shape) -> Shape:
    """The shape with a pixel for each window, even for those that the edge cuts short."""
    return (*shape[:2], *map(ceil_div, shape[2:], size))


def max_pool(x: DeviceArray, size: Shape, shape: Shape) -> DeviceArray:
    result = new(shape)
    _launch("max_pool", size, shape, x.shape, shape, source=x, target=result)
    return result


def max_pool_backward(
    x: DeviceArray, gradient: DeviceArray, size: Shape, joined: DeviceArray | None = None
) -> DeviceArray:
    """The gradient of `x`, plus the first channels of `joined`: what came back along a skip."""
    result, windows = new(x.shape), covering(x.shape, size)
    _launch(
        "max_pool_backward",
        size,
        windows,
        x.shape,
        gradient.shape,
        source=x,
        gradient=gradient,
        joined=joined,
        target=result,
        windows=xyzw(windows),
        joined_channels=0 if joined is None else joined.shape[1],
    )
    return result


def upsample(x: DeviceArray, size: Shape, skipped: DeviceArray | None = None) -> DeviceArray:
    """Each pixel repeated over a window. With `skipped`: cut to its grid, after its channels."""
    if skipped is None:
        shape = (*x.shape[:2], *[n * k for n, k in zip(x.shape[2:], size, strict=True)])
    else:
        shape = (len(x), skipped.shape[1] + x.shape[1], *skipped.shape[2:])
    result = new(shape)
    _launch("repeat_pixels", size, shape, shape, x.shape, source=x, skipped=skipped, target=result)
    return result


def upsample_backward(gradient: DeviceArray, size: Shape, channels: int) -> DeviceArray:
    """The sums over windows, of the last `channels`."""
    shape = covering((len(gradient), channels, *gradient.shape[2:]), size)
    result = new(shape)
    arrays = {"gradient": gradient, "target": result}
    _launch("sum_windows", size, shape, gradient.shape, shape, **arrays)
    return result


def _launch(name: str, size: Shape, grid: Shape, fine: Shape, coarse: Shape, **more: Any) -> None:
    sx, sy, sz = xyz(size)
    count = math.prod(grid[:-1] if traits().is_cpu else grid)
    kernels("nn/windows", SZ=sz, SY=sy, SX=sx).launch(
        name,
        count,
        work=32 + 2 * math.prod(fine) / count,
        fine=xyzw(fine),
        coarse=xyzw(coarse),
        count=count,
        **more,
    )
