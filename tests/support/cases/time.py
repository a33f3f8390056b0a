import numpy as np

import napari_gpu_tools as gt

from . import Case


class TimeLapse(Case):
    """One scene that drifts along the first axis, which is T unless a test names the axes."""

    @property
    def axes(self):
        return "T" + super().axes[1:]

    def image(self, shape=None, seed=0):
        count, *frame = shape or self.shape
        scene = super().image((*frame[:-1], frame[-1] + count), seed)
        return np.stack([scene[..., t // 2 : t // 2 + frame[-1]] for t in range(count)])

    def __call__(self, image, **options):
        named = {} if getattr(image, "axes", None) else {"axes": self.axes}
        return super().__call__(image, **named | options)


class Moved(Case):
    """The reference is the image itself, rolled along X."""

    def values_for(self, image):
        values = np.asarray(gt.as_image(image)).real.astype(np.float32)
        width = self.tiny_shape[-1]
        along = values.shape.index(width) if width in values.shape else -1
        return self.values | {"reference": np.roll(values, 2, along)}


CASES = [
    Moved("register", "volume"),
    TimeLapse("correct_drift", "linear", shape=(40, 60, 70), tiny_shape=(3, 9, 19)),
    TimeLapse("correct_drift", "nearest", {"order": 0}, "labels", (40, 60, 70), (2, 5, 19)),
    TimeLapse("correct_bleaching", "planes", shape=(4, 150, 170)),
    TimeLapse("track", "planes", {"max_distance": 5}, "labels"),
]
