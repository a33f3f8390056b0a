import numpy as np
from inputs import blobs, plane, sized, volume
from scipy import ndimage
from skimage import filters

from . import Workload, matches_at_corners

TARGETS = (3, 2)


def floats():
    return volume("float32")


def by_scikit_image(call):
    return {
        "scipy": lambda library, image: call(library.skimage, image),
        "cucim": lambda library, image: call(library.skimage, image),
    }


def in_float64(reference):
    return lambda image: reference(image.astype(np.float64))


def matches_everywhere(reference):
    def check(*arrays):
        *inputs, result = arrays
        expected = reference(*[array.astype(np.float64) for array in inputs])
        error = np.abs(result - expected).max()
        assert error <= 1e-5 * np.abs(expected).max(), f"off by {error}"

    return check


def difference_of_gaussians():
    def theirs(module, image):
        return module.difference_of_gaussians(image, 1, 2, mode="reflect")

    calls = by_scikit_image(lambda skimage, image: theirs(skimage.filters, image)) | {
        "ours": lambda gt, image: gt.difference_of_gaussians(image, 1, 2),
        "cle": lambda cle, image: cle.difference_of_gaussian(
            image, sigma1_x=1, sigma1_y=1, sigma1_z=1, sigma2_x=2, sigma2_y=2, sigma2_z=2
        ),
    }
    check = matches_at_corners(in_float64(lambda image: theirs(filters, image)), 8, 1e-5)
    return Workload("difference of Gaussians, 1 and 2, V float32", floats, calls, check, TARGETS)


def derivative(title, ours, theirs):
    def by_ndimage(library, image):
        return getattr(library.ndimage, theirs)(image, 2)

    calls = {
        "ours": lambda gt, image: getattr(gt, ours)(image, 2),
        "scipy": by_ndimage,
        "cupy": by_ndimage,
    }
    reference = in_float64(lambda image: getattr(ndimage, theirs)(image, 2))
    check = matches_at_corners(reference, 8, 1e-5)
    return Workload(f"{title}, sigma 2, V float32", floats, calls, check, TARGETS)


def on_any_array(name, image, ours, formula):
    """`formula` takes NumPy or CuPy, and then the inputs."""
    calls = {
        "ours": ours,
        "scipy": lambda _, *inputs: formula(np, *inputs),
        "cupy": lambda library, *inputs: formula(library.cp, *inputs),
    }
    check = matches_everywhere(lambda *inputs: formula(np, *inputs))
    return Workload(name, image, calls, check, TARGETS)


def inverted(_, image):
    return (image.max() + image.min()) - image


def with_flat():
    return volume(), np.ascontiguousarray(volume()[::-1])


def corrected(_, image, flat):
    light = flat - np.float32(50)
    return (image - np.float32(50)) * (light.mean() / light)


def normalized(module, image):
    low, high = module.percentile(image, [1, 99.8]).astype(np.float32)
    return (image - low) / (high - low)


def background(radius):
    def check(image, result):
        # The paraboloid departs from a flat box by at most half the radius on each axis.
        top_hat = ndimage.white_tophat(image, 2 * radius + 1, mode="nearest")
        assert result.min() >= 0
        assert np.abs(result - top_hat).mean() < radius / 2

    calls = {
        "ours": lambda gt, image: gt.subtract_background(image, radius),
        # A rolling ball's cost grows with its area, so the peers get a flat box instead.
        "scipy": lambda library, image: library.ndimage.white_tophat(image, 2 * radius + 1),
        "cupy": lambda library, image: library.ndimage.white_tophat(image, 2 * radius + 1),
        "cle": lambda cle, image: cle.top_hat(image, radius_x=radius, radius_y=radius, radius_z=0),
    }
    return Workload(f"subtract background, radius {radius}, plane", plane, calls, check, TARGETS)


def variance(radius):
    def by_means(module, image):
        mean = module.uniform_filter(image, 2 * radius + 1)
        return module.uniform_filter(image * image, 2 * radius + 1) - mean * mean

    calls = {
        "ours": lambda gt, image: gt.variance_filter(image, radius),
        "scipy": lambda library, image: by_means(library.ndimage, image),
        "cupy": lambda library, image: by_means(library.ndimage, image),
        "cle": lambda cle, image: cle.variance_filter(
            image, radius_x=radius, radius_y=radius, radius_z=radius
        ),
    }
    check = matches_at_corners(in_float64(lambda image: by_means(ndimage, image)), radius, 1e-5)
    return Workload(f"variance, radius {radius}, V float32", floats, calls, check, TARGETS)


def ridges(name, image):
    def sato(module, image):
        return module.sato(image, (1, 2, 4), black_ridges=False, mode="reflect")

    # Squared, since a root magnifies the rounding of an eigenvalue near 0.
    squares = matches_at_corners(in_float64(lambda part: sato(filters, part) ** 2), 32, 1e-5, 24)
    calls = by_scikit_image(lambda skimage, image: sato(skimage.filters, image))
    calls["ours"] = lambda gt, image: gt.ridge_filter(image)
    return Workload(
        f"ridges, {name}", image, calls, lambda image, result: squares(image, result**2), TARGETS
    )


WORKLOADS = [
    difference_of_gaussians(),
    derivative("Laplacian of Gaussian", "gaussian_laplace", "gaussian_laplace"),
    derivative("gradient magnitude", "gradient_magnitude", "gaussian_gradient_magnitude"),
    on_any_array("invert, V uint16", volume, lambda gt, image: gt.invert(image), inverted),
    on_any_array(
        "flat field, V uint16",
        with_flat,
        lambda gt, image, flat: gt.flat_field(image, flat, 50),
        corrected,
    ),
    on_any_array("normalize, V uint16", volume, lambda gt, image: gt.normalize(image), normalized),
    on_any_array("normalize, V float32", floats, lambda gt, image: gt.normalize(image), normalized),
    background(15),
    background(50),
    variance(1),
    variance(5),
    ridges("plane", lambda: blobs(sized((4096, 4096), (1024, 1024)), "float32")),
    ridges("volume", lambda: blobs(sized((64, 512, 512), (32, 128, 128)), "float32")),
]
