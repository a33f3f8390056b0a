"""Tiles of a mask kept on the host, small enough that all of a huge image's can be."""

import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine import DeviceArray
from ..execution import Box


class PackedMask(NamedTuple):
    box: Box
    is_full: bool
    bits: bytes

    @classmethod
    def of(cls, mask: DeviceArray, box: Box) -> "PackedMask":
        values = np.asarray(mask)
        return cls(box, bool(values.all()), zlib.compress(np.packbits(values, -1).tobytes(), 1))

    def unpacked(self, part: Box) -> NDArray[np.bool_]:
        """The voxels of `part`, which lies within the tile's box."""
        *rows, columns = part.within(self.box).slices
        packed = np.frombuffer(zlib.decompress(self.bits), np.uint8)
        chosen = packed.reshape(*self.box.shape[:-1], -1)[tuple(rows)]
        return np.unpackbits(chosen, -1)[..., columns].view(bool)
