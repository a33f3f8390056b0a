"""Undoing the fading of a time-lapse."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, empty, table
from ...execution import Box, Kind, Series, Tile, declare
from ..filters._pixelwise import launch_pixelwise
from ._brightness import Brightness, brightness_of, describe_patches, in_whole_patches, patch_bytes
from ._frames import AlongTime


class CorrectBleaching(AlongTime):
    """Give each frame of a time-lapse the brightness and contrast of the first.

    Each frame becomes ``(frame - mean) * gain + first_mean``, each channel on its own. The gain is
    the ratio of the two frames' standard deviations, after the variance of the noise has been taken
    from each. Since neither depends on where zero is, a camera offset stays as it is and need not
    be known. NaN and infinity are left out, and so is a margin of zeros, such as `correct_drift`
    leaves. A frame that shows nothing but noise is not amplified.

    Any change of the whole field's brightness is taken for bleaching, flicker and real ones too,
    and noise is amplified along with the signal. Correct in order to segment or to look, and
    measure intensities in the original.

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

    name = "correct_bleaching"
    title = "Correct bleaching"
    menu = "filter"
    synonyms = ("photobleaching", "fading", "flicker", "time-lapse")
    outputs = {"corrected": Kind.IMAGE}
    takes_runs = has_surveys = has_estimates = True

    def region(self, target: Box) -> Box:
        return in_whole_patches(target, self.source.shape) if self.estimates is None else target

    def scratch(self, source: Box, target: Box) -> list[int]:
        return [patch_bytes(source)] if self.estimates is None else []

    def survey(self, tile: Tile) -> Any:
        return describe_patches(tile)

    def estimate(self, series: Series) -> NDArray[np.float64]:
        """The kernel's line for each frame."""
        frames = self.source.series
        if not frames.frames * self.source.size:
            return np.zeros((*frames.box.shape, 4))
        parts = [brightness_of(run, self.source.shape) for run in series.surveys(series.progress)]
        fields = [
            np.concatenate(field).reshape(frames.box.shape) for field in zip(*parts, strict=True)
        ]
        means, variances, contrasts, have_margins = Brightness(*fields)
        along = frames.axes.index("T")
        # Content as fine as noise cannot be told from it, and then all of the variance counts.
        is_coarse = (contrasts > 0).any(axis=along, keepdims=True)
        contrasts = np.where(is_coarse, contrasts, variances)
        shows_something = (contrasts > 0) & np.isfinite(contrasts)
        first = shows_something.argmax(axis=along, keepdims=True)  # a series may begin in the dark
        wanted = np.take_along_axis(contrasts, first, along)
        gains = np.sqrt(np.divide(wanted, contrasts, np.ones_like(means), where=shows_something))
        levels = np.broadcast_to(np.take_along_axis(means, first, along), means.shape)
        return np.stack([means, gains, levels, have_margins], axis=-1)

    def compute(self, tile: Tile) -> DeviceArray:
        result = empty(tile.data.shape)
        launch_pixelwise(
            "time/bleaching",
            "restore_brightness",
            result,
            {"T": tile.data.dtype},
            source=tile.data,
            lines=table(self.estimates, np.float32),
            target=result,
        )
        return result


correct_bleaching = declare(CorrectBleaching)
