"""One image of a finished run as layers, with its results' outlines drawn on it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels, Layer

from ....batch.datasets import read_image
from ....batch.outcome import Outcome
from ....batch.record import Record
from ....execution import DECLARATIONS, Image
from ....execution.axes import example_axes, spatial_axes
from ....io.formats import read_stored
from ....io.stored import Stored
from ...reader import layer_data
from ...session import Session
from ...session.appearance import suitable_limits
from ...session.placement import Anchor
from ...session.splitting import can_split, channel_layers, show_volumes
from ..results.in_image import add_quietly


class Loaded(NamedTuple):
    name: str
    image: Stored
    results: dict[str, Stored]
    remark: str = ""


def load(outcome: Outcome, name: str, record: Record) -> Loaded:
    """Read the files. Labels and masks are shown if there are any, and else the other images."""
    results = {key: read_stored(record.out / file) for key, file in outcome.outputs.items()}
    outlined = {result: stored for result, stored in results.items() if _has_outlines(stored)}
    moved = _moved_image(record, next(iter(outlined), ""))
    if moved in results and moved not in outlined:
        return Loaded(f"{moved} - {name}", results[moved], outlined)
    image = read_image(outcome, record.heading.get("axes"))
    axes = outcome.axes or (example_axes(len(image.axes)) if image.is_ambiguous else image.axes)
    image = _as_calibrated(replace(image, axes=axes), list(results.values()))
    remark = f"The outlines are of {moved!r}. Tick that under Macro to see them on it."
    return Loaded(name, image, outlined or results, remark if moved else "")


def _moved_image(record: Record, result: str) -> str:
    """The last step above a workflow's result that moved the pixels, as drift correction does."""
    process = record.heading.get("parameters", {}).get("process")
    steps = process.get("steps", []) if isinstance(process, dict) else []
    for step in reversed(steps):
        if step["name"] == result:
            if getattr(DECLARATIONS.get(step["operation"]), "moves_pixels", False):
                return result
            result = step["input"]
    return ""


def _as_calibrated(image: Stored, results: list[Stored]) -> Stored:
    """A file without a voxel size was given the recorded one, which its results have."""
    letters = spatial_axes(image.axes)
    for result in results if image.unit is None else []:
        own, theirs = (dict(zip(s.axes, s.data.shape, strict=True)) for s in (image, result))
        if result.unit and all(own[letter] == theirs.get(letter) for letter in letters):
            return replace(image, sizes=result.sizes, unit=result.unit)
    return image


def layers_of(loaded: Loaded, sliders: tuple[str, ...]) -> list[Any]:
    """Channels are split and blended, unless the viewer has a slider for them or results do."""
    data, arguments, _ = layer_data(replace(loaded.image, kind="image"))
    arguments |= {"name": loaded.name, "contrast_limits": suitable_limits(data, None)}
    whole, axes = Layer.create(data, arguments, "image"), loaded.image.axes
    layers, root = [whole], _on_grid(loaded.image)
    used = [*sliders, *[letter for one in loaded.results.values() for letter in one.axes]]
    if can_split(whole, axes) and "C" not in used:
        layers = [Layer.create(*one) for one in channel_layers(whole, axes, loaded.image.channels)]
        kept = [slice(None) if letter != "C" else 0 for letter in axes]
        root = replace(root, data=root.data[tuple(kept)], axes=axes.replace("C", ""), channels=None)
    anchor = Anchor.of(layers[0])
    for name, stored in loaded.results.items():
        kind = "labels" if _has_outlines(stored) else "image"
        if placement := anchor.place(root, _beside(_on_grid(stored), root), kind):
            options = placement.options | {"name": f"{name} - {loaded.name}"}
            options |= {"opacity": 1} if kind == "labels" else {"rgb": placement.is_rgb}
            layers.append(Layer.create(placement.to_layer(stored.data), options, kind))
            if isinstance(layers[-1], Labels):
                layers[-1].contour, layers[-1].editable = 1, False
                if stored.data.dtype == bool or stored.kind == "mask":  # label 1 is a dark brown
                    layers[-1].colormap = {None: "yellow", 0: "transparent"}
    return layers


def _has_outlines(stored: Stored) -> bool:
    return stored.kind == "labels" or stored.data.dtype in (bool, np.int32)


def _on_grid(stored: Stored) -> Image:
    spatial = spatial_axes(stored.axes)
    spacing = [stored.sizes.get(letter, 1.0) for letter in spatial]
    origin = [stored.origin.get(letter, 0.0) for letter in spatial]
    return Image(stored.data, stored.axes, spacing, origin, stored.unit)


def _beside(result: Image, root: Image) -> Image:
    """A run may give a file another calibration than its own, so the shapes decide if they can."""
    letters, own = spatial_axes(result.axes or ""), spatial_axes(root.axes or "")
    lengths, wanted = (dict(zip(one.axes or "", one.shape, strict=True)) for one in (result, root))
    is_same_grid = all(lengths[letter] == wanted.get(letter) for letter in letters)
    if not set(letters) <= set(own) or (result.unit == root.unit and not is_same_grid):
        return result
    sizes, starts = (dict(zip(own, one or (), strict=True)) for one in (root.spacing, root.origin))
    spacing = [sizes[letter] * wanted[letter] / lengths[letter] for letter in letters]
    origin = [starts[a] + (step - sizes[a]) / 2 for a, step in zip(letters, spacing, strict=True)]
    return Image(result.data, result.axes, spacing, origin, root.unit)


class Overlay:
    """Shows one image at a time in place of the user's layers, and puts those back afterwards."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.layers: list[Any] = []
        self._hidden: list[Any] = []
        self._before: tuple[Any, ...] | None = None

    def show(self, loaded: Loaded | None) -> None:
        session = self._session
        layers, camera = session.layers, session.camera
        if self._before is None:
            self._before = (session.dims.point, camera.center, camera.zoom)
        self._remove(old := self.layers)
        sliders = tuple([label.upper() for label in session.dims.axis_labels if layers])
        new = self.layers = layers_of(loaded, sliders) if loaded else []
        for layer in new:
            add_quietly(session, layer)
        for layer in [layer for layer in layers if layer.visible and layer not in new]:
            self._hidden.append(layer)
            layer.visible = False
        if new:
            show_volumes(session.dims, "".join(new[0].axis_labels))
            if not old or not np.array_equal(old[0].extent.world, new[0].extent.world):
                middle = new[0].data_to_world(np.array(new[0].data.shape[: new[0].ndim]) // 2)
                session.dims.point = (*session.dims.point[: -len(middle)], *middle)
                session.fit_view(new if new[0].ndim == session.dims.ndim else None)

    def clear(self) -> None:
        if self._before is None:
            return
        session, (point, center, zoom) = self._session, self._before
        self._remove(self.layers)
        for layer in self._hidden:
            layer.visible = True
        self.layers, self._hidden, self._before = [], [], None
        if len(point) == session.dims.ndim:
            session.dims.point = point
        session.camera.center, session.camera.zoom = center, zoom

    def _remove(self, layers: list[Any]) -> None:
        for layer in reversed(layers):
            if layer in self._session.layers:
                self._session.layers.remove(layer)
