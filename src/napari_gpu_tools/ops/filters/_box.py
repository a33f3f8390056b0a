"""The radii of a box filter, in whole pixels."""

from collections.abc import Sequence


def box_radii(radii: Sequence[float]) -> tuple[int, ...]:
    """Rounded to the nearest pixel, with halves going up."""
    return tuple([int(radius + 0.5 + 1e-9) for radius in radii])


def box_halo(radii: Sequence[float], shape: Sequence[int], mode: str) -> tuple[int, ...]:
    """`box_radii`, but 0 where the box would only hold more copies of the same pixels."""
    pairs = zip(box_radii(radii), shape, strict=True)
    return tuple([radius if n > 1 or mode == "constant" else 0 for radius, n in pairs])
