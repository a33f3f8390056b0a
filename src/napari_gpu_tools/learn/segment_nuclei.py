"""Finding nuclei with a trained network."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..engine import DeviceArray, empty, kernels, to_device
from ..execution import Box, Kind, Layout, Operation, Tile, Volume, declare
from ..execution.axes import spatial_axes
from ..execution.declaration.parameters import Distance, optional
from ..execution.tiling.planning import Need
from ..ops.filters._percentiles import COUNTER_BYTES, percentiles
from ..ops.segmentation._flooding import flooding_scratch, most_basins
from ._nuclei import (
    PERCENTILES,
    NucleiModel,
    check_frame,
    checked_diameter,
    colour_axis,
    guessed_axes,
    taps_for,
)
from ._valleys import nuclei_in
from .model_operation import ModelInput
from .nuclei_model import nuclei_model

_SMOOTHING = 2  # the reach of smooth_depths
_PIXELS_AT_ONCE = 2**18  # small planes go through the network together


class SegmentNuclei(Operation):
    """Label nuclei in fluorescence, stained tissue or bright field, with a trained network.

    It needs no settings where nuclei are about 10 to 40 pixels wide. Each frame is scaled by its
    own percentiles, so brightness does not matter. Red, green and blue along S or a last axis C are
    taken as grey, as is a plain array whose last length is 3 or 4; other channels are looped over.
    A stack is done plane by plane, and nuclei that overlap in neighbouring planes are joined. A
    frame that is larger than the device must fit in the computer's memory.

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

    name = "segment_nuclei"
    title = "Segment nuclei"
    menu = "segment"
    synonyms = ("count", "cells", "dapi", "hoechst", "network", "deep learning", "u-net", "h&e")
    outputs = {"labels": Kind.LABELS}
    has_statistics = True
    merges = True

    diameter = optional(
        Distance(
            None,
            "That of a typical nucleus. The image is rescaled to suit the model; by default it is "
            "taken as it is.",
            minimum=0,
            above_minimum=True,
            usual=(8, 100),
        )
    )
    model = optional(ModelInput(NucleiModel, "By default, the one that comes with it.", None))

    @classmethod
    def axes_of_plain(cls, shape: Sequence[int]) -> str | None:
        return guessed_axes(shape)

    @classmethod
    def axes_together(cls, axes: str, values: Mapping[str, Any]) -> str:
        return colour_axis(axes) + spatial_axes(axes)

    def prepare(self) -> None:
        source = self.source
        check_frame("image", source.axes, source.shape)
        self._model = cast("NucleiModel", self.model or nuclei_model())
        self._leading = source.ndim - len(spatial_axes(source.axes))
        self._colours = min(math.prod(source.shape[: self._leading]), 3)
        self._grid, self._zoom = source.shape[-2:], [1.0, 1.0]
        if self.diameter is not None:
            pixels = [checked_diameter(self.diameter / step) for step in self.spacing[-2:]]
            self._zoom = [each / self._model.diameter for each in pixels]
        self._coarse_grid = [math.ceil(n / z) for n, z in zip(self._grid, self._zoom, strict=True)]

    def describe(self) -> Layout:
        source, own = self.source, slice(self._leading, None)
        spacing, origin = (values and values[own] for values in (source.spacing, source.origin))
        plain = replace(source, shape=source.shape[own], axes=source.axes[own])
        channels = None if self._leading else source.channels
        plain = replace(plain, spacing=spacing, origin=origin, channels=channels)
        return plain.holding(Kind.LABELS, np.int32)

    def statistics(self, volume: Volume) -> tuple[float, float]:
        """The intensity that the network sees as 0, and how far above that it sees 1."""
        grey = _Grey(volume, self._colours) if self._colours > 1 else volume
        below, above, fraction = (each[0].astype(float) for each in percentiles(grey, *PERCENTILES))
        low, high = below + (above - below) * fraction
        return low, high - low or 1.0

    def region(self, target: Box) -> Box:
        plane = _scaled(self._coarse(target), self._zoom).clipped(self._grid)
        planes = Box(target.start[:-2], target.stop[:-2])
        return plane.after(planes).after(Box.whole(self.source.shape[: self._leading]))

    def scratch(self, source: Box, target: Box) -> list[int]:
        coarse, size = self._coarse(target), target.size
        planes = min(self._at_once(coarse), math.prod(target.shape[:-2]))
        network = [4 * coarse.size, *self._model._design.scratch(coarse.shape)]
        peak = [planes * n_bytes for n_bytes in network]
        if target.shape == self.output.shape:
            flooding = [size, size, 4 * size, *flooding_scratch(size, most_basins(size))]
            peak = max(peak, flooding, key=sum)
        return [self._model._design.device_bytes, COUNTER_BYTES, size, *peak]

    def compute(self, tile: Tile) -> DeviceArray:
        labels = nuclei_in(self._valleys(tile)) if tile.merged is None else tile.merged
        return to_device(labels).reshape(tile.target.shape)

    def survey(self, tile: Tile) -> NDArray[np.uint8]:
        return np.asarray(self._valleys(tile)).reshape(tile.target.shape)

    def merge(self, targets: Sequence[Box], surveys: Sequence[Any]) -> list[NDArray[np.int32]]:
        valleys = np.empty(self.output.shape, np.uint8)
        for target, survey in zip(targets, surveys, strict=True):
            valleys[target.slices] = survey
        labels = nuclei_in(valleys.reshape(-1, *self._grid)).reshape(valleys.shape)
        return [labels[target.slices] for target in targets]

    def _valleys(self, tile: Tile) -> DeviceArray:
        """Those of the target, as a stack of planes."""
        target, coarse, net = tile.target, self._coarse(tile.target), self._model._network()
        valleys = empty((math.prod(target.shape[:-2]), *target.shape[-2:]), np.uint8)
        program, taps = kernels("learn/nuclei", T=tile.data.dtype), [*map(taps_for, self._zoom)]
        shared: dict[str, Any] = {"coarse": _as_int4(coarse), "zoom": self._zoom[::-1]}
        for first in range(0, len(valleys), self._at_once(coarse)):
            planes = min(self._at_once(coarse), len(valleys) - first)
            shown = empty((planes, 1, *coarse.shape))
            program.launch(
                "show_planes",
                shown.size,
                work=100 * math.prod(taps),
                source=tile.data,
                target=shown,
                colours=self._colours,
                pitch=math.prod(tile.source.shape[self._leading :]),
                first_plane=first,
                fine=_as_int4(tile.source),
                grid=self._grid[::-1],
                taps=taps[::-1],
                range=tile.statistics,
                count=shown.size,
                **shared,
            )
            logits, depths = net.predict(shown), shown  # whose buffer is free by then
            program.launch(
                "smooth_depths",
                depths.size,
                work=600,
                logits=logits,
                depths=depths,
                coarse=shared["coarse"],
                count=depths.size,
            )
            count = planes * math.prod(target.shape[-2:])
            program.launch(
                "carve_valleys",
                count,
                work=100,
                logits=logits,
                depths=depths,
                target=valleys,
                first_plane=first,
                fine=_as_int4(target),
                grid=self._coarse_grid[::-1],
                count=count,
                **shared,
            )
            del shown, logits, depths
        return valleys

    def _coarse(self, target: Box) -> Box:
        """The box of a plane, at the network's scale, that is predicted for a target."""
        needed = _scaled(target, [1 / zoom for zoom in self._zoom]).grown([_SMOOTHING] * 2)
        return self._model._design.region(needed, self._coarse_grid)

    @staticmethod
    def _at_once(coarse: Box) -> int:
        return max(_PIXELS_AT_ONCE // max(coarse.size, 1), 1)


class _Grey(Volume):
    """The mean of a volume's first colours."""

    def __init__(self, source: Volume, colours: int) -> None:
        super().__init__(source.shape[1:], np.dtype(np.float32), source.run)
        self._source, self._colours = source, colours

    def _need_inside(self, box: Box) -> Need:
        need = self._source.need(box.after(Box.whole(self._source.shape[:1])))
        return Need.of([need.total, 4 * box.size], need.voxels)

    def _read_inside(self, box: Box) -> DeviceArray:
        colours = self._source.read(box.after(Box.whole(self._source.shape[:1])))
        grey = empty((1, *box.shape))
        kernels("learn/nuclei", T=colours.dtype).launch(
            "make_grey",
            grey.size,
            source=colours,
            target=grey,
            colours=self._colours,
            count=grey.size,
        )
        return grey


def _scaled(box: Box, factors: Sequence[float]) -> Box:
    """Its plane in another grid, with the pixels that interpolation and rounding may add."""
    start = [math.floor(at * f) - 2 for at, f in zip(box.start[-2:], factors, strict=True)]
    stop = [math.ceil(at * f) + 2 for at, f in zip(box.stop[-2:], factors, strict=True)]
    return Box(tuple(start), tuple(stop))


def _as_int4(box: Box) -> tuple[int, ...]:
    return box.start[-1], box.start[-2], box.shape[-1], box.shape[-2]


segment_nuclei = declare(SegmentNuclei)
