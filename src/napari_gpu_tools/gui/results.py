"""The layers that show one step: its complete result, and a preview while that is out of date."""

import time
from typing import Any

import numpy as np
from napari.layers import Image, Labels

from ..workflow.nodes import Outcome, Step
from ..workflow.worker import PATIENCE_SECONDS
from .appearance import copy_looks, make_layer, mark_as_preview, set_limits, suitable_limits
from .placement import Anchor, Placement

OUT_OF_DATE, PREVIEW, OLD_PREVIEW = " (out of date)", " (preview)", " (preview, out of date)"


def plain_name(name: str) -> str:
    for mark in (OUT_OF_DATE, PREVIEW, OLD_PREVIEW):
        name = name.replace(mark, "")
    return name


class Slot:
    """One layer, updated in place for as long as its type can stay."""

    def __init__(self, is_preview: bool) -> None:
        self.is_preview = is_preview
        self.layer: Any = None
        self.outcome: Outcome | None = None
        self.placement: Placement | None = None
        self.name = ""
        self._limits: tuple[float, ...] | None = None  # as last set here, not by the user

    def show(
        self, outcome: Outcome, placement: Placement, layers: Any, model: Any, at: int
    ) -> None:
        """`model` is a layer to look like, and `at` the place in `layers` for a new layer."""
        if self.outcome is not None and self.outcome.value is outcome.value:
            self.move(placement)
            return
        data = outcome.value
        if self.is_preview:
            # The plane stands at every position, so that it stays up while the next is computed.
            data = np.broadcast_to(data, outcome.image.shape)
        data = placement.to_layer(data)
        if self.layer is not None and not self._can_hold(outcome, placement):
            model, at = self.layer, layers.index(self.layer)
            self.remove(layers)
        if self.layer is None:
            self._create(data, outcome, placement, layers, model, at)
        else:
            self.layer.data = data
            self.move(placement)
            if outcome.kind == "image" and tuple(self.layer.contrast_limits) == self._limits:
                set_limits(self.layer, suitable_limits(outcome.value, self._limits))
                self._limits = tuple(self.layer.contrast_limits)
        self.outcome = outcome
        if self.is_preview:
            self.layer.editable = False
        elif isinstance(self.layer, Labels):
            self.layer._reset_history()  # else undoing old paint would write into the new result

    def move(self, placement: Placement) -> None:
        if self.placement is not None and placement is not self.placement:
            if len(placement.axes) != len(self.placement.axes):
                return
            for name, value in placement.options.items():
                if not np.array_equal(value, self.placement.options[name]):
                    setattr(self.layer, name, value)
        self.placement = placement

    def pixels(self) -> Any:
        """The layer's data as the steps below expect it, unless it has gained or lost axes."""
        if not (self.placement and self.outcome) or self.layer.data.ndim != len(
            self.placement.axes
        ):
            return None
        pixels = self.placement.to_array(np.asarray(self.layer.data))
        is_mask = self.outcome.kind == "mask" and pixels.dtype == np.uint8
        return pixels.view(bool) if is_mask else pixels

    def rename(self, name: str) -> None:
        if self.layer is not None and name != self.name:
            self.layer.name = self.name = name

    def remove(self, layers: Any) -> None:
        layer, self.layer, self.outcome, self.placement = self.layer, None, None, None
        if layer is not None and layer in layers:
            layers.remove(layer)

    def _can_hold(self, outcome: Outcome, placement: Placement) -> bool:
        assert self.placement is not None
        forms = [(len(p.axes), p.is_rgb) for p in (placement, self.placement)]
        return forms[0] == forms[1] and isinstance(self.layer, Image) == (outcome.kind == "image")

    def _create(
        self, data: Any, outcome: Outcome, placement: Placement, layers: Any, model: Any, at: int
    ) -> None:
        self.layer = make_layer(data, outcome.kind, placement, model, outcome.value)
        self.layer.name, self.placement = self.name, placement
        self._limits = tuple(getattr(self.layer, "contrast_limits", ()))
        if self.is_preview:
            mark_as_preview(self.layer)
        selected = list(layers.selection)
        layers.insert(at, self.layer)
        if selected:
            layers.selection.clear()
            layers.selection.update(selected)


class StepLayers:
    """Brings a step's layers in line with its state.

    Attributes
    ----------
    is_dismissed
        The user deleted the layer, but steps below still need the result.
    refused_preview
        The key of a plan whose preview the user deleted.
    """

    def __init__(self, step: Step) -> None:
        self.step = step
        self.result, self.preview = Slot(is_preview=False), Slot(is_preview=True)
        self.anchor: Anchor | None = None
        self.is_dismissed = False
        self.refused_preview: Any = None
        self._stale_since: float | None = None

    @property
    def front(self) -> Any:
        """The layer that stands for the step now, if any."""
        return self.result.layer if self.preview.layer is None else self.preview.layer

    @property
    def wants_preview(self) -> bool:
        wanted = self.step.wanted
        if wanted is None or self.is_dismissed or wanted.key == self.refused_preview:
            return False
        return self.front is None or bool(self.front.visible)

    def update(self, layers: Any, model: Any, at: int, is_waiting: bool) -> bool:
        """Show what the step has. True if a mark is due later, unless news comes first."""
        step, before = self.step, (self.result.outcome, self.preview.outcome)
        has_preview = step.preview is not None and not step.is_complete and not step.problem
        shown = step.preview if has_preview else step.result
        if shown is not None and not any(shown is outcome for outcome in before):
            self._stale_since = None
        is_interim = has_preview and shown is not None and shown.key is None
        is_stale = not (step.answers(shown) or is_interim) or (has_preview and is_waiting)
        now = time.monotonic()
        self._stale_since = (self._stale_since or now) if is_stale else None
        is_marked = self._stale_since is not None and (
            not is_waiting or now - self._stale_since >= PATIENCE_SECONDS
        )
        self.result.rename(step.name + (OUT_OF_DATE if is_marked or has_preview else ""))
        self.preview.rename(step.name + (OLD_PREVIEW if is_marked else PREVIEW))
        self.result.name = self.result.name if self.result.layer is not None else step.name
        if self.preview.layer is None:
            self.preview.name = step.name + PREVIEW
        if not self.is_dismissed:
            self._show_result(layers, model, at)
            if has_preview:
                self._show_preview(layers, model, at)
        if not has_preview or self.is_dismissed:
            self.end_preview(layers)
        return is_stale and not is_marked

    def end_preview(self, layers: Any) -> None:
        preview, result = self.preview.layer, self.result.layer
        if preview is not None and result is not None:
            copy_looks(preview, result, ("blending", "opacity", "visible"))
            if layers.selection.active is preview:
                layers.selection.active = result
        self.preview.remove(layers)

    def remove(self, layers: Any) -> None:
        self.preview.remove(layers)
        self.result.remove(layers)

    def _place(self, outcome: Outcome | None) -> Placement | None:
        if outcome is None or self.anchor is None or not np.size(outcome.value):
            return None
        has_pixels = outcome.kind in ("image", "mask", "labels")
        return self.anchor.place(outcome.root, outcome.image, outcome.kind) if has_pixels else None

    def _show_result(self, layers: Any, model: Any, at: int) -> None:
        outcome = self.step.result
        if outcome is not None and (placement := self._place(outcome)):
            if self.preview.layer is not None:
                model, at = self.preview.layer, layers.index(self.preview.layer)
            self.result.show(outcome, placement, layers, model, at)

    def _show_preview(self, layers: Any, model: Any, at: int) -> None:
        outcome, result = self.step.preview, self.result.layer
        if outcome is None or not (placement := self._place(outcome)):
            return
        is_new = self.preview.layer is None
        if result is not None:
            model, at = result, layers.index(result) + 1
        self.preview.show(outcome, placement, layers, model, at)
        if is_new and result is not None:
            copy_looks(result, self.preview.layer, ("opacity", "visible"))
            result.visible = False
