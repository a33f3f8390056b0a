"""The layers that are no step's result, as the workflow's sources."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...execution.axes import spatial_axes
from ...execution.declaration.inputs import SmallImage
from ...workflow.graph import Workflow
from ...workflow.nodes import Node, Source, chain_of, file_of
from .channels import ChannelFamilies, axes_of_channel, joined, names_of_family
from .placement import Anchor
from .sources import guess_axes, image_of, kind_of, optics_of


@dataclass
class SourceLayer:
    """A source's layer.

    Attributes
    ----------
    axes
        What the user typed, if anything.
    stated
        The geometry that it was opened with. Its axes are None if they were only guessed.
    is_fitted
        Whether it has no voxel size, and is drawn with that of another layer.
    """

    layer: Any
    anchor: Anchor
    axes: str | None = None
    level: int = 0
    stated: dict[str, Any] = field(default_factory=dict)
    is_fitted: bool = False


class Mirror:
    """Reads layers into sources, and joins the channels of one file into a further source."""

    def __init__(self, workflow: Workflow) -> None:
        self.entries: dict[Source, SourceLayer] = {}
        self._workflow, self._families = workflow, ChannelFamilies()
        self._wholes: dict[Source, list[Any]] = {}  # and the plans that each was joined from

    def add(self, layer: Any) -> Source:
        source = self._workflow.add_source(layer.name)
        entry = self.entries[source] = SourceLayer(layer, Anchor.of(layer))
        open_layers = {one: other.layer for one, other in self.entries.items()}
        for channel in self._families.add(source, open_layers):
            self.read(channel, is_new_data=False)
        self.read(source, is_new_data=True)
        if source.image is not None:
            entry.stated = {k: v for k, v in vars(source.image).items() if k != "data"}
            entry.stated["axes"] = source.image.axes if "axes" in layer.metadata else None
            # A channel's layer lists the names of all its file's channels.
            entry.stated["channels"] = tuple(layer.metadata.get("channels") or ()) or None
        return source

    def remove(self, source: Source) -> None:
        del self.entries[source]
        self._workflow.remove_source(source)
        for other in [one for one in self._workflow.sources if one.lies_on is source]:
            if other.is_drawn:
                self._workflow.remove_source(other)
        self._join_channels()

    def axes_of(self, source: Source) -> str:
        entry = self.entries[source]
        return entry.axes or (axes_of_channel if source.channel_of else guess_axes)(entry.layer)

    def channels_of(self, source: Source) -> list[Source]:
        """The sources of its file, in their order there."""
        found = [other for other in self.entries if file_of(other) is file_of(source)]
        return sorted(found, key=lambda one: one.channel_of.index if one.channel_of else 0)

    def read(self, source: Source, is_new_data: bool) -> None:
        entry = self.entries[source]
        entry.anchor = Anchor.of(entry.layer)
        try:
            image = image_of(entry.layer, self.axes_of(source), entry.level)
            if (part := source.channel_of) is not None and "C" in (image.axes or ""):
                source.channel_of = None  # the user says that it has channels of its own
            elif part is not None:
                names = names_of_family(entry.layer, part.count)
                source.channel_of = replace(part, names=names)
                image = replace(image, channels=names[part.index :][:1]) if names else image
            channel = source.channel_of.index if source.channel_of else None
            source.optics = optics_of(entry.layer, channel)
            if is_new_data or source.image is None or repr(image) != repr(source.image):
                self._workflow.set_data(source, image, kind_of(entry.layer))
        except (TypeError, ValueError) as error:
            self._workflow.set_problem(source, str(error))
        self._join_channels()

    def fit_kernels(self) -> bool:
        """Draw each uncalibrated PSF at its image's voxel size. True if one was changed.

        At one unit a voxel it would dwarf the image. Only the layer's affine is set, which is no
        calibration, so results stay as they are.
        """
        calibrated = [one for one in self.entries if one.image and one.image.spacing]
        pairs: dict[Node, Node] = {}
        if calibrated:
            pairs = {one: calibrated[-1] for one in self.entries if "psf" in one.name.lower()}
        for step in self._workflow.steps:
            for name, value in step.settings.values.items():
                if isinstance(value, Node) and isinstance(
                    step.declaration.parameters.get(name), SmallImage
                ):
                    pairs[chain_of(value)[-1]] = chain_of(step)[-1]
        fitted = [
            self._fit(kernel, model) for kernel, model in pairs.items() if model in calibrated
        ]
        return any(fitted)

    def _fit(self, kernel: Any, model: Any) -> bool:
        if kernel not in self.entries or kernel.image is None or kernel.image.spacing:
            return False
        entry = self.entries[kernel]
        if entry.is_fitted or np.any(
            entry.layer.affine.affine_matrix != np.eye(entry.layer.ndim + 1)
        ):
            return False
        sizes = dict(zip(spatial_axes(model.image.axes), model.image.spacing, strict=True))
        scale = [sizes.get(letter, 1) for letter in kernel.image.axes[: entry.layer.ndim]]
        entry.is_fitted, entry.layer.affine = True, np.diag([*scale, 1.0])
        entry.layer.visible = False  # or it would pass for an object in the image's corner
        return True

    def _join_channels(self) -> None:
        for whole in {*self._wholes, *[file_of(one) for one in self.entries if one.channel_of]}:
            channels = self.channels_of(whole)
            if (plans := [channel.plan for channel in channels]) == self._wholes.get(whole):
                continue
            self._wholes[whole] = plans
            part = channels[0].channel_of if channels else None
            if part is None or len(channels) < part.count:
                del self._wholes[whole]
                if whole in self._workflow.sources:
                    self._workflow.remove_source(whole)
            elif (image := joined(channels)) is not None:
                whole.lies_on = channels[0]
                whole.optics = optics_of(self.entries[channels[0]].layer, None)
                self._workflow.include(whole, image)
            else:
                self._workflow.set_problem(whole, "Its channels differ in axes, shape or dtype.")
