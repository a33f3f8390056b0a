"""Time-lapses, in which each frame has its own threshold and its own label numbers."""

import numpy as np
from inputs import frames
from scipy import ndimage
from skimage import filters

import napari_gpu_tools as gt

from . import Workload
from .segment import check_labels, label_by_ndimage, otsu_by_cupy, otsu_by_skimage


def our_blur(gt, image):
    return gt.gaussian_blur(image, 2, axes="TYX")


def our_chain(gt, image):
    return gt.label(gt.threshold(our_blur(gt, image), axes="TYX"), axes="TYX")


def blur_by_ndimage(library, image):
    return library.ndimage.gaussian_filter(image, (0, 2, 2), output=np.float32)


def blur_by_cucim(cucim, image):
    return cucim.skimage.filters.gaussian(
        image, sigma=(0, 2, 2), mode="reflect", preserve_range=True
    )


def chain_by(blur, threshold, label):
    """A peer blurs all frames at once, but has to threshold and label them one by one."""

    def chain(library, image):
        labels = getattr(library, "cp", np).empty(image.shape, np.int32)
        for t, frame in enumerate(blur(library, image)):
            labels[t] = label(library, threshold(library, frame))
        return labels

    return chain


def check_blur(image, result):
    for t in (0, len(image) // 2, -1):
        expected = ndimage.gaussian_filter(image[t].astype(np.float64), 2)
        assert np.abs(result[t] - expected).max() <= 1e-5 * expected.max()


def check_chain(image, result):
    for frame, labels in zip(our_blur(gt, image), result, strict=True):
        check_labels(frame > filters.threshold_otsu(frame), labels)


WORKLOADS = [
    Workload(
        "frames: blur 2",
        frames,
        {
            "ours": our_blur,
            "scipy": blur_by_ndimage,
            "cupy": blur_by_ndimage,
            "cucim": blur_by_cucim,
        },
        check_blur,
        (3, 3),
    ),
    Workload(
        "frames: blur 2, Otsu, label",
        frames,
        {
            "ours": our_chain,
            "ours host": lambda gt, image: np.asarray(our_chain(gt, gt.to_device(image))),
            "scipy": chain_by(blur_by_ndimage, otsu_by_skimage, label_by_ndimage),
            "cupy": chain_by(blur_by_ndimage, otsu_by_cupy, label_by_ndimage),
            "cucim": chain_by(
                blur_by_cucim,
                otsu_by_skimage,
                lambda cucim, mask: cucim.skimage.measure.label(mask),
            ),
        },
        check_chain,
        (20, 20),
    ),
]
