"""How a new step starts, and what to warn of in one that works."""

from dataclasses import replace
from typing import Any

from ..execution import Kind, Operation
from ..execution.axes import spatial_axes
from ..execution.declaration.inputs import ORIGINAL_IMAGE, TableInput
from ..execution.declaration.parameters import REQUIRED
from ..ops.restoration.theoretical_psf import TheoreticalPsf
from ..ops.transform.select import Select
from .nodes import Node, Settings, Source, Step, chain_of, file_of
from .optics import starting_optics
from .units import converted, starts_in_units


def starting_settings(declaration: type[Operation], source: Node | None) -> Settings:
    """Each parameter's `start`, with sizes in the input's units if it has any."""
    plan = None if source is None else source.plan
    ndim = 2 if plan is None else len(spatial_axes(plan.axes))
    values: dict[str, Any] = {}
    for name, parameter in declaration.adjustable().items():
        start = parameter.start
        if start is ORIGINAL_IMAGE:
            image = original_image(source)
            values[name] = (
                file_of(image) if image and file_of(image).plan else image
            )  # all channels
        elif start is REQUIRED:
            low, high = getattr(parameter, "usual", None) or (0, 0)
            values[name] = 0 if low < 0 < high else None  # an angle, say, has a neutral start
        else:
            values[name] = start(ndim) if callable(start) else start
    if declaration is TheoreticalPsf:
        values |= starting_optics(source)
    settings = Settings(source, values)
    if starts_in_units(declaration, source):
        return converted(declaration, replace(settings, in_units=True), is_rounded=True)
    return settings


def original_image(node: Node | None) -> Node | None:
    """The first image of a node's chain that it lies over.

    That is the one that was opened, unless a step has since cropped or moved it.
    """
    if node is None or node.plan is None:
        return None
    grid, found = _grid_of(node), None
    while node is not None and node.plan is not None:
        if node.plan.kind is Kind.IMAGE and _grid_of(node) == grid:
            found = node
        if isinstance(node, Source):
            node = node.lies_on if node.is_drawn else None
        elif isinstance(node, Step):
            is_moved = node.declaration.moves_pixels and node.settings.is_on
            node = None if is_moved else node.settings.source
    return found


def channel_read(node: Node | None) -> int | str | None:
    """The one channel that a step takes of its input, if it takes just one."""
    if not isinstance(node, Step):
        return None
    is_select = node.declaration is Select
    channel = node.settings.values.get("channel") if is_select else node.settings.channel
    return channel if isinstance(channel, int | str) else None


def pixels_above(node: Node | None) -> Node | None:
    """The node itself, or for a table or a number, the image that it was made from."""
    while isinstance(node, Step) and node.plan is not None and not node.plan.has_pixels:
        node = node.settings.source
    return node


def input_for(declaration: type[Operation], selected: Node | None) -> Node | None:
    """What a new step reads when it is added to the selected node."""
    return selected if declaration.reads == "rows" else pixels_above(selected)


def within_labels(declaration: type[Operation], settings: Settings) -> Settings:
    """An operation on intensities that can go by object, added to labels, goes by those."""
    labels = settings.source
    is_labels = labels is not None and labels.plan is not None and labels.plan.kind is Kind.LABELS
    if not (is_labels and "labels" in declaration.parameters and (image := original_image(labels))):
        return settings
    readers = [n for n in chain_of(labels) if isinstance(n, Step) and n.settings.source is image]
    channel = channel_read(readers[0]) if readers else None
    return replace(
        settings, source=image, channel=channel, values={**settings.values, "labels": labels}
    )


def likely_table(parameter: TableInput, source: Node | None, tables: list[Node]) -> Node | None:
    """The newest one of the source's own objects, where rows are matched to those, or else not."""
    others = [node for node in tables if node is not source and node.plan is not None]
    wants_own = "label" in parameter.columns
    fitting = [node for node in others if (pixels_above(node) is source) == wants_own]
    return next(reversed(fitting or others), None)


def caution_of(declaration: type[Operation], source: Node | None) -> str:
    """Why this input, though it is accepted, is probably a mistake; or nothing."""
    if source is None or source.plan is None or declaration.takes not in ("labels", "mask"):
        return ""
    is_labels, plan = declaration.takes == "labels", source.plan
    is_mask = plan.kind is Kind.MASK or plan.image.dtype == bool
    if plan.kind is Kind.IMAGE and not is_mask:
        reading = "each grey level is one object" if is_labels else "all but zeros is foreground"
        advice = "Threshold and Label" if is_labels else "Threshold"
        other = ", or convert its layer to labels" if isinstance(source, Source) else ""
        return f"“{source.name}” is a grey image, so {reading}. Add {advice} first{other}."
    if is_mask and is_labels and declaration.pixel_output() is None:
        return f"“{source.name}” is a mask, so all of it is one object. Add Label first."
    return ""


def _grid_of(node: Node) -> Any:
    assert node.plan is not None
    image, axes = node.plan.image, node.plan.axes
    lengths = [(letter, image.shape[axes.index(letter)]) for letter in spatial_axes(axes)]
    return lengths, image.spacing, image.origin
