"""PNG and .npy, which hold no calibration."""

from pathlib import Path

import numpy as np

from ...execution import Image
from ..stored import Stored, absurd_size, copy_into, fits_host, unnamed_axes

_BEST_DEFLATE = 1032 * 8  # pixels for each byte, at one bit each
_BIT_DEPTH_AT = 24


def read_npy(path: Path) -> Stored:
    data = np.lib.format.open_memmap(path, mode="r")  # refuses pickles, and sizes it does not hold
    return Stored(np.array(data) if fits_host(data.nbytes) else data, unnamed_axes(data.ndim))


def write_npy(path: Path, image: Image) -> None:
    if isinstance(image.data, np.ndarray):
        with path.open("wb") as file:
            np.save(file, image.data)
        return
    target = np.lib.format.open_memmap(path, "w+", image.dtype, image.shape)
    copy_into(target, image.data)
    target.flush()


def read_png(path: Path) -> Stored:
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(path) as png:
        held, shape = path.stat().st_size, (png.height, png.width)
        if png.height * png.width > held * _BEST_DEFLATE:
            raise absurd_size(shape, png.height * png.width, held)
        content = path.read_bytes()
        if len(png.getbands()) > 1 and content[_BIT_DEPTH_AT] == 16:
            import imagecodecs  # Pillow would drop the low byte

            data = imagecodecs.png_decode(content)
        elif png.mode == "P" and not np.ptp(np.reshape(png.getpalette() or [], (-1, 3)), 1).any():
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
