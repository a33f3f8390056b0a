"""Tiles of a mask, compressed so that the host can keep all those of a huge image."""

import math
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, ceil_div
from ...execution import Box

_SLAB_VOXELS = 2**18  # reading a small part should not unpack the whole tile


class PackedMask(NamedTuple):
    box: Box
    is_full: bool
    thickness: int  # of a slab, along the first axis
    slabs: list[bytes]

    @classmethod
    def of(cls, mask: DeviceArray, box: Box) -> "PackedMask":
        values = np.asarray(mask).reshape(box.shape)
        thickness = ceil_div(_SLAB_VOXELS * len(values), values.size)
        slabs = np.split(values, range(thickness, len(values), thickness))
        packed = [zlib.compress(np.packbits(slab).tobytes(), 1) for slab in slabs]
        return cls(box, bool(values.all()), thickness, packed)

    def unpacked(self, part: Box) -> NDArray[np.bool_]:
        """The voxels of `part`, which lies within the tile's box."""
        along, *across = part.within(self.box).slices
        pieces = []
        for first in range(along.start - along.start % self.thickness, along.stop, self.thickness):
            bits = np.frombuffer(zlib.decompress(self.slabs[first // self.thickness]), np.uint8)
            shape = (min(self.thickness, self.box.shape[0] - first), *self.box.shape[1:])
            slab = np.unpackbits(bits, count=math.prod(shape)).reshape(shape).view(bool)
            pieces.append(slab[(slice(max(along.start - first, 0), along.stop - first), *across)])
        return np.concatenate(pieces)
