"""Finding the beads in a field of them, measuring each, and averaging those that stand alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._beads import above_background, isolated, rim_noise
from ._psf import half_widths, line_widths

_LEAST_SHARE = 0.1  # of the brightest bead
_NOISE_SIGMAS = 6
_WIDTHS_APART = 2.5  # nearer beads lie in each other's rings
_WIDTH_TOLERANCE = 0.25  # a wider one is a clump, and a narrower one a hot pixel
_REACH_IN_WIDTHS = 6
_MOST_BEADS = 2000
_SIGMAS_PER_WIDTH = 2.3548


@dataclass(frozen=True)
class BeadField:
    """A row for each bead, brightest first. Lengths are in pixels.

    Attributes
    ----------
    light, noise
        The image less its background, and the noise that is left after smoothing it.
    widths
        The full widths at half maximum; NaN where the image ends first.
    """

    light: NDArray[np.float64]
    noise: float
    centres: NDArray[np.float64]
    widths: NDArray[np.float64]
    heights: NDArray[np.float64]
    is_usable: NDArray[np.bool_]

    def average(self) -> NDArray[np.float64]:
        """The usable beads, aligned to a fraction of a pixel. Brighter ones count for more."""
        from scipy import ndimage
        from scipy.spatial import KDTree

        if not self.is_usable.any():
            raise ValueError(
                f"measured must show a whole bead that stands alone, but the {len(self.centres)} "
                'found touch the edge or each other. beads="brightest" takes one anyway.'
            )
        shape = np.array(self.light.shape)
        usual = np.maximum(np.median(self.widths[self.is_usable], axis=0), 1)
        reach = np.minimum(np.ceil(_REACH_IN_WIDTHS * usual), shape // 2).astype(int)
        offsets = np.moveaxis(np.indices(2 * reach + 1), 0, -1) - reach
        tree = KDTree(self.centres / usual)
        total, weight, count = np.zeros((3, *offsets.shape[:-1]))
        for index in np.flatnonzero(self.is_usable):
            centre = self.centres[index]
            nearest = np.rint(centre).astype(int)
            around = np.ix_(
                *map(
                    np.clip,
                    map(np.arange, nearest - reach, nearest + reach + 1),
                    0 * shape,
                    shape - 1,
                )
            )
            moved = ndimage.shift(self.light[around], nearest - centre, mode="nearest")
            # A bead speaks only for the part of the image that is nearer to it than to any other.
            places = offsets + centre
            is_own = (np.abs(places - (shape - 1) / 2) <= shape / 2).all(-1)
            is_own &= tree.query(places / usual)[1] == index
            total += moved * is_own
            weight += self.heights[index] * is_own
            count += is_own
        weight[count == 0] = np.inf
        return isolated(total / weight, 0, self.noise * np.sqrt(count) / weight)


def find_beads(measured: NDArray[Any], background: float | None) -> BeadField:
    """Every peak that stands well out of the noise and has a tenth of the brightest's height."""
    from scipy import ndimage
    from scipy.spatial import KDTree

    light, smooth, brightest = above_background(measured, background)
    scale = np.nan_to_num(line_widths(smooth, brightest), nan=3).clip(2)
    blurred = ndimage.gaussian_filter(light, scale / _SIGMAS_PER_WIDTH / 2, mode="nearest")
    middle = np.median(blurred)
    noise = 1.4826 * np.median(np.abs(blurred - middle))
    top = blurred.max()
    floor = min(max(middle + _NOISE_SIGMAS * noise, _LEAST_SHARE * top), top)
    is_peak = blurred == ndimage.maximum_filter(blurred, scale.astype(int) | 1, mode="nearest")
    # A saturated bead, or one between two pixels, has several equal peaks side by side.
    tops, count = ndimage.label(is_peak & (blurred >= floor), np.ones((3,) * light.ndim))
    if count > _MOST_BEADS:
        raise ValueError(
            f"measured must show at most {_MOST_BEADS} beads, but it has {count} peaks. Crop it."
        )
    found = np.argwhere(tops)
    peaks = found[np.unique(tops[tuple(found.T)], return_index=True)[1]]
    peaks = peaks[np.argsort(-blurred[tuple(peaks.T)], kind="stable")]
    centres = np.array([_centre(blurred, peak, scale) for peak in peaks])
    widths = np.array([_widths(light, centre, scale) for centre in centres])
    is_usable = np.isfinite(widths).all(axis=1)
    is_usable &= KDTree(centres / scale).query(centres / scale, [2])[0][:, 0] >= _WIDTHS_APART
    if is_usable.any():
        # The median is a bead's own width, so that of two unlike beads the narrower is kept.
        sizes = np.where(is_usable, widths.prod(axis=1), np.inf)
        usual = widths[np.argsort(sizes)[(is_usable.sum() - 1) // 2]]
        is_usable &= (np.abs(widths - usual) <= _WIDTH_TOLERANCE * usual).all(axis=1)
    heights = ndimage.map_coordinates(blurred, centres.T, order=1, mode="nearest")
    return BeadField(light, rim_noise(smooth), centres, widths, heights, is_usable)


def _centre(blurred: NDArray[Any], peak: NDArray[Any], scale: NDArray[Any]) -> NDArray[Any]:
    """The centre of mass of what lies above half the peak."""
    start = np.maximum(peak - np.ceil(scale), 0).astype(int)
    part = blurred[tuple(map(slice, start, peak + np.ceil(scale).astype(int) + 1))]
    excess = np.maximum(part - blurred[tuple(peak)] / 2, 0)
    centre: NDArray[Any] = start + np.average(
        np.indices(part.shape).reshape(part.ndim, -1), axis=1, weights=excess.ravel()
    )
    return centre


def _widths(light: NDArray[Any], centre: NDArray[Any], scale: NDArray[Any]) -> list[float]:
    """From the mean of the few lines nearest to the centre, which is less noisy than one."""
    nearest, near = np.rint(centre).astype(int), (scale / 5).astype(int)
    core = list(map(slice, np.maximum(nearest - near, 0), nearest + near + 1))
    widths = []
    for axis in range(light.ndim):
        lines = np.moveaxis(light[(*core[:axis], slice(None), *core[axis + 1 :])], axis, 0)
        line = lines.reshape(len(lines), -1).mean(axis=1)
        widths.append(sum(half_widths(line, int(nearest[axis]), centre[axis] - nearest[axis])))
    return widths
