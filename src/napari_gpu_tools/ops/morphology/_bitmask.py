"""Erosions and dilations of a mask, on packed bits."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, ceil_div, empty, kernels, table, traits
from ...execution import Box
from ..statistics._notes import BITS
from ._footprints import Footprint, cut_chords

_WORD_BITS = 64
_LOOKED_AT = 4  # words for each work-item

Steps = tuple[tuple[Footprint, bool], ...]  # each footprint, and whether it erodes


class _Pass(NamedTuple):
    footprint: Footprint
    words: int  # of its result
    arguments: dict[str, Any]  # those of `dilate_packed`, but for the buffers
    work: int


def morph_mask(mask: DeviceArray, steps: Steps, part: Box) -> DeviceArray:
    """The `part` of each 3D frame of a mask, after each step in turn."""
    device = traits()
    program = kernels("morphology/bitmask", GROUP=1 if device.is_cpu else device.group)
    frames, depth, rows, width = mask.shape
    planes = frames * depth
    words = ceil_div(width, _WORD_BITS)
    is_flat = width % _WORD_BITS == 0  # then the packed rows are the mask's flat bits
    if (packed := mask.noted(BITS) if is_flat else None) is None:
        packed = empty(planes * rows * words, np.uint64)
        program.launch(
            "pack_mask", packed.size, mask=mask, packed=packed, rows=planes * rows, width=width
        )
    for footprint, size, arguments, work in _passes(mask.shape, steps, part):
        chords = table(_chord_table(footprint)[1], np.int32)
        result = empty(size, np.uint64)
        program.launch(
            "dilate_packed",
            ceil_div(size, _LOOKED_AT),
            source=packed,
            target=result,
            spans=chords,
            **arguments,
            work=work,
        )
        packed = result
    depth, rows, width = part.shape
    planes, result = frames * depth, empty((frames, *part.shape), bool)
    program.launch(
        "unpack_mask",
        ceil_div(planes * rows * width, 16),
        packed=packed,
        mask=result,
        rows=planes * rows,
        words=words,
        first_x=part.start[2],
        width=width,
    )
    if is_flat and width == mask.shape[-1]:
        result.note(BITS, packed)
    return result


def mask_scratch(shape: Sequence[int], steps: Steps) -> list[int]:
    """The buffers of `morph_mask`, besides its input and output."""
    packed = 8 * shape[0] * shape[1] * ceil_div(shape[2], _WORD_BITS)
    tables = [_chord_table(stage)[1] for footprint, _ in steps for stage in _stages(footprint)]
    return [packed, packed, max([chords.nbytes for chords in tables])]


@lru_cache(maxsize=16)
def _passes(run_shape: tuple[int, ...], steps: Steps, part: Box) -> list[_Pass]:
    frames, *shape = run_shape
    stages = [(stage, erodes) for footprint, erodes in steps for stage in _stages(footprint)]
    parts = parts_made([stage for stage, _ in stages], part, shape)
    # An erosion is a dilation of the complement, so the bits are inverted around erosions.
    following = [erodes for _, erodes in stages[1:]] + [False]
    passes, held = list[_Pass](), Box.whole(shape)
    for (stage, erodes), next_erodes, made in zip(stages, following, parts, strict=True):
        span_count, chords = _chord_table(stage)
        (planes, rows, _), (dz, dy, dx, length) = made.shape, stage.chords.T
        arguments = {
            "span_count": span_count,
            "shape": (*held.shape[:2], shape[2], frames),
            "part": (*made.within(held).start[:2], planes, rows),
            "reach": np.abs(stage.chords[:, :2]).max(axis=0, initial=0).tolist(),
            "has_centre": bool(((dz == 0) & (dy == 0) & (dx <= 0) & (dx + length > 0)).any()),
            "invert": (erodes and not passes, erodes != next_erodes),
        }
        words = frames * planes * rows * ceil_div(shape[2], _WORD_BITS)
        passes.append(_Pass(stage, words, arguments, _LOOKED_AT * (10 * len(chords) + 32)))
        held = made
    return passes


def parts_made(footprints: Sequence[Footprint], last: Box, shape: Sequence[int]) -> list[Box]:
    """The box that each of a chain of filters must make, for the final one to make `last`."""
    parts = [last]
    for footprint in footprints[:0:-1]:
        parts.insert(0, footprint.reach(parts[0], shape))
    return parts


@lru_cache(maxsize=32)
def _stages(footprint: Footprint) -> tuple[Footprint, ...]:
    """Small footprints that have the effect of this one, when applied in turn."""
    if not footprint.is_box:
        return (footprint,)
    z, y, x = footprint.after
    half = min(x, 32)
    whole_z, whole_y = (z, y) if (2 * z + 1) * (2 * y + 1) <= 25 else (0, min(y, 8))
    rows = np.ndindex(2 * whole_z + 1, 2 * whole_y + 1)
    found = [[(dz - whole_z, dy - whole_y, -half, 2 * half + 1) for dz, dy in rows]]
    for axis, (covered, radius) in enumerate([(whole_z, z), (whole_y, y), (half, x)]):
        while covered < radius:
            # A comb of single pixels (teeth) widens the box. Teeth more than `covered + 1` apart
            # would leave gaps at the image's edge, where the outer tooth lies outside.
            more = min(radius - covered, 8 * (covered + 1))
            teeth = [*range(0, more, covered + 1), more]
            comb = np.tile([0, 0, 0, 1], (2 * len(teeth) - 1, 1))
            comb[:, axis] = [-tooth for tooth in teeth[:0:-1]] + teeth
            found.append(comb.tolist())
            covered += more
    return tuple([Footprint(np.array(chords, np.int32)) for chords in found])


@lru_cache(maxsize=32)
def _chord_table(footprint: Footprint) -> tuple[int, NDArray[np.int32]]:
    """How many distinct x ranges there are, and the table that `dilate_packed` reads."""
    chords = cut_chords(footprint.chords, _WORD_BITS + 1)
    chords = chords[np.lexsort((chords[:, 2], -chords[:, 3]))]
    ends = np.flatnonzero(np.diff(chords[:, 2:], axis=0, append=0).any(axis=1))
    spans = np.column_stack([chords[ends, 2:], ends + 1, ends])
    return len(spans), np.concatenate([spans, chords[:, :2]], axis=None, dtype=np.int32)
