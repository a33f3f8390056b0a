"""The columns that `measure` adds on request: what each needs, and its formula."""

import itertools
import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._eigenvalues import extreme_eigenvalues
from ._hulls import Hulls, hulls_of
from ._region_sums import RegionSums

Column = NDArray[Any]


class Feature(NamedTuple):
    kernel: str | None  # of shapes.cl
    ndims: tuple[int, ...]
    unit: str = ""  # in which {} stands for the unit of length
    needs_square_pixels: bool = False
    needs_products: bool = False  # among the `RegionSums`


FEATURES = {
    "axis_major_length": Feature(None, (2, 3), "{}", needs_products=True),
    "axis_minor_length": Feature(None, (2, 3), "{}", needs_products=True),
    "eccentricity": Feature(None, (2,), needs_products=True),
    "orientation": Feature(None, (2,), "rad", needs_products=True),
    "perimeter": Feature("outline_steps", (2,), "{}", needs_square_pixels=True),
    "circularity": Feature("outline_steps", (2,), needs_square_pixels=True),
    "surface_area": Feature("surface_crossings", (3,), "{}²"),
    "sphericity": Feature("surface_crossings", (3,)),
    "solidity": Feature("line_reaches", (2, 3)),
    "feret_diameter_max": Feature("line_reaches", (2, 3), "{}"),
    "touches_border": Feature(None, (1, 2, 3)),
    "neighbours": Feature("touching_pairs", (1, 2, 3)),
    "nearest_distance": Feature(None, (1, 2, 3), "{}"),
    "intensity_median": Feature(None, (1, 2, 3)),
}


def objection_to(name: str, spacing: tuple[float, ...], values: Mapping[str, Any]) -> str:
    """Why a feature means nothing for such pixels; or nothing."""
    feature, ndim = FEATURES[name], len(spacing)
    if ndim not in feature.ndims:
        defined = " and ".join([f"{n}D" for n in feature.ndims])
        advice = ". To measure plane by plane, name the axes TYX" if ndim == 3 else ""
        return f"it is defined in {defined}, but the labels are {ndim}D{advice}"
    if feature.needs_square_pixels and not math.isclose(*spacing, rel_tol=1e-4):
        return f"it needs square pixels, but the spacing is {spacing}"
    if name == "intensity_median" and values.get("intensity") is None:
        return "it needs an intensity image"
    return ""


def unit_of(name: str, length_unit: str) -> str:
    unit = FEATURES[name].unit
    return unit.format(length_unit) if length_unit or "{}" not in unit else ""


class Shapes:
    """Has a method for each feature but the median. `found` is from `joined_surveys`."""

    def __init__(
        self,
        objects: RegionSums,
        found: Mapping[str, Any],
        shape: tuple[int, ...],
        spacing: tuple[float, ...],
    ) -> None:
        self._objects, self._found, self._shape, self._spacing = objects, found, shape, spacing
        self._sizes = objects.counts * math.prod(spacing)

    def axis_major_length(self) -> Column:
        return self._axis_length(self._variances[1])

    def axis_minor_length(self) -> Column:
        return self._axis_length(self._variances[0])

    def eccentricity(self) -> Column:
        least, greatest = self._variances
        ratios = np.divide(least, greatest, out=np.ones_like(least), where=greatest > 0)
        return np.asarray(np.sqrt(1 - ratios))

    def orientation(self) -> Column:
        yy, yx, xx = self._covariances
        return np.where((yy == xx) & (yx == 0), -np.pi / 4, np.arctan2(2 * yx, yy - xx) / 2)

    def perimeter(self) -> Column:
        straight, diagonal, mixed = self._found["outline_steps"].T
        pixels = straight + mixed / 2 + (diagonal + mixed / 2) * math.sqrt(2)
        return np.asarray(pixels * np.mean(self._spacing))

    def circularity(self) -> Column:
        perimeters = self.perimeter()
        return np.asarray(4 * np.pi * self._sizes / np.where(perimeters, perimeters, np.nan) ** 2)

    def surface_area(self) -> Column:
        """Crofton's formula: a surface is four times its mean shadow, counting every fold."""
        from scipy.spatial import SphericalVoronoi

        steps = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if any(step)])
        lengths = np.linalg.norm(steps * self._spacing, axis=1)
        # Each direction stands for all those that are nearer to it than to another.
        angles = SphericalVoronoi(steps * self._spacing / lengths[:, None]).calculate_areas()
        weights = 4 * (angles / (2 * np.pi)) * (math.prod(self._spacing) / lengths)
        counted = weights[(steps >= 0).all(axis=1)]
        return np.asarray(sum(map(np.multiply, self._found["surface_crossings"].T, counted)))

    def sphericity(self) -> Column:
        return np.asarray(np.cbrt(36 * np.pi * self._sizes**2) / self.surface_area())

    def solidity(self) -> Column:
        return self._objects.counts / self._hulls.counts

    def feret_diameter_max(self) -> Column:
        return self._hulls.diameters

    def touches_border(self) -> Column:
        objects = self._objects
        return np.asarray(((objects.starts == 0) | (objects.stops == self._shape)).any(axis=1))

    def neighbours(self) -> Column:
        count = len(self._sizes)
        first, second = self._found["touching_pairs"].T
        pairs = np.sort(first.astype(np.int64) * count + second)
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        return np.bincount(np.concatenate(np.divmod(pairs, count)), minlength=count)

    def nearest_distance(self) -> Column:
        from scipy.spatial import KDTree

        objects, beyond = self._objects, 2 * math.hypot(*np.multiply(self._shape, self._spacing))
        places = objects.moments / objects.counts[:, None] * self._spacing
        if objects.frames.any():  # along a further axis, too far apart to be neighbours
            places = np.column_stack([places, objects.frames * 2 * beyond])
        tree = KDTree(places, balanced_tree=False, compact_nodes=False)
        distances = tree.query(places, [2], distance_upper_bound=beyond)[0][:, 0]
        return np.where(np.isinf(distances), np.nan, distances)

    def _axis_length(self, variances: Column) -> Column:
        """Of the solid ellipse or ellipsoid with such a variance."""
        return np.asarray(2 * np.sqrt((len(self._shape) + 2) * variances))

    @cached_property
    def _hulls(self) -> Hulls:
        return hulls_of(self._found["line_reaches"], self._spacing)

    @cached_property
    def _variances(self) -> tuple[Column, Column]:
        """The least and the greatest along each object's principal axes."""
        if len(self._shape) == 3:
            return extreme_eigenvalues(self._covariances)
        yy, yx, xx = self._covariances
        mean, spread = (yy + xx) / 2, np.hypot((yy - xx) / 2, yx)
        return (mean - spread).clip(0), mean + spread

    @cached_property
    def _covariances(self) -> list[Column]:
        """For each pair of axes, in the order of `RegionSums.products`."""
        objects, moments = self._objects, self._objects.moments.T
        self._check_lengths()
        # About the whole part of the centroid, the sums are small. So they are exact, even if
        # they wrapped around on the way.
        counts = objects.counts.astype(np.float64)
        centres = (moments / counts).astype(np.int64)
        excess = moments - centres * objects.counts
        as_floats, covariances = excess.astype(np.float64), []
        pairs = itertools.combinations_with_replacement(range(len(self._shape)), 2)
        for (i, j), products in zip(pairs, objects.products.T, strict=True):
            sums = products - centres[i] * moments[j] - centres[j] * excess[i]
            central = (sums - as_floats[i] * as_floats[j] / counts) / counts
            covariances.append(central * (self._spacing[i] * self._spacing[j]))
        return covariances

    def _check_lengths(self) -> None:
        objects = self._objects
        if math.prod(self._shape) * (max(self._shape) / 2 + 1) ** 2 < 2.0**63:
            return  # even an object that fills the image would pass
        extents = (objects.stops - objects.starts).max(axis=1)
        if (is_vast := objects.counts * (extents / 2 + 1) ** 2 >= 2.0**63).any():
            raise ValueError(
                f"Object {objects.ids[is_vast][0]} is too large for its axes to be measured: its "
                "pixels times the square of half its length must be below 2**63"
            )
