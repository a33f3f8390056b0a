"""The layers that show one step: its complete result, and a preview while that is out of date."""

import gc
import time
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Image, Labels

from ...workflow.nodes import Node, Outcome, Step
from ...workflow.worker import PATIENCE_SECONDS
from ..private import forget_history, insert_lightly
from .appearance import copy_looks, make_layer, mark_as_preview, set_limits, suitable_limits
from .markers import make_markers, marker_type, update_markers
from .placement import Anchor, Placement

OUT_OF_DATE, PREVIEW, OLD_PREVIEW = " (out of date)", " (preview)", " (preview, out of date)"
SWITCHED_OFF = " (off)"
_MOST_UNCOLLECTED_BYTES = 2**24


def plain_name(name: str) -> str:
    for mark in (OUT_OF_DATE, PREVIEW, OLD_PREVIEW, SWITCHED_OFF):
        name = name.replace(mark, "")
    return name


def _remove_quickly(layers: Any, layer: Any) -> None:
    """Without the full garbage collection that napari asks for, which takes a quarter second."""
    with ExitStack() as stack:
        if not gc.get_freeze_count():
            gc.freeze()
            stack.callback(gc.unfreeze)
        layers.remove(layer)


class Slot:
    """One layer, updated in place for as long as its type can stay."""

    def __init__(self, is_preview: bool) -> None:
        self.is_preview = is_preview
        self.layer: Any = None
        self.outcome: Outcome | None = None
        self.placement: Placement | None = None
        self.name = ""
        self._plane: Any = None
        self._limits: tuple[float, ...] | None = None  # as last set here, not by the user

    def show(
        self, outcome: Outcome, placement: Placement, layers: Any, model: Any, at: int
    ) -> None:
        """`model` is a layer to look like, and `at` the place in `layers` for a new layer."""
        last = self.outcome
        if self.is_preview and self.layer is not None and not self.layer.bounding_box.visible:
            mark_as_preview(self.layer)  # a turn after it was added, since both are slow
        if last is not None and last.value is outcome.value:
            self.move(placement)
            return
        if self.layer is not None and not self._can_hold(outcome, placement):
            model, at = self.layer, layers.index(self.layer)
            self.remove(layers)
        if self.layer is None:
            self._create(outcome, placement, layers, model, at)
        else:
            self._update(outcome, placement)
            if last is None or last.key != outcome.key or outcome.key is None:
                self._fit_contrast(outcome)  # for new values only, not for each new plane
        self.outcome = outcome
        image = outcome.image  # for whoever saves or duplicates the layer
        self.layer.metadata.update(
            axes=placement.axes, channels=image.channels, interval=image.interval
        )
        if self.is_preview:
            self.layer.editable = False
        elif isinstance(self.layer, Labels):
            forget_history(self.layer)  # else undoing old paint would write into the new result

    def take_over(self, other: "Slot", layers: Any) -> None:
        """Look as the other layer did, and be selected if it was."""
        copy_looks(other.layer, self.layer, ("blending", "opacity", "visible"))
        if isinstance(self.layer, Image) and isinstance(other.layer, Image) and self.outcome:
            set_limits(self.layer, other.layer.contrast_limits)
            self._limits = other._limits
            self._fit_contrast(self.outcome)
        if layers.selection.active is other.layer:
            layers.selection.active = self.layer

    def take_layer_of(self, other: "Slot") -> None:
        """The next `show` puts this slot's pixels into it."""
        self.layer, self.placement, self._limits = other.layer, other.placement, other._limits
        self.name = other.name
        other.remove([])
        self.layer.editable = not self.is_preview
        mark_as_preview(self.layer, self.is_preview)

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
            self.layer.name = name
        self.name = name

    def remove(self, layers: Any) -> None:
        layer, self.layer, self.outcome, self.placement = self.layer, None, None, None
        plane, self._plane = self._plane, None
        if layer is not None and layer in layers:
            is_small = plane is not None and plane.nbytes <= _MOST_UNCOLLECTED_BYTES
            (_remove_quickly if is_small else type(layers).remove)(layers, layer)

    def _can_hold(self, outcome: Outcome, placement: Placement) -> bool:
        assert self.placement is not None
        forms = [(len(p.axes), p.is_rgb) for p in (placement, self.placement)]
        if not outcome.kind.has_pixels:
            wanted = marker_type(outcome.value, outcome.kind, placement)
            return forms[0] == forms[1] and isinstance(self.layer, wanted)
        return forms[0] == forms[1] and isinstance(self.layer, Image) == (
            outcome.kind.layer == "image"
        )

    def _data(self, outcome: Outcome, placement: Placement) -> Any:
        if not self.is_preview:
            return placement.to_layer(outcome.value)
        # The plane stands at every position, so that it stays up while the next is computed.
        self._plane = outcome.value.copy()
        return placement.to_layer(np.broadcast_to(self._plane, outcome.image.shape))

    def _update(self, outcome: Outcome, placement: Placement) -> None:
        if not outcome.kind.has_pixels:
            update_markers(self.layer, outcome.value, outcome.kind, placement)
            self.move(placement)
            return
        forms = [
            (o.value.shape, o.value.dtype, o.image.shape) for o in (outcome, self.outcome) if o
        ]
        if self._plane is not None and placement is self.placement and forms[0] == forms[-1]:
            np.copyto(self._plane, outcome.value)
            self.layer.refresh(extent=False)  # which is much quicker than setting the data
        else:
            self.layer.data = self._data(outcome, placement)
            self.move(placement)

    def _fit_contrast(self, outcome: Outcome) -> None:
        if outcome.kind == "image" and tuple(self.layer.contrast_limits) == self._limits:
            set_limits(self.layer, suitable_limits(outcome.value, self._limits))
            self._limits = tuple(self.layer.contrast_limits)

    def _create(
        self, outcome: Outcome, placement: Placement, layers: Any, model: Any, at: int
    ) -> None:
        if outcome.kind.has_pixels:
            data = self._data(outcome, placement)
            self.layer = make_layer(data, outcome.kind, placement, model, outcome.value)
        else:
            self.layer = make_markers(outcome.value, outcome.kind, placement, model)
        self.layer.name, self.placement = self.name, placement
        self._limits = tuple(getattr(self.layer, "contrast_limits", ()))
        insert_lightly(layers, at, self.layer)


class Waits(NamedTuple):
    """What is about to happen to a step."""

    for_preview: bool
    for_quick_result: bool
    for_more_edits: bool
    for_result_at_rest: bool


class StepLayers:
    """Brings a step's layers in line with its state.

    Attributes
    ----------
    is_dismissed
        The user deleted the layer, but steps below still need the result.
    is_passing, is_away
        It has a layer only while it is looked at; and it is not looked at now.
    covered
        The input whose layer was hidden when this one's appeared.
    refused_preview
        The key of a plan whose preview the user deleted.
    """

    def __init__(self, step: Step) -> None:
        self.step = step
        self.result, self.preview = Slot(is_preview=False), Slot(is_preview=True)
        self.anchor: Anchor | None = None
        self.is_dismissed = self._is_previewing = self._is_lent = False
        self.is_passing = self.is_away = False
        self.refused_preview: Any = None
        self.is_new = True
        self.covered: Node | None = None
        self._stale_since: float | None = None

    @property
    def front(self) -> Any:
        """The layer that stands for the step now, if any."""
        return self.preview.layer if self._is_previewing else self.result.layer

    @property
    def wants_preview(self) -> bool:
        wanted = self.step.wanted
        is_unwanted = self.is_dismissed or self.is_away
        if wanted is None or is_unwanted or wanted.key == self.refused_preview:
            return False
        return self.front is None or bool(self.front.visible)

    def update(self, layers: Any, model: Any, at: int, waits: Waits) -> bool:
        """Show what the step has. True if a mark is due later, unless news comes first."""
        is_waiting, is_soon = waits.for_preview, waits.for_quick_result
        step, now = self.step, time.monotonic()
        is_overdue = self._stale_since is not None and now - self._stale_since >= PATIENCE_SECONDS
        has_preview = step.preview is not None and not step.is_complete
        # Adding a layer is slow in napari, so a preview gets none if the result is about to arrive.
        has_preview &= self.preview.layer is not None or is_overdue or not is_soon
        shown = step.preview if has_preview else step.result
        if shown is not None and shown not in (self.result.outcome, self.preview.outcome):
            self._stale_since, is_overdue = None, False
        is_interim = has_preview and shown is not None and shown.key is None
        is_stale = not is_interim and (not step.answers(shown) or (has_preview and is_waiting))
        self._stale_since = (self._stale_since or now) if is_stale else None
        is_marked = is_stale and (is_overdue or not (is_waiting or is_soon))
        self._lend(has_preview and waits.for_result_at_rest, waits.for_more_edits)
        is_first_result = self.result.layer is None and self._place(step.result) is not None
        if is_first_result and self._is_previewing and not (has_preview or self.is_dismissed):
            self.result.take_layer_of(self.preview)  # which saves adding one and removing one
            self._is_lent = self._is_previewing = False
        self.result.rename(step.name + (OUT_OF_DATE if is_marked or has_preview else ""))
        if has_preview:
            self.preview.rename(step.name + (OLD_PREVIEW if is_marked else PREVIEW))
        if not self.is_dismissed:
            if not self._is_lent:
                self._show_result(layers, model, at)
            if has_preview:
                self._show_preview(layers, model, at)
        if not has_preview or self.is_dismissed:
            self.end_preview(layers, keep_layer=waits.for_more_edits and not self.is_dismissed)
        return is_stale and not is_marked

    def switch_off(self, layers: Any) -> None:
        self._lend(False, False)
        if self.result.layer is not None:
            self._show_result(layers, None, len(layers))
        self.end_preview(layers)
        self.result.rename(self.step.name + SWITCHED_OFF)

    def forget_preview(self) -> None:
        """The user deleted it."""
        if self._is_previewing and self.result.layer is not None:
            self.result.layer.visible = self.preview.layer.visible
        self._is_previewing = self._is_lent = False
        self.preview.remove([])

    def end_preview(self, layers: Any, keep_layer: bool = False) -> None:
        """Show the result again. A drag that passes the result's values will need the layer."""
        if self._is_previewing and self.result.layer is not None:
            self.result.take_over(self.preview, layers)
            self.preview.layer.visible = self._is_previewing = False
        if self._is_previewing or not keep_layer:
            self._is_previewing = False
            self.preview.remove(layers)

    def remove(self, layers: Any) -> None:
        self._is_previewing = self._is_lent = False
        self.preview.remove(layers)
        self.result.remove(layers)

    def put_away(self, layers: Any) -> None:
        """The step keeps its pixels, so there is no garbage to collect."""
        if self.result.layer is not None:
            _remove_quickly(layers, self.result.layer)
        self.remove(layers)
        self.is_new = True

    def _lend(self, is_brief: bool, is_dragging: bool) -> None:
        """Show a drag's previews in the result's layer, if the result will follow by itself.

        Adding a layer for them would stall the drag, for a tenth of a second or more.
        """
        can_lend = self.preview.layer is None and isinstance(self.result.layer, Image | Labels)
        if self._is_lent and not is_brief:
            self.result.take_layer_of(self.preview)
            self._is_lent = self._is_previewing = False
        elif is_brief and is_dragging and can_lend:
            self.preview.take_layer_of(self.result)
            self._is_lent = self._is_previewing = True

    def _place(self, outcome: Outcome | None) -> Placement | None:
        if outcome is None or self.anchor is None or outcome.kind.layer is None:
            return None
        if outcome.kind.has_pixels and not np.size(outcome.value):
            return None
        return self.anchor.place(outcome.root, outcome.image, outcome.kind)

    def _show_result(self, layers: Any, model: Any, at: int) -> None:
        outcome = self.step.result
        if outcome is not None and (placement := self._place(outcome)):
            if self._is_previewing:
                model, at = self.preview.layer, layers.index(self.preview.layer)
            self.result.show(outcome, placement, layers, model, at)

    def _show_preview(self, layers: Any, model: Any, at: int) -> None:
        outcome, result = self.step.preview, self.result.layer
        if outcome is None or not (placement := self._place(outcome)):
            return
        is_new, self._is_previewing = not self._is_previewing, True
        if result is not None:
            model, at = result, layers.index(result) + 1
        self.preview.show(outcome, placement, layers, model, at)
        if is_new and result is not None:
            self.preview.take_over(self.result, layers)
            result.visible = False
