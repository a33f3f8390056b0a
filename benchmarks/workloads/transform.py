import numpy as np
from inputs import blobs, sized, volume
from scipy import ndimage
from scipy.spatial.transform import Rotation

from . import Workload

LINEAR = {"order": 1, "mode": "grid-constant"}


def about_centres(linear, shape, output_shape):
    matrix = np.eye(4)
    matrix[:3, :3] = linear
    matrix[:3, 3] = (np.subtract(shape, 1) - linear @ np.subtract(output_shape, 1)) / 2
    return matrix


def sampled_by(linear, mode="grid-constant"):
    """A check of random voxels, for a grid with this linear part that is centred on the input."""

    def check(image, result):
        matrix = about_centres(linear, image.shape, result.shape)
        voxels = np.random.default_rng(0).integers(0, result.shape, (200_000, 3)).T
        places = matrix[:3, :3] @ voxels + matrix[:3, 3:]
        expected = ndimage.map_coordinates(image, places, np.float64, order=1, mode=mode)
        error = np.abs(result[tuple(voxels)] - expected).max()
        assert error <= 1e-4 * expected.max(), f"off by {error}"

    return check


def affine():
    # Tilted only so far that most of the result still comes from inside the slab.
    turn = Rotation.from_euler("xyz", (30, 5, 3), degrees=True).as_matrix()

    def matrix(image):
        return about_centres(turn, image.shape, image.shape)

    def by_cle(cle, image):
        forward = np.linalg.inv(about_centres(turn[::-1, ::-1], *[image.shape[::-1]] * 2))
        return cle.transform.affine_transform(
            image, transform_matrix=forward.ravel().tolist(), interpolate=True
        )

    calls = {
        "ours": lambda gt, image: gt.affine_transform(image, matrix(image)),
        "scipy": lambda scipy, image: scipy.ndimage.affine_transform(
            image, matrix(image), **LINEAR
        ),
        "cupy": lambda cupy, image: cupy.ndimage.affine_transform(
            image, cupy.cp.asarray(matrix(image)), **LINEAR
        ),
        "cle": by_cle,
        "gputools host": lambda gputools, image: gputools.affine(image, matrix(image)),
    }
    name = "affine, order 1, oblique rotation, V float32"
    return Workload(name, lambda: volume("float32"), calls, sampled_by(turn), (1.5, 4))


def rotate(angle=30):
    def by_ndimage(library, image):
        return library.ndimage.rotate(image, angle, (1, 2), reshape=False, **LINEAR)

    calls = {
        "ours": lambda gt, image: gt.rotate(image, angle, resize=False),
        "scipy": by_ndimage,
        "cupy": by_ndimage,
        "cle": lambda cle, image: cle.rotate(image, angle_z=angle, interpolate=True),
        "gputools host": lambda gputools, image: gputools.rotate(image, angle=np.radians(angle)),
    }
    turn = Rotation.from_euler("x", -angle, degrees=True).as_matrix()
    return Workload(
        f"rotate {angle}°, V float32", lambda: volume("float32"), calls, sampled_by(turn)
    )


def rescale(factor=4):
    def by_ndimage(library, image):
        return library.ndimage.zoom(image, (factor, 1, 1), order=1, mode="mirror", grid_mode=True)

    calls = {
        "ours": lambda gt, image: gt.rescale(image, (factor, 1, 1)),
        "scipy": by_ndimage,
        "cupy": by_ndimage,
        "cle": lambda cle, image: cle.scale(image, factor_z=factor, interpolate=True, resize=True),
        "gputools host": lambda gputools, image: gputools.scale(image, (factor, 1, 1)),
    }
    return Workload(
        f"rescale, {factor}× along Z, to the size of V, float32",
        lambda: blobs(sized((32, 1024, 1024), (8, 512, 512)), "float32"),
        calls,
        sampled_by(np.diag([1 / factor, 1, 1]), "mirror"),
    )


def deskew(angle=30, step=3):
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    forward = np.array([[0, -sin, 0], [step, cos, 0], [0, 0, 1]])
    backward = np.linalg.inv(forward)

    def by_ndimage(library, image):
        shape = tuple(np.ceil(np.abs(forward) @ image.shape).astype(int).tolist())
        matrix = getattr(library, "cp", np).asarray(about_centres(backward, image.shape, shape))
        return library.ndimage.affine_transform(image, matrix, output_shape=shape, **LINEAR)

    calls = {
        "ours": lambda gt, image: gt.deskew(image, angle, spacing=(step, 1, 1)),
        "scipy": by_ndimage,
        "cupy": by_ndimage,
        "cle": lambda cle, image: cle.deskew_y(image, angle=angle, voxel_size_z=step),
    }
    return Workload(
        f"deskew {angle}°, 256 frames, float32",
        lambda: blobs(sized((256, 256, 1024), (256, 64, 128)), "float32"),
        calls,
        sampled_by(backward),
    )


WORKLOADS = [affine(), rotate(), rescale(), deskew()]
