"""Whole jobs: time-lapses with a threshold and labels for each frame, chains and small images."""

import numpy as np
from inputs import blobs, frames, sized, volume
from scipy import ndimage
from skimage import filters

import napari_gpu_tools as gt

from . import Workload, matches_at_corners
from .morphology import cle_radii
from .segment import (
    CHAIN_BY_PEERS,
    check_chain,
    check_labels,
    label_by_ndimage,
    otsu_by_cupy,
    otsu_by_skimage,
    our_chain,
)

PROPERTIES = (
    "label",
    "area",
    "centroid",
    "bbox",
    "intensity_mean",
    "intensity_min",
    "intensity_max",
)


def our_blur(gt, image, axes="TYX"):
    return gt.gaussian_blur(image, 2, axes=axes)


def our_labels(gt, image, axes="TYX"):
    return gt.label(gt.threshold(our_blur(gt, image, axes), axes=axes), axes=axes)


def our_table(gt, image):
    image = gt.to_device(image)
    return gt.measure(our_labels(gt, image), image, axes="TYX")


def sigmas(image):
    """A first axis that is longer than a plane's or a stack's is time."""
    return (0, *[2] * (image.ndim - 1)) if image.ndim > 2 else 2


def blur_by_ndimage(library, image):
    return library.ndimage.gaussian_filter(image, sigmas(image), output=np.float32)


def blur_by_cucim(cucim, image):
    return cucim.skimage.filters.gaussian(
        image, sigma=sigmas(image), mode="reflect", preserve_range=True
    )


def label_by_skimage(library, mask):
    return library.skimage.measure.label(mask)


def labels_by(blur, threshold, label):
    """A peer blurs all frames at once, but has to threshold and label them one by one."""

    def chain(library, image):
        if image.ndim == 2:
            return label(library, threshold(library, blur(library, image)))
        labels = getattr(library, "cp", np).empty(image.shape, np.int32)
        for t, frame in enumerate(blur(library, image)):
            labels[t] = label(library, threshold(library, frame))
        return labels

    return chain


LABELS_BY_PEERS = {
    "scipy": labels_by(blur_by_ndimage, otsu_by_skimage, label_by_ndimage),
    "cupy": labels_by(blur_by_ndimage, otsu_by_cupy, label_by_ndimage),
    "cucim": labels_by(blur_by_cucim, otsu_by_skimage, label_by_skimage),
}


def table_by(peer):
    def tables(library, image):
        measure, labels = library.skimage.measure, LABELS_BY_PEERS[peer](library, image)
        pairs = zip(labels, image, strict=True)
        return [measure.regionprops_table(*pair, properties=PROPERTIES) for pair in pairs]

    return tables


def check_blur(image, result):
    for t in (0, len(image) // 2, -1):
        expected = ndimage.gaussian_filter(image[t].astype(np.float64), 2)
        assert np.abs(result[t] - expected).max() <= 1e-5 * expected.max()


def check_table(image, result):
    labels = our_labels(gt, image)
    np.testing.assert_array_equal(result.groupby("t").size(), labels.max(axis=(1, 2)))
    last, ids = result[result.t == len(image) - 1], np.arange(1, labels[-1].max() + 1)
    np.testing.assert_allclose(last.intensity_mean, ndimage.mean(image[-1], labels[-1], ids))


def segmenting(name, image, axes, target):
    def check(image, result):
        shape = (-1, *image.shape[axes.startswith("T") :])
        for frame, labels in zip(
            our_blur(gt, image, axes).reshape(shape), result.reshape(shape), strict=True
        ):
            check_labels(frame > filters.threshold_otsu(frame), labels)

    ours = {
        "ours": lambda gt, image: our_labels(gt, image, axes),
        "ours host": lambda gt, image: np.asarray(our_labels(gt, gt.to_device(image), axes)),
    }
    return Workload(
        f"job: blur, Otsu, label, {name}", image, ours | LABELS_BY_PEERS, check, (1, target)
    )


def shallow(depth, target):
    """Stacks whose last axis is short, which suits no kernel."""

    def floats():
        return blobs((*sized((1024, 1024), (512, 512)), depth), "float32")

    def row(name, calls, check, image=floats):
        return Workload(f"job: {name}, 1024×1024×{depth}", image, calls, check, (1, target))

    def filtering(name, ours, by_ndimage, by_cle, image=floats):
        calls = {"ours": ours, "cle": by_cle}
        calls |= dict.fromkeys(
            ("scipy", "cupy"), lambda peer, image: by_ndimage(peer.ndimage, image)
        )
        check = matches_at_corners(lambda part: by_ndimage(ndimage, part), 8, 1e-5)
        return row(name, calls, check, image)

    def check_otsu(image, result):
        assert np.array_equal(result, image > filters.threshold_otsu(image.ravel()))

    otsu = {
        "ours": lambda gt, image: gt.threshold(image),
        "cle": lambda cle, image: cle.threshold_otsu(image),
    }
    otsu |= {"scipy": otsu_by_skimage, "cucim": otsu_by_skimage, "cupy": otsu_by_cupy}
    return [
        filtering(
            "blur 2",
            lambda gt, image: gt.gaussian_blur(image, 2),
            lambda module, image: module.gaussian_filter(image, 2),
            lambda cle, image: cle.gaussian_blur(image, sigma_x=2, sigma_y=2, sigma_z=2),
        ),
        row("Otsu", otsu, check_otsu),
        filtering(
            "erode mask, box 1",
            lambda gt, image: gt.erode(image, 1, footprint="box"),
            lambda module, image: module.minimum_filter(image, 3),
            lambda cle, image: cle.minimum_filter(image, **cle_radii(1, 3)),
            lambda: floats() > 700,
        ),
        filtering(
            "mean 2",
            lambda gt, image: gt.mean_filter(image, 2),
            lambda module, image: module.uniform_filter(image, 5),
            lambda cle, image: cle.mean_filter(image, **cle_radii(2, 3)),
        ),
    ]


WORKLOADS = [
    Workload(
        "job: blur 2, frames",
        frames,
        {
            "ours": our_blur,
            "scipy": blur_by_ndimage,
            "cupy": blur_by_ndimage,
            "cucim": blur_by_cucim,
        },
        check_blur,
        (1, 5),
    ),
    segmenting("frames", frames, "TYX", 40),
    Workload(
        "job: blur, Otsu, label, measure, frames",
        frames,
        {"ours": our_table, "scipy": table_by("scipy"), "cucim": table_by("cucim")},
        check_table,
    ),
    segmenting("stacks", lambda: blobs(sized((40, 16, 256, 256), (10, 16, 128, 128))), "TZYX", 10),
    segmenting("one 1024² image", lambda: blobs((1024, 1024)), "YX", 3),
    Workload(
        "job: blur, Otsu, erode, label as four NumPy calls, V",
        volume,
        {"ours": our_chain} | CHAIN_BY_PEERS,
        check_chain,
        (1, 5),
    ),
    *shallow(1, 2),
    *shallow(8, 4),
]
