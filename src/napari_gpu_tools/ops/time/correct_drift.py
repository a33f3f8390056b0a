"""Holding a time-lapse still."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...execution import Box, Progress, Run, Series, declare
from ...execution.tiling.retries import with_retries
from ._alignment import Matches, align
from ._frames import AlongTime
from ._shifting import Compared, Shifting

_LEAST_OVERLAP = 0.6  # of the field, between a frame and its key frame
_LEAST_AGREEMENT = 0.8  # of the correlation that the key frame had with the frame after it
_MOST_LOST = 5  # frames in a row that match nothing; then the scene is taken to have changed
_FIRST_RUN, _GROWTH = 8, 4  # the frames of a run that follow a new key frame are aligned in vain

# Given a key frame, a first frame and the most that are wanted: the matches of some of those.
Matcher = Callable[[int, int, int], Matches]


class CorrectDrift(AlongTime, Shifting):
    """Move each frame of a time-lapse onto the first, to undo the drift of the stage.

    Each shift is found as in `register`, against a key frame rather than the frame before, so that
    errors do not add up. The first frame is the key until the sample has changed or much of it has
    left the field; then the last frame that matched takes over. A frame that matches nothing, such
    as a dark one, gets a shift between those of its neighbours.

    Drift is what most of the detail has in common, so cells that all move one way count as drift.
    Choose a `channel` that shows something fixed, if there is one.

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

    name = "correct_drift"
    title = "Correct drift"
    synonyms = ("stabilize", "align", "register", "StackReg", "motion", "time-lapse")

    def estimate(self, series: Series) -> NDArray[Any]:
        lengths, ndim = self.positions.lengths, self.source.ndim
        found = np.zeros((*lengths.values(), ndim + 1))
        others = Run.over({letter: n for letter, n in lengths.items() if letter != "T"})
        moving, keys = [Compared(series, "image", self.channel) for _ in range(2)]
        has_pixels = self.source.size * self.source.series.frames
        for done, place in enumerate(others.each_frame() if has_pixels else []):
            matcher = partial(_retried, self._match, moving, keys, place.first)
            index = tuple([place.first.get(letter, slice(None)) for letter in lengths])
            progress = series.progress.part(done, others.frames)
            found[index] = follow(matcher, lengths["T"], self.source.shape, progress)
        found = found.reshape(-1, ndim + 1)
        return self.for_all_channels(found[:, :-1], found[:, -1])

    def _match(
        self,
        moving: Compared,
        keys: Compared,
        place: Mapping[str, int],
        key: int,
        first: int,
        most: int,
    ) -> Matches:
        def frames(start: int, count: int) -> Run:
            return Run(
                "".join(place) + "T", Box((start,), (start + count,)).after(Run.at(place).box)
            )

        run = frames(first, self.run_length(moving, keys, most))
        return align(moving.at(run), keys.at(frames(key, 1)), self.source.ndim)


def _retried(match: Callable[..., Matches], *arguments: Any) -> Matches:
    """No closure, since a traceback would keep the pixels that it holds on the device."""
    return with_retries(partial(match, *arguments))


def follow(match: Matcher, count: int, shape: tuple[int, ...], progress: Progress) -> NDArray[Any]:
    """Each frame's shift onto the first, and its correlation. Runs have no say in the result."""
    shifts, correlations = np.zeros((count, len(shape))), np.ones(count)
    is_placed = np.arange(count) == 0
    key, last, at, least = 0, 0, 1, 0.0  # `last` is the latest frame that is placed
    while at < count:
        wanted = min(max(_FIRST_RUN, _GROWTH * (at - key - 1)), count - at)
        for shift, correlation, is_sure in zip(*match(key, at, wanted), strict=True):
            overlap = math.prod(np.maximum(1 - abs(shift) / shape, 0))
            if last != key and not (is_sure and correlation >= least and overlap >= _LEAST_OVERLAP):
                key = last
                break
            correlations[at] = correlation
            if is_sure:
                least = _LEAST_AGREEMENT * correlation if last == key else least
                shifts[at], is_placed[at], last = shifts[key] + shift, True, at
            elif at - last == _MOST_LOST or (at + 1 == count and at - last > 1):
                key = last = last + 1
                shifts[key], is_placed[key], at = shifts[key - 1], True, key + 1
                break
            at += 1
        progress(at / count)
    placed = np.flatnonzero(is_placed)
    between = [np.interp(np.arange(count), placed, along[placed]) for along in shifts.T]
    return np.column_stack([*between, correlations])


correct_drift = declare(CorrectDrift)
