import numpy as np
from inputs import mask, plane, volume
from scipy import ndimage
from skimage import filters

import napari_gpu_tools as gt

from . import Workload

BOX = np.ones((3, 3, 3), bool)


def otsu_by_skimage(library, image):
    return image > library.skimage.filters.threshold_otsu(image)


def otsu_by_cupy(library, image):
    cp = library.cp
    if image.dtype.kind == "u":
        counts = cp.bincount(image.ravel()).get()
        return image > int(filters.threshold_otsu(hist=counts))
    counts, edges = (part.get() for part in cp.histogram(image, 256))
    return image > float(filters.threshold_otsu(hist=(counts, (edges[1:] + edges[:-1]) / 2)))


def check_otsu(image, result):
    level = filters.threshold_otsu(hist=sum(np.bincount(p.ravel(), minlength=65536) for p in image))
    assert np.array_equal(result, image > level)


def label_by_ndimage(library, image):
    return library.ndimage.label(image, np.ones((3,) * image.ndim, bool))[0]


def check_labels(image, result):
    assert np.array_equal(result, ndimage.label(image, np.ones((3,) * image.ndim))[0])


def labelling(name, image):
    calls = {
        "ours": lambda gt, image: gt.label(image),
        "scipy": label_by_ndimage,
        "cupy": label_by_ndimage,
        "cucim": lambda cucim, image: cucim.skimage.measure.label(image),
        "cle": lambda cle, image: cle.connected_component_labeling(image, connectivity="box"),
    }
    return Workload(name, image, calls, check_labels, (3, 4 if image is mask else 3))


def our_chain(gt, image):
    mask = gt.threshold(gt.gaussian_blur(image, 2))
    return gt.label(gt.erode(mask, 1, footprint="box"))


def chain_by_ndimage(threshold):
    def chain(library, image):
        mask = threshold(library, library.ndimage.gaussian_filter(image, 2, output=np.float32))
        return label_by_ndimage(library, library.ndimage.minimum_filter(mask, 3))

    return chain


def chain_by_cucim(cucim, image):
    skimage = cucim.skimage
    blurred = skimage.filters.gaussian(image, sigma=2, mode="reflect", preserve_range=True)
    mask = otsu_by_skimage(cucim, blurred)
    return skimage.measure.label(skimage.morphology.erosion(mask, cucim.cp.asarray(BOX)))


def chain_by_cle(cle, image):
    mask = cle.threshold_otsu(cle.gaussian_blur(image, sigma_x=2, sigma_y=2, sigma_z=2))
    eroded = cle.minimum_filter(mask, radius_x=1, radius_y=1, radius_z=1, connectivity="box")
    return cle.connected_component_labeling(eroded, connectivity="box")


CHAIN_BY_PEERS = {
    "scipy": chain_by_ndimage(otsu_by_skimage),
    "cupy": chain_by_ndimage(otsu_by_cupy),
    "cucim": chain_by_cucim,
    "cle": chain_by_cle,
}


def check_chain(image, result):
    blurred = gt.gaussian_blur(image, 2)  # which has a row and a check of its own
    check_labels(ndimage.minimum_filter(blurred > filters.threshold_otsu(blurred), 3), result)


WORKLOADS = [
    Workload(
        "Otsu mask, V uint16",
        volume,
        {
            "ours": lambda gt, image: gt.threshold(image),
            "scipy": otsu_by_skimage,
            "cupy": otsu_by_cupy,
            "cucim": otsu_by_skimage,
            "cle": lambda cle, image: cle.threshold_otsu(image),
        },
        check_otsu,
        (4, 4),
    ),
    labelling("label, M", mask),
    labelling(
        "label, plane of random mask, 45 % set",
        lambda: np.random.default_rng(0).random(plane().shape) < 0.45,
    ),
    Workload(
        "blur 2, Otsu, erode box 1, label, V uint16",
        volume,
        {
            "ours": our_chain,
            "ours host": lambda gt, image: np.asarray(our_chain(gt, gt.to_device(image))),
            **CHAIN_BY_PEERS,
        },
        check_chain,
        (4, 4),
    ),
]
