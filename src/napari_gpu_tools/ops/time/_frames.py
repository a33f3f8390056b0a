"""What the operations along time share: the need for a T axis, and the form of their tables."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from ...execution import Operation, Rows, Run


class AlongTime(Operation):
    """An operation that compares the frames along T, and so refuses an image without that axis."""

    @classmethod
    def axes_together(cls, axes: str, values: Mapping[str, Any]) -> str:
        if "T" in axes:
            return super().axes_together(axes, values)
        advice = "It needs several frames."
        if candidates := [a for a in axes if a not in "YX"]:
            renamed = axes.replace("Z" if "Z" in axes else candidates[0], "T")
            advice = (
                "A file that does not name its axes looks like a z-stack. If this one is a "
                f"time-lapse, pass axes={renamed!r}, or enter those letters as the axes in napari."
            )
        raise ValueError(
            f"{cls.takes} must have a T axis for {cls.name}, but the axes are {axes}. {advice}"
        )


def length_unit(operation: Operation) -> str:
    """Empty where `spacing` is not the image's own."""
    if operation.given_spacing is None:
        return "px"
    is_own = operation.given_spacing == operation.source.spacing
    return (is_own and operation.source.unit) or ""


def rows_along(
    run: Run, frames: NDArray[Any], columns: Mapping[str, NDArray[Any]], units: Mapping[str, str]
) -> Rows:
    """With a column for each of the run's axes in front. `frames` has each row's frame."""
    looped = {letter.lower(): at[frames] for letter, at in run.positions().items()}
    return Rows(
        looped | dict(columns), units, lengths=dict(zip(looped, run.box.shape, strict=True))
    )
