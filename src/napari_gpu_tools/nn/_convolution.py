"""Launches a convolution and its two gradients: by tiles on a GPU, and by rows on a CPU."""

import math
from typing import Any, NamedTuple

from ..engine import DeviceArray, Program, ceil_div, kernels, traits
from ._arrays import Shape, new, xyz, xyzw
from .layer import Parameter

LARGEST_SIZE = 11  # the patches of larger filters would not fit 32 KiB of local memory

# As in convolve_tiles.cl and correlate_tiles.cl.
_GROUP, _TILE, _GRADIENT_ROWS = 64, 16, 4
_GROUPS_PER_UNIT = 8  # what a compute unit can hold at once

_LANES, _ROW_BLOCK = 16, 4  # as in convolve_rows.cl
_PIXELS_PER_SLICE = 2048  # of all channels, they stay in a core's cache
_MOST_PARTIALS = 2**22

# Multiply-adds, of a number on a GPU or a vector on a CPU, in the time of one plain operation.
_PER_OPERATION = 4


class Filters(NamedTuple):
    """Weights in the order in which a convolution reads them."""

    packed: DeviceArray
    channels: int  # that they make
    size: Shape


def by_rows() -> bool:
    return traits().is_cpu


def pack(weights: DeviceArray, *, mirror: bool) -> tuple[Filters, Filters | None]:
    """The filters of (outputs, inputs, ...) weights, and if asked those of the backward pass."""
    outputs, inputs, size = *weights.shape[:2], weights.shape[2:]
    width, height, depth = xyz(size)

    def layout(made: int, read: int) -> tuple[int, int, int]:
        block, chunk = (_ROW_BLOCK, 1) if by_rows() else (2 * _block(made), _chunk(height * width))
        planes = _rounded_up(read * depth, chunk)
        return _rounded_up(made, block) * planes * height * width, planes, block

    ahead, back = layout(outputs, inputs), layout(inputs, outputs) if mirror else (0, 0, 0)
    forward = Filters(new(ahead[:1]), outputs, size)
    mirrored = Filters(new(back[:1]), inputs, size) if mirror else None
    _helpers().launch(
        "pack_filters",
        ahead[0] + back[0],
        weights=weights,
        forward=forward.packed,
        mirrored=mirrored and mirrored.packed,
        shape=(outputs, inputs, depth, height * width),
        forward_layout=ahead,
        mirrored_layout=back,
    )
    return forward, mirrored


def convolve(
    x: DeviceArray,
    filters: Filters,
    padding: Shape,
    *,
    bias: DeviceArray | None = None,
    relu: bool = False,
    gate: DeviceArray | None = None,
) -> DeviceArray:
    """Cross-correlation with zeros around. Where `gate` is not positive, the result is 0."""
    lengths = zip(x.shape[2:], padding, filters.size, strict=True)
    result = new((len(x), filters.channels, *[n + 2 * pad - k + 1 for n, pad, k in lengths]))
    width, height, depth, channels = out = xyzw(result.shape)
    kx, ky, kz = xyz(filters.size)
    terms = x.shape[1] * kx * ky * kz / _PER_OPERATION
    shared: dict[str, Any] = {
        "filters": filters.packed,
        "bias": bias,
        "gate": gate,
        "target": result,
        "made": out,
    }
    if by_rows():
        program = _row_kernels(filters.size)
        padded = _padded(program, x, _reach(out, filters.size), padding)
        count = len(x) * depth * ceil_div(height, _rows()) * ceil_div(channels, _ROW_BLOCK)
        work = terms * _rows() * _ROW_BLOCK * ceil_div(width, _LANES)
        shared |= {"source": padded, "read": xyzw(padded.shape), "relu": relu, "count": count}
        program.launch("convolve_rows", count, work=work, **shared)
        return result
    block = _block(channels)
    program = kernels(
        "nn/convolve_tiles", KZ=kz, KY=ky, KX=kx, BLOCK=block, CHUNK=_chunk(ky * kx), GROUP=_GROUP
    )
    tiles = len(x) * depth * ceil_div(height, _TILE) * ceil_div(width, _TILE)
    shared |= {"source": x, "read": xyzw(x.shape), "padding": xyz(padding, 0), "relu": relu}
    items = tiles * ceil_div(channels, 2 * block) * _GROUP
    program.launch("convolve_tiles", items, work=terms * 8 * block, **shared)
    return result


def add_gradients(
    x: DeviceArray, gradient: DeviceArray, size: Shape, padding: Shape, *to: Parameter
) -> None:
    """Add to the gradients of a convolution's weight and bias, given its input."""
    weight, bias = to
    columns = weight.value.size + bias.value.size
    partials = (_by_rows if by_rows() else _by_tiles)(x, gradient, size, padding, columns)
    program = _helpers()
    program.launch(
        "add_partials",
        ceil_div(columns, program.group // _shares()) * program.group,
        work=4 * ceil_div(len(partials), _shares()),
        partials=partials,
        of_weights=weight.gradient,
        of_biases=bias.gradient,
        weights=weight.value.size,
        columns=columns,
        rows=len(partials),
    )


def transposed(matrix: DeviceArray, shape: tuple[int, int]) -> DeviceArray:
    """The transpose, with its rows cut short, or its columns filled up with zeros, to `shape`."""
    result = new(shape)
    _helpers().launch(
        "transpose", result.size, source=matrix, target=result, read=matrix.shape, made=shape
    )
    return result


def _by_tiles(
    x: DeviceArray, gradient: DeviceArray, size: Shape, padding: Shape, columns: int
) -> DeviceArray:
    width, height, depth, channels = out = xyzw(gradient.shape)
    kx, ky, kz = xyz(size)
    # A work-item has registers for about 50 sums.
    block = 1 if ky * kx > 25 else 2 if ky * kx > 12 or channels <= 8 else 4
    planes = 4 if x.shape[1] * kz <= 8 else 16
    groups = ceil_div(channels, 4 * block) * ceil_div(x.shape[1] * kz, planes)
    tiles = len(x) * depth * ceil_div(height, _GRADIENT_ROWS) * ceil_div(width, _TILE)
    per_slice = ceil_div(tiles, ceil_div(traits().compute_units * _GROUPS_PER_UNIT, groups))
    per_slice = min(per_slice, max(64, ceil_div(tiles * columns, _MOST_PARTIALS)))  # stays short
    slices = ceil_div(tiles, per_slice)
    partials = new((slices * 16 // planes, columns))
    program = kernels(
        "nn/correlate_tiles", KZ=kz, KY=ky, KX=kx, BLOCK=block, PLANES=planes, GROUP=_GROUP
    )
    program.launch(
        "correlate_tiles",
        slices * groups * _GROUP,
        work=per_slice * 4 * planes * block * ky * kx / _PER_OPERATION,
        source=x,
        gradient=gradient,
        partials=partials,
        tiles=tiles,
        tiles_per_slice=per_slice,
        read=xyzw(x.shape),
        made=out,
        padding=xyz(padding, 0),
    )
    return partials


def _by_rows(
    x: DeviceArray, gradient: DeviceArray, size: Shape, padding: Shape, columns: int
) -> DeviceArray:
    width, height, depth, channels = out = xyzw(gradient.shape)
    program, (kx, ky, kz) = _row_kernels(size), xyz(size)
    padded = _padded(program, x, _reach(out, size), padding)
    if width % _LANES:
        gradient = _padded(program, gradient, (depth, height, _rounded_up(width, _LANES)), ())
    rows, block = len(x) * depth * height, _gradient_block(kx)
    per_slice = max(ceil_div(_PIXELS_PER_SLICE, width), ceil_div(rows * columns, _MOST_PARTIALS))
    partials = new((ceil_div(rows, per_slice), columns))
    count = len(partials) * ceil_div(channels, block) * x.shape[1] * kz * ky
    program.launch(
        "correlate_rows",
        count,
        work=min(per_slice, rows) * ceil_div(width, _LANES) * block * kx / _PER_OPERATION,
        source=padded,
        gradient=gradient,
        partials=partials,
        rows=rows,
        rows_per_slice=per_slice,
        count=count,
        read=xyzw(padded.shape),
        made=xyzw(gradient.shape),
    )
    return partials


def _reach(out: Shape, size: Shape) -> Shape:
    """The depth, height and width that whole vectors and bands of an output read."""
    kx, ky, kz = xyz(size)
    height, width = _rounded_up(out[1], _rows()), _rounded_up(out[0], _LANES)
    return out[2] + kz - 1, height + ky - 1, width + kx - 1


def _padded(program: Program, x: DeviceArray, lengths: Shape, padding: Shape) -> DeviceArray:
    if not any(padding) and lengths[::-1] == xyz(x.shape[2:]):
        return x
    result = new((*x.shape[:2], *lengths))
    count = math.prod(result.shape[:-1])
    program.launch(
        "pad_rows",
        count,
        work=lengths[-1] / 4,
        source=x,
        target=result,
        count=count,
        read=xyzw(x.shape),
        made=xyzw(result.shape),
        padding=xyz(padding, 0),
    )
    return result


def _row_kernels(size: Shape) -> Program:
    kx, ky, kz = xyz(size)
    sizes = {"ROWS": _rows(), "BLOCK": _ROW_BLOCK, "GRADIENT_BLOCK": _gradient_block(kx)}
    # An item is long, and in groups of one they spread evenly over the cores.
    return kernels("nn/convolve_rows", KZ=kz, KY=ky, KX=kx, GROUP=1, **sizes)


def _helpers() -> Program:
    return kernels("nn/weights", SHARES=_shares())


def _shares() -> int:
    """The work-items that add up one weight's partial gradients, of which a GPU makes many."""
    return 1 if by_rows() else min(16, traits().group)


def _block(channels: int) -> int:
    return 4 if channels <= 8 else 8


def _chunk(taps: int) -> int:
    return 4 if taps <= 9 else 2 if taps <= 25 else 1


def _rows() -> int:
    """The sums must fit the registers, which hold 32 vectors with AVX-512, and 8 without."""
    return 4 if traits().vector_floats >= _LANES else 1


def _gradient_block(kx: int) -> int:
    return max(_rows() * (8 if kx <= 3 else 4 if kx <= 6 else 2) // 4, 1)


def _rounded_up(length: int, step: int) -> int:
    return ceil_div(length, step) * step
