"""Learning what nuclei look like, from images in which all of them are labelled."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import nn
from ..engine import (
    DeviceArray,
    ceil_div,
    device_dtype,
    empty,
    kernels,
    lending_exactly,
    upload,
    zeros,
)
from ..execution.axes import looped_axes, spatial_axes, without
from ..execution.image import readable
from ..execution.interop.xarray import image_of, is_xarray
from ..execution.matching import first_axes
from ..execution.tiling.volumes import arranged
from ._examples import checked_whole, listed
from ._networks import Design, weights_of
from ._nuclei import (
    DIAMETERS,
    PERCENTILES,
    NucleiModel,
    check_frame,
    checked_diameter,
    colour_axis,
    guessed_axes,
    taps_for,
)
from ._training import train
from .model import Model

_WIDTHS = [16, 32, 64, 96]
_USUAL_DIAMETER = 20.0  # that a fresh model is given, where the images are rescaled
_SIDE = 128  # of a view
_MOST_PIXELS = 2**28
_CHOICES = 2**16


class _Regime(NamedTuple):
    steps: int
    views: int
    rate: float


FRESH, TUNING = _Regime(3000, 16, 0.002), _Regime(200, 4, 0.0004)


class _Plane(NamedTuple):
    image: NDArray[np.float16]  # as the network sees it
    ids: NDArray[np.uint16]
    areas: NDArray[Any]
    weight: float


def train_nuclei(
    images: ArrayLike | Sequence[ArrayLike],
    labels: ArrayLike | Sequence[ArrayLike],
    *,
    start: Model | None = None,
    steps: int | None = None,
    diameter: float | None = None,
    weights: Sequence[float] | None = None,
    seed: int = 0,
    axes: str | None = None,
    callback: Callable[[int, float, Model], object] | None = None,
    progress: bool | Callable[[float], object] | None = None,
) -> Model:
    """Train a model for `segment_nuclei`, or tune one, on images whose nuclei are labelled.

    Each step looks at a few views of 128×128 pixels, which are turned, mirrored and zoomed at
    random, and given another contrast and more noise.

    Parameters
    ----------
    images
        An array or `Image`, or a list of them, as `segment_nuclei` takes them. Of a stack or a
        time-lapse, the planes that have labels are learnt from: 268 million pixels at most.
    labels
        For each image, a number for each nucleus, in its shape without the colours. What is 0 is
        learnt as background, so crop a plane to the part in which all nuclei are labelled.
    start
        The model to tune, such as ``nuclei_model()``. A fresh one needs hundreds of images.
    steps
        How long to train. By default 200 from `start`, and else 3,000 steps of four times the size.
    diameter
        That of a typical nucleus, in pixels. The images are then rescaled as `segment_nuclei` does,
        and the model needs a `diameter` there too.
    weights
        For each image, how often each of its planes is looked at. By default, equally often.
    seed
        The same seed gives the same model on one device.
    axes
        A letter for each axis of the images.
    callback
        Called as ``callback(step, loss, model)`` with the model so far: every 20 steps, or about
        100 times in a long training. Return True to stop there.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.
    """
    if not (start is None or isinstance(start, NucleiModel)):
        raise (ValueError if isinstance(start, Model) else TypeError)(
            f"start must be a model of nuclei, such as nuclei_model(), not {start!r:.80}"
        )
    regime = FRESH if start is None else TUNING
    steps = checked_whole("steps", regime.steps if steps is None else steps, 1, 10**7)
    seed = checked_whole("seed", seed, 0, 2**32 - 1)
    diameter = None if diameter is None else checked_diameter(diameter)
    planes = _planes_of(listed(images), listed(labels), weights, axes)
    areas = np.concatenate([[], *[plane.areas for plane in planes if plane.weight]])
    if len(areas) == 0:
        raise ValueError("labels must mark at least one nucleus, but they are 0 everywhere")
    if diameter is None:
        own, zoom = _typical_diameter(areas), 1.0
    else:
        own = _USUAL_DIAMETER if start is None else start.diameter
        zoom = diameter / own
    make = partial(_Trainer, planes, start, regime, seed, own, zoom)
    return train(make, "Learning the nuclei", steps, callback, progress)


class _Trainer:
    """All planes stay on the device, where the views are cut and their targets worked out."""

    def __init__(
        self,
        planes: list[_Plane],
        start: NucleiModel | None,
        regime: _Regime,
        seed: int,
        diameter: float,
        zoom: float,
    ) -> None:
        design = Design(2, _WIDTHS, 2) if start is None else start._design
        self._settings = {"axes": "YX", "channel_count": 1, "widths": list(design.widths)}
        self._settings["diameter"] = round(diameter, 1)
        self._net = design.fresh(seed) if start is None else design.network(start._weights)
        if start is None:
            # Most pixels are background. From a bias of 0, all channels would learn only that.
            self._net.parameters()[-1].value = np.array([-2, -2.5], np.float32)
        self._optimizer = nn.Adam(self._net.parameters(), regime.rate, betas=(0.9, 0.99))
        self._rate, self._seed = regime.rate, seed
        self.warm_up_steps = 100 if start is None else 10

        firsts = np.cumsum([0, *[plane.ids.size for plane in planes]])
        places = [
            (first, *plane.ids.shape, 0) for first, plane in zip(firsts, planes, strict=False)
        ]
        ends = np.cumsum([plane.weight for plane in planes])
        count = max(_CHOICES, 4 * len(planes))
        choices = np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])
        self._examples: dict[str, Any] = {
            "images": upload(np.concatenate([p.image.ravel() for p in planes]).view(np.uint16)),
            "labels": upload(np.concatenate([plane.ids.ravel() for plane in planes])),
            "planes": upload(np.array(places, np.int32)),
            "choices": upload(choices.astype(np.int32)),
            "choice_count": count,
            "zoom": zoom,
            "taps": taps_for(zoom),
        }
        longest = math.ceil(max(max(plane.ids.shape) for plane in planes) / zoom)
        side = min(_SIDE, 16 * ceil_div(longest, 16))
        self._losses, self._count = zeros((regime.views, 1, side, side)), 0

    def batch(self, number: int) -> tuple[DeviceArray, dict[str, Any]]:
        """The views, and what `score_views` needs to know of their nuclei."""
        shape, program = self._losses.shape, kernels("learn/nuclei_training")
        shown, ids, gaps = empty(shape), empty(shape, np.uint16), empty(shape, np.uint16)
        squares, peaks = empty(shape, np.int32), empty(shape, np.int32)
        views: dict[str, Any] = {"ids": ids, "side": shape[-1], "count": shown.size}
        program.launch(
            "cut_views",
            shown.size,
            work=400 + 100 * self._examples["taps"] ** 2,
            shown=shown,
            peaks=peaks,
            seed=(self._seed, number),
            **self._examples,
            **views,
        )
        program.launch("measure_rows", shown.size, gaps=gaps, **views)
        views |= {"squares": squares, "peaks": peaks}
        program.launch("find_depths", shown.size, work=100, gaps=gaps, **views)
        return shown, views

    @lending_exactly()
    def step(self, number: int, share: float) -> None:
        shown, views = self.batch(number)
        output = self._net.forward(shown)
        gradient = empty(output.shape)
        kernels("learn/nuclei_training").launch(
            "score_views",
            shown.size,
            work=200,
            output=output,
            gradient=gradient,
            losses=self._losses,
            **views,
        )
        self._net.backward(gradient)
        self._optimizer.rate, self._count = self._rate * share, self._count + 1
        self._optimizer.step()

    def take_loss(self) -> float:
        loss = float(np.asarray(self._losses).mean()) / self._count
        self._losses[...], self._count = 0, 0
        return loss

    def model(self) -> Model:
        return NucleiModel(self._settings, {"weights": weights_of(self._net)})


def _planes_of(
    images: list[Any], labels: list[Any], weights: Sequence[float] | None, axes: str | None
) -> list[_Plane]:
    if not images or len(labels) != len(images):
        raise ValueError(
            f"images and labels must be equally many, and not none, but there are {len(images)} "
            f"and {len(labels)}"
        )
    shares = np.ones(len(images)) if weights is None else np.asarray(weights, float)
    if shares.shape != (len(images),) or not (0 < shares.sum() < math.inf and shares.min() >= 0):
        raise ValueError(
            f"weights must be {len(images)} finite numbers of 0 or more, not all 0: one for each "
            "image"
        )
    names = [f"[{at}]" * (len(images) > 1) for at in range(len(images))]
    examples = [_Labelled(*each, axes) for each in zip(names, images, labels, strict=True)]
    if (pixels := sum(example.size for example in examples)) > _MOST_PIXELS:
        raise ValueError(
            f"The labelled planes must have at most {_MOST_PIXELS:,} pixels in all, not "
            f"{pixels:,}. Select some frames, or crop them."
        )
    pairs = zip(examples, shares, strict=True)
    return [plane for example, share in pairs for plane in example.planes(share)]


class _Labelled:
    """An image and its labels, with their looped axes first and then (colours,) Z, Y and X."""

    def __init__(self, place: str, image: Any, labels: Any, axes: str | None) -> None:
        image = image_of(image, axes) if is_xarray(image) else image
        array, numbers = readable(image), np.asarray(labels)
        letters = first_axes(image, array, axes, {}, guessed_axes(array.shape))
        colour, lengths = colour_axis(letters), dict(zip(letters, array.shape, strict=True))
        plain, frame = without(letters, colour), colour + spatial_axes(letters)
        check_frame(f"images{place}", frame, [lengths[letter] for letter in frame])
        if numbers.shape != (shape := tuple([lengths[letter] for letter in plain])) or 0 in shape:
            raise ValueError(
                f"labels{place} must not be empty, and must have the shape {shape}, which is the "
                f"image's without its colours, not {numbers.shape}"
            )
        if numbers.dtype.kind not in "iu":
            raise TypeError(
                f"labels{place} must be integers, with another for each nucleus, not "
                f"{numbers.dtype}. `label` makes them from a mask."
            )
        device_dtype(array.dtype, f"images{place}")
        self._place, self._array, self._letters = place, array, letters
        self._looped, self._order = looped_axes(plain), f"{colour or 'S'}ZYX"
        self._numbers = arranged(numbers, plain, f"{self._looped}ZYX")
        self._is_used = self._numbers.any((-2, -1)) | (numbers.ndim == 2)
        self.size = int(self._is_used.sum()) * math.prod(self._numbers.shape[-2:])

    def planes(self, weight: float) -> Iterator[_Plane]:
        """Only the frames that have labels are read."""
        for index in map(tuple, np.argwhere(self._is_used.any(-1)).tolist()):
            at = dict(zip(self._looped, index, strict=True))
            frame = np.asarray(self._array[tuple([at.get(a, slice(None)) for a in self._letters])])
            frame = arranged(frame, without(self._letters, self._looped), self._order)
            grey = frame[:3].mean(0, dtype=np.float32)
            if not np.isfinite(grey).all():
                raise ValueError(
                    f"images{self._place} must be finite to learn from, but holds NaN or infinity"
                )
            low, high = np.percentile(grey, PERCENTILES)
            for z in np.flatnonzero(self._is_used[index]):
                scaled = np.clip((grey[z] - low) / (high - low or 1), -1, 4).astype(np.float16)
                yield _Plane(scaled, *_ids_of(self._numbers[index][z]), weight)


def _typical_diameter(areas: NDArray[Any]) -> float:
    """Half of the nuclei's pixels lie in smaller ones, so that specks do not count."""
    median = np.quantile(areas, 0.5, weights=areas, method="inverted_cdf")
    return float(np.clip(2 * math.sqrt(median / math.pi), *DIAMETERS))


def _ids_of(labels: NDArray[Any]) -> tuple[NDArray[np.uint16], NDArray[Any]]:
    """Small numbers that tell neighbours apart, and each nucleus's area."""
    inside, ids = labels != 0, np.zeros(labels.shape, np.uint16)
    _, ranks, areas = np.unique(labels[inside], return_inverse=True, return_counts=True)
    ids[inside] = ranks % (2**16 - 1) + 1
    return ids, areas
