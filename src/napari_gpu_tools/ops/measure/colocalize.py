"""How far two images are bright in the same places."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, device_dtype, kernels, table, zeros
from ...execution import Box, Findings, Kind, Layout, Operation, Rows, Tile, Volume, declare
from ...execution.declaration.inputs import ImageInput
from ...execution.declaration.parameters import REQUIRED, Number, optional
from ..statistics._extent import MOST_LEVELS, numeric
from ..statistics._threshold_methods import choose_thresholds, device_levels
from ._object_rows import Patches, row_image, rows_among, rows_scratch
from ._region_sums import FLOAT_FRACTION_BITS, RegionSums, as_ids, joined, no_objects, sum_regions

_COUNTS = 4  # the words of a row ahead of its sums, as in colocalize.cl
_PIXELS_PER_COPY, _MOST_COPIES = 2**14, 1024  # of a whole frame's row


class _Survey(NamedTuple):
    objects: RegionSums | None
    words: NDArray[Any]  # a row for each object, or for each frame; they add up without carrying


class Colocalize(Operation):
    """Measure how far two channels are bright in the same places.

    The coefficients are those of `skimage.measure.pearson_corr_coeff` and `manders_coloc_coeff`.
    Sums are exact, so a large offset costs no precision, and every tiling gives the same table.
    `select` takes one channel of an image.

    Manders's coefficients count a camera's offset as light, so subtract the background first.
    Their default thresholds are Otsu's for the whole frame, which `threshold_value` gives.

    Returns
    -------
    table
        A pandas table with a row for each frame, or with `labels` for each object. After the
        looped axes (``t``, ``c``) and ``label`` come ``pearson``, which is NaN where either image
        is constant; ``manders_1``, the share of the light of `image` that lies where `other` is
        above `other_threshold`; and ``manders_2``, the reverse. A share is NaN where its image has
        negative pixels. A NaN or infinite pixel makes all three NaN.

    Examples
    --------
    >>> red, green = np.array([0, 30, 10, 0]), np.array([0, 20, 0, 20])
    >>> gt.colocalize(red, green, threshold=0, other_threshold=0).round(2)
       pearson  manders_1  manders_2
    0     0.41       0.75        0.5
    """

    name = "colocalize"
    title = "Colocalize"
    menu = "measure"
    synonyms = ("colocalise", "colocalization", "Pearson", "Manders", "correlation", "overlap")
    positional = ("other",)
    outputs = {"table": Kind.TABLE}
    takes_runs = has_surveys = True
    has_statistics = True

    other = ImageInput(REQUIRED, "The second channel.").shown("other image")
    labels = ImageInput(None, "Objects, such as cells, to measure one by one.").shown("in labels")
    threshold = optional(
        Number(None, "For `manders_2`: `image` is bright above this. By default, Otsu's.")
    )
    other_threshold = optional(
        Number(None, "For `manders_1`: `other` is bright above this. By default, Otsu's.")
    )

    def prepare(self) -> None:
        self._given = (self.threshold, self.other_threshold)
        self.has_statistics = None in self._given
        self._dtype = numeric(device_dtype(np.result_type(self.source.dtype, self.other.dtype)))
        by_width = {4: (3, 4), 8: (4, 6)}.get(self._dtype.itemsize, (2, 3))
        self._sum_words, self._product_words = (10, 19) if self._dtype.kind == "f" else by_width
        self._fields = [self._sum_words] * 4 + [self._product_words] * 3
        self._row_words = _COUNTS + sum(self._fields)

    def describe(self) -> Layout:
        return self.source.holding(Kind.TABLE, self.source.dtype)

    def statistics(self, image: Volume, other: Volume, **_: Volume) -> list[list[float]]:
        """Each image's threshold in each frame."""
        thresholds = []
        for volume, given in zip((image, other), self._given, strict=True):
            thresholds.append(choose_thresholds(volume, "otsu") if given is None else [given])
        return list(map(list, thresholds))

    def chosen(self, statistics: list[list[float]] | None) -> dict[str, Any]:
        return dict(zip(("threshold", "other_threshold"), statistics or (), strict=False))

    def scratch(self, source: Box, target: Box) -> list[int]:
        converted = [layout.dtype != self._dtype for layout in (self.source, self.other)]
        buffers = [source.size * self._dtype.itemsize] * sum(converted)
        buffers.append(4 * self._row_words * _copies(source.size))
        buffers.append(min(8 * MOST_LEVELS, source.size) * self.has_statistics)  # a histogram
        return buffers if self.labels is None else buffers + rows_scratch(source.size)

    def survey(self, tile: Tile) -> _Survey:
        if self.labels is None:
            frames, copies = len(tile.data), _copies(tile.source.size)
            words = self._sum_pairs(tile, None, frames * copies, copies)
            return _Survey(None, words.reshape(frames, copies, -1).sum(axis=1, dtype=np.uint64))
        objects = sum_regions(tile.inputs["labels"], tile.source.start)
        rows = row_image(tile.inputs["labels"], objects)
        return _Survey(objects, self._sum_pairs(tile, rows, len(objects.ids)))

    def report(self, findings: Findings) -> dict[str, Rows]:
        if self.labels is None:
            frames = findings.run.frames if findings.surveys else 0
            words = np.zeros((frames, self._row_words), np.uint64)
            words = sum([survey.words for survey in findings.surveys], words)
            return {"table": Rows(self._coefficients(words), {}, np.arange(frames))}
        if len(findings.surveys) == 1:
            objects, words = findings.surveys[0]
        else:
            nothing = no_objects(self.source.ndim, self.labels.dtype, None)
            objects = joined([nothing, *[survey.objects for survey in findings.surveys]])
            words = np.zeros((len(objects.ids), self._row_words), np.uint64)
            for survey in findings.surveys:
                words[rows_among(survey.objects.ids, objects)] += survey.words
        columns = {"label": as_ids(objects.ids)} | self._coefficients(words)
        return {"table": Rows(columns, {}, objects.frames)}

    def _sum_pairs(
        self, tile: Tile, rows: DeviceArray | None, count: int, copies: int = 1
    ) -> NDArray[np.uint32]:
        levels, is_all_bright = np.empty((len(tile.data), 2), self._dtype), [False, False]
        for at, values in enumerate(tile.statistics or [[given] for given in self._given]):
            levels[:, at], is_all_bright[at] = device_levels(values, self._dtype)
        words = zeros((count, self._row_words), np.uint32)
        program = kernels(
            "measure/colocalize",
            V=self._dtype,
            LABELLED=rows is not None,
            SUM_WORDS=self._sum_words,
            PRODUCT_WORDS=self._product_words,
        )
        Patches(tile.data.shape).launch(
            program,
            "sum_pairs",
            60,
            firsts=tile.data.astype(self._dtype, copy=False),
            seconds=tile.inputs["other"].astype(self._dtype, copy=False),
            rows=rows,
            copies=copies,
            levels=table(levels, self._dtype),
            is_all_bright=is_all_bright,
            table=words,
        )
        return np.asarray(words)

    def _coefficients(self, words: NDArray[Any]) -> dict[str, NDArray[np.float64]]:
        is_narrow = self._dtype.itemsize <= 2 and self.source.size <= 2**30
        fields = np.split(words, _COUNTS + np.cumsum([0, *self._fields[:-1]]), axis=1)
        a, b, a_in_b, b_in_a, aa, bb, ab = (_whole_numbers(f, is_narrow) for f in fields[1:])
        counts = words[:, 0].astype(np.int64).clip(1)
        is_wild, *has_negatives = fields[0].T[1:] != 0
        step = 2.0**-FLOAT_FRACTION_BITS if self._dtype.kind == "f" else 1.0
        sums = [(aa, a, a), (bb, b, b), (ab, a, b)]
        first, second, both = (_about_means(*some, counts) * step**2 for some in sums)
        with np.errstate(invalid="ignore", divide="ignore"):
            pearson = (both / np.sqrt(first * second)).clip(-1, 1)
        columns = {"pearson": np.where(is_wild | (first * second == 0), np.nan, pearson)}
        for at, (part, whole) in enumerate([(a_in_b, a), (b_in_a, b)]):
            share = part.astype(np.float64) / whole.astype(np.float64).clip(1)
            columns[f"manders_{at + 1}"] = np.where(is_wild | has_negatives[at], np.nan, share)
        return columns


def _copies(pixels: int) -> int:
    return min(pixels // _PIXELS_PER_COPY + 1, _MOST_COPIES)


def _whole_numbers(words: NDArray[Any], is_narrow: bool) -> NDArray[Any]:
    """Each row's words as a two's complement number: int64 if that holds it, or Python's own."""
    if is_narrow:
        return np.asarray(words[:, 0] + (words[:, 1].astype(np.uint64) << 32)).view(np.int64)
    words = words.copy()
    for at in range(words.shape[1] - 1) if words.itemsize == 8 else []:
        words[:, at + 1] += words[:, at] >> 32
    rows: Sequence[bytes] = words.astype("<u4").view(f"V{4 * words.shape[1]}").ravel().tolist()
    return np.array([int.from_bytes(row, "little", signed=True) for row in rows], object)


def _about_means(
    products: NDArray[Any], firsts: NDArray[Any], seconds: NDArray[Any], counts: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Sums of products about the means. About their whole parts they are still exact."""
    whole_counts = counts.astype(products.dtype)
    first, second = firsts // whole_counts, seconds // whole_counts
    first_excess, second_excess = firsts - first * whole_counts, seconds - second * whole_counts
    exact = products - first * seconds - second * first_excess
    rest = first_excess.astype(np.float64) * second_excess.astype(np.float64) / counts
    return np.asarray(exact.astype(np.float64) - rest)


colocalize = declare(Colocalize)
