"""The images that the workloads run on. A CPU device gets smaller ones."""

from functools import cache

import numpy as np
from scipy import ndimage

import napari_gpu_tools as gt


def sized(on_gpu, on_cpu):
    return on_gpu if gt.get_device().kind == "gpu" else on_cpu


@cache
def blobs(shape, dtype="uint16"):
    """Smooth bright lumps on a background of 200, with shot noise."""
    if dtype != "uint16":
        return blobs(shape).astype(dtype)
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(rng.standard_normal([-(-n // 4) for n in shape]), 1.5)
    field = (np.clip(field / field.std() - 1, 0, 1) * 2000 + 200).astype(np.float32)
    for axis in range(len(shape)):
        field = field.repeat(4, axis)
    field = field[tuple(map(slice, shape))]
    # At 200 counts and more, shot noise is normal, which is far quicker to draw.
    field = field + np.sqrt(field) * rng.standard_normal(shape, np.float32)
    return np.rint(field).astype(np.uint16)


def volume(dtype="uint16"):
    """V."""
    return blobs(sized((128, 1024, 1024), (32, 512, 512)), dtype)


@cache
def mask():
    """M."""
    return volume() > 700


def plane(dtype="uint16"):
    return blobs(sized((4096, 4096), (2048, 2048)), dtype)


@cache
def frames():
    """A time-lapse of small frames."""
    return blobs(sized((1000, 256, 256), (2000, 64, 64)))


@cache
def spots(shape, pitch=24):
    """Spots of sigma 2 and ten noise deviations, one in each cell of a grid; and their centres."""
    rng = np.random.default_rng(0)
    cells = np.indices([n // pitch for n in shape]).reshape(len(shape), -1).T
    centres = cells * pitch + rng.integers(pitch // 4, pitch - pitch // 4, cells.shape)
    field = np.zeros(shape, np.float32)
    field[tuple(centres.T)] = 140 * (2 * np.sqrt(2 * np.pi)) ** len(shape)
    field = gt.gaussian_blur(field, 2) + 200
    field += np.sqrt(field) * rng.standard_normal(shape, np.float32)
    return np.rint(field).astype(np.uint16), centres
