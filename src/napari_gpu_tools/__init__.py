"""GPU image processing with the numbers of SciPy and scikit-image.

Importing this package opens no device, and loads neither Qt nor napari.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import nn as nn
from ._version import __version__ as __version__
from .engine import (
    CpuDeviceWarning,
    Device,
    DeviceArray,
    DeviceError,
    DeviceMemoryError,
    Usage,
    empty,
    get_device,
    list_devices,
    release_memory,
    select_device,
    set_memory_limit,
    synchronize,
    to_device,
    usage,
    zeros,
)
from .execution import Image, as_image
from .learn.classify import classify
from .learn.denoise import denoise
from .learn.load_model import load_model
from .learn.model import Model
from .learn.nuclei_model import nuclei_model
from .learn.segment_nuclei import segment_nuclei
from .learn.train_classifier import train_classifier
from .learn.train_denoiser import train_denoiser
from .learn.train_nuclei import train_nuclei
from .ops.filters.combine import combine
from .ops.filters.convolve import convolve
from .ops.filters.difference_of_gaussians import difference_of_gaussians
from .ops.filters.flat_field import flat_field
from .ops.filters.gaussian_blur import gaussian_blur
from .ops.filters.gaussian_laplace import gaussian_laplace
from .ops.filters.gradient_magnitude import gradient_magnitude
from .ops.filters.integral_image import integral_image
from .ops.filters.invert import invert
from .ops.filters.mean_filter import mean_filter
from .ops.filters.median_filter import median_filter
from .ops.filters.normalize import normalize
from .ops.filters.ridge_filter import ridge_filter
from .ops.filters.subtract_background import subtract_background
from .ops.filters.variance_filter import variance_filter
from .ops.measure.colocalize import colocalize
from .ops.measure.distance_transform import distance_transform
from .ops.measure.filter_by import filter_by
from .ops.measure.find_spots import find_spots
from .ops.measure.join import join
from .ops.measure.measure import measure
from .ops.measure.measurement_map import measurement_map
from .ops.measure.relate import relate
from .ops.measure.summarize import summarize
from .ops.morphology.closing import closing
from .ops.morphology.dilate import dilate
from .ops.morphology.erode import erode
from .ops.morphology.erode_labels import erode_labels
from .ops.morphology.opening import opening
from .ops.morphology.top_hat import top_hat
from .ops.restoration.choose_iterations import choose_iterations
from .ops.restoration.measure_beads import measure_beads
from .ops.restoration.non_local_means import non_local_means
from .ops.restoration.prepare_psf import prepare_psf
from .ops.restoration.richardson_lucy import richardson_lucy
from .ops.restoration.theoretical_psf import theoretical_psf
from .ops.segmentation.expand_labels import expand_labels
from .ops.segmentation.fill_holes import fill_holes
from .ops.segmentation.filter_labels import filter_labels
from .ops.segmentation.label import label
from .ops.segmentation.local_threshold import local_threshold
from .ops.segmentation.outlines import outlines
from .ops.segmentation.ring import ring
from .ops.segmentation.split_touching import split_touching
from .ops.segmentation.threshold import threshold
from .ops.segmentation.threshold_value import threshold_value
from .ops.segmentation.watershed import watershed
from .ops.time.correct_bleaching import correct_bleaching
from .ops.time.correct_drift import correct_drift
from .ops.time.register import register
from .ops.time.track import track
from .ops.transform.affine_transform import affine_transform
from .ops.transform.crop import crop
from .ops.transform.deskew import deskew
from .ops.transform.project import project
from .ops.transform.rescale import rescale
from .ops.transform.rotate import rotate
from .ops.transform.select import select
from .ops.transform.stack_channels import stack_channels

if TYPE_CHECKING:
    from .batch import run_batch
    from .io import read, read_optics, series, write

__all__ = [
    "CpuDeviceWarning",
    "Device",
    "DeviceArray",
    "DeviceError",
    "DeviceMemoryError",
    "Image",
    "Model",
    "Usage",
    "affine_transform",
    "as_image",
    "choose_iterations",
    "classify",
    "closing",
    "colocalize",
    "combine",
    "convolve",
    "correct_bleaching",
    "correct_drift",
    "crop",
    "denoise",
    "deskew",
    "difference_of_gaussians",
    "dilate",
    "distance_transform",
    "empty",
    "erode",
    "erode_labels",
    "expand_labels",
    "fill_holes",
    "filter_by",
    "filter_labels",
    "find_spots",
    "flat_field",
    "gaussian_blur",
    "gaussian_laplace",
    "get_device",
    "gradient_magnitude",
    "integral_image",
    "invert",
    "join",
    "label",
    "list_devices",
    "load_model",
    "local_threshold",
    "mean_filter",
    "measure",
    "measure_beads",
    "measurement_map",
    "median_filter",
    "non_local_means",
    "normalize",
    "nuclei_model",
    "opening",
    "outlines",
    "prepare_psf",
    "project",
    "read",
    "read_optics",
    "register",
    "relate",
    "release_memory",
    "rescale",
    "richardson_lucy",
    "ridge_filter",
    "ring",
    "rotate",
    "run_batch",
    "segment_nuclei",
    "select",
    "select_device",
    "series",
    "set_memory_limit",
    "split_touching",
    "stack_channels",
    "subtract_background",
    "summarize",
    "synchronize",
    "theoretical_psf",
    "threshold",
    "threshold_value",
    "to_device",
    "top_hat",
    "track",
    "train_classifier",
    "train_denoiser",
    "train_nuclei",
    "usage",
    "variance_filter",
    "watershed",
    "write",
    "zeros",
]

# Files and batches load on first use, which keeps the import quick.
_LAZY_FUNCTIONS = {"read": "io", "series": "io", "write": "io", "run_batch": "batch"}
# Files, batches and networks load on first use, which keeps the import quick.
_LAZY_FUNCTIONS = dict.fromkeys(["read", "read_optics", "series", "write"], "io")
_LAZY_FUNCTIONS["run_batch"] = "batch"
_LAZY_PACKAGES = ("batch", "io", "workflow")

if not TYPE_CHECKING:  # a type checker would take every misspelt name for one of these

    def __getattr__(name: str) -> Any:
        if name in _LAZY_FUNCTIONS:
            return getattr(import_module(f".{_LAZY_FUNCTIONS[name]}", __name__), name)
        if name in _LAZY_PACKAGES:
            import_module(".batch", __name__)  # which loads the other two
            return import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY_FUNCTIONS})
