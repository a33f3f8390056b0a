"""Sample calls of every operation, one module for each family, each with a list `CASES`.

They drive the tests that hold for all operations: input forms, axes, tiling, faults and Oclgrind.
Between them, a family's cases must launch each of its kernels.
"""

import importlib
import pkgutil
from dataclasses import dataclass, field

from skimage.measure import label

import napari_gpu_tools as gt
from support import blobs


@dataclass(frozen=True)
class Case:
    operation: str
    variant: str
    values: dict = field(default_factory=dict)
    takes: str = "intensity"  # uint16; or "float", "mask" or "labels"
    shape: tuple = (24, 60, 70)  # large enough to be tiled in a tenth of the memory
    tiny_shape: tuple = (5, 7, 37)  # for Oclgrind and the fault tests; of the same ndim
    tiled_tolerance: float = 0  # of the peak

    def __str__(self):
        return f"{self.operation}-{self.variant}"

    def image(self, shape=None, seed=0):
        intensity = blobs(shape or self.shape, seed)
        return {
            "intensity": lambda: intensity,
            "float": lambda: intensity.astype("float32"),
            "mask": lambda: intensity > 600,
            "labels": lambda: label(intensity // 600).astype("int32"),
        }[self.takes]()

    def __call__(self, image, **options):
        return getattr(gt, self.operation)(image, **self.values | options)


def all_cases():
    modules = [f"{__name__}.{found.name}" for found in pkgutil.iter_modules(__path__)]
    return [case for name in modules for case in importlib.import_module(name).CASES]
