"""JPEG, whose resolution is a printer's and no calibration."""

import numpy as np

from ..stored import Stored, absurd_size, is_plausible
from .reader import Reader


class JpegReader(Reader):
    def read(self, index: int) -> Stored:
        from PIL.JpegImagePlugin import JpegImageFile

        with JpegImageFile(self.path) as jpeg:
            claimed, held = jpeg.height * jpeg.width, self.path.stat().st_size
            if not is_plausible(claimed, held):
                raise absurd_size((jpeg.height, jpeg.width), claimed, held)
            data = np.array(jpeg.convert("RGB") if jpeg.mode == "CMYK" else jpeg)
        return Stored(data, "YXC"[: data.ndim])
