# Written by scripts/write-stub.
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, overload

from numpy.typing import ArrayLike, NDArray
from pandas import DataFrame

from . import nn as nn
from .batch.command import run_batch
from .engine.array.device_array import DeviceArray, empty, to_device, zeros
from .engine.device.devices import Device, list_devices
from .engine.device.selection import (
    Usage,
    get_device,
    release_memory,
    select_device,
    set_memory_limit,
    synchronize,
    usage,
)
from .engine.errors import CpuDeviceWarning, DeviceError, DeviceMemoryError
from .execution.image import Image
from .execution.interop.arrays import as_image
from .io.formats.reading import read, read_optics, series
from .io.formats.writing import write
from .learn.load_model import load_model
from .learn.model import Model
from .learn.nuclei_model import nuclei_model
from .learn.train_classifier import train_classifier
from .learn.train_denoiser import train_denoiser
from .learn.train_nuclei import train_nuclei

__version__: str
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

# A result comes back in the kind of its input. For other libraries' arrays, that is Any.
Array = TypeVar("Array", Image, DeviceArray, NDArray[Any])
PerAxis: TypeAlias = float | Sequence[float] | NDArray[Any]
Indices: TypeAlias = int | Sequence[int] | slice | NDArray[Any]
Channels: TypeAlias = Indices | str | Sequence[int | str]
Progress: TypeAlias = bool | Callable[[float], object]

@overload
def affine_transform(
    image: Array,
    matrix: ArrayLike,
    *,
    output_shape: PerAxis | None = None,
    order: Literal[0, 1, 3] = 1,
    mode: Literal[
        "grid-constant", "constant", "nearest", "reflect", "mirror", "grid-wrap"
    ] = "grid-constant",
    cval: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Move, turn, scale or shear an image by a matrix, as `scipy.ndimage.affine_transform` does.

    The matrix is always in pixels, and an `Image` keeps its spacing and origin. Orders 1 and 3
    are within 1e-4 of SciPy, relative to the largest value. Order 0 picks SciPy's pixel; where
    the matrix turns or shears, a coordinate within 1e-6 of a tie may go to either neighbour.
    At order 3 a NaN spoils the result for 12 pixels around it. Coordinates may reach 5e8.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    matrix
        Takes each output pixel to its place in the input, in the array's axis order. Must be a
        homogeneous matrix of finite numbers: 3×3 for two spatial axes and 4×4 for three, with
        the last row 0, …, 0, 1.
    output_shape
        The result's shape. By default, the input's. Must be a whole number of pixels, 0 or
        more, for each spatial axis.
    order
        The interpolation: 0 takes the nearest pixel and keeps the dtype, as labels need; 1 is
        linear; 3 is a cubic spline. Must be one of 0, 1, 3.
    mode
        How the image continues past its edges, as in SciPy. Must be one of 'grid-constant',
        'constant', 'nearest', 'reflect', 'mirror', 'grid-wrap'.
    cval
        The value past the edges in the two constant modes. Must be a number that a float can
        hold.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    transformed
        The input's dtype at order 0, and otherwise float32 in the input's units.

    Examples
    --------
    >>> half_a_pixel_left = [[1, 0, 0], [0, 1, 0.5], [0, 0, 1]]
    >>> gt.affine_transform(np.array([[0, 10, 20]]), half_a_pixel_left, mode="nearest")
    array([[ 5., 15., 20.]], dtype=float32)
    """

@overload
def affine_transform(
    image: ArrayLike,
    matrix: ArrayLike,
    *,
    output_shape: PerAxis | None = None,
    order: Literal[0, 1, 3] = 1,
    mode: Literal[
        "grid-constant", "constant", "nearest", "reflect", "mirror", "grid-wrap"
    ] = "grid-constant",
    cval: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
def choose_iterations(
    image: ArrayLike,
    psf: ArrayLike,
    *,
    accelerate: bool = False,
    background: float = 0,
    tv: float = 0,
    back_projector: Literal["matched", "wiener-butterworth"] = "matched",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    progress: Progress | None = None,
) -> Any:
    """Find how many iterations of Richardson-Lucy restore the most detail before they fit noise.

    It is the number that `richardson_lucy` takes for ``iterations="auto"``. One voxel in eight of
    a sample of the image is hidden, and the number that best predicts those is chosen. The noise
    must be independent from voxel to voxel, as it is before denoising or interpolation; its gain
    and offset need not be known. The choice is repeatable, and does not depend on tiling.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    psf
        The image of one point, at the image's voxel size. It may have a C axis, with one for
        each channel. Must be a non-empty array of finite numbers, with one axis for each
        spatial axis.
    accelerate
        Extrapolate each step, so that about 25 iterations do the work of 100. Must be True or
        False.
    background
        A constant level in the image, such as the camera's offset. The result is without it.
        Must be a finite number (at least 0).
    tv
        The weight of total-variation smoothing, which damps noise and keeps edges. Try 0.002.
        Must be a finite number (at least 0 and at most 0.1).
    back_projector
        What carries the misfit back to the estimate. 'matched' is the mirrored PSF.
        'wiener-butterworth' needs a third of the iterations or fewer, but soon overshoots. Must
        be one of 'matched', 'wiener-butterworth'.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    iterations
        A number, or a NumPy array over the looped axes. It is at most 400, or as many as do the
        same work with `accelerate` or another `back_projector`.

    Examples
    --------
    >>> psf = np.outer(*[[1, 4, 6, 4, 1]] * 2)
    >>> flat = np.random.default_rng(0).poisson(10, (40, 40))
    >>> gt.choose_iterations(flat, psf)
    1
    """

@overload
def classify(
    image: Array,
    model: Model,
    *,
    probabilities: bool = False,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Give each pixel one of the classes that were painted for `train_classifier`.

    All channels, along C or S, are used together. The model expects intensities like those that it
    was trained on; where images differ in brightness, `normalize` them before both steps. One that
    was trained on planes takes a stack plane by plane.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    model
        What was learnt from the strokes. Must be a classifier, from train_classifier or
        load_model.
    probabilities
        Give the share of the forest's votes that each class gets. Must be True or False.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    classes
        The strokes' numbers, in the smallest unsigned dtype that holds them, and without the
        channel axis. With `probabilities`: float32, with a C axis of the classes in rising order.

    Examples
    --------
    >>> image = np.kron([[10, 90]], np.ones((20, 20)))
    >>> strokes = np.zeros(image.shape, int)
    >>> strokes[10, 2:18], strokes[10, 22:38] = 1, 2
    >>> gt.classify(image, gt.train_classifier(image, strokes))[0, ::10].tolist()
    [1, 1, 2, 2]
    """

@overload
def classify(
    image: ArrayLike,
    model: Model,
    *,
    probabilities: bool = False,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def closing(
    image: Array,
    radius: PerAxis = 1,
    *,
    footprint: Literal["ball", "box"] | ArrayLike = "ball",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Fill dark gaps that the footprint does not fit into: dilate, then erode.

    It equals `skimage.morphology.closing` with ``mode="ignore"``.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    radius
        The radius of the ball or box. Must be from 0 to 1000 pixels, as one number or one for
        each spatial axis.
    footprint
        The neighbourhood's shape. An array takes the place of radius. Must be one of 'ball',
        'box', or an array with one axis for each spatial axis.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    closed
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.closing(np.array([5, 0, 5, 0, 0, 0, 5])).tolist()
    [5, 5, 5, 0, 0, 0, 5]
    """

@overload
def closing(
    image: ArrayLike,
    radius: PerAxis = 1,
    *,
    footprint: Literal["ball", "box"] | ArrayLike = "ball",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
def colocalize(
    image: ArrayLike,
    other: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    threshold: float | None = None,
    other_threshold: float | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    progress: Progress | None = None,
) -> DataFrame:
    """Measure how far two channels are bright in the same places.

    The coefficients are those of `skimage.measure.pearson_corr_coeff` and `manders_coloc_coeff`.
    Sums are exact, so a large offset costs no precision, and every tiling gives the same table.
    `select` takes one channel of an image.

    Manders's coefficients count a camera's offset as light, so subtract the background first.
    Their default thresholds are Otsu's for the whole frame, which `threshold_value` gives.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    other
        The second channel. Must be an image with the first one's grid.
    labels
        Objects, such as cells, to measure one by one. Must be an image with the first one's
        grid.
    threshold
        For `manders_2`: `image` is bright above this. By default, Otsu's. Must be a finite
        number.
    other_threshold
        For `manders_1`: `other` is bright above this. By default, Otsu's. Must be a finite
        number.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    table
        A pandas table with a row for each frame, or with `labels` for each object. After the
        looped axes (``t``, ``c``) and ``label`` come ``pearson``, which is NaN where either image
        is constant; ``manders_1``, the share of the light of `image` that lies where `other` is
        above `other_threshold`; and ``manders_2``, the reverse. A share is NaN where its image has
        negative pixels. A NaN or infinite pixel makes all three NaN.

    Examples
    --------
    >>> red, green = np.array([0, 30, 10, 0]), np.array([0, 20, 0, 20])
    >>> gt.colocalize(red, green, threshold=0, other_threshold=0).round(2)
       pearson  manders_1  manders_2
    0     0.41       0.75        0.5
    """

@overload
def combine(
    image: Array,
    other: ArrayLike | float,
    operation: Literal[
        "add", "subtract", "multiply", "divide", "minimum", "maximum", "and", "or", "xor"
    ] = "add",
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Do arithmetic or logic, pixel by pixel, with a second image or a number.

    Logic takes every nonzero pixel as true.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    other
        The second operand. Must be a number or an image with the first one's grid.
    operation
        What is done with each pair of pixels. Must be one of 'add', 'subtract', 'multiply',
        'divide', 'minimum', 'maximum', 'and', 'or', 'xor'.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    combined
        A mask for logic. Integers are added, subtracted and multiplied as int32 or int64, so
        that 8- and 16-bit images do not wrap around. Otherwise the dtype is NumPy's, with
        float32 for every float.

    Examples
    --------
    >>> gt.combine(np.array([10, 200], np.uint8), 50, "subtract")
    array([-40, 150], dtype=int32)
    """

@overload
def combine(
    image: ArrayLike,
    other: ArrayLike | float,
    operation: Literal[
        "add", "subtract", "multiply", "divide", "minimum", "maximum", "and", "or", "xor"
    ] = "add",
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def convolve(
    image: Array,
    kernel: ArrayLike,
    *,
    shape: Literal["same", "valid"] = "same",
    mode: Literal["reflect", "nearest", "mirror", "constant", "wrap"] = "reflect",
    cval: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Convolve an image with a kernel of any size, as `scipy.ndimage.convolve` does.

    Small kernels are applied directly and large ones by FFT, whichever is faster. An image that
    holds NaN or infinity is always convolved directly, so that only the pixels that depend on
    such a value are spoilt.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    kernel
        The weights, with their centre at ``kernel.shape // 2``. Must be a non-empty array of
        finite numbers, with one axis for each spatial axis.
    shape
        'same' keeps the image's shape. 'valid' keeps only what does not depend on the edges, as
        in `scipy.signal`. Must be one of 'same', 'valid'.
    mode
        How the image continues past its edges, as in SciPy. Must be one of 'reflect',
        'nearest', 'mirror', 'constant', 'wrap'.
    cval
        The value past the edges in constant mode. Must be a number that a float can hold.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    convolved
        float32. The kernel is not normalised.

    Examples
    --------
    >>> gt.convolve([1, 4, 9, 16], [1, -1], shape="valid")
    array([3., 5., 7.], dtype=float32)
    """

@overload
def convolve(
    image: ArrayLike,
    kernel: ArrayLike,
    *,
    shape: Literal["same", "valid"] = "same",
    mode: Literal["reflect", "nearest", "mirror", "constant", "wrap"] = "reflect",
    cval: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def correct_bleaching(
    image: Array,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Give each frame of a time-lapse the brightness and contrast of the first.

    Each frame becomes ``(frame - mean) * gain + first_mean``, each channel on its own. The gain is
    the ratio of the two frames' standard deviations, after the variance of the noise has been taken
    from each. Since neither depends on where zero is, a camera offset stays as it is and need not
    be known. NaN and infinity are left out, and so is a margin of zeros, such as `correct_drift`
    leaves. A frame that shows nothing but noise is not amplified.

    Any change of the whole field's brightness is taken for bleaching, flicker and real ones too,
    and noise is amplified along with the signal. Correct in order to segment or to look, and
    measure intensities in the original.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    corrected
        float32, in the units of the first frame.

    Examples
    --------
    >>> frames = 100 + np.array([[1], [0.5], [0.25]]) * [0, 0, 80, 40]
    >>> gt.correct_bleaching(frames, axes="TX")[2].tolist()
    [100.0, 100.0, 180.0, 140.0]
    """

@overload
def correct_bleaching(
    image: ArrayLike,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...

class _CorrectDriftResults(NamedTuple):
    image: Any
    shifts: DataFrame

def correct_drift(
    image: ArrayLike,
    *,
    channel: int | str | None = None,
    order: Literal[0, 1] = 1,
    cval: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> _CorrectDriftResults:
    """Move each frame of a time-lapse onto the first, to undo the drift of the stage.

    Each shift is found as in `register`, against a key frame rather than the frame before, so that
    errors do not add up. The first frame is the key until the sample has changed or much of it has
    left the field; then the last frame that matched takes over. A frame that matches nothing, such
    as a dark one, gets a shift between those of its neighbours.

    Drift is what most of the detail has in common, so cells that all move one way count as drift.
    Choose a `channel` that shows something fixed, if there is one.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    channel
        The channel in which the shifts are found; by default, the mean of all. All move alike.
        Must be the index or the name of one channel.
    order
        The interpolation: 0 takes the nearest pixel and keeps the dtype, as labels need; 1 is
        linear. Must be one of 0, 1.
    cval
        The value where a moved frame leaves the field empty. Must be a number that a float can
        hold.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    image
        float32, or with ``order=0`` the input's dtype, moved by whole pixels.
    shifts
        A pandas table with a row for each frame: ``t`` and any other looped axis but the channels,
        then ``shift_z`` ..., which is what was applied, as by `scipy.ndimage.shift`. It is in
        pixels, or in the units of `spacing`. ``correlation`` says how well the frame's detail then
        agrees with its key frame's.

    Examples
    --------
    >>> t, y, x = np.ogrid[:3, :48, :48]
    >>> frames = np.exp(-((y - 20 - 1.5 * t) ** 2 + (x - 24 + t) ** 2) / 18)
    >>> steady, shifts = gt.correct_drift(frames, axes="TYX")
    >>> shifts.round(1)
       t  shift_y  shift_x  correlation
    0  0      0.0      0.0          1.0
    1  1     -1.5      1.0          1.0
    2  2     -3.0      2.0          1.0
    """

@overload
def crop(
    image: Array,
    start: PerAxis | None = None,
    stop: PerAxis | None = None,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Cut a box out of the spatial axes, in every frame and channel.

    Places are counted from the first pixel. With `spacing` they are in its units, and are rounded
    to the nearest pixel. The origin of an `Image` moves, so that the box stays where it was.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    start
        The box's first pixel. By default, the image's. Must be a place within the image for
        each spatial axis, in whole pixels without spacing.
    stop
        One past the box's last pixel. By default, the image's end. Must be a place within the
        image for each spatial axis, in whole pixels without spacing.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    cropped
        In the input's dtype. Lazy data stays lazy, and an array in memory is copied.

    Examples
    --------
    >>> box = gt.crop(gt.as_image(np.zeros((64, 64)), spacing=0.5), (8, 16), (40, 64))
    >>> box.shape, box.origin
    ((32, 48), (4.0, 8.0))
    """

@overload
def crop(
    image: ArrayLike,
    start: PerAxis | None = None,
    stop: PerAxis | None = None,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def denoise(
    image: Array,
    model: Model,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Remove noise with a network that `train_denoiser` has trained on images like this one.

    Each channel has a network of its own, so channels never mix. The model expects the intensities
    and the noise that it was trained on: use it for images from the same camera with the same
    settings. One that was trained on planes takes a stack plane by plane.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    model
        What was learnt about the noise. Must be a denoiser, from train_denoiser or load_model.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    denoised
        float32, in the input's units.

    Examples
    --------
    >>> clean = np.kron([[20, 60], [60, 20]], np.ones((16, 16)))
    >>> noisy = np.random.default_rng(0).poisson(clean)
    >>> denoised = gt.denoise(noisy, gt.train_denoiser(noisy, steps=150))
    >>> bool(np.std(denoised - clean) < np.std(noisy - clean))
    True
    """

@overload
def denoise(
    image: ArrayLike,
    model: Model,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def deskew(
    image: Array,
    angle: float,
    *,
    along: Literal["Y", "X"] = "Y",
    coverslip: bool = True,
    order: Literal[0, 1, 3] = 1,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Undo the shear of a stage-scanned light-sheet stack, so that a sphere comes out round.

    Z counts the camera's frames. `spacing` is needed, unless the image is calibrated: along Z
    it is the stage's step between frames, and along Y and X the pixel size in the sample. Each
    frame lies ``step·sin(angle)`` above the last, and ``step·cos(angle)`` further along `along`.
    If the result is more slanted than the input, negate the angle.

    Nothing is cut off or mirrored, the centre stays where it was, and the rest is filled with 0.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    angle
        Between the light sheet and the coverslip, in degrees. Negative if the stage ran the
        other way. Must be a finite number (at least -179 and at most 179).
    along
        The camera's axis along which the sample drifts. Must be one of 'Y', 'X'.
    coverslip
        Also turn the result, so that its planes are parallel to the glass. Must be True or
        False.
    order
        The interpolation: 0 takes the nearest pixel and keeps the dtype, as labels need; 1 is
        linear; 3 is a cubic spline. Must be one of 0, 1, 3.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    deskewed
        The input's dtype at order 0, and otherwise float32 in the input's units. With
        `coverslip`, Z is normal to the coverslip and has the spacing of `along`. Without, the
        frames stay the planes, ``step·sin(angle)`` apart.

    Examples
    --------
    >>> frames = gt.as_image(np.ones((100, 64, 32)), spacing=(0.4, 0.1, 0.1))
    >>> flat = gt.deskew(frames, 30)
    >>> flat.shape, flat.spacing
    ((32, 456, 32), (0.1, 0.1, 0.1))
    """

@overload
def deskew(
    image: ArrayLike,
    angle: float,
    *,
    along: Literal["Y", "X"] = "Y",
    coverslip: bool = True,
    order: Literal[0, 1, 3] = 1,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def difference_of_gaussians(
    image: Array,
    low_sigma: PerAxis = 1,
    high_sigma: PerAxis | None = None,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Keep the details between two sizes: a narrow blur less a wide one.

    It equals `skimage.filters.difference_of_gaussians` on a float image with ``mode="reflect"``.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    low_sigma
        The narrow blur, which removes noise. Must be from 0 to 600 pixels, as one number or one
        for each spatial axis.
    high_sigma
        The wide blur, which is the background. By default, 1.6 times the narrow. Must be from 0
        to 1000 pixels, as one number or one for each spatial axis.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    details
        float32, in the input's units.

    Examples
    --------
    >>> spot = 500 + np.pad([[1000]], 20)
    >>> int(gt.difference_of_gaussians(spot, 1, 2).max())
    119
    """

@overload
def difference_of_gaussians(
    image: ArrayLike,
    low_sigma: PerAxis = 1,
    high_sigma: PerAxis | None = None,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def dilate(
    image: Array,
    radius: PerAxis = 1,
    *,
    footprint: Literal["ball", "box"] | ArrayLike = "ball",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Grow bright objects: each pixel becomes the maximum under the footprint.

    It equals `skimage.morphology.dilation` with ``mode="ignore"``, which unlike SciPy does not
    mirror the footprint. A NaN spoils the pixels whose footprint holds it.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    radius
        The radius of the ball or box. Must be from 0 to 1000 pixels, as one number or one for
        each spatial axis.
    footprint
        The neighbourhood's shape. An array takes the place of radius. Must be one of 'ball',
        'box', or an array with one axis for each spatial axis.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    dilated
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> spot = np.pad([[True]], 3)
    >>> int(gt.dilate(spot, 2).sum()), int(gt.dilate(spot, 2, footprint="box").sum())
    (13, 25)
    """

@overload
def dilate(
    image: ArrayLike,
    radius: PerAxis = 1,
    *,
    footprint: Literal["ball", "box"] | ArrayLike = "ball",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def distance_transform(
    mask: Array,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Give each nonzero pixel its distance to the nearest zero pixel.

    The distance is Euclidean and exact, as in `scipy.ndimage.distance_transform_edt`. What lies
    beyond the image's edge does not count as zero, so with no zero pixel the distance is infinite.

    Parameters
    ----------
    mask
        An array or `Image` of any real dtype. It is never modified.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    distance
        float32, in the units of `spacing`.

    Examples
    --------
    >>> gt.distance_transform(np.array([1, 0, 1, 1, 1, 0]), spacing=0.5)
    array([0.5, 0. , 0.5, 1. , 0.5, 0. ], dtype=float32)
    """

@overload
def distance_transform(
    mask: ArrayLike,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def erode(
    image: Array,
    radius: PerAxis = 1,
    *,
    footprint: Literal["ball", "box"] | ArrayLike = "ball",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Shrink bright objects: each pixel becomes the minimum under the footprint.

    It equals `skimage.morphology.erosion` with ``mode="ignore"``, so objects are not eaten away
    from the image's edge. A NaN spoils the pixels whose footprint holds it.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    radius
        The radius of the ball or box. Must be from 0 to 1000 pixels, as one number or one for
        each spatial axis.
    footprint
        The neighbourhood's shape. An array takes the place of radius. Must be one of 'ball',
        'box', or an array with one axis for each spatial axis.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    eroded
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> square = np.pad(np.ones((5, 5), bool), 2)
    >>> int(gt.erode(square, radius=1).sum())
    9
    """

@overload
def erode(
    image: ArrayLike,
    radius: PerAxis = 1,
    *,
    footprint: Literal["ball", "box"] | ArrayLike = "ball",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def erode_labels(
    labels: Array,
    radius: PerAxis = 1,
    *,
    footprint: Literal["ball", "box"] | ArrayLike = "ball",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Erode each labelled object on its own, so that touching objects part and keep their ids.

    A pixel has an id in the result where the footprint covers that id alone. Objects are not
    eaten away from the image's edge.

    Parameters
    ----------
    labels
        An array or `Image` of any real dtype. It is never modified.
    radius
        The radius of the ball or box. Must be from 0 to 1000 pixels, as one number or one for
        each spatial axis.
    footprint
        The neighbourhood's shape. An array takes the place of radius. Must be one of 'ball',
        'box', or an array with one axis for each spatial axis.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    shrunk
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.erode_labels(np.array([0, 4, 4, 4, 7, 7, 7])).tolist()
    [0, 0, 4, 0, 0, 7, 7]
    """

@overload
def erode_labels(
    labels: ArrayLike,
    radius: PerAxis = 1,
    *,
    footprint: Literal["ball", "box"] | ArrayLike = "ball",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def expand_labels(
    labels: Array,
    distance: float = 1,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Grow labelled objects into the background, each up to a distance or until it meets another.

    A background pixel takes the id of the nearest labelled pixel, as in
    `skimage.segmentation.expand_labels`.

    Parameters
    ----------
    labels
        An array or `Image` of any real dtype. It is never modified.
    distance
        How far the objects grow. Must be a finite number (at least 0).
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    expanded
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.expand_labels(np.array([0, 0, 0, 4, 0, 0, 7]), 2).tolist()
    [0, 4, 4, 4, 4, 7, 7]
    """

@overload
def expand_labels(
    labels: ArrayLike,
    distance: float = 1,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def fill_holes(
    mask: Array,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Fill the background that is enclosed by objects, as `scipy.ndimage.binary_fill_holes` does.

    A hole is background with no path across pixels' faces to the image's edge. In 3D it must be
    closed above and below too; to fill each plane on its own, pass ``axes="TYX"``.

    Parameters
    ----------
    mask
        An array or `Image` of any real dtype. It is never modified.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    filled
        The bool array of the nonzero pixels and the holes.

    Examples
    --------
    >>> gt.fill_holes(np.array([0, 1, 0, 0, 1, 0]))
    array([False,  True,  True,  True,  True, False])
    """

@overload
def fill_holes(
    mask: ArrayLike,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def filter_by(
    labels: Array,
    table: DataFrame,
    column: str,
    *,
    low: float | None = None,
    high: float | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Keep the objects whose size, shape or brightness lies within a range.

    Rows are matched to objects by their looped axes (``t``, ``c``) and ``label``. An object that
    the table lacks, or whose value is NaN, is removed.

    Parameters
    ----------
    labels
        An array or `Image` of any real dtype. It is never modified.
    table
        The objects' measurements. Must be a pandas table.
    column
        The measurement to go by. Must be the name of a column of numbers.
    low
        The least value that is kept. Must be a finite number.
    high
        The greatest value that is kept. Must be a finite number.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    kept
        In the input's dtype, with floats as float32. The objects keep their ids.

    Examples
    --------
    >>> labels = np.array([7, 7, 0, 2])
    >>> gt.filter_by(labels, gt.measure(labels), "size", low=2).tolist()
    [7, 7, 0, 0]
    """

@overload
def filter_by(
    labels: ArrayLike,
    table: DataFrame,
    column: str,
    *,
    low: float | None = None,
    high: float | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def filter_labels(
    labels: Array,
    *,
    min_size: float = 0,
    max_size: float | None = None,
    exclude_border: bool | str = False,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Remove the objects that are too small, too large, or cut by the image's edge.

    An object is all the pixels of one id, and its size is the length, area or volume that
    `measure` gives. In a bool mask, objects are the pixels that join across faces, as in
    `skimage.morphology.remove_small_objects`.

    Parameters
    ----------
    labels
        An array or `Image` of any real dtype. It is never modified.
    min_size
        Objects smaller than this are removed. Must be a finite number (at least 0).
    max_size
        Objects larger than this are removed. Must be a finite number (at least 0).
    exclude_border
        Remove the objects that touch the image's edge. With letters, only those axes' edges
        count: 'YX' keeps the objects that touch a stack's first or last plane. Must be True,
        False or letters of the spatial axes, such as 'YX'.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    kept
        In the input's dtype, with floats as float32. The objects keep their ids.

    Examples
    --------
    >>> gt.filter_labels(np.array([3, 3, 0, 5, 8, 8, 0]), min_size=2, exclude_border=True).tolist()
    [0, 0, 0, 0, 8, 8, 0]
    """

@overload
def filter_labels(
    labels: ArrayLike,
    *,
    min_size: float = 0,
    max_size: float | None = None,
    exclude_border: bool | str = False,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
def find_spots(
    image: ArrayLike,
    sigma: PerAxis = 2,
    *,
    threshold: float | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    progress: Progress | None = None,
) -> DataFrame:
    """Find small bright spots, such as foci, vesicles or single molecules.

    A spot is a peak of the difference between Gaussian blurs of `sigma` and 1.6 `sigma`, which
    takes away a smooth background. It is the highest within two sigmas, and falls off in every
    direction of its plane, so that edges and fibres give none. A saturated spot counts once.

    Without a threshold, a spot must stand about five deviations above the noise near it. That
    follows shot noise from dim parts of an image to bright ones. Noise is read from differences
    between neighbouring pixels, so give a threshold for an image that has been smoothed,
    deconvolved or enlarged. No spot is found within about seven sigmas of a NaN.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    sigma
        A spot's standard deviation, which is 0.42 of its width at half height. Must be from 0
        to 50 pixels, as one number or one for each spatial axis.
    threshold
        The contrast that a spot must exceed. By default it comes from the noise. Must be a
        finite number (at least 0).
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    spots
        A pandas table with a column for each looped axis (``t``, ``c``), then ``label``, which
        counts from 1 in each frame in raster order, and ``centroid_z`` ... to a fraction of a
        pixel, as in `measure`. ``intensity`` is the value of the pixel there. ``contrast`` is the
        height above its background of a Gaussian spot of `sigma` that gives the same peak.

    Examples
    --------
    >>> y, x = np.mgrid[:40, :40]
    >>> image = 100 + 50 * np.exp(-((y - 12.3) ** 2 + (x - 25) ** 2) / 8)
    >>> gt.find_spots(image, sigma=2).round(1)
       label  centroid_y  centroid_x  intensity  contrast
    0      1        12.3        25.0      149.4      49.6
    """

@overload
def flat_field(
    image: Array,
    flat: ArrayLike,
    dark: ArrayLike | float = 0,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Correct uneven illumination with an image of an evenly bright sample.

    The result is ``(image - dark) / (flat - dark)``, times the mean of `flat` less that of `dark`,
    so that it keeps its brightness. The means leave out NaN and infinity. A pixel at which `flat`
    is no brighter than `dark` saw no light, and becomes 0.

    One flat image serves for all frames, and may have its own channels. To use a 2D one for each
    plane of a stack, pass ``axes="TYX"``.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    flat
        An image of an evenly bright sample, taken with the same optics. Must be an image with
        the first one's grid.
    dark
        The camera's offset, or an image taken without light. Must be a number or an image with
        the first one's grid.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    corrected
        float32, in the input's units.

    Examples
    --------
    >>> gt.flat_field(np.array([20, 40]), np.array([110, 310]), dark=10).round().tolist()
    [20.0, 20.0]
    """

@overload
def flat_field(
    image: ArrayLike,
    flat: ArrayLike,
    dark: ArrayLike | float = 0,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def gaussian_blur(
    image: Array,
    sigma: PerAxis = 1,
    *,
    truncate: float = 4,
    mode: Literal["reflect", "nearest", "mirror", "constant", "wrap"] = "reflect",
    cval: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Smooth an image with a Gaussian, as `scipy.ndimage.gaussian_filter` does.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    sigma
        The Gaussian's standard deviation. Must be from 0 to 1000 pixels, as one number or one
        for each spatial axis.
    truncate
        Where the Gaussian is cut off, in sigmas. Must be a finite number (at least 0 and at
        most 100).
    mode
        How the image continues past its edges, as in SciPy. Must be one of 'reflect',
        'nearest', 'mirror', 'constant', 'wrap'.
    cval
        The value past the edges in constant mode. Must be a number that a float can hold.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    blurred
        float32, in the input's units.

    Examples
    --------
    >>> spot = np.pad([[1000]], 20)
    >>> int(gt.gaussian_blur(spot, sigma=2).max())
    39
    """

@overload
def gaussian_blur(
    image: ArrayLike,
    sigma: PerAxis = 1,
    *,
    truncate: float = 4,
    mode: Literal["reflect", "nearest", "mirror", "constant", "wrap"] = "reflect",
    cval: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def gaussian_laplace(
    image: Array,
    sigma: PerAxis = 1,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Find blobs by their curvature, as `scipy.ndimage.gaussian_laplace` does.

    Bright blobs come out negative. Edges are reflected. As in SciPy, an axis whose sigma is 0 adds
    the smoothed image itself; to filter a stack plane by plane, pass ``axes="TYX"``.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    sigma
        The Gaussian's standard deviation. Must be from 0 to 1000 pixels, as one number or one
        for each spatial axis.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    laplacian
        float32, in the input's units per square pixel, or per square unit of `spacing`.

    Examples
    --------
    >>> spot = np.pad([[1000]], 20)
    >>> int(gt.gaussian_laplace(spot, sigma=2).min())
    -19
    """

@overload
def gaussian_laplace(
    image: ArrayLike,
    sigma: PerAxis = 1,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def gradient_magnitude(
    image: Array,
    sigma: PerAxis = 1,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Find edges by their slope, as `scipy.ndimage.gaussian_gradient_magnitude` does.

    The image is reflected at its borders. As in SciPy, an axis whose sigma is 0 counts the smoothed
    image itself as its slope; to filter a stack plane by plane, pass ``axes="TYX"``.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    sigma
        The Gaussian's standard deviation. Must be from 0 to 1000 pixels, as one number or one
        for each spatial axis.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    slopes
        float32, in the input's units per pixel, or per unit of `spacing`.

    Examples
    --------
    >>> ramp = 3 * np.arange(20)
    >>> round(float(gt.gradient_magnitude(ramp)[10]), 2)
    3.0
    """

@overload
def gradient_magnitude(
    image: ArrayLike,
    sigma: PerAxis = 1,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def integral_image(
    image: Array,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Sum all pixels up to and including each one, as `skimage.transform.integral_image` does.

    Integers are summed exactly in 64 bits. Floats keep about 13 digits, and their sums must stay
    within float32's range of ±3.4e38; beyond it they are infinite.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    sums
        uint64 for unsigned integers, int64 for signed ones and bool, and float64 for floats.

    Examples
    --------
    >>> gt.integral_image(np.ones((2, 3), np.uint8)).tolist()
    [[1, 2, 3], [2, 4, 6]]
    """

@overload
def integral_image(
    image: ArrayLike,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def invert(
    image: Array,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Make dark objects bright: ``highest + lowest - image``.

    The two are the extremes of each frame's finite values, so the result keeps the frame's range
    whatever its dtype. In a mask, True and False are swapped.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    inverted
        In the input's dtype, with floats as float32. Integers are exact.

    Examples
    --------
    >>> gt.invert(np.array([100, 110, 4000], np.uint16)).tolist()
    [4000, 3990, 100]
    """

@overload
def invert(
    image: ArrayLike,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
def join(
    table: DataFrame, other: DataFrame, *, suffix: str = "_2", ratios: bool = False
) -> DataFrame:
    """Put two tables of the same objects side by side, such as nuclei and their cytoplasm.

    Rows are matched on the looped axes (``t``, ``c``) and ``label``. A table that lacks one of
    those columns serves for all its values. An object that only one table has keeps its row, with
    NaN in the other's columns.

    Parameters
    ----------
    table
        A pandas table. It is never modified.
    other
        The table whose columns are added. Must be a pandas table.
    suffix
        Ends the names of the other table's columns that the first has too. Must be some text.
    ratios
        For each mean intensity that both have, add the first table's over the other's, under
        its name with ``_ratio``. It is NaN where the other's is 0. Must be True or False.

    Returns
    -------
    table
        In order of frame and label, with the first table's columns and then the other's.

    Examples
    --------
    >>> image = np.array([8, 2, 9, 3])
    >>> inner, outer = gt.measure([1, 0, 2, 0], image), gt.measure([0, 1, 0, 2], image)
    >>> joined = gt.join(inner, outer, suffix="_ring", ratios=True)
    >>> joined[["label", "intensity_mean", "intensity_mean_ring", "intensity_mean_ratio"]]
       label  intensity_mean  intensity_mean_ring  intensity_mean_ratio
    0      1             8.0                  2.0                   4.0
    1      2             9.0                  3.0                   3.0
    """

@overload
def label(
    image: Array,
    *,
    connectivity: int | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Give each connected object its own number, as `skimage.measure.label` does.

    In an integer image, touching pixels belong together if they are equal. In a float image,
    all nonzero pixels are foreground.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    connectivity
        Along how many axes at once neighbours may lie: 1 joins across faces only. By default,
        diagonal neighbours join too. Must be a whole number (at least 1 and at most 3).
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    labels
        int32, with 0 for the background, numbered in the order of each object's first pixel.

    Examples
    --------
    >>> gt.label(np.array([1, 1, 0, 1, 2, 2]))
    array([1, 1, 0, 2, 3, 3], dtype=int32)
    """

@overload
def label(
    image: ArrayLike,
    *,
    connectivity: int | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def local_threshold(
    image: Array,
    radius: PerAxis = 15,
    *,
    method: Literal["mean", "sauvola"] = "mean",
    offset: float = 0,
    k: float = 0.2,
    r: float | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Find the pixels that are brighter than their surroundings, however uneven the light.

    With the mean m and standard deviation s of the box around a pixel, the threshold is
    ``m - offset`` for ``"mean"``, as in `skimage.filters.threshold_local`, and
    ``m * (1 + k * (s / r - 1)) - offset`` for ``"sauvola"``, as in
    `skimage.filters.threshold_sauvola`. The sums keep about 14 digits. A pixel whose box holds
    NaN or infinity is left out of the mask.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    radius
        How far the box reaches to each side. Must be from 0 to 1000 pixels, as one number or
        one for each spatial axis.
    method
        The box's mean, or Sauvola's rule. Must be one of 'mean', 'sauvola'.
    offset
        Subtracted from the threshold. Go below 0 to keep a noisy background out. Must be a
        finite number (at least -3.40282e+38 and at most 3.40282e+38).
    k
        For Sauvola's rule: the share of the mean that a flat box takes off the threshold. Must
        be a finite number (at least -1000 and at most 1000).
    r
        For Sauvola's rule: the standard deviation at which the threshold is the mean. By
        default, half the range of the image's finite values. Must be a finite number (above 0
        and at most 3.40282e+38).
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    mask
        True where the image is above its threshold.

    Examples
    --------
    >>> ramp = np.array([10, 20, 30, 70, 50, 60, 70])
    >>> np.flatnonzero(gt.local_threshold(ramp, radius=1, offset=-5)).tolist()
    [3]
    """

@overload
def local_threshold(
    image: ArrayLike,
    radius: PerAxis = 15,
    *,
    method: Literal["mean", "sauvola"] = "mean",
    offset: float = 0,
    k: float = 0.2,
    r: float | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def mean_filter(
    image: Array,
    radius: PerAxis = 1,
    *,
    mode: Literal["reflect", "nearest", "mirror", "constant", "wrap"] = "reflect",
    cval: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Average over a box around each pixel, as `scipy.ndimage.uniform_filter` does.

    The box is ``2 * radius + 1`` wide. A NaN spoils only the boxes that hold it.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    radius
        How far the box reaches to each side. Must be from 0 to 1000 pixels, as one number or
        one for each spatial axis.
    mode
        How the image continues past its edges, as in SciPy. Must be one of 'reflect',
        'nearest', 'mirror', 'constant', 'wrap'.
    cval
        The value past the edges in constant mode. Must be a number that a float can hold.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    smoothed
        float32, in the input's units.

    Examples
    --------
    >>> gt.mean_filter(np.array([0, 0, 9, 0, 0])).tolist()
    [0.0, 3.0, 3.0, 3.0, 0.0]
    """

@overload
def mean_filter(
    image: ArrayLike,
    radius: PerAxis = 1,
    *,
    mode: Literal["reflect", "nearest", "mirror", "constant", "wrap"] = "reflect",
    cval: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
def measure(
    labels: ArrayLike,
    intensity: ArrayLike | None = None,
    *,
    features: str | Sequence[str] = (),
    axes: str | None = None,
    spacing: PerAxis | None = None,
    progress: Progress | None = None,
) -> DataFrame:
    """Measure the size, shape, place and brightness of each labelled object.

    An object is all the pixels of one nonzero id, whether or not they touch. The values are those
    of `skimage.measure.regionprops`. Sums are exact, so every run and every tiling gives the same
    table. A NaN in an object's intensity makes its intensity columns NaN.

    Labels and intensity are matched by axis letter. Labels without channels are measured in every
    channel of `intensity`, in one row for each object. Labels without frames give a row for each
    frame and object.

    Parameters
    ----------
    labels
        An array or `Image` of any real dtype. It is never modified.
    intensity
        The image whose brightness is measured in each object. Must be an image with the first
        one's grid.
    features
        Further columns. The manual's page on measurements defines each. Must be any of
        'axis_major_length', 'axis_minor_length', 'eccentricity', 'orientation', 'perimeter',
        'circularity', 'surface_area', 'sphericity', 'solidity', 'feret_diameter_max',
        'touches_border', 'neighbours', 'nearest_distance', 'intensity_median'.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    table
        A pandas table in order of id. It has a column for each looped axis (``t``, ``c``), then
        ``label``, ``size`` (length, area or volume), ``centroid_z`` ..., ``bbox_min_z`` ... and
        ``bbox_max_z`` ... (one pixel past the last). With `spacing` all of these but ``label`` are
        in its units, counted from the first pixel. With `intensity` there follow
        ``intensity_mean``, ``_min``, ``_max``, ``_sum`` and ``_std``, each with a channel's name
        where there are several: ``intensity_mean_DAPI``, or ``intensity_mean_c0`` without names.
        Last come the `features`, in the order given.
        ``table.attrs["units"]`` has each column's unit, which is empty where it is not known.

    Examples
    --------
    >>> table = gt.measure(np.array([7, 7, 0, 2]), np.array([1, 3, 9, 5]), spacing=0.5)
    >>> table[["label", "size", "centroid_x", "intensity_mean"]]
       label  size  centroid_x  intensity_mean
    0      2   0.5        1.50             5.0
    1      7   1.0        0.25             2.0
    >>> bar = np.pad(np.ones((3, 8), int), 1)
    >>> gt.measure(bar, features=["perimeter", "eccentricity"]).iloc[:, -2:].round(2)
       perimeter  eccentricity
    0       18.0          0.93
    """

def measure_beads(
    measured: ArrayLike,
    *,
    background: float | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    progress: Progress | None = None,
) -> DataFrame:
    """Find the beads in an image, and measure each one's full width at half maximum (FWHM).

    It serves for a point spread function too, which is one bead. A bead is found if it stands
    well out of the noise and has a tenth of the brightest one's height. It is usable if it is
    whole, lies 2.5 widths from any other, and is within 25 % of the usual width along each axis.
    The image has at most 67 million voxels and 2000 beads.

    Parameters
    ----------
    measured
        An array or `Image` of any real dtype. It is never modified.
    background
        The level to remove. By default, the median of the rim. Must be a finite number.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    beads
        A table with a row for each, brightest first: ``label``, ``centroid_z`` and so on,
        ``fwhm_z`` and so on, and ``usable``, which marks those that `prepare_psf` averages.
        Lengths are in pixels, or in the units of `spacing`. A width is NaN where the image ends
        before the bead has fallen to half.

    Examples
    --------
    >>> gt.measure_beads([0, 0, 0, 2, 4, 2, 0, 0, 0], spacing=0.1)
       label  centroid_x  fwhm_x  usable
    0      1         0.4     0.2    True
    """

@overload
def measurement_map(
    labels: Array,
    table: DataFrame,
    column: str,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Paint each object with one of its measurements.

    Rows are matched to objects by their looped axes (``t``, ``c``) and ``label``.

    Parameters
    ----------
    labels
        An array or `Image` of any real dtype. It is never modified.
    table
        The objects' measurements. Must be a pandas table.
    column
        The measurement to paint. Must be the name of a column of numbers.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    values
        float32. The background is 0, and an object that the table lacks is NaN.

    Examples
    --------
    >>> labels = np.array([7, 7, 0, 2])
    >>> gt.measurement_map(labels, gt.measure(labels), "size").tolist()
    [2.0, 2.0, 0.0, 1.0]
    """

@overload
def measurement_map(
    labels: ArrayLike,
    table: DataFrame,
    column: str,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def median_filter(
    image: Array,
    radius: PerAxis = 1,
    *,
    mode: Literal["reflect", "nearest", "mirror", "constant", "wrap"] = "reflect",
    cval: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Remove specks and keep edges: the median of a box, as in `scipy.ndimage.median_filter`.

    The box is ``2 * radius + 1`` wide, and holds at most 4,194,304 pixels: a radius of 1000 in
    2D, or 80 in 3D. NaN counts as larger than every number. In constant mode, `cval` must be a
    value of the image's dtype.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    radius
        How far the box reaches to each side. Must be from 0 to 1000 pixels, as one number or
        one for each spatial axis.
    mode
        How the image continues past its edges, as in SciPy. Must be one of 'reflect',
        'nearest', 'mirror', 'constant', 'wrap'.
    cval
        The value past the edges in constant mode. Must be a number that a float can hold.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    smoothed
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.median_filter(np.array([1, 1, 90, 1, 5, 5, 5])).tolist()
    [1, 1, 1, 5, 5, 5, 5]
    """

@overload
def median_filter(
    image: ArrayLike,
    radius: PerAxis = 1,
    *,
    mode: Literal["reflect", "nearest", "mirror", "constant", "wrap"] = "reflect",
    cval: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def non_local_means(
    image: Array,
    *,
    patch_size: int | None = None,
    patch_distance: int | None = None,
    h: float | None = None,
    sigma: float = 0,
    variant: Literal["paper", "skimage"] = "paper",
    noise: Literal["gaussian", "shot"] = "gaussian",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Denoise by averaging pixels whose surroundings look alike, which keeps edges and texture.

    Each pixel is compared with all within `patch_distance`, itself included. With s pixels along
    each of a patch's n axes, D = max(0, Σ(difference² − 2·sigma²)) / (sⁿ·h²), and the result is
    the mean weighted by exp(−D). The image is mirrored at its edges, and a NaN spoils every pixel
    that is compared with it. Patch sizes and distances are always in pixels.

    The ``"paper"`` variant (Buades, Coll and Morel) sums over the whole centred patch. The
    ``"skimage"`` variant leaves out the patch's first pixel along each axis and drops weights
    with D > 5, as the fast mode of `skimage.restoration.denoise_nl_means` does, and is within
    5e-3 of that function.

    With ``noise="shot"``, the camera's gain and offset are estimated from each volume, and patches
    are compared where Anscombe's transform has made the noise even. The means are of the pixels as
    they are, so they have no bias. Unless `h` is given, the patches are first smoothed, and the
    result is blended with three Gaussian blurs in the shares that give the least estimated error.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    patch_size
        The width of the patches that are compared, in pixels; an even one is rounded up. By
        default 7, or 5 for shot noise, or 3 for a volume. Must be a whole number (at least 1
        and at most 51).
    patch_distance
        How far to search for similar patches, in pixels. By default 11, or 3 for a volume. Must
        be a whole number (at least 0 and at most 100).
    h
        The strength, in the image's units: higher is smoother. By default 1.2 times each
        volume's estimated noise, or that noise itself where sigma is given. For shot noise it
        holds at the mean brightness, and by default the smoothing is fitted to the image. Must
        be a finite number (above 0).
    sigma
        The noise's standard deviation, if known. Patches may differ by it freely. Must be a
        finite number (at least 0).
    variant
        Whose definition of a patch to follow. Must be one of 'paper', 'skimage'.
    noise
        'shot' noise grows with the signal, as from a camera or a photomultiplier; 'gaussian'
        noise is the same everywhere. Must be one of 'gaussian', 'shot'.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    denoised
        float32, in the input's units.

    Examples
    --------
    >>> step = np.repeat([[100.0] * 32 + [200.0] * 32], 64, axis=0)
    >>> noisy = np.random.default_rng(0).normal(step, 10)
    >>> bool((gt.non_local_means(noisy) - step).std() < 2)
    True
    """

@overload
def non_local_means(
    image: ArrayLike,
    *,
    patch_size: int | None = None,
    patch_distance: int | None = None,
    h: float | None = None,
    sigma: float = 0,
    variant: Literal["paper", "skimage"] = "paper",
    noise: Literal["gaussian", "shot"] = "gaussian",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def normalize(
    image: Array,
    low: float = 1,
    high: float = 99.8,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Scale each frame so that two of its percentiles become 0 and 1.

    The percentiles are those of `numpy.percentile`, without NaN and infinity. Values beyond them
    are not clipped. Where the two are equal, the frame is only shifted so that they become 0.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    low
        The percentile that becomes 0. Must be a finite number (at least 0 and at most 100).
    high
        The percentile that becomes 1. Must be a finite number (at least 0 and at most 100).
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    normalized
        float32.

    Examples
    --------
    >>> gt.normalize(np.array([10, 20, 30, 40, 90]), low=25, high=75).tolist()
    [-0.5, 0.0, 0.5, 1.0, 3.5]
    """

@overload
def normalize(
    image: ArrayLike,
    low: float = 1,
    high: float = 99.8,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def opening(
    image: Array,
    radius: PerAxis = 1,
    *,
    footprint: Literal["ball", "box"] | ArrayLike = "ball",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Remove bright details that the footprint does not fit into: erode, then dilate.

    It equals `skimage.morphology.opening` with ``mode="ignore"``.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    radius
        The radius of the ball or box. Must be from 0 to 1000 pixels, as one number or one for
        each spatial axis.
    footprint
        The neighbourhood's shape. An array takes the place of radius. Must be one of 'ball',
        'box', or an array with one axis for each spatial axis.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    opened
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.opening(np.array([0, 9, 0, 5, 5, 5, 0])).tolist()
    [0, 0, 0, 5, 5, 5, 0]
    """

@overload
def opening(
    image: ArrayLike,
    radius: PerAxis = 1,
    *,
    footprint: Literal["ball", "box"] | ArrayLike = "ball",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def outlines(
    labels: Array,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Keep only the outermost pixels of each labelled object, with their ids.

    A pixel stays if the background or another object lies across one of its faces, as in
    `skimage.segmentation.find_boundaries` with ``mode="inner"``. The image's edge is no boundary.
    In a volume, an outline is the object's whole surface.

    Parameters
    ----------
    labels
        An array or `Image` of any real dtype. It is never modified.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    outlines
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.outlines(np.array([0, 4, 4, 4, 7, 7, 7])).tolist()
    [0, 4, 0, 4, 7, 0, 0]
    """

@overload
def outlines(
    labels: ArrayLike,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def prepare_psf(
    measured: Array,
    *,
    background: float | None = None,
    to_spacing: PerAxis | None = None,
    keep_margin: bool = False,
    beads: Literal["brightest", "average"] = "brightest",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Turn the image of one bead or several into a point spread function.

    The background is removed, and the brightest bead is trimmed to where it stands out of the
    noise, resampled, and centred on its peak. The trimmed margin is cut off, except where the
    shape must be known beforehand: in a widget, with `out` or looped axes, and for lazy arrays.
    There it holds zeros, which cost `richardson_lucy` nothing. A PSF has at most 67 million voxels.

    With ``beads="average"``, the beads that `measure_beads` marks as usable are first aligned to
    a fraction of a voxel and averaged. That function also gives their widths.

    Parameters
    ----------
    measured
        An array or `Image` of any real dtype. It is never modified.
    background
        The level to remove. By default, the median of the rim. Must be a finite number.
    to_spacing
        The voxel size of the image to deconvolve, if not the bead's. Must be a number above 0,
        or one for each spatial axis.
    keep_margin
        Keep the trimmed margin, as zeros. Must be True or False.
    beads
        Take the brightest bead, or average all that are whole and stand alone. Must be one of
        'brightest', 'average'.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    psf
        float32, of odd lengths. It sums to 1, and its peak is at ``shape // 2``.

    Examples
    --------
    >>> gt.prepare_psf([10, 10, 20, 40, 10, 10, 10, 10])
    array([0.25, 0.75, 0.  ], dtype=float32)
    """

@overload
def prepare_psf(
    measured: ArrayLike,
    *,
    background: float | None = None,
    to_spacing: PerAxis | None = None,
    keep_margin: bool = False,
    beads: Literal["brightest", "average"] = "brightest",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def project(
    image: Array,
    axis: Literal["Z", "Y", "X", "T", "C"] = "Z",
    *,
    method: Literal["max", "min", "mean", "sum"] = "max",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Collapse one axis to its maximum, minimum, mean or sum.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    axis
        The axis to collapse. Must be one of 'Z', 'Y', 'X', 'T', 'C'.
    method
        What is kept of each line along it. Must be one of 'max', 'min', 'mean', 'sum'.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    projection
        Without that axis. A maximum or minimum keeps the dtype, a mean is float32, and a sum of
        integers is 64-bit and exact.

    Examples
    --------
    >>> gt.project(np.array([[1, 5], [4, 2]]), "Y")
    array([4, 5])
    """

@overload
def project(
    image: ArrayLike,
    axis: Literal["Z", "Y", "X", "T", "C"] = "Z",
    *,
    method: Literal["max", "min", "mean", "sum"] = "max",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...

class _RegisterResults(NamedTuple):
    image: Any
    shifts: DataFrame

def register(
    image: ArrayLike,
    reference: ArrayLike,
    *,
    channel: int | str | None = None,
    order: Literal[0, 1] = 1,
    cval: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> _RegisterResults:
    """Move each frame of an image onto a reference, by a shift.

    The shift is found by phase correlation, and refined to a tenth of a pixel on the part that
    the two have in common. It may be up to half of the image's size. Brightness need not agree, and
    NaN is left out. Along an axis of fewer than four pixels, nothing is moved.

    One reference serves for all frames, or it has one for each. All channels move alike; to move
    one channel onto another, `select` the two.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    reference
        The image that stays where it is. Must be an image with the first one's grid.
    channel
        The channel in which the shifts are found; by default, the mean of all. All move alike.
        Must be the index or the name of one channel.
    order
        The interpolation: 0 takes the nearest pixel and keeps the dtype, as labels need; 1 is
        linear. Must be one of 0, 1.
    cval
        The value where a moved frame leaves the field empty. Must be a number that a float can
        hold.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    image
        float32, or with ``order=0`` the input's dtype, moved by whole pixels.
    shifts
        A pandas table with a row for each frame: a column for each looped axis but the channels,
        then ``shift_z`` ..., which is what was applied, as by `scipy.ndimage.shift`. It is in
        pixels, or in the units of `spacing`. ``correlation`` says how well the detail of the two
        then agrees: near 0, they have nothing in common and the shift means nothing.

    See Also
    --------
    correct_drift : The same along a time-lapse.

    Examples
    --------
    >>> y, x = np.ogrid[:48, :48]
    >>> def spot(row, column):
    ...     return np.exp(-((y - row) ** 2 + (x - column) ** 2) / 18)
    >>> moved, shifts = gt.register(spot(20, 27.5), spot(24, 24))
    >>> shifts.round(1)
       shift_y  shift_x  correlation
    0      4.0     -3.5          1.0
    """

class _RelateResults(NamedTuple):
    parents: DataFrame
    children: DataFrame

def relate(
    labels: ArrayLike,
    objects: DataFrame,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    progress: Progress | None = None,
) -> _RelateResults:
    """Count the spots or smaller objects in each labelled object, such as foci in each cell.

    A child's parent is the label of the pixel under its centroid, in the same frame. The tables
    of `find_spots` and `measure` say what steps their centroids are in; for any other table those
    are `spacing`. Labels without channels serve for the spots of every channel.

    Parameters
    ----------
    labels
        An array or `Image` of any real dtype. It is never modified.
    objects
        The spots or objects to count, with their centroids. Must be a pandas table.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    parents
        A row for every label, with its ``count`` of children, zeros too.
    children
        The rows of `objects`, in order of frame, with a column ``parent`` that is 0 outside.

    Examples
    --------
    >>> cells, foci = np.array([4, 4, 4, 0, 9]), np.array([1, 0, 2, 3, 0])
    >>> parents, children = gt.relate(cells, gt.measure(foci))
    >>> parents["count"].tolist(), children["parent"].tolist()
    ([2, 0], [4, 4, 0])
    """

@overload
def rescale(
    image: Array,
    factor: PerAxis | None = None,
    *,
    to_spacing: PerAxis | None = None,
    order: Literal[0, 1, 3] = 1,
    anti_alias: bool = True,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Resample an image to more or fewer pixels over the same field of view.

    Give `factor` or `to_spacing`; with neither, a calibrated image is made isotropic at its
    finest spacing. Each length is rounded to whole pixels, and the result's spacing follows from
    that, so it can differ slightly from the one asked for. The values are those of
    `skimage.transform.resize` with ``clip=False``. An uncalibrated `Image` comes back with its
    spacing in the input's pixels.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    factor
        How many times as many pixels to make. Must be a number above 0, or one for each spatial
        axis.
    to_spacing
        The voxel size to make, in place of a factor. One number makes the image isotropic. Must
        be a number above 0, or one for each spatial axis.
    order
        The interpolation: 0 takes the nearest pixel and keeps the dtype, as labels need; 1 is
        linear; 3 is a cubic spline. Must be one of 0, 1, 3.
    anti_alias
        Smooth along axes that shrink. Order 0 never does, so that labels stay labels. Must be
        True or False.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    rescaled
        The input's dtype at order 0, and otherwise float32 in the input's units.

    Examples
    --------
    >>> stack = gt.as_image(np.zeros((10, 64, 64)), spacing=(2, 0.5, 0.5))
    >>> isotropic = gt.rescale(stack)
    >>> isotropic.shape, isotropic.spacing
    ((40, 64, 64), (0.5, 0.5, 0.5))
    """

@overload
def rescale(
    image: ArrayLike,
    factor: PerAxis | None = None,
    *,
    to_spacing: PerAxis | None = None,
    order: Literal[0, 1, 3] = 1,
    anti_alias: bool = True,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def richardson_lucy(
    image: Array,
    psf: ArrayLike,
    iterations: int | Literal["auto"] = 20,
    *,
    edges: Literal["extend", "zero"] = "extend",
    callback: Callable[..., Any] | None = None,
    accelerate: bool = False,
    background: float = 0,
    tv: float = 0,
    back_projector: Literal["matched", "wiener-butterworth"] = "matched",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Undo the blur of a known point spread function (PSF) by Richardson-Lucy iterations.

    The estimate starts flat. The PSF is normalised, and its centre is at ``shape // 2``. Negative
    values in the image and the PSF count as zero; NaN and infinity are refused. An image that is
    too large for the device is cut into overlapping tiles, which changes the result slightly. The
    manual's page on deconvolution says how much, and what memory it needs.

    With ``iterations="auto"``, each volume gets the number that `choose_iterations` returns. A
    `callback` sees it too, as the last iteration.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    psf
        The image of one point, at the image's voxel size. It may have a C axis, with one for
        each channel. Must be a non-empty array of finite numbers, with one axis for each
        spatial axis.
    iterations
        More iterations give a sharper and noisier result. 'auto' stops where more would fit
        noise. Must be a whole number (at least 1 and at most 100000) or 'auto'.
    edges
        What lies outside the image: 'extend' estimates it too, so that edges do not ring;
        'zero' takes it to be dark, as scikit-image does. Must be one of 'extend', 'zero'.
    callback
        Called as ``callback(iteration, estimate, fit)`` after each iteration of each volume,
        counting from 1. `estimate` is a `DeviceArray`; `fit` is the mean I-divergence from the
        image, where lower is better. Return True to stop and keep the estimate. In a tiled
        volume it sees the first tile, and the others stop where it did. Must be a callable.
    accelerate
        Extrapolate each step, so that about 25 iterations do the work of 100. Must be True or
        False.
    background
        A constant level in the image, such as the camera's offset. The result is without it.
        Must be a finite number (at least 0).
    tv
        The weight of total-variation smoothing, which damps noise and keeps edges. Try 0.002.
        Must be a finite number (at least 0 and at most 0.1).
    back_projector
        What carries the misfit back to the estimate. 'matched' is the mirrored PSF.
        'wiener-butterworth' needs a third of the iterations or fewer, but soon overshoots. Must
        be one of 'matched', 'wiener-butterworth'.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    deconvolved
        float32, in the input's units, and never negative.

    Examples
    --------
    >>> psf = np.outer([1, 2, 1], [1, 2, 1])
    >>> blurred = np.pad(psf * 10, 8)
    >>> int(blurred.max()), round(float(gt.richardson_lucy(blurred, psf, 200).max()), -1)
    (40, 160.0)
    """

@overload
def richardson_lucy(
    image: ArrayLike,
    psf: ArrayLike,
    iterations: int | Literal["auto"] = 20,
    *,
    edges: Literal["extend", "zero"] = "extend",
    callback: Callable[..., Any] | None = None,
    accelerate: bool = False,
    background: float = 0,
    tv: float = 0,
    back_projector: Literal["matched", "wiener-butterworth"] = "matched",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def ridge_filter(
    image: Array,
    sigmas: PerAxis = (1, 2, 4),
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Bring out bright lines and tubes, such as neurites, vessels and membranes in a plane.

    At each scale this measures how sharply the image curves down across a line, from the
    eigenvalues of its Hessian, and the strongest response is kept (Sato et al., 1998). For scales
    of a pixel or more it equals `skimage.filters.sato` with ``black_ridges=False``. Along an axis
    on which a scale is under a pixel, derivatives tend to central differences instead of fading, so
    that tubes still show in a stack with distant planes. `invert` an image whose ridges are dark.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    sigmas
        The scales to try, each about a ridge's radius, in the units of `spacing`. Must be 1 to
        100 sizes, each above 0 and at most 250 pixels.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    ridges
        float32, in the input's units, and never negative.

    Examples
    --------
    >>> line = np.pad(np.full((1, 9), 100), [(12, 12), (0, 0)])
    >>> int(gt.ridge_filter(line).argmax(axis=0)[4])
    12
    """

@overload
def ridge_filter(
    image: ArrayLike,
    sigmas: PerAxis = (1, 2, 4),
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def ring(
    labels: Array,
    distance: float = 3,
    *,
    gap: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Make a band around each labelled object, such as a sample of the cytoplasm near a nucleus.

    A background pixel takes the id of the nearest object if that is more than `gap` away, and at
    most ``gap + distance``. So rings never overlap each other or any object.

    Parameters
    ----------
    labels
        An array or `Image` of any real dtype. It is never modified.
    distance
        How wide the ring is. Must be a finite number (at least 0).
    gap
        How far from its object the ring begins. Must be a finite number (at least 0).
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    rings
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.ring(np.array([0, 0, 0, 0, 4, 4, 0, 0]), 2, gap=1).tolist()
    [0, 4, 4, 0, 0, 0, 0, 4]
    """

@overload
def ring(
    labels: ArrayLike,
    distance: float = 3,
    *,
    gap: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def rotate(
    image: Array,
    angle: float,
    *,
    plane: Literal["YX", "ZX", "ZY"] = "YX",
    resize: bool = True,
    order: Literal[0, 1, 3] = 1,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Turn an image about its centre, in the direction of `scipy.ndimage.rotate`.

    With `spacing`, or for a calibrated `Image`, the turn is rigid in physical space. Each axis
    keeps its voxel size, so `rescale` a stack to isotropic first if fine detail will turn into
    Z. The centre stays where it was, and the corners are filled with 0.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    angle
        In degrees; positive is anticlockwise. Must be a finite number.
    plane
        The two axes that turn. Must be one of 'YX', 'ZX', 'ZY'.
    resize
        Make the result large enough to hold the turned image. Must be True or False.
    order
        The interpolation: 0 takes the nearest pixel and keeps the dtype, as labels need; 1 is
        linear; 3 is a cubic spline. Must be one of 0, 1, 3.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    rotated
        The input's dtype at order 0, and otherwise float32 in the input's units.

    Examples
    --------
    >>> gt.rotate(np.array([[1, 2, 3], [4, 5, 6]]), 90, order=0)
    array([[3, 6],
           [2, 5],
           [1, 4]])
    """

@overload
def rotate(
    image: ArrayLike,
    angle: float,
    *,
    plane: Literal["YX", "ZX", "ZY"] = "YX",
    resize: bool = True,
    order: Literal[0, 1, 3] = 1,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def segment_nuclei(
    image: Array,
    *,
    diameter: float | None = None,
    model: Model | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Label nuclei in fluorescence, stained tissue or bright field, with a trained network.

    It needs no settings where nuclei are about 10 to 40 pixels wide. Each frame is scaled by its
    own percentiles, so brightness does not matter. Red, green and blue along S or a last axis C are
    taken as grey, as is a plain array whose last length is 3 or 4; other channels are looped over.
    A stack is done plane by plane, and nuclei that overlap in neighbouring planes are joined. A
    frame that is larger than the device must fit in the computer's memory.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    diameter
        That of a typical nucleus. The image is rescaled to suit the model; by default it is
        taken as it is. Must be a finite number (above 0).
    model
        By default, the one that comes with it. Must be a model of nuclei, from train_nuclei or
        load_model.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    labels
        int32, with 0 for the background, and without the axis of colours.

    See Also
    --------
    train_nuclei : Tune the model on your own images.

    Examples
    --------
    >>> y, x = np.mgrid[:48, :64]
    >>> discs = (np.hypot(y - 24, x - 22) < 11) | (np.hypot(y - 24, x - 42) < 11)
    >>> int(gt.segment_nuclei(gt.gaussian_blur(discs, 1)).max())
    2
    """

@overload
def segment_nuclei(
    image: ArrayLike,
    *,
    diameter: float | None = None,
    model: Model | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def select(
    image: Array,
    *,
    channel: Channels | None = None,
    frame: Indices | None = None,
    plane: Indices | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Take some of an image's channels, frames or planes.

    An index, or a channel's name, drops that axis; a list or a slice keeps it. The spacing, origin
    and interval follow what is taken. Planes that are not evenly spaced keep the input's Z step,
    and such frames have no interval.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    channel
        The channels to take, by index or name. Must be an index or a name, a list of them, or a
        slice.
    frame
        The frames to take. Must be an index, a list of them, or a slice.
    plane
        The planes to take. Must be an index, a list of them, or a slice.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    selected
        In the input's dtype. Lazy data stays lazy, and an array in memory is copied.

    Examples
    --------
    >>> image = gt.as_image(np.zeros((5, 2, 8, 8)), axes="ZCYX", channels=["DAPI", "GFP"])
    >>> gt.select(image, channel="GFP").axes, gt.select(image, plane=[0, 2]).shape
    ('ZYX', (2, 2, 8, 8))
    """

@overload
def select(
    image: ArrayLike,
    *,
    channel: Channels | None = None,
    frame: Indices | None = None,
    plane: Indices | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def split_touching(
    mask: Array,
    min_distance: PerAxis = 7,
    *,
    min_radius: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Cut touching round objects apart, by a watershed on their distance map.

    A centre is a pixel that lies deeper in its object than any other within `min_distance`, and
    each centre gets a label. Without `min_radius`, every object has a centre however small it is,
    and every nonzero pixel is kept. Objects that share no pixel's face are never joined. Holes
    cause false cuts, so use `fill_holes` first. In an image larger than the device, each object's
    bounding box must fit.

    Parameters
    ----------
    mask
        An array or `Image` of any real dtype. It is never modified.
    min_distance
        The least distance between two centres in one object. A little under the objects' radius
        is a good start; less gives more cuts. Must be from 0 to 500 pixels, as one number or
        one for each spatial axis.
    min_radius
        The least distance from a centre to the background. Thin spurs are then not cut off, and
        specks that have no such centre are removed. Must be a finite number (at least 0).
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    separated
        int32, with 0 for the background, numbered in the order of the centres.

    Examples
    --------
    >>> y, x = np.mgrid[:21, :36]
    >>> discs = (np.hypot(y - 10, x - 10) < 9) | (np.hypot(y - 10, x - 25) < 9)
    >>> gt.split_touching(discs)[10, [0, 10, 17, 18, 25]].tolist()
    [0, 1, 1, 2, 2]
    """

@overload
def split_touching(
    mask: ArrayLike,
    min_distance: PerAxis = 7,
    *,
    min_radius: float = 0,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def stack_channels(
    image: Array,
    *others: ArrayLike,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Join images of one grid as the channels of one image.

    They are matched by axis letter. One that has channels brings them all, and one that lacks an
    axis such as T serves for all its positions. Where only some channels have names, the others
    are called ``c0``, ``c1`` and so on, by their place in the result.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    others
        The images that follow the first. Must be images with the first one's grid.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    stacked
        With the first image's calibration and a C axis, which comes before the spatial axes if
        that image has none. The dtype is NumPy's for the mixture. Lazy data stays lazy.

    Examples
    --------
    >>> dna = gt.as_image(np.zeros((8, 8)), channels=["DAPI"])
    >>> both = gt.stack_channels(dna, np.ones((8, 8)))
    >>> both.axes, both.channels
    ('CYX', ('DAPI', 'c1'))
    """

@overload
def stack_channels(
    image: ArrayLike,
    *others: ArrayLike,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def subtract_background(
    image: Array,
    radius: PerAxis = 50,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Remove a smooth background, found by sliding a paraboloid under the image.

    Choose a radius larger than the objects to keep, and `invert` an image whose objects are dark.
    The paraboloid stands in for Sternberg's rolling ball. It reaches `radius` along each axis, and
    drops there by half the largest radius in pixels, as grey levels. So it is curved like that
    ball, and is nearly flat for an image whose values span much more than the radius.

    Up to 16 pixels, the background is exactly the grey opening by that shape. For a larger radius
    it is found from the minima of blocks about a sixteenth as wide, and interpolated, so the cost
    does not grow. NaN and infinity are left out of the background.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    radius
        The radius of the ball. Must be from 0 to 10000 pixels, as one number or one for each
        spatial axis.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    foreground
        float32, in the input's units, and never negative.

    Examples
    --------
    >>> gt.subtract_background(np.array([10, 10, 10, 90, 10, 10, 10]), radius=2).tolist()
    [0.0, 0.0, 0.0, 79.75, 0.0, 0.0, 0.0]
    """

@overload
def subtract_background(
    image: ArrayLike,
    radius: PerAxis = 50,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
def summarize(table: DataFrame, *, by: str | None = None) -> DataFrame:
    """Count a table's rows in each frame, and average their measurements.

    Ids and coordinates are not averaged, and NaN is left out of a mean.

    Parameters
    ----------
    table
        A pandas table. It is never modified.
    by
        Give a row for each value of this column, such as ``parent``, in each frame. With
        ``track``, a row covers all of the track's frames. Must be the name of a column of
        numbers.

    Returns
    -------
    summary
        A row for each position along the looped axes (``t``, ``c``), empty frames too, with
        ``count`` and then ``mean_size`` and so on. With `by`, a row for each value that occurs.

    Examples
    --------
    >>> labels = np.array([[1, 2, 2, 2], [0, 0, 0, 0]])
    >>> gt.summarize(gt.measure(labels, axes="TX"))
       t  count  mean_size
    0  0      2        2.0
    1  1      0        NaN
    """

def theoretical_psf(
    *,
    wavelength: float,
    na: float,
    refractive_index: float,
    kind: Literal["widefield", "confocal", "light-sheet"] = "widefield",
    shape: PerAxis | None = None,
    image_shape: PerAxis | None = None,
    sample_index: float | None = None,
    depth: float = 0,
    excitation: float | None = None,
    pinhole: float | None = None,
    sheet_na: float | None = None,
    skew_angle: float | None = None,
    along: Literal["Y", "X"] = "Y",
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> NDArray[Any]:
    """The point spread function of an ideal objective, by scalar diffraction theory.

    `spacing` is required, and has one entry for each axis: (z, y, x) for a stack, or (y, x) for
    the plane in focus. All lengths are in its units. A PSF has at most 67 million voxels.

    With `sample_index` and `depth`, it has the spherical aberration of Gibson and Lanni's model.
    Z is then the objective's movement into the sample, and the brightest plane is the middle one.
    A light sheet is a Gaussian beam at its waist, which is ``excitation / (π·sheet_na)``.

    Parameters
    ----------
    wavelength
        Of the emitted light in vacuum. Must be above 0, in the units of spacing: 0.52 for green
        light in µm.
    na
        The objective's numerical aperture. Must be a finite number (at least 0.01 and at most
        4).
    refractive_index
        Of the immersion medium: 1 for air, 1.33 for water, 1.515 for oil. Must be a finite
        number (at least 1 and at most 4).
    kind
        The kind of microscope. Must be one of 'widefield', 'confocal', 'light-sheet'.
    shape
        By default, odd and large enough for the first few rings. Must be a whole number of
        pixels, 0 or more, for each spatial axis.
    image_shape
        Of the image to deconvolve. The default shape is then no larger, as far as that leaves
        the central lobe whole. Must be a whole number of pixels, 0 or more, for each spatial
        axis.
    sample_index
        The sample's refractive index. By default, the immersion medium's. Must be a finite
        number (at least 1 and at most 4).
    depth
        How far the point lies behind the coverslip, in the units of the voxel size. It matters
        only with another `sample_index`. Must be a finite number (at least 0).
    excitation
        Of a confocal's or a light sheet's laser. By default, as emitted. Must be above 0, in
        the units of spacing: 0.52 for green light in µm.
    pinhole
        A confocal pinhole's diameter in Airy units. By default it is closed. Must be a finite
        number (at least 0 and at most 20).
    sheet_na
        The numerical aperture that forms a light sheet. Must be a finite number (at least 0.001
        and at most 1.5).
    skew_angle
        For a stage-scanned light-sheet stack that is yet to be deskewed: the angle that
        `deskew` takes. The PSF is then as skewed as the stack. Must be a finite number (at
        least -179 and at most 179).
    along
        The axis along which a skewed stack drifts. Must be one of 'Y', 'X'.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    psf
        float32. It sums to 1, and its focus is at ``shape // 2``.

    See Also
    --------
    read_optics : The arguments that a file states.

    Examples
    --------
    >>> psf = gt.theoretical_psf(
    ...     spacing=(0.2, 0.1, 0.1), wavelength=0.52, na=1.2, refractive_index=1.33, kind="confocal"
    ... )
    >>> psf.shape
    (23, 23, 23)
    """

@overload
def threshold(
    image: Array,
    method: Literal["otsu", "yen", "isodata", "triangle", "li", "mean"] = "otsu",
    *,
    value: float | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Mark the pixels that are brighter than a threshold.

    The histogram has one bin for each integer up to 65,536 levels, and otherwise 256 bins
    (65,536 for ``li``). NaN and infinity are left out of it. A constant image gives an empty mask.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    method
        How the threshold is chosen from the histogram, as in scikit-image. Must be one of
        'otsu', 'yen', 'isodata', 'triangle', 'li', 'mean'.
    value
        A threshold of your own, which overrides the method. Must be a number that a float can
        hold.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    mask
        The bool array ``image > t``.

    Examples
    --------
    >>> gt.threshold(np.array([10, 12, 11, 90, 95]))
    array([False, False, False,  True,  True])
    """

@overload
def threshold(
    image: ArrayLike,
    method: Literal["otsu", "yen", "isodata", "triangle", "li", "mean"] = "otsu",
    *,
    value: float | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
def threshold_value(
    image: ArrayLike,
    method: Literal["otsu", "yen", "isodata", "triangle", "li", "mean"] = "otsu",
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    progress: Progress | None = None,
) -> Any:
    """Find the threshold that `threshold` would use.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    method
        How the threshold is chosen from the histogram, as in scikit-image. Must be one of
        'otsu', 'yen', 'isodata', 'triangle', 'li', 'mean'.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    level
        A number, or a NumPy array over the looped axes. It is the image's value if that is
        constant, and NaN if no pixel is finite.

    Examples
    --------
    >>> gt.threshold_value(np.array([[1, 2, 9], [10, 20, 90]]), "mean", axes="TX")
    array([ 4., 40.])
    """

@overload
def top_hat(
    image: Array,
    radius: PerAxis = 1,
    *,
    footprint: Literal["ball", "box"] | ArrayLike = "ball",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Remove an uneven background: the image minus its opening.

    Choose a radius larger than the objects to keep. It equals `skimage.morphology.white_tophat`
    with ``mode="ignore"``; as there, a difference too large for a signed dtype wraps around.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    radius
        The radius of the ball or box. Must be from 0 to 1000 pixels, as one number or one for
        each spatial axis.
    footprint
        The neighbourhood's shape. An array takes the place of radius. Must be one of 'ball',
        'box', or an array with one axis for each spatial axis.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    details
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.top_hat(np.array([10, 10, 17, 10, 30, 30, 30])).tolist()
    [0, 0, 7, 0, 0, 0, 0]
    """

@overload
def top_hat(
    image: ArrayLike,
    radius: PerAxis = 1,
    *,
    footprint: Literal["ball", "box"] | ArrayLike = "ball",
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
def track(
    labels: ArrayLike,
    max_distance: float = 20,
    *,
    max_gap: int = 1,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    progress: Progress | None = None,
) -> DataFrame:
    """Link the labelled objects of a time-lapse into tracks, with gaps and divisions.

    Each frame is linked to the next by linear assignment, so that the squared distances between
    centroids have the least sum. An object chooses among its eight nearest. Then a track that
    begins late is joined to one that ended up to `max_gap` frames before, or to a mother.

    Two objects are a mother's daughters if their sizes are within a factor of three, and either
    both are smaller than she was or they lie on opposite sides of her. Her track ends there, and
    each begins one of her own. Ids need not agree between frames. Other looped axes are tracked
    apart, and no two tracks in the table have the same number.

    Parameters
    ----------
    labels
        An array or `Image` of any real dtype. It is never modified.
    max_distance
        The farthest that an object moves from one frame to the next. Across a gap, it may move
        as far for each frame. Must be a finite number (above 0).
    max_gap
        For how many frames in a row an object may be missing. Must be a whole number (at least
        0 and at most 100).
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    tracks
        A pandas table with a row for each object, in the order of `measure`'s. It has a column for
        each looped axis (``t``, ``c``), then ``label``, ``track`` (from 1), ``parent_track`` (0 for
        none), ``centroid_z`` ... and ``speed``: the distance from the track's previous point over
        the time between them, or NaN for its first. That is per second for an `Image` with an
        interval, and otherwise per frame. ``table.attrs["units"]`` has each column's unit.

    References
    ----------
    Jaqaman et al. (2008), Robust single-particle tracking in live-cell time-lapse sequences.
    Nature Methods 5, 695-702.

    Examples
    --------
    >>> labels = np.array([[1, 0, 0, 0, 2], [0, 0, 0, 0, 5], [0, 0, 1, 2, 0]])
    >>> gt.track(labels, 1, axes="TX")
       t  label  track  parent_track  centroid_x  speed
    0  0      1      1             0         0.0    NaN
    1  0      2      2             0         4.0    NaN
    2  1      5      2             0         4.0    0.0
    3  2      1      1             0         2.0    1.0
    4  2      2      2             0         3.0    1.0
    """

@overload
def variance_filter(
    image: Array,
    radius: PerAxis = 1,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Find texture: the variance of the box around each pixel.

    The box is ``2 * radius + 1`` wide, and edges are reflected. Only differences between nearby
    pixels are summed, so a large offset costs no precision. A NaN spoils only the boxes that hold
    it. The time grows in proportion to the radius.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    radius
        How far the box reaches to each side. Must be from 0 to 1000 pixels, as one number or
        one for each spatial axis.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    variances
        float32, in the input's units squared, as `numpy.var` gives them.

    Examples
    --------
    >>> gt.variance_filter(10**9 + np.array([0, 0, 3, 0, 0])).round(3).tolist()
    [0.0, 2.0, 2.0, 2.0, 0.0]
    """

@overload
def variance_filter(
    image: ArrayLike,
    radius: PerAxis = 1,
    *,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
@overload
def watershed(
    image: Array,
    markers: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Array:
    """Grow markers over an image, from its dark valleys up to its bright ridges, until they meet.

    Each pixel goes to a marker that it reaches over the lowest pass, in steps across pixels' faces,
    as in `skimage.segmentation.watershed`. For bright cells with dark borders, invert the image
    first. NaN counts as infinitely high.

    A plateau is shared by the number of steps to its markers and to its ways down. Those are
    counted along paths with up to six bends, or four in 3D; parts that lie beyond go to any marker
    that reaches them. A frame that is larger than the device must fit in the computer's memory,
    with three more bytes for each pixel.

    Parameters
    ----------
    image
        An array or `Image` of any real dtype. It is never modified.
    markers
        The labels to grow, such as nuclei, with 0 elsewhere. Must be an image with the first
        one's grid.
    mask
        Only its nonzero pixels are flooded. Markers outside it are ignored. Must be an image
        with the first one's grid.
    axes
        A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and any
        other letter is looped over. Needed above three dimensions.
    spacing
        The voxel size along each spatial axis. With it, sizes are in its units.
    out
        A NumPy, memory-mapped, zarr or device array to write the result into.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.

    Returns
    -------
    labels
        int32, with the markers' ids. It is 0 outside the mask, and where no marker reaches.

    Examples
    --------
    >>> gt.watershed(np.array([1, 2, 9, 5, 3, 4, 0]), np.array([4, 0, 0, 0, 0, 0, 7])).tolist()
    [4, 4, 4, 7, 7, 7, 7]
    """

@overload
def watershed(
    image: ArrayLike,
    markers: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    axes: str | None = None,
    spacing: PerAxis | None = None,
    out: Any = None,
    progress: Progress | None = None,
) -> Any: ...
