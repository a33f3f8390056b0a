import numpy as np

import napari_gpu_tools as gt

from . import SECOND_IMAGE, Case


class InObjects(Case):
    """Labels that follow from each pixel's value, so that they suit any axes."""

    def values_for(self, image):
        values = np.asarray(gt.as_image(image)).real.astype(np.int64)
        return super().values_for(image) | {"labels": (values // 300).astype(np.int32)}


FLAT = ((250, 270), (19, 37))
IN_A_PLANE = ["eccentricity", "circularity", "solidity", "neighbours", "intensity_median"]
IN_A_VOLUME = ["axis_minor_length", "surface_area", "neighbours"]

CASES = [
    Case("colocalize", "volume", {"other": SECOND_IMAGE}, shape=(60, 150, 170)),
    InObjects("colocalize", "objects", {"other": SECOND_IMAGE}, "float", (600, 700), FLAT[1]),
    Case("find_spots", "plane", {"sigma": 1.5}, "intensity", *FLAT),
    Case("find_spots", "volume", {"sigma": (0.5, 1, 1), "threshold": 20}, shape=(40, 90, 100)),
    Case("measure", "shapes", {"intensity": SECOND_IMAGE, "features": IN_A_PLANE}, "labels", *FLAT),
    Case("measure", "surfaces", {"features": IN_A_VOLUME}, "labels"),
]
