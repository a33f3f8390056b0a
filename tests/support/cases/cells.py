import numpy as np

import napari_gpu_tools as gt

from . import Case


class Seeded(Case):
    """Markers and a mask that follow from each pixel's value, so that they suit any axes."""

    def values_for(self, image):
        values = np.asarray(gt.as_image(image)).real.astype(np.int64)
        inputs = {"markers": np.where(values % 31 == 0, values, 0).astype(np.int32)}
        return inputs | ({"mask": values % 7 != 1} if self.variant == "masked" else {})


CASES = [
    Case("outlines", "volume", takes="labels"),
    Case("outlines", "packs", {}, "labels", (24, 60, 64), (3, 4, 8)),
    Case("ring", "gap", {"distance": 1.5, "gap": 1}, "labels", (150, 170), (19, 37)),
    Seeded("watershed", "masked", shape=(16, 50, 60), tiny_shape=(3, 5, 11)),
]
