import numpy as np
from inputs import blobs, plane, sized, volume
from scipy import signal

from . import Workload, matches_at_corners


def convolution(name, image, kernel_shape):
    """With zeros past the edges, which is all that most peers' FFT methods offer."""
    kernel = np.random.default_rng(0).random(kernel_shape, np.float32)
    is_small = kernel.size < 500

    def by_scipy(library, image):
        weights = library.cp.asarray(kernel) if hasattr(library, "cp") else kernel
        if is_small:
            return library.ndimage.convolve(image, weights, mode="constant")
        return library.signal.fftconvolve(image, weights, "same")

    def by_cle(cle, image):
        return cle.convolve(image, kernel) if is_small else cle.fft.convolve(image, kernel)

    def by_gputools(gputools, image):
        return gputools.convolve(image, gputools.OCLArray.from_array(kernel))

    def reference(image):
        return signal.fftconvolve(image.astype(float), kernel.astype(float), "same")

    calls = {
        "ours": lambda gt, image: gt.convolve(image, kernel, mode="constant"),
        "scipy": by_scipy,
        "cupy": by_scipy,
        "cle": by_cle,
    }
    if is_small:
        calls["gputools"] = by_gputools
    return Workload(name, image, calls, matches_at_corners(reference, len(kernel) // 2, 1e-5))


WORKLOADS = [
    convolution("convolve, 3³ kernel, V float32", lambda: volume("float32"), (3, 3, 3)),
    convolution("convolve, 11² kernel, 4096² float32", lambda: plane("float32"), (11, 11)),
    convolution("convolve, 31³ kernel, V float32", lambda: volume("float32"), (31, 31, 31)),
    convolution(
        "convolve, 151² kernel, 10,000² float32",
        lambda: blobs(sized((10_000, 10_000), (2048, 2048)), "float32"),
        (151, 151),
    ),
]
