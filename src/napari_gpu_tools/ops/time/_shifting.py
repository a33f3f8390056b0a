"""What `register` and `correct_drift` share: reading frames to compare, and moving them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, bits_of, empty, kernels, table
from ...execution import (
    Box,
    Findings,
    Kind,
    Layout,
    Operation,
    Rows,
    Run,
    Series,
    Tile,
    Volume,
    as_3d,
)
from ...execution.axes import without
from ...execution.declaration.parameters import Interpolation, PixelValue
from ...execution.declaration.positions import OneChannel
from ...execution.tiling.planning import frames_that_fit
from ..filters._rows import kernel_shape
from ..filters._sort_keys import lane_macros
from ..transform._sampler import _as_pixel
from ._alignment import alignment_need
from ._combs import launch_by_combs
from ._frames import length_unit, rows_along

CHANNELS = "CS"  # an RGB image's samples are channels too


class Compared:
    """An input's frames as `align` takes them: with all their channels, or with the chosen one."""

    def __init__(self, series: Series, name: str, channel: Any) -> None:
        self._read, self._lengths = series.reader(name), series.lengths(name)
        self._channel = {"C": channel} if channel is not None and "C" in self._lengths else {}

    def at(self, run: Run) -> Volume:
        box = Run.at(self._channel).box.after(run.box)
        return self._read(Run(run.axes + "".join(self._channel), box))

    def serving(self, run: Run) -> Volume:
        """As one frame, if that is the same for all of the run."""
        varies = any(n > 1 and letter in self._lengths for letter, n in run.lengths.items())
        return self.at(run if varies else run.part(0, 1))


class Shifting(Operation):
    """Its estimates have each frame's shift in pixels, and then its correlation."""

    menu = "transform"
    uses_spacing = moves_pixels = True
    outputs = {"image": Kind.IMAGE, "shifts": Kind.TABLE}
    takes_runs = has_estimates = True

    channel = OneChannel(
        "The channel in which the shifts are found; by default, the mean of all. All move alike."
    ).shown("found in channel")
    order = Interpolation(has_cubic=False)
    cval = PixelValue(0, "The value where a moved frame leaves the field empty.").shown(
        "outside value", advanced=True
    )

    def prepare(self) -> None:
        self._cval = _as_pixel(self.cval, self.describe().dtype)
        lengths = self.source.series.lengths
        self.positions = Run.over({a: lengths[a] for a in without("".join(lengths), CHANNELS)})

    def describe(self) -> Layout:
        return super().describe() if self.order else self.source.picked()

    def run_length(self, moving: Compared, reference: Compared, most: int) -> int:
        """How many frames can be aligned at once."""
        frame = self.positions.part(0, 1)
        need = alignment_need(moving.at(frame), reference.at(frame), self.source.ndim)
        return frames_that_fit(need, most)

    def for_all_channels(self, shifts: NDArray[Any], correlations: NDArray[Any]) -> NDArray[Any]:
        """The estimates, from a row for each of `positions`."""
        found = np.column_stack([shifts.round(2 if self.order else 0) + 0.0, correlations.round(3)])
        series = self.source.series
        shape = [1 if letter in CHANNELS else n for letter, n in series.lengths.items()]
        return np.broadcast_to(
            found.reshape(*shape, found.shape[1]), (*series.box.shape, found.shape[1])
        )

    def report(self, findings: Findings) -> dict[str, Rows]:
        names = [f"shift_{letter}" for letter in self.source.axes.lower()]
        found = np.empty((0, len(names) + 1))
        if findings.statistics is not None and findings.statistics.size:
            first = tuple([0 if a in CHANNELS else slice(None) for a in self.source.series.axes])
            found = findings.statistics[first].reshape(-1, len(names) + 1) * (*self.spacing, 1)
        columns = dict(zip([*names, "correlation"], found.T, strict=True))
        units = dict.fromkeys(names, length_unit(self))
        return {"shifts": rows_along(self.positions, np.arange(len(found)), columns, units)}

    def region(self, target: Box) -> Box:
        if target.shape == self.source.shape:
            return target
        shifts, shape = self.estimates[:, :-1], np.array(self.source.shape)
        start = np.floor(target.start - shifts.max(axis=0)).astype(int).clip(0, shape - 1)
        stop = np.ceil(target.stop - shifts.min(axis=0)).astype(int).clip(start + 1, shape)
        return Box(tuple(start.tolist()), tuple(stop.tolist()))

    def compute(self, tile: Tile) -> DeviceArray:
        shifts, corner = self.estimates[:, :-1], np.array(tile.target.start)
        moves, fractions = np.zeros((len(shifts), 3, 4)), np.zeros((len(shifts), 4))
        own = slice(3 - self.source.ndim, 3)
        moves[:, 2] = 1
        moves[:, 0, own] = np.floor(-shifts) + corner - tile.source.start
        # A pixel is covered if its centre lies on the moved frame's pixels.
        moves[:, 1, own] = np.ceil(shifts - 0.5) - corner
        moves[:, 2, own] = np.ceil(shifts - 0.5) - corner + self.source.shape
        fractions[:, own] = -shifts % 1

        result = empty((len(shifts), *tile.target.shape), self.output.dtype)
        bits = bits_of(result.dtype)
        source, target = (tile.data.dtype, result.dtype) if self.order else (bits, bits)
        launch_by_combs(
            kernels("time/shift", T=source, OUT=target, IS_LINEAR=self.order, **lane_macros()),
            "shift_frames",
            result,
            100,
            source=tile.data,
            source_shape=as_3d(tile.source.shape, 1),
            moves=table(moves, np.int32),
            fractions=table(fractions, np.float32),
            cval=np.array(self._cval, result.dtype).view(target),
            target=result,
            shape=kernel_shape(result),
        )
        return result
