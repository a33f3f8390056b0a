"""Growing a forest on the features of painted pixels."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..engine import DeviceArray, current_runtime, empty, kernels, pinned_to, traits, upload
from ..execution import Box, Run
from ..execution.axes import without
from ..execution.image import readable
from ..execution.tiling.planning import Need, plan_tiles
from ..execution.tiling.volumes import Volume
from ._classifier import LEAF, MOST_CLASSES, MOST_DEPTH, Classifier
from ._examples import Example, checked_whole, examples_of, listed
from ._features import Features, feature_count
from .model import Model
from .model_operation import CHANNEL_LETTERS

_SCALES = [0.5, 1.0, 2.0, 4.0, 8.0]
_TREES, _CANDIDATES = 64, 8
_MOST_NODES = 4096  # of a tree
_MOST_PER_TREE = 8192  # pixels that one tree is grown on
_MOST_SAMPLES = 2**16  # whose features are kept


class _Samples(NamedTuple):
    """Painted pixels: each one's example, frame within it, place in that frame, and class."""

    examples: NDArray[Any]
    frames: NDArray[Any]
    places: NDArray[Any]
    classes: NDArray[Any]


def train_classifier(
    image: ArrayLike | Sequence[ArrayLike],
    strokes: ArrayLike | Sequence[ArrayLike],
    *,
    seed: int = 0,
    axes: str | None = None,
    spacing: float | Sequence[float] | None = None,
) -> Model:
    """Train a model for `classify` on a few painted pixels of each class.

    The model is a forest of 64 extremely randomised trees (Geurts, Ernst and Wehenkel, 2006). They
    see each channel blurred at five scales, from 0.5 to 8 times the voxel's shortest side, with
    its gradient's length and its Hessian's eigenvalues.

    Parameters
    ----------
    image
        An array or `Image`, or a list of them with the same channels and voxel size. Only the
        frames that have strokes are read.
    strokes
        For each image, whole numbers in its shape without the C or S axis: 0 where nothing is
        painted, and else the pixel's class. There must be 2 to 16 classes in all.
    seed
        The same seed gives the same model on one device.
    axes
        A letter for each of the image's axes, such as ``'YXC'`` for RGB.
    spacing
        The voxel size along each spatial axis. By default, an `Image`'s own.
    """
    seed = checked_whole("seed", seed, 0, 2**32 - 1)
    (examples, settings), painted = examples_of(image, axes, spacing), listed(strokes)
    if len(painted) != len(examples):
        raise ValueError(
            f"strokes must have one array for each of {len(examples)} images, not {len(painted)}"
        )
    samples, classes = _samples_of(examples, painted, np.random.default_rng(seed))
    voxel = settings["spacing"] or [1.0] * len(settings["axes"])
    scales, channels = [scale * min(voxel) for scale in _SCALES], settings["channel_count"]
    with pinned_to(current_runtime()):
        rows = empty((len(samples.classes), feature_count(channels, len(scales), len(voxel))))
        for number, example in enumerate(examples):
            features = Features(example.grid, channels, scales, voxel)
            is_own = samples.examples == number
            for frame in np.unique(samples.frames[is_own]):
                index = np.unravel_index(frame, example.frames.box.shape)
                run = Run.at(dict(zip(example.frames.axes, map(int, index), strict=True)))
                which = np.flatnonzero(is_own & (samples.frames == frame))
                _gather(example, example.volume(run), features, samples.places[which], which, rows)
        arrays = _grow(rows, samples.classes, seed)
    return Classifier(settings | {"classes": classes, "scales": _SCALES}, arrays)


def _samples_of(
    examples: list[Example], painted: list[Any], random: np.random.Generator
) -> tuple[_Samples, list[int]]:
    """In the order of their classes, which are counted from 0; and those classes' numbers."""
    found = []
    for number, (example, strokes) in enumerate(zip(examples, painted, strict=True)):
        name = "strokes" if len(painted) == 1 else f"strokes[{number}]"
        frames, places, values = _painted_pixels(name, strokes, example)
        found.append((np.full(len(places), number), frames, places, values))
    samples = _Samples(*map(np.concatenate, zip(*found, strict=True)))
    classes = np.unique(samples.classes).tolist()
    if not 2 <= len(classes) <= MOST_CLASSES:
        has = {0: "nothing is painted", 1: f"only class {sum(classes)} is painted"}
        advice = ". Paint some background too, with another number" if len(classes) == 1 else ""
        raise ValueError(
            f"strokes must have 2 to {MOST_CLASSES} classes, but "
            f"{has.get(len(classes), f'they have {len(classes)}')}{advice}"
        )
    kept, most = [], _MOST_SAMPLES // len(classes)
    for number in classes:
        own = np.flatnonzero(samples.classes == number)
        kept.append(own if len(own) <= most else np.sort(random.choice(own, most, replace=False)))
    samples = _Samples(*[column[np.concatenate(kept)] for column in samples])
    return samples._replace(classes=np.searchsorted(classes, samples.classes)), classes


def _painted_pixels(name: str, strokes: Any, example: Example) -> tuple[NDArray[Any], ...]:
    """Each one's frame and place in it, as running numbers, and its value."""
    array, lengths = readable(strokes), example.operand.lengths
    letters = without(example.operand.axes, CHANNEL_LETTERS)
    shape = tuple([lengths[letter] for letter in letters])
    if tuple(array.shape) != shape:
        raise ValueError(
            f"{name} must have the shape {shape}, which is the image's without its channels, not "
            f"{tuple(array.shape)}. The image's axes are {example.operand.axes}; if that is wrong, "
            "name them, as in axes='YXC'."
        )
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold whole numbers, not {array.dtype}")
    # A slab at a time, so that lazy strokes never have to fit in memory.
    size, found, values = math.prod(shape[1:]), [], []
    for first in range(0, shape[0], step := max(2**24 // size, 1)):
        slab = np.asarray(array[first : first + step]).ravel()
        at = np.flatnonzero(slab != 0)
        found.append(at + first * size)
        values.append(slab[at])
    numbers = np.concatenate(values)
    is_class = (numbers > 0) & (numbers.astype(float) < 2**31) & (numbers == np.floor(numbers))
    if not is_class.all():
        raise ValueError(
            f"{name} must hold whole numbers from 0 to {2**31 - 1:,}, not {numbers[~is_class][0]}"
        )
    index = dict(zip(letters, np.unravel_index(np.concatenate(found), shape), strict=True))

    def running(axes: str) -> NDArray[Any]:
        number = np.zeros(len(numbers), np.int64)
        for letter in axes:
            number = number * lengths[letter] + index[letter]
        return number

    return running(example.frames.axes), running(example.axes), numbers.astype(np.int64)


def _gather(
    example: Example,
    volume: Volume,
    features: Features,
    places: NDArray[Any],
    which: NDArray[Any],
    rows: DeviceArray,
) -> None:
    """Fill `which` rows with the features at these places of a frame."""
    channels, points = Box.whole(example.channel_shape), np.unravel_index(places, example.grid)
    # Whole blocks, so that a stroke seldom asks the pool for buffers of a new size.
    start = tuple([int(axis.min()) // 32 * 32 for axis in points])
    stop = tuple([int(axis.max()) // 32 * 32 + 32 for axis in points])

    def need_of(target: Box) -> Need:
        source = features.region(target)
        read = volume.need(source.after(channels))
        buffers = [read.total, 8 * len(places), *features.scratch(source, target)]
        return Need.of(buffers, read.voxels)

    for target in plan_tiles(Box(start, stop).clipped(example.grid), need_of):
        inside = np.all([(a <= at) & (at < b) for at, a, b in zip(points, *target, strict=True)], 0)
        if inside.any():
            own = [at[inside] - first for at, first in zip(points, target.start, strict=True)]
            pairs = np.stack([which[inside], np.ravel_multi_index(own, target.shape)], 1)
            source = features.region(target)
            values = features.of(volume.read(source.after(channels)), source, target)
            kernels("learn/forest").launch(
                "gather_rows",
                len(pairs) * features.count,
                features=values,
                pitch=values.shape[1],
                pairs=upload(pairs.astype(np.int32)),
                rows=rows,
                columns=features.count,
                count=len(pairs) * features.count,
            )
            del values


def _grow(rows: DeviceArray, classes: NDArray[Any], seed: int) -> dict[str, NDArray[Any]]:
    """The arrays of a `Classifier`."""
    # A tree takes one sample from between each two edges. A large class then cannot drown the rest.
    counts = np.bincount(classes)
    taken, ends = np.minimum(counts, _MOST_PER_TREE // len(counts)), np.cumsum(counts)
    firsts = [
        end - n + np.arange(k) * n // k for end, n, k in zip(ends, counts, taken, strict=True)
    ]
    edges = np.concatenate([*firsts, ends[-1:]])
    slots = len(edges) - 1
    most = min(2 * slots, _MOST_NODES)
    nodes, sizes = empty((3, _TREES, most), np.int32), empty(_TREES, np.int32)
    group = 1 if traits().is_cpu else 32
    kernels("learn/growing", CANDIDATES=_CANDIDATES, MOST_DEPTH=MOST_DEPTH, GROUP=group).launch(
        "grow_trees",
        _TREES * group,
        work=100 * slots * max(_CANDIDATES / group, 1),
        rows=rows,
        columns=rows.shape[1],
        classes=upload(classes.astype(np.uint8)),
        edges=upload(edges.astype(np.int32)),
        slots=slots,
        seed=seed,
        orders=empty((_TREES, 2, slots), np.int32),
        spans=empty((_TREES, most, 4), np.int32),
        nodes=nodes,
        most=most,
        trees=_TREES,
        sizes=sizes,
    )
    lengths = np.asarray(sizes)
    features, children, thresholds = np.asarray(nodes)[:, np.arange(most) < lengths[:, None]]
    roots = (np.cumsum(lengths) - lengths).astype(np.int32)
    children += np.where(features == LEAF, 0, roots.repeat(lengths))
    thresholds = thresholds.view(np.float32)
    return {"roots": roots, "features": features, "children": children, "thresholds": thresholds}
