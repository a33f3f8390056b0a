from functools import cache
from itertools import pairwise

import numpy as np
from inputs import blobs, sized
from skimage import measure, registration

from . import Workload

TARGETS = (3, 2)
MARGIN = 12


def drift_of(shape):
    """Whole pixels, so that the frames need no interpolation."""
    reach = np.minimum(MARGIN, np.array(shape[1:]) // 8)
    places = np.random.default_rng(0).integers(-reach, reach + 1, (shape[0], len(reach)))
    places[0] = 0
    return places


@cache
def drifting(shape):
    """Windows on a larger sample, each with noise of its own."""
    sample, rng = blobs(tuple(n + 2 * MARGIN for n in shape[1:])), np.random.default_rng(1)
    frames = np.empty(shape, np.uint16)
    for frame, corner in zip(frames, MARGIN + drift_of(shape), strict=True):
        window = sample[*map(slice, corner, corner + shape[1:])]
        frame[...] = window + rng.integers(0, 64, shape[1:], np.uint16)
    return frames


def axes_of(frames):
    return "T" + "ZYX"[1 - frames.ndim :]


def frame_by_frame(arrays, correlate, ndimage, frames):
    moved = arrays.empty(frames.shape, np.float32)
    first = frames[0].astype(np.float32)
    for t in range(len(frames)):
        frame = frames[t].astype(np.float32)
        shift = correlate(first, frame, upsample_factor=10)[0]
        ndimage.shift(frame, [float(along) for along in shift], moved[t], order=1)
    return moved


def by_cucim(cucim, frames):
    from cucim.skimage.registration import phase_cross_correlation
    from cupyx.scipy import ndimage

    return frame_by_frame(cucim.cp, phase_cross_correlation, ndimage, frames)


def check_steady(frames, moved):
    inside = (slice(MARGIN, -MARGIN),) * 2
    for t in (1, len(frames) // 2, -1):  # only the frames' own noise is left, of deviation 26
        assert (moved[t] - frames[0])[
            len(frames[0]) // 2 if frames.ndim > 3 else ..., *inside
        ].std() < 27


def aligned(name, on_gpu, on_cpu, ours):
    calls = {
        "ours": ours,
        "scipy": lambda scipy, frames: frame_by_frame(
            np, registration.phase_cross_correlation, scipy.ndimage, frames
        ),
        "cucim": by_cucim,
    }
    return Workload(name, lambda: drifting(sized(on_gpu, on_cpu)), calls, check_steady, TARGETS)


def without_drift(gt, frames):
    return gt.correct_drift(frames, axes=axes_of(frames)).image


def registered(gt, frames):
    return gt.register(frames, frames[0], axes=axes_of(frames)).image


def fading():
    frames = drifting(sized((64, 1024, 1024), (16, 512, 512)))
    return (100 + frames * np.geomspace(1, 0.3, len(frames), dtype="f4")[:, None, None]).astype(
        "u2"
    )


def matched(frames):
    """To the first frame's mean and deviation, in NumPy or CuPy."""
    frames = frames.astype(np.float32)
    means, spreads = frames.mean((1, 2), keepdims=True), frames.std((1, 2), keepdims=True)
    return (frames - means) * (spreads[0] / spreads) + means[0]


def check_matched(frames, result):
    assert np.abs(result - matched(frames)).max() < 0.01 * frames.max()


@cache
def marching():
    """Squares on a grid, which step sideways together and are renumbered in every frame."""
    frames, side = sized((1000, 256), (2000, 64))
    t, y, x = np.ogrid[:frames, :side, :side]
    ids = (y // 8 * (side // 8) + x // 8 + t) % (side // 8) ** 2 + 1
    return (ids * (y % 8 < 4) * ((x - t % 3) % 8 < 4)).astype(np.int32)


def tracked_by_scipy(scipy, labels):
    """Frame to frame only, with no gaps or divisions."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    tables = [measure.regionprops_table(frame, properties=["centroid"]) for frame in labels]
    places = [np.column_stack(list(table.values())) for table in tables]
    return [linear_sum_assignment(cdist(*pair, "sqeuclidean")) for pair in pairwise(places)]


def check_tracks(labels, tracks):
    assert (tracks.groupby("track").size() == len(labels)).all()
    assert tracks.track.max() == labels.max()


WORKLOADS = [
    aligned("correct drift, small frames", (500, 256, 256), (200, 128, 128), without_drift),
    aligned("correct drift, large frames", (16, 2048, 2048), (8, 1024, 1024), without_drift),
    aligned("correct drift, volumes", (8, 32, 512, 512), (4, 32, 128, 128), without_drift),
    aligned("register, frames to the first", (64, 1024, 1024), (16, 512, 512), registered),
    Workload(
        "correct bleaching, frames",
        fading,
        {
            "ours": lambda gt, frames: gt.correct_bleaching(frames, axes="TYX"),
            "scipy": lambda _, frames: matched(frames),
            "cupy": lambda _, frames: matched(frames),
        },
        check_matched,
        TARGETS,
    ),
    Workload(
        "track, squares in small frames",
        marching,
        {"ours": lambda gt, labels: gt.track(labels, 4, axes="TYX"), "scipy": tracked_by_scipy},
        check_tracks,
    ),
]
