"""DeltaVision and other Priism files, through mrc."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ..optics import channel_optics
from ..stored import Stored
from .pixels import Planes, Position, Window
from .reader import Reader

_HEADER_SIZE = 1024
_MOST_WAVES = 5


class DeltaVisionReader(Reader):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        import mrc

        super().__init__(path, stack)
        self._file: Any = stack.enter_context(mrc.DVFile(path))

    def read(self, index: int) -> Stored:
        file, header = self._file, self._file.hdr
        if header.nz * header.nt * header.nc != header.n_sections:
            raise ValueError(
                f"its {header.n_sections} planes do not make {header.nt} frames of {header.nc} "
                "channels. The acquisition was stopped, or the file is damaged"
            )

        def fetch(at: Position, window: Window) -> Any:
            return file.data[(*at.values(), *window.values())]

        stored = Planes(file.sizes, file.dtype.newbyteorder("="), "YX", fetch).stored()
        # As text, a float32 keeps the digits that were typed and no others.
        stored.calibrate(
            {a: str(np.float32(getattr(header, f"d{a.lower()}"))) for a in "ZYX"}, "um"
        )
        waves = [getattr(header, f"wave{n + 1}") for n in range(min(header.nc, _MOST_WAVES))]
        stored.name_channels([wave or None for wave in waves])
        stored.optics = [channel_optics(objective=file.lens, emission=wave) for wave in waves]
        stored.set_times(self._times())
        return stored

    def _times(self) -> Any:
        """From each plane's extended header, which the library misreads in a big-endian file."""
        file, header = self._file, self._file.hdr
        width = header.n_ints + header.n_floats
        if header.n_floats < 2 or header.ext_hdr_len < 4 * width * header.n_sections:
            return []
        order = "<" if file.dtype.itemsize == 1 else file.dtype.byteorder
        rows = np.fromfile(self.path, f"{order}f4", width * header.n_sections, offset=_HEADER_SIZE)
        times = rows.reshape(*file.shape[:-2], width)[..., header.n_ints + 1]
        return np.moveaxis(times, file.axes.index("T"), 0)[:, 0, 0].tolist()
