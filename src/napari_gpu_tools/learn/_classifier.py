"""A classifier's numbers: the scales of its features, and a forest of decision trees."""

import numpy as np

from ..engine import DeviceArray, keep, upload
from ._features import feature_count
from .model import Model, is_positive, list_of, whole

MOST_CLASSES, _MOST_TREES, _FEATURE_BITS = 16, 255, 11  # as forest.cl packs them
MOST_DEPTH = 32
LEAF = -1


class Classifier(Model):
    """The trees' nodes lie end to end, and each tree starts at one of the roots.

    A node sends a pixel to its child if the node's feature is at most its threshold, and else to
    the node after that child. A leaf's feature is `LEAF`, and its child is a place in `classes`.
    """

    kind = noun = "classifier"

    def _check(self) -> None:
        classes = self._setting("classes", list_of(whole(1, 2**31 - 1), 2, MOST_CLASSES))
        self.classes: tuple[int, ...] = tuple(classes)
        # In units of the voxel's shortest side.
        self._scales = self._setting("scales", list_of(lambda s: is_positive(s) and s <= 64, 1, 12))
        roots, features = self._array("roots", np.int32), self._array("features", np.int32)
        children = self._array("children", np.int32, features.shape)
        self._array("thresholds", np.float32, features.shape)
        count = feature_count(self.channel_count, len(self._scales), len(self.axes))
        ends = np.where(features == LEAF, len(classes), len(features) - 1)
        is_sound = (
            len(roots) <= _MOST_TREES
            and len(roots) + len(features) < 2 ** (31 - _FEATURE_BITS)
            and count <= 2**_FEATURE_BITS
            and _are_within(roots, 0, len(features))
            and _are_within(features, LEAF, count)
            and _are_within(children, 0, ends)
        )
        level, visited = roots, 0
        for _ in range(MOST_DEPTH + 1):  # so that every walk ends
            if not is_sound or (visited := visited + len(level)) > len(features):
                break
            left = children[level[features[level] != LEAF]]
            if len(level := np.concatenate([left, left + 1])) == 0:
                return
        raise ValueError("its nodes do not form trees")

    @property
    def _tree_count(self) -> int:
        return len(self._arrays["roots"])

    @property
    def _device_bytes(self) -> int:
        return 8 * (self._tree_count + len(self._arrays["features"]))

    def _nodes(self) -> DeviceArray:
        """As forest.cl reads them: a copy of each root, and then all nodes."""

        def make() -> DeviceArray:
            features, children = self._arrays["features"], self._arrays["children"]
            is_leaf = features == LEAF
            links = np.where(
                is_leaf, ~children, (children + self._tree_count) << _FEATURE_BITS | features
            )
            nodes = np.stack([self._arrays["thresholds"].view(np.int32), links], 1)
            return upload(np.concatenate([nodes[self._arrays["roots"]], nodes]))

        return keep(self, make)


def _are_within(values: np.ndarray, lowest: int, end: int | np.ndarray) -> bool:
    return bool(((values >= lowest) & (values < end)).all())
