from support import blobs

from . import SECOND_IMAGE, Case


class Scattered(Case):
    """Small objects, since each one that `split_touching` cuts must fit the device."""

    def image(self, shape=None, seed=0):
        return blobs(shape or self.shape, seed) > 1400


FLAT = ((150, 170), (19, 37))
SIZES = {"min_size": 20, "max_size": 30_000}

CASES = [
    Case("measure", "intensity", {"intensity": SECOND_IMAGE}, "labels"),
    Case("distance_transform", "volume", takes="mask"),
    Case("expand_labels", "volume", {"distance": 2}, "labels"),
    Case("expand_labels", "far", {"distance": 9.5}, "labels", (250, 270), (35, 19)),
    Case("fill_holes", "plane", {}, "mask", *FLAT),
    Case("filter_labels", "ids", SIZES, "labels"),
    Case("filter_labels", "mask", {"min_size": 5, "exclude_border": True}, "mask", *FLAT),
    Scattered("split_touching", "plane", {"min_distance": 3}, "mask", *FLAT),
]
