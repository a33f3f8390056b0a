"""MRC and CCP4 maps from electron microscopy, through mrcfile."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ..stored import UNKNOWN, Stored
from .deltavision import DeltaVisionReader
from .reader import Reader


def open_mrc(path: Path, stack: ExitStack) -> Reader:
    import mrc

    is_priism = mrc.DVFile.is_supported_file(str(path))  # the same ending, but lengths in µm
    return (DeltaVisionReader if is_priism else MrcReader)(path, stack)


class MrcReader(Reader):
    def read(self, index: int) -> Stored:
        import mrcfile

        # Permissive, since files from before 2014 lack the marks that the standard now asks for.
        with mrcfile.mmap(self.path, permissive=True) as file:
            if file.data is None:
                raise ValueError("its header does not fit it. It is damaged or was cut short")
            header: Any = file.header
            is_stack = file.is_image_stack()
            # A map of our own, which outlives the library's.
            data = np.memmap(self.path, file.data.dtype, "r", file.data.offset, file.data.shape)
        order = [int(header[name]) for name in ("maps", "mapr", "mapc")]
        axes = "".join(["XYZ"[at - 1] for at in order]) if sorted(order) == [1, 2, 3] else "ZYX"
        if is_stack:  # tilts, frames or particles, or a volume that does not say so
            axes = UNKNOWN + axes[1:]
        stored = Stored(data, (UNKNOWN + axes)[-data.ndim :])
        cell = {a: (header.cella[a.lower()], int(header[f"m{a.lower()}"])) for a in "ZYX"}
        sizes = {a: str(np.float32(length / count)) for a, (length, count) in cell.items() if count}
        stored.calibrate(sizes, "angstrom")
        return stored
