from functools import cache

import numpy as np
from inputs import blobs, sized
from scipy import fft, signal

from . import Workload

ITERATIONS = 20


@cache
def tilted_psf():
    """31³, with sigmas 4, 2 and 2, turned by 30° so that it is not separable."""
    z, y, x = np.mgrid[-15:16, -15:16, -15:16]
    cosine, sine = np.cos(np.pi / 6), np.sin(np.pi / 6)
    along, across = cosine * z + sine * x, cosine * x - sine * z
    psf = np.exp(-((along / 4) ** 2 + (y / 2) ** 2 + (across / 2) ** 2) / 2)
    return (psf / psf.sum()).astype(np.float32)


def by_real_ffts(cupy, image):
    """The usual hand-written loop: reflected padding, and a cyclic convolution."""
    cp, psf = cupy.cp, tilted_psf()
    shape = [fft.next_fast_len(n + k - 1) for n, k in zip(image.shape, psf.shape, strict=True)]
    extra = [padded - n for padded, n in zip(shape, image.shape, strict=True)]
    data = cp.pad(image, [(n // 2, n - n // 2) for n in extra], mode="reflect")
    kernel = cp.zeros(shape, cp.float32)
    kernel[tuple(map(slice, psf.shape))] = cp.asarray(psf)
    spectrum = cp.fft.rfftn(cp.roll(kernel, [-(k // 2) for k in psf.shape], (0, 1, 2)))
    adjoint, estimate = spectrum.conj(), cp.ones_like(data)
    for _ in range(ITERATIONS):
        model = cp.fft.irfftn(cp.fft.rfftn(estimate) * spectrum, shape)
        estimate *= cp.fft.irfftn(cp.fft.rfftn(data / model) * adjoint, shape)
    inside = [slice(e // 2, e // 2 + n) for e, n in zip(extra, image.shape, strict=True)]
    return estimate[tuple(inside)].copy()


def by_skimage(library, image):
    psf = library.cp.asarray(tilted_psf()) if hasattr(library, "cp") else tilted_psf()
    return library.skimage.restoration.richardson_lucy(image, psf, ITERATIONS, clip=False)


def check_last_corner(image, result, edge=96, inside=48):
    """Against float64 on a corner, far enough from the cuts that they do not show."""
    psf, data = tilted_psf().astype(float), image[:, -edge:, -edge:].astype(float)
    window = signal.fftconvolve(np.ones(data.shape), np.flip(psf))
    estimate = np.full(window.shape, image.mean(dtype=float))
    with fft.set_workers(-1):
        for _ in range(ITERATIONS):
            ratio = data / signal.fftconvolve(estimate, psf, "valid")
            back = signal.fftconvolve(ratio, np.flip(psf))
            estimate *= np.divide(back, window, out=np.ones_like(back), where=window >= 1e-4)
    corner = np.s_[:, -inside:, -inside:]
    expected = estimate[15:-15, 15:-15, 15:-15][corner]
    error = np.abs(result[corner] - expected).max() / expected.max()
    assert error < 1e-4, f"off by {error} of the peak"


WORKLOADS = [
    Workload(
        "Richardson-Lucy, 64×512×512, 20 iterations",
        lambda: blobs(sized((64, 512, 512), (32, 192, 192)), "float32"),
        {
            "ours": lambda gt, image: gt.richardson_lucy(image, tilted_psf(), ITERATIONS),
            "scipy": by_skimage,
            "cupy": by_real_ffts,
            "cucim": by_skimage,
            "cle": lambda cle, image: cle.fft.deconvolve(image, tilted_psf(), iteration=ITERATIONS),
        },
        check_last_corner,
        (1.5, 2),
    )
]
