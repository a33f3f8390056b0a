"""The pixels of one of tifffile's series."""

import re
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...stored import UNKNOWN, Stored, colour_as_channels
from ..pixels import Pixels
from .checks import check_series


class SeriesPixels(Pixels):
    def __init__(self, series: Any) -> None:
        self._series, self.shape, self.dtype = series, series.shape, series.dtype

    def load(self) -> NDArray[Any]:
        return np.asarray(self._series.asarray())

    def lazy(self) -> Any:
        series = self._series
        if series.dataoffset is not None and not series.is_multifile:
            file = series.keyframe.parent
            dtype = series.dtype.newbyteorder(file.byteorder)
            return np.memmap(file.filehandle.path, dtype, "r", series.dataoffset, series.shape)
        import zarr

        store = series.aszarr(level=0)
        array = zarr.open(store, mode="r")
        weakref.finalize(array, store.close)  # it opens the file again, and keeps it open
        return array


def stored_series(series: Any) -> Stored:
    check_series(series)
    axes = colour_as_channels(re.sub("[QI]", UNKNOWN, series.axes.upper()))
    levels = [SeriesPixels(level) for level in series.levels[1:] if level.ndim == series.ndim]
    return Stored(SeriesPixels(series), axes, levels=list(levels))
