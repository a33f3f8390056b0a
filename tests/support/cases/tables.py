import numpy as np

from . import Case


class Measured(Case):
    """A table that follows from each id, so that it suits any axes."""

    def values_for(self, image):
        import pandas as pd

        ids = np.arange(1, 3000)
        ids = ids[ids % 7 != 2] if self.operation == "filter_by" else ids
        if self.operation != "relate":
            return self.values | {"table": pd.DataFrame({"label": ids, "size": ids * 37 % 11})}
        places = np.random.default_rng(0).uniform(-1, 40, (3, 500)) / [[6], [4], [1]]
        return {"objects": pd.DataFrame(dict(zip(CENTROIDS, places, strict=True)))}


CENTROIDS = ["centroid_z", "centroid_y", "centroid_x"]

CASES = [
    Measured("filter_by", "range", {"column": "size", "low": 2, "high": 8}, "labels"),
    Measured("measurement_map", "size", {"column": "size"}, "labels"),
    Measured("relate", "points", takes="labels"),
]
