"""NumPy's .npy, which holds no axes or calibration."""

from pathlib import Path

import numpy as np

from ...execution import Image
from ..stored import Stored, unnamed_axes
from ..streaming import copy_into
from .reader import Reader


class NpyReader(Reader):
    def read(self, index: int) -> Stored:
        # Mapping refuses pickles, and sizes that the file does not hold.
        data = np.lib.format.open_memmap(self.path, mode="r")
        return Stored(data, unnamed_axes(data.ndim))


def write_npy(path: Path, image: Image) -> None:
    if isinstance(image.data, np.ndarray):
        with path.open("wb") as file:
            np.save(file, image.data)
        return
    target = np.lib.format.open_memmap(path, "w+", image.dtype, image.shape)
    copy_into(target, image.data)
    target.flush()
