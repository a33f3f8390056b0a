"""The extreme eigenvalues of many 3×3 covariance matrices, without a call of LAPACK for each."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def extreme_eigenvalues(upper: Sequence[Floats]) -> tuple[Floats, Floats]:
    """The least and the greatest, each within a few roundings of the greatest.

    The cubic's formula loses half the digits of two roots that are close. So it gives only the
    root that lies furthest from the others, and their distance comes from a sum of squares.

    Parameters
    ----------
    upper
        The six entries on and above the diagonal, row by row, each with a value for every matrix.
    """
    zz, zy, zx, yy, yx, xx = upper
    # Shifted and scaled, a matrix has eigenvalues that sum to 0, and whose squares sum to 6.
    mean = (zz + yy + xx) / 3
    shrink = 1 / np.where(mean > 0, mean, 1)  # first, so that squares neither overflow nor vanish
    entries = [entry * shrink for entry in (zz - mean, yy - mean, xx - mean, yx, zx, zy)]
    spread = np.sqrt(_sum_of_squares(entries) / 6)
    shrink = 1 / np.where(spread > 0, spread, 1)
    for entry in entries:
        entry *= shrink
    lone = _lone_eigenvalue(entries)
    centre, half_distance = lone / -2, _half_distance(entries, lone)
    scale = spread * mean
    least = mean + scale * np.minimum(lone, centre - half_distance)
    greatest = mean + scale * np.maximum(lone, centre + half_distance)
    # No diagonal entry is below the least. So it is exactly 0 for an object that lies in a plane
    # of the grid, where the root of a rounding error would show.
    least = np.minimum(np.minimum(least, zz), np.minimum(yy, xx))
    return np.maximum(least, 0), greatest


# Below, `entries` are the diagonal of a shifted and scaled matrix, and then its yx, zx and zy.


def _lone_eigenvalue(entries: Sequence[Floats]) -> Floats:
    a, b, c, u, v, w = entries
    determinant = a * (b * c - u * u) - b * v * v + w * (2 * u * v - c * w)
    angle = np.arccos(np.minimum(abs(determinant) / 2, 1)) / 3
    return np.asarray(np.copysign(2 * np.cos(angle), determinant))


def _half_distance(entries: Sequence[Floats], lone: Floats) -> Floats:
    """Between the other two eigenvalues.

    The cofactors of the matrix less `lone` are a multiple of the projection on its eigenvector.
    With that part taken away, and the other two eigenvalues centred, only their distance is left.
    """
    a, b, c, u, v, w = entries
    p, q, r = a - lone, b - lone, c - lone
    centre, weight = lone / -2, lone / (2 * lone * lone - 2)
    diagonal = (a - centre - weight * (q * r - u * u)) ** 2
    diagonal += (b - centre - weight * (p * r - v * v)) ** 2
    diagonal += (c - centre - weight * (p * q - w * w)) ** 2
    mixed = (u - weight * (v * w - p * u)) ** 2
    mixed += (v - weight * (u * w - q * v)) ** 2
    mixed += (w - weight * (u * v - r * w)) ** 2
    return np.asarray(np.sqrt(diagonal / 2 + mixed))


def _sum_of_squares(entries: Sequence[Floats]) -> Floats:
    a, b, c, u, v, w = entries
    return a * a + b * b + c * c + 2 * (u * u + v * v + w * w)
