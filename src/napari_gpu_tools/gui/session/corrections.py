"""The user's corrections to a source, written to its layer and to those of its other channels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from ...execution import Image
from ...execution.axes import SPATIAL_LETTERS, check_spacing, spatial_axes
from ...execution.declaration.positions import channel_choice
from ...workflow.nodes import Settings, Source, Step, file_of
from ...workflow.units import has_sizes, starts_in_units
from ..private import opened_from
from .session import Session
from .splitting import SPLIT_KEY, channel_layers, channel_name


def file_image(source: Source) -> Image | None:
    """The geometry of the source's file, which has a C axis if the source is one channel."""
    if source.image is not None and source.channel_of is not None:
        return source.channel_of.whole_image(source.image)
    return source.image


def correct_axes(session: Session, source: Source, axes: str) -> None:
    with _correcting(session, source, "axes"):
        for channel in session.channels_of(source):
            session.set_axes(channel, axes)


def correct_voxel_size(session: Session, source: Source, sizes: Any, unit: str | None) -> None:
    """Labels that were painted on it follow, so that they stay in place."""
    assert source.image is not None
    letters = spatial_axes(source.image.axes or "")
    wanted = dict(zip(letters, check_spacing(sizes, letters, "The voxel size"), strict=True))
    layer = session.layer_of(source)
    painted = [
        other
        for other, entry in session.source_layers.items()
        if isinstance(entry.layer, Labels) and other is not source and _overlays(entry.layer, layer)
    ]
    steps, was_calibrated = session.dims.current_step, source.is_calibrated
    with _correcting(session, source, "spacing", "unit"):
        for one in (*session.channels_of(source), *painted):
            _calibrate(session, one, wanted, unit)
    # Measurements that had only pixels to go by get the new unit. Sizes in pixels stay as typed.
    for step in [] if was_calibrated else list(session.workflow.steps):
        is_ours = file_of(session.root_of(step)) is file_of(source)
        is_measured = starts_in_units(step.declaration, step.settings.source)
        if is_ours and is_measured and not has_sizes(step.declaration):
            session.workflow.edit(step, replace(step.settings, in_units=True))
    session.update()  # so that the results are in their new places before the view is fitted
    session.dims.current_step = steps
    session.fit_view()


def correct_interval(session: Session, source: Source, seconds: Any) -> None:
    assert source.image is not None
    interval = replace(source.image, interval=seconds).interval  # which checks it
    with _correcting(session, source, "interval"):
        for channel in session.channels_of(source):
            layer, at = session.layer_of(channel), session.axes_of(channel).index("T")
            if interval and "[time]" in layer.units[at].dimensionality:
                scale = np.array(layer.scale)
                scale[at] = interval / (1 * layer.units[at]).to("s").magnitude
                layer.scale = scale
            layer.metadata = layer.metadata | {"interval": interval}


def correct_channel_names(session: Session, source: Source, names: Any) -> None:
    """Steps that chose a channel by its name keep that channel."""
    old = file_image(source)
    assert old is not None
    new = replace(old, channels=names).channels  # which checks them
    with _correcting(session, source, "channels"):
        for channel in session.channels_of(source):
            layer = session.layer_of(channel)
            layer.metadata = layer.metadata | {"channels": new}
            if SPLIT_KEY in layer.metadata:
                layer.name = channel_name(layer.metadata)
    for step in session.workflow.below([file_of(source)]):
        renamed = {name: channel_choice(new, at) for at, name in enumerate(old.channels or ())}
        if (name := step.settings.channel) in renamed:
            session.workflow.edit(step, replace(step.settings, channel=renamed[str(name)]))
        if isinstance(name := step.settings.values.get("channel"), str) and name in renamed:
            session.workflow.set_values(step, channel=renamed[name])


def split_channels(session: Session, source: Source) -> None:
    """Replace its layer with one for each channel. The steps go on, on the same pixels."""
    workflow, layer, image = session.workflow, session.layer_of(source), source.image
    assert image is not None
    axes = session.axes_of(source)
    if painted := [step.name for step in workflow.below([source]) if step.is_painted]:
        raise ValueError(f"Splitting would lose your painting on {painted[0]}. Save that first.")
    point = np.delete(session.dims.point[-layer.ndim :], axes.index("C"))
    stated = session.source_layers[source].stated
    with opened_from(layer.source.path):
        parts = [Layer.create(*data) for data in channel_layers(layer, axes, image.channels)]
    with session.replacing(source, parts) as channels:
        whole, changed = file_of(channels[0]), dict[Step, Settings]()
        whole.corrected = source.corrected
        for channel in channels:  # what the file says, and not what its layer has become
            own_axes = stated.get("axes") and stated["axes"].replace("C", "")
            session.source_layers[channel].stated = stated and stated | {"axes": own_axes}
        for step in workflow.readers_of(source):
            settings = step.settings.without(source, Settings(whole))
            if step.settings.source is source and (chosen := settings.channel) is not None:
                index = (image.channels or ()).index(chosen) if isinstance(chosen, str) else chosen
                settings = replace(settings, source=channels[index], channel=None)
            changed[step] = settings
        workflow.rewire(changed)
    session.dims.point = (*session.dims.point[: -len(point)], *point)
    session.layers.selection.active = parts[0]
    session.fit_view()


def _calibrate(session: Session, source: Source, sizes: dict[str, float], unit: str | None) -> None:
    entry = session.source_layers[source]
    layer = entry.layer
    scale, translate, units = list(layer.scale), list(layer.translate), list(layer.units)
    for at, letter in enumerate(session.axes_of(source)):
        if letter in SPATIAL_LETTERS and letter in sizes:
            translate[at] *= sizes[letter] / abs(scale[at])
            scale[at], units[at] = np.copysign(sizes[letter], scale[at]), unit or "pixel"
    if entry.is_fitted:
        layer.affine, entry.is_fitted = np.eye(layer.ndim + 1), False
    layer.scale, layer.translate, layer.units = scale, translate, units


def _overlays(labels: Any, layer: Any) -> bool:
    is_as_wide = labels.level_shapes[0][-2:].tolist() == layer.level_shapes[0][-2:].tolist()
    return bool(is_as_wide and np.array_equal(labels.scale[-2:], layer.scale[-2:]))


@contextmanager
def _correcting(session: Session, source: Source, *names: str) -> Iterator[None]:
    """Note whether these now overrule the file, rather than fill in what it lacks."""
    stated = session.source_layers[source].stated
    yield
    if stated and (whole := file_image(source)) is not None:
        now = vars(source.image) | {"channels": whole.channels}
        pairs = [(stated[name], now[name]) for name in names]
        overrules = pairs[0][0] is not None and any(old != new for old, new in pairs)
        file = file_of(source)
        file.corrected = file.corrected.union(names) if overrules else file.corrected - set(names)
        session.workflow.notify("edited", source)
