"""Applying a recipe to a layer, as live steps that can be tuned further."""

from typing import Any

import numpy as np
from napari import layers

from ...execution import DECLARATIONS, Image
from ...execution.axes import SPATIAL_LETTERS, spatial_axes
from ...execution.declaration.inputs import Input as InputParameter
from ...execution.image import channel_count
from ...io.units import micrometres_in, scaled
from ...ops.transform.select import Select
from ...workflow.nodes import Node, Settings, Source, file_of
from ...workflow.plans import replaced
from ...workflow.recording.recipe import OF_INPUT, Call, Input, Recipe, Reference
from ..session import Session

_NEEDS = {"C": "channels", "T": "frames over time"}


def apply_recipe(session: Session, recipe: Recipe, node: Node) -> list[str]:
    """Add the recipe's steps below `node` and run them. Returns warnings."""
    return _calibrate_file(session, recipe, node) + _add_steps(session, recipe, node)


def apply_starter(
    session: Session, recipe: Recipe, node: Node, channel: int | str | None
) -> list[str]:
    """As `apply_recipe`, but steps that are not saved have a layer only while they are looked at.

    A starter for a single channel reads `channel`, if one is chosen.
    """
    notes, before = _calibrate_file(session, recipe, node), list(session.workflow.steps)
    plan = file_of(node).plan or node.plan
    for letter, need in _NEEDS.items():
        if plan is not None and letter in recipe.input.axes and letter not in plan.axes:
            raise ValueError(
                f"This workflow needs {need} ({letter}), but the axes of {node.name!r} are "
                f"{plan.axes}. If those are wrong, correct them above."
            )
    if channel is not None and "C" not in recipe.input.axes:
        node = session.workflow.add_step(Select, Settings(node, {"channel": channel}))
    notes += _add_steps(session, recipe, node)
    for step in session.workflow.steps:
        session.step_layers[step].is_passing |= step not in before and not step.is_saved
    return notes


def _calibrate_file(session: Session, recipe: Recipe, node: Node) -> list[str]:
    tops = [top for top in session.source_layers if file_of(top) is file_of(node)]
    return [note for top in tops for note in _calibrate(session, recipe, top)]


def _add_steps(session: Session, recipe: Recipe, node: Node) -> list[str]:
    notes: list[str] = []
    if node.plan is None or not node.plan.has_pixels:
        raise ValueError(f"{node.name!r} cannot be used. {node.problem or ''}")
    if recipe.input.unit not in (None, node.plan.image.unit) and _follows_calibration(recipe):
        raise ValueError(
            f"The workflow's sizes are in {recipe.input.unit}, but {node.name!r} is not. Apply it "
            "to the layer at the top of that chain, or give that layer those units."
        )
    # A recipe for a file with channels reads them all, though each is a layer of its own.
    reads_all = "C" in recipe.input.axes and file_of(node).plan is not None
    nodes = {recipe.input.name: file_of(node) if reads_all else node}

    def node_named(name: str) -> Node:
        if name not in nodes:
            nodes[name] = _add_layer(session, name, recipe.fixed[name])
        return nodes[name]

    steps = []
    for call in recipe.calls:
        if sibling := _sibling_layer(session, recipe, call, node):
            nodes[call.name] = sibling
            continue
        declaration, values = DECLARATIONS[call.operation], dict(call.values)
        source = node if call.input is None else node_named(call.input)
        for name, value in call.values.items():
            takes_layer = isinstance(declaration.parameters[name], InputParameter)
            if isinstance(value, Reference) and value.name in recipe.fixed and not takes_layer:
                values[name] = recipe.fixed[value.name].data
        values = replaced(values, Reference, lambda reference: node_named(reference.name))
        grid = None
        if call.calibration is not None:
            axes = source.plan.axes if source.plan else recipe.input.axes
            blank = Image(np.zeros((1,) * len(axes), np.uint8), axes, *call.calibration)
            grid = _add_layer(session, f"Grid of {call.name}", blank)
        settings = Settings(
            source, values, _is_in_units(call, source, notes), grid, output=call.output
        )
        step = nodes[call.name] = session.workflow.add_step(declaration, settings, name=call.name)
        step.is_saved = call.saved
        steps.append(step)
    for step in steps:
        session.run(step)
    return notes


def _sibling_layer(session: Session, recipe: Recipe, call: Call, node: Node) -> Source | None:
    """Where `node` is one channel of a split file: the layer of the channel that `call` selects."""
    is_pick = (call.operation, call.input, *call.values) == (
        Select.name,
        recipe.input.name,
        "channel",
    )
    if not (is_pick and isinstance(node, Source) and node.channel_of):
        return None
    for source in session.source_layers:
        if (part := source.channel_of) is not None and part.whole is node.channel_of.whole:
            names = part.names or recipe.input.channels or ()
            if call.values["channel"] in (part.index, *names[part.index : part.index + 1]):
                return source
    return None


def _follows_calibration(recipe: Recipe) -> bool:
    return any(call.spacing == OF_INPUT for call in recipe.calls)


def _is_in_units(call: Call, source: Node, notes: list[str]) -> bool:
    """A live step has sizes in pixels or in its input's units, and no spacing of its own."""
    if call.spacing is None or call.spacing == OF_INPUT:
        return call.spacing is not None and (source.plan is None or source.is_calibrated)
    if source.plan is None or source.plan.image.spacing == call.spacing:
        return True
    if set(call.spacing) != {1}:
        notes.append(
            f"{call.name!r} was recorded for a voxel size of {call.spacing}, and now follows the "
            "layer's. Check its sizes."
        )
    return set(call.spacing) != {1}


def _calibrate(session: Session, recipe: Recipe, source: Source) -> list[str]:
    """Give the layer what a batch would give its file: the recorded axes, spacing and unit."""
    recorded, entry, notes = recipe.input, session.source_layers[source], []
    layer = entry.layer
    is_named = entry.axes or "axes" in layer.metadata or layer.axis_labels[0][:1].isalpha()
    axes = session.axes_of(source)
    if not is_named and len(axes) == len(recorded.axes) and axes != recorded.axes:
        session.set_axes(source, recorded.axes)
        notes.append(f"{layer.name!r} names no axes, so it is taken to be {recorded.axes}.")
    image, names = source.image, recorded.channels
    if (
        image
        and names
        and not image.channels
        and len(names) == channel_count(image.axes, image.shape)
    ):
        layer.metadata = layer.metadata | {"channels": names}
        notes.append(
            f"{layer.name!r} names no channels, so they are taken to be {', '.join(names)}."
        )
    if image is None or recorded.spacing is None or not _follows_calibration(recipe):
        return notes
    spatial = spatial_axes(image.axes or "")
    own, wanted = micrometres_in(image.unit), micrometres_in(recorded.unit)
    if image.spacing is None or (wanted and not own):
        sizes = _recorded_sizes(recorded, spatial, layer.name)
        notes.append(f"{layer.name!r} had no calibration, so it was given the recorded one.")
    elif own and wanted and own != wanted:
        sizes = [scaled(size, own / wanted) for size in image.spacing]
        notes.append(f"The scale of {layer.name!r} is now given in {recorded.unit}.")
    else:
        return notes
    scale, translate, units = list(layer.scale), list(layer.translate), list(layer.units)
    places = [at for at, letter in enumerate(image.axes or "") if letter in SPATIAL_LETTERS]
    for at, size in zip(places, sizes, strict=True):
        translate[at] *= size / abs(scale[at])
        scale[at], units[at] = np.copysign(size, scale[at]), recorded.unit or "pixel"
    layer.scale, layer.translate, layer.units = scale, translate, units
    return notes


def _recorded_sizes(recorded: Input, spatial: str, name: str) -> list[float]:
    sizes = dict(zip(spatial_axes(recorded.axes), recorded.spacing or (), strict=False))
    if not sizes.keys() >= set(spatial):
        raise ValueError(
            f"{name!r} has no calibration, and the recorded one does not cover its axes {spatial}. "
            "Give the layer its scale and units."
        )
    return [sizes[letter] for letter in spatial]


def _add_layer(session: Session, name: str, image: Image) -> Node:
    axes = image.axes or SPATIAL_LETTERS[-image.ndim :]
    sizes = dict(zip(spatial_axes(axes), image.spacing or (), strict=False))
    starts = dict(zip(spatial_axes(axes), image.origin or (), strict=False))
    options: dict[str, Any] = {
        "scale": [sizes.get(letter, 1) for letter in axes],
        "translate": [starts.get(letter, 0) for letter in axes],
        "units": [(image.unit if letter in sizes else None) or "pixel" for letter in axes],
        "metadata": {"axes": axes},
    }
    layer = layers.Image(image.data, name=name, rgb=False, visible=False, **options)
    session.layers.append(layer)
    node = session.node_of(layer)
    assert node is not None
    return node
