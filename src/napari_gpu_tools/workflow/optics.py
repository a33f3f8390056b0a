"""How a new theoretical PSF starts: from its image's shape, and the optics that the file states."""

from typing import Any

from ..execution.axes import spatial_axes
from ..execution.units import micrometres_in
from ..io.optics import shared_optics
from ..io.units import scaled
from .nodes import Node, Source, chain_of
from .plans import plan_of_channel

USUAL_PINHOLE = 1  # in Airy units


def starting_optics(node: Node | None, channel: int | str | None = None) -> dict[str, Any]:
    """For several channels, only what they have in common."""
    if node is None or node.plan is None:
        return {}
    plan, root = plan_of_channel(node.plan, channel), chain_of(node)[-1]
    stated = list(root.optics) if isinstance(root, Source) else []
    names = (root.plan and root.plan.image.channels) or ()
    if len(names) == len(stated) and set(own := plan.image.channels or names) <= set(names):
        stated = [stated[names.index(name)] for name in own]
    elif node is root and isinstance(channel, int) and len(stated) > 1:
        stated = stated[channel:][:1]
    values: dict[str, Any] = shared_optics(stated)
    for name in values.keys() & {"wavelength", "excitation"}:
        values[name] = scaled(values[name], 1 / (micrometres_in(plan.image.unit) or 1))
    if values.get("kind") == "confocal":
        values.setdefault("pinhole", USUAL_PINHOLE)
    lengths = dict(zip(plan.axes, plan.image.shape, strict=True))
    return values | {"image_shape": tuple([lengths[a] for a in spatial_axes(plan.axes)])}
