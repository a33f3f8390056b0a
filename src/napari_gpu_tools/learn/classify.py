"""Applying a pixel classifier."""

from dataclasses import replace

import numpy as np

from ..engine import DeviceArray, empty, kernels, table
from ..execution import Box, Kind, Layout, Tile, declare
from ..execution.declaration.parameters import Flag
from ._classifier import Classifier
from ._features import Features
from .model_operation import ModelInput, ModelOperation


class Classify(ModelOperation):
    """Give each pixel one of the classes that were painted for `train_classifier`.

    All channels, along C or S, are used together. The model expects intensities like those that it
    was trained on; where images differ in brightness, `normalize` them before both steps. One that
    was trained on planes takes a stack plane by plane.

    Returns
    -------
    classes
        The strokes' numbers, in the smallest unsigned dtype that holds them, and without the
        channel axis. With `probabilities`: float32, with a C axis of the classes in rising order.

    Examples
    --------
    >>> image = np.kron([[10, 90]], np.ones((20, 20)))
    >>> strokes = np.zeros(image.shape, int)
    >>> strokes[10, 2:18], strokes[10, 22:38] = 1, 2
    >>> gt.classify(image, gt.train_classifier(image, strokes))[0, ::10].tolist()
    [1, 1, 2, 2]
    """

    name = "classify"
    title = "Pixel classifier"
    menu = "segment"
    synonyms = ("classify", "train", "paint", "brush", "random forest", "machine learning")
    positional = ("model",)
    outputs = {"classes": Kind.LABELS}

    model = ModelInput(Classifier, "What was learnt from the strokes.")
    probabilities = Flag(False, "Give the share of the forest's votes that each class gets.")

    def prepare(self) -> None:
        super().prepare()
        model = self.model
        trained = model.spacing or (1.0,) * len(model.axes)
        voxel = self._voxel if model.spacing and self._voxel else trained
        scales = [scale * min(trained) for scale in model._scales]
        self._features = Features(self._grid, model.channel_count, scales, voxel)

    def describe(self) -> Layout:
        source, own = self.source, slice(self._leading, None)
        spacing, origin = (values and values[own] for values in (source.spacing, source.origin))
        plain = replace(source, shape=self._grid, axes=source.axes[own], channels=None)
        if not self.probabilities:
            dtype = np.min_scalar_type(max(self.model.classes))
            return replace(plain, spacing=spacing, origin=origin).holding(Kind.LABELS, dtype)
        return replace(
            plain,
            shape=(len(self.model.classes), *self._grid),
            axes=f"C{plain.axes}",
            spacing=spacing and (1.0, *spacing),
            origin=origin and (0.0, *origin),
            channels=tuple([f"class {number}" for number in self.model.classes]),
        ).holding(Kind.IMAGE, np.float32)

    def region(self, target: Box) -> Box:
        return self._with_channels(self._features.region(self._spatial(target)))

    def scratch(self, source: Box, target: Box) -> list[int]:
        features = self._features.scratch(self._spatial(source), self._spatial(target))
        return [self.model._device_bytes, *features]

    def compute(self, tile: Tile) -> DeviceArray:
        model, target = self.model, self._spatial(tile.target)
        features = self._features.of(tile.data, self._spatial(tile.source), target)
        result = empty(tile.target.shape, self.output.dtype)
        # One program for all dtypes of the result, so that no stroke builds another.
        kernels("learn/forest").launch(
            "vote",
            target.size,
            work=64 * model._tree_count,
            features=features,
            pitch=features.shape[1],
            nodes=model._nodes(),
            trees=model._tree_count,
            numbers=table(model.classes, np.int32),
            winners=None if self.probabilities else result,
            bytes_each=result.dtype.itemsize,
            shares=result if self.probabilities else None,
            classes=(tile.target.start[0], tile.target.stop[0])
            if self.probabilities
            else (0, len(model.classes)),
            count=target.size,
        )
        return result


classify = declare(Classify)
