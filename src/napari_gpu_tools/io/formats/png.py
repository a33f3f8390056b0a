"""PNG, which holds no calibration."""

from pathlib import Path

import numpy as np

from ...execution import Image
from ..stored import Stored, absurd_size
from .reader import Reader

_BEST_DEFLATE = 1032 * 8  # pixels for each byte, at one bit each
_BIT_DEPTH_AT = 24


class PngReader(Reader):
    def read(self, index: int) -> Stored:
        from PIL.PngImagePlugin import PngImageFile

        with PngImageFile(self.path) as png:
            held, shape = self.path.stat().st_size, (png.height, png.width)
            if png.height * png.width > held * _BEST_DEFLATE:
                raise absurd_size(shape, png.height * png.width, held)
            content = self.path.read_bytes()
            if len(png.getbands()) > 1 and content[_BIT_DEPTH_AT] == 16:
                import imagecodecs  # Pillow would drop the low byte

                data = imagecodecs.png_decode(content)
            elif (
                png.mode == "P" and not np.ptp(np.reshape(png.getpalette() or [], (-1, 3)), 1).any()
            ):
                data = np.array(png.convert("L"))
            else:
                data = np.array(png)  # under a colour palette, the values are the data
        return Stored(data, "YXC"[: data.ndim])


def write_png(path: Path, image: Image) -> None:
    import PIL.Image

    dtype = np.dtype(image.dtype).name
    is_grey = image.ndim == 2 and dtype in ("bool", "uint8", "uint16")
    is_colour = image.axes in ("YXC", "YXS") and image.shape[-1] in (3, 4) and dtype == "uint8"
    if not (is_grey or is_colour):
        raise ValueError(
            "PNG holds one plane of bool, uint8 or uint16, or of uint8 colour with axes 'YXC', not "
            f"{dtype} of shape {image.shape}. Write a .tif file instead."
        )
    PIL.Image.fromarray(np.asarray(image.data, dtype)).save(path, "PNG")
