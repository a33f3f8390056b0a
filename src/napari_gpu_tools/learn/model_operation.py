"""What the operations that apply a model share: its parameter, and whether it suits the image."""

import math
from collections.abc import Mapping
from typing import Any, TypeVar

from ..execution import Box, Layout, Operation
from ..execution.axes import spatial_axes
from ..execution.cautions import is_known, is_same_voxel, voxel_text
from ..execution.declaration.parameters import REQUIRED, Context, Parameter
from ..execution.units import micrometres_in
from .model import Model

CHANNEL_LETTERS = "CS"  # S holds the colours of an RGB file
Kind = TypeVar("Kind", bound=Model)


class ModelInput(Parameter[Kind]):
    """A model of one kind. Workflows and scripts save it beside them."""

    annotation = "Model"
    verb = "Train or open"

    def __init__(self, kind: type[Kind], doc: str, default: Any = REQUIRED) -> None:
        super().__init__(default, doc)
        self.kind = kind

    @property
    def allowed(self) -> str:
        return f"a {self.kind.noun}, from train_{self.kind.kind} or load_model"

    def check(self, value: Any, call: Context) -> Kind:
        if not isinstance(value, self.kind):
            raise self.refusal(value, ValueError if isinstance(value, Model) else TypeError)
        return value


class ModelOperation(Operation):
    """A frame has all its channels, and then the spatial axes that the model takes."""

    uses_calibration = True

    model: Any

    @classmethod
    def axes_together(cls, axes: str, values: Mapping[str, Any]) -> str:
        spatial, wanted = spatial_axes(axes), getattr(values.get("model"), "axes", None)
        return channel_axes(axes) + (spatial[1:] if spatial == f"Z{wanted}" else spatial)

    def prepare(self) -> None:
        model, source = self.model, self.source
        self._leading = len(channel_axes(source.axes))
        self._grid = source.shape[self._leading :]
        count = math.prod(source.shape[: self._leading])
        if (spatial := spatial_axes(source.axes)) != model.axes:
            raise ValueError(
                f"The model takes the spatial axes {model.axes}, but the image has {spatial}. If "
                "that is not what its axes are, name them, as in axes='YXC'."
            )
        if count != model.channel_count:
            raise ValueError(
                f"The model takes {_channels(model.channel_count, model.channels)}, but the image "
                f"has {_channels(count, source.channels)}. Select those that it was trained on, or "
                "train another."
            )
        self._voxel = voxel_of(source, self.given_spacing, model.unit)

    def cautions(self) -> list[str]:
        model, names, found = self.model, self.source.channels, []
        if model.channels and names and model.channels != names:
            found.append(
                f"The model was trained on the channels {list(model.channels)}, but the image has "
                f"{list(names)}. They are taken by position, not by name."
            )
        if model.spacing and self._voxel and not is_same_voxel(self._voxel, model.spacing):
            found.append(
                f"The model was trained on voxels of {voxel_text(model.spacing, model.unit)}, but "
                f"the image's are {voxel_text(self._voxel, model.unit)}. Check the result."
            )
        return found

    def _with_channels(self, spatial: Box) -> Box:
        return spatial.after(Box.whole(self.source.shape[: self._leading]))

    def _spatial(self, box: Box) -> Box:
        return Box(box.start[-len(self._grid) :], box.stop[-len(self._grid) :])


def channel_axes(axes: str) -> str:
    return "".join([letter for letter in CHANNEL_LETTERS if letter in axes])


def voxel_of(
    frame: Layout, given: tuple[float, ...] | None, unit: str | None
) -> tuple[float, ...] | None:
    """A frame's voxel size, in `unit` if both are units of length. None if it is not calibrated."""
    spacing = given or frame.spacing
    if spacing is None or not is_known(spacing, frame.unit):
        return None
    own, wanted = micrometres_in(frame.unit), micrometres_in(unit)
    factor = own / wanted if own and wanted else 1
    return tuple([step * factor for step in spacing[-len(spatial_axes(frame.axes)) :]])


def _channels(count: int, names: tuple[str, ...] | None) -> str:
    return f"{count} channel{'s' * (count != 1)}{f' {list(names)}' if names else ''}"
