"""Sample calls of every operation, one module for each family, each with a list `CASES`.

They drive the tests that hold for all operations: input forms, axes, tiling, faults and Oclgrind.
Between them, a family's cases must launch each of its kernels.
"""

import importlib
import pkgutil
from dataclasses import dataclass, field

import numpy as np
from skimage.measure import label as label_by_value

import napari_gpu_tools as gt
from napari_gpu_tools.execution import DECLARATIONS
from support import blobs

SECOND_IMAGE = object()


@dataclass(frozen=True)
class Case:
    operation: str
    variant: str
    values: dict = field(default_factory=dict)  # SECOND_IMAGE stands for a second image
    takes: str = "intensity"  # uint16; or "float", "wide", "mask" or "labels"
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
            "wide": lambda: intensity.astype("int64"),
            "mask": lambda: intensity > 600,
            "labels": lambda: label_by_value(intensity // 600).astype("int32"),
        }[self.takes]()

    def tiny_image(self, seed=0):
        return self.image(self.tiny_shape, seed)

    @property
    def axes(self):
        """The letters of its images."""
        return "ZYX"[-len(self.tiny_shape) :]

    @property
    def apart(self):
        """Two letters along which the operation takes each position by itself."""
        takes_channels = DECLARATIONS[self.operation].has_estimates or "model" in self.values
        return "PQ" if takes_channels else "TC"

    @property
    def has_input(self):
        return DECLARATIONS[self.operation].takes is not None

    @property
    def makes_pixels(self):
        return DECLARATIONS[self.operation].pixel_output() is not None

    def values_for(self, image):
        def second_image():
            first = np.asarray(gt.as_image(image)).real.astype(np.int64)
            return (first * 37 % 1009 + 1).astype(np.uint16)

        return {k: second_image() if v is SECOND_IMAGE else v for k, v in self.values.items()}

    def __call__(self, image, *more, **options):
        inputs = [image, *more] if self.has_input else []
        result = getattr(gt, self.operation)(*inputs, **self.values_for(image) | options)
        return result[0] if isinstance(result, tuple) else result  # the first of several outputs

    def outcome(self, image):
        """The result, or the kind of error for a dtype that the operation refuses."""
        try:
            return self(image)
        except TypeError:
            return "refused"


def all_cases(family=None):
    families = [family] if family else [found.name for found in pkgutil.iter_modules(__path__)]
    modules = [f"{__name__}.{name}" for name in families]
    return [case for name in modules for case in importlib.import_module(name).CASES]


def first_cases():
    """One case for each operation."""
    return list({case.operation: case for case in reversed(all_cases())}.values())[::-1]


def reads_tables(name):
    """In a viewer, such an operation needs a step above it, and not just layers."""
    declaration = DECLARATIONS[name]
    forms = [getattr(parameter, "form", None) for parameter in declaration.parameters.values()]
    return "rows" in (declaration.reads, *forms)
