"""All frames of a call, as an operation that `has_estimates` reads them before it computes any."""

from collections.abc import Callable
from dataclasses import dataclass

from .axes import spatial_axes, without
from .declaration.operation import Findings
from .job import Job
from .progress import Progress
from .tiling.read_ahead import with_read_ahead
from .tiling.runs import Run
from .tiling.volumes import ArrayVolume, Volume


@dataclass(frozen=True)
class Series:
    """What `Operation.estimate` is given. The frames may be far more than the device holds.

    Attributes
    ----------
    surveys
        Surveys every tile, and gives the findings of each run of frames, in order.
    """

    _job: Job
    progress: Progress
    surveys: Callable[[Progress], list[Findings]]

    def lengths(self, name: str) -> dict[str, int]:
        """Of all of an input's axes."""
        return self._job.operands[name].lengths

    def reader(self, name: str) -> Callable[[Run], Volume]:
        """Gives any run of an input. Axes that are neither the run's nor spatial lead its frame.

        Each reader looks ahead in a chunked array by itself, so use one for each place in it.
        """
        axes = self._job.operands[name].axes
        spatial = self._job.operation.source.axes
        # Channels come last, since a run that leaves them out reads them together.
        looped = "".join(sorted(without(axes, spatial_axes(axes)), key=lambda a: a in "CS"))
        array = with_read_ahead(self._job.arrays[name], axes, looped)
        return lambda run: ArrayVolume(array, axes, without(looped, run.axes) + spatial, run)
