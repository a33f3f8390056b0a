"""The host's side of bit_planes.cl: medians of boxes that are too large for a sorting network."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, ceil_div, empty, table, traits, variants
from ._sort_keys import key_macros

_BLOCK = 32  # pixels
# The blocks that a box may touch in each variant. Each takes a register.
_WORDS = (8, 12, 16, 24, 32, 40, 48, 64, 80, 96, 128)


def plane_programs(dtype: np.dtype[Any]) -> list[Program]:
    """Empty where the method does not serve."""
    if not _serves(dtype):
        return []
    return variants("filters/bit_planes", "WORDS", _WORDS, **key_macros(dtype), GROUP=_BLOCK)


class Blocks:
    """The shape of block of which a box of `taps` touches the fewest."""

    def __init__(self, taps: tuple[int, ...]) -> None:
        self.taps = taps
        choices = [(z, y, 5 - z - y) for z in range(6) for y in range(6 - z)]
        self.sides = min(choices, key=lambda sides: math.prod(self._touched(sides)))
        self.lengths = [1 << side for side in self.sides]
        touched = math.prod(self._touched(self.sides))
        self.count = next((count for count in _WORDS if count >= touched), 0)

    def suit(self, dtype: np.dtype[Any]) -> bool:
        return self.count > 0 and _serves(dtype)

    def scratch(self, shape: tuple[int, ...], itemsize: int) -> list[int]:
        """For medians of this shape."""
        return [
            16 * (2 * itemsize + 1) * math.prod(self._held(shape)),
            4 * _BLOCK * self.count,
            16 * self.count,
        ]

    def transposed(
        self, keys: DeviceArray, padded: tuple[int, ...], shape: tuple[int, ...]
    ) -> DeviceArray:
        """The bit planes of keys that are padded for medians of `shape`."""
        blocks = self._held(shape)
        words = empty((math.prod(blocks), 2 * keys.dtype.itemsize + 1, 4), np.uint32)
        plane_programs(keys.dtype)[0].launch(
            "transpose_bits",
            len(words),
            keys=keys,
            words=words,
            padded=padded,
            sides=self.sides,
            blocks=blocks,
            work=800,
        )
        return words

    def select(self, words: DeviceArray, result: DeviceArray, flip: int) -> None:
        made = list(map(ceil_div, result.shape, self.lengths))
        touched, masks = self._tables()
        plane_programs(result.dtype)[_WORDS.index(self.count)].launch(
            "select_medians",
            math.prod(made) * _BLOCK,
            words=words,
            target=result,
            touched=table(touched, np.int32),
            masks=table(masks, np.uint32),
            sides=self.sides,
            blocks=self._held(result.shape),
            shape=result.shape,
            made=made,
            middle=math.prod(self.taps) // 2,
            flip=flip,
            work=8 * result.dtype.itemsize * self.count,
        )

    def _touched(self, sides: tuple[int, ...]) -> list[int]:
        return [1 + ceil_div(n - 1, 1 << side) for n, side in zip(self.taps, sides, strict=True)]

    def _held(self, shape: tuple[int, ...]) -> list[int]:
        axes = zip(shape, self.lengths, self._touched(self.sides), strict=True)
        return [ceil_div(n, length) + touched - 1 for n, length, touched in axes]

    def _tables(self) -> tuple[NDArray[Any], NDArray[Any]]:
        return _tables(self.taps, tuple(self.lengths), tuple(self._touched(self.sides)), self.count)


@lru_cache(maxsize=16)
def _tables(
    taps: tuple[int, ...], lengths: tuple[int, ...], touched: tuple[int, ...], count: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each touched block's place, and its pixels within each work-item's box. Spares are empty."""
    steps, pixels = [np.indices(shape).reshape(3, -1).T for shape in (touched, lengths)]
    from_corner = (steps * lengths)[:, None, None] + pixels - pixels[:, None]
    is_inside = ((from_corner >= 0) & (from_corner < taps)).all(axis=-1)
    spare = (0, count - len(steps))
    masks = np.pad(is_inside @ (1 << np.arange(_BLOCK)), (spare, (0, 0)))
    return np.pad(steps, (spare, (0, 1))), masks.reshape(-1, 4, _BLOCK).transpose(0, 2, 1)


def _serves(dtype: np.dtype[Any]) -> bool:
    device = traits()
    return not device.is_cpu and device.group >= _BLOCK and dtype.itemsize < 8
