"""From a network's valleys, one for each nucleus, to labels that are linked through a stack."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ops.segmentation.label import label
from ..ops.segmentation.watershed import watershed

OUTSIDE = 255  # as in nuclei.cl
# Of the way from a nucleus's edge to its centre. A seed is what lies deeper than the first, if some
# of it lies deeper than the second: a ripple on a slope would otherwise split a nucleus.
_SEED_DEPTHS = (0.55, 0.65)
_LEAST_OVERLAP = 0.25  # intersection over union, in neighbouring planes
_TIMES_THICKER = 3  # than a fragment, the nucleus that takes it in


def nuclei_in(valleys: Any) -> Any:
    """Labels for a stack of planes, on the host or the device as the valleys are."""
    deep, deeper = (valleys < round((1 - depth) * OUTSIDE) for depth in _SEED_DEPTHS)
    seeds = watershed(valleys, deeper, mask=deep, axes="TYX")
    del deep, deeper
    seeds = label(seeds, axes="TYX")
    labels = watershed(valleys, seeds, mask=valleys < OUTSIDE, axes="TYX")
    return labels if len(valleys) == 1 else linked(np.asarray(labels))


def linked(planes: NDArray[np.int32]) -> NDArray[np.int32]:
    """Planes that are each numbered from 1, with one number for a nucleus in all its planes.

    A nucleus goes on as its best match in the next plane. Where a few planes of it were split,
    that leaves thin fragments, which then go to the thick nucleus that they lie on.
    """
    areas = [np.bincount(plane.ravel()) for plane in planes]
    numbers, count = [np.zeros(len(own), np.int32) for own in areas], 0
    lying_on = []
    for at, own in enumerate(numbers):
        before = numbers[at - 1]
        below, above, shared = _overlaps(planes[at - 1 : at + 1] if at else planes[:0])
        lower, upper = areas[at - 1][below], areas[at][above]
        best = _best_pairs(below, above, shared / (lower + upper - shared))
        own[above[best]] = before[below[best]]
        new = np.flatnonzero(own == 0)[1:]
        own[new], count = count + 1 + np.arange(len(new)), count + len(new)
        pairs = np.stack([before[below], own[above]], 1)
        lying_on += [pairs[2 * shared > lower], pairs[2 * shared > upper, ::-1]]

    thickness, owners = np.bincount(np.concatenate(numbers)), np.arange(count + 1)
    pairs = np.unique(np.concatenate(lying_on), axis=0)
    pairs = pairs[_TIMES_THICKER * thickness[pairs[:, 0]] <= thickness[pairs[:, 1]]]
    for fragment, nucleus in pairs[np.argsort(-thickness[pairs[:, 0]], kind="stable")]:
        owners[fragment] = owners[nucleus]
    final = np.unique(owners, return_inverse=True)[1].astype(np.int32)
    return np.stack([final[own][plane] for own, plane in zip(numbers, planes, strict=True)])


def _overlaps(planes: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """Each pair of labels in two planes that share pixels, and how many. None for no planes."""
    first, second = planes if len(planes) else np.zeros((2, 0), np.int32)
    is_shared = (first > 0) & (second > 0)
    keys = first[is_shared].astype(np.int64) << 32 | second[is_shared]
    keys, counts = np.unique(keys, return_counts=True)
    return *np.divmod(keys, 2**32), counts


def _best_pairs(below: NDArray[Any], above: NDArray[Any], scores: NDArray[Any]) -> NDArray[Any]:
    """The places of the pairs that overlap each other more than any other, and enough."""
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= _LEAST_OVERLAP)]
    of_below, of_above = (np.unique(ids[order], return_index=True)[1] for ids in (below, above))
    best: NDArray[Any] = order[np.intersect1d(of_below, of_above)]
    return best
