"""One image's way through a run: loading, computing and saving."""

import math
import os
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..engine import DeviceArray, DeviceMemoryError, get_device, to_device, usage
from ..execution import Image, as_image
from ..execution.interop.cluster import claim_device
from ..io import write
from ..io.atomic import holding_back, remove
from ..io.formats import fits_ome
from ..io.stored import Stored, as_dask, fits_host
from ..workflow.host import result_array
from ..workflow.recording.recipe import Recipe, numbered
from ..workflow.recording.recipe_file import slug
from .aside import in_use, kept_as, set_aside
from .datasets import read_image
from .file_image import FileImage
from .kept_rows import pack_rows
from .outcome import Outcome
from .stamps import stamp
from .summary import summarize
from .tables import Results, Table, longest, looped_lengths, sort_results, with_numbers
from .used_files import noting_files

Process = Callable[[Image], Mapping[str, Any]]

_DEVICE_BYTES_PER_VOXEL = 16  # the input, two results and scratch; a longer chain may fall back


class Cancelled(BaseException):
    """The user stopped the run. No `except Exception` in `process` swallows it."""


@dataclass
class Work:
    """A file on its way. Once its outcome has an error, the later stages do nothing."""

    outcome: Outcome
    stored: Stored | None = None
    images: dict[str, Image] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    results: Results | None = None  # for the summary, which is left to the thread that saves


@dataclass(frozen=True)
class Stages:
    """What is the same for all files of a run. It can be sent to another process."""

    process: Process
    out: Path
    axes: str | None = None
    zarr: bool = False

    def __call__(self, outcome: Outcome) -> Outcome:
        """All three stages, as one task for a dask worker."""
        claim_device()
        return self.save(self.compute(self.load(outcome)))

    def load(self, pending: Outcome) -> Work:
        work = Work(pending.afresh())
        with _reported(work.outcome):
            work.stored = read_image(pending, self.axes)
        return work

    def compute(self, work: Work) -> Work:
        stored, work.stored = work.stored, None
        if stored is not None:
            with _reported(work.outcome):
                work.outcome.device = get_device().name
                self._compute_where_it_fits(work, stored)
        return work

    def save(self, work: Work, await_turn: Callable[[], Any] = lambda: None) -> Outcome:
        """Its files appear after `await_turn`, so a kill leaves one image's unrecorded at most."""
        outcome = work.outcome
        if outcome.error is not None:
            return outcome
        paths: dict[str, Path] = {}
        with _reported(outcome), holding_back():
            taken: set[str] = set()
            for name, image in work.images.items():
                free = next(n for n in numbered(slug(name), "{}_{}") if n.casefold() not in taken)
                taken.add(free.casefold())
                suffix = ".ome.zarr" if self.zarr else ".ome.tif" if fits_ome(image) else ".tif"
                path = self.out / f"{outcome.stem}-{free}{suffix}"
                _make_way(path, outcome)
                write(path, image)
                paths[name] = path
            if work.results is not None:
                summary = summarize(work.results.tables, work.results.numbers)
                pack_rows(outcome, work.tables, summary)
            await_turn()
            outcome.status = "done"
        for name, path in paths.items():
            if written := stamp(path):
                outcome.outputs[name], outcome.output_stamps[name] = path.name, written
        if outcome.error is not None:  # a part of its results would pass for the whole
            for result, name in list(outcome.outputs.items()):
                with suppress(OSError):  # it stays in the record, for the next run to take back
                    remove(self.out / name)
                    del outcome.outputs[result], outcome.output_stamps[result]
        return outcome

    def _compute_where_it_fits(self, work: Work, stored: Stored) -> None:
        voxels = math.prod(stored.data.shape)
        if not fits_host(4 * voxels):  # each float32 result must fit too
            self._compute(work, stored, as_dask(stored.data))
            return
        memory = usage()
        if voxels * _DEVICE_BYTES_PER_VOXEL <= memory.limit - memory.in_use:
            with suppress(DeviceMemoryError):
                self._compute(work, stored, to_device(stored.data))
                return
        self._compute(work, stored, stored.data)

    def _compute(self, work: Work, stored: Stored, data: Any) -> None:
        outcome = work.outcome
        is_joined = bool(outcome.joined)  # its files were given the axes as they were read
        image = FileImage(stored, data, None if is_joined else self.axes, list(outcome.joined))
        try:
            is_script = not isinstance(self.process, Recipe)  # a workflow opens no files
            with noting_files(outcome.read, outcome.files) if is_script else nullcontext():
                results = self.process(image)
        except ValueError as error:
            if image.axes_used is None and str(error).startswith("axes is required"):
                raise ValueError(image.request_for_axes) from None
            raise
        finally:
            outcome.warnings = image.notes
        if not (isinstance(results, Mapping) and all(isinstance(key, str) for key in results)):
            raise TypeError(f"process must return a dict of named results, not {results!r:.200}")
        if image.axes_used is None and image.ndim == 3:
            image.notes.append("it does not name its axes, so ZYX is used. If not so, use --axes")
        outcome.axes = axes = image.axes_used or ("ZYX" if image.ndim == 3 else None)
        looped, like = looped_lengths(axes, image.shape), stored.image(axes)
        kinds = sort_results(results, looped, image.notes)
        work.images = {name: _on_host(name, array, like) for name, array in kinds.arrays.items()}
        work.tables = with_numbers(kinds, looped)
        if work.tables:
            work.results = kinds._replace(arrays={})
        else:
            lengths = [looped_lengths(one.axes, one.shape) for one in work.images.values()]
            outcome.frames = longest(lengths).get("t")


def describe_error(error: BaseException) -> str:
    """A refusal in its own words; any other error with its kind, and where it was raised."""
    if isinstance(error, ValueError | OSError) and str(error):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


@contextmanager
def _reported(outcome: Outcome) -> Iterator[None]:
    """Time a stage, and let an error in it spoil this file alone."""
    started = time.perf_counter()
    try:
        yield
    except Exception as error:
        outcome.fail(describe_error(error).removeprefix(f"Cannot read {outcome.path}: "))
        traceback.clear_frames(error.__traceback__)
    outcome.seconds = round(outcome.seconds + time.perf_counter() - started, 3)


def _make_way(path: Path, outcome: Outcome) -> None:
    """Earlier results were taken back before the run, so a file that is here is someone else's."""
    try:
        if os.path.lexists(path):
            outcome.warnings.append(kept_as(path, set_aside(path)))
    except PermissionError as error:
        raise OSError(in_use(path, error)) from None


def _on_host(name: str, result: Any, like: Image) -> Image:
    """A bare array of the input's shape takes the input's geometry."""
    image = as_image(result)
    if not image.ndim or np.dtype(image.dtype).kind not in "biuf":
        raise TypeError(
            f"the result {name!r} must be an image, a table or a number: {result!r:.99}"
        )
    geometry = like if not isinstance(result, Image) and image.shape == like.shape else image
    if isinstance(data := image.data, DeviceArray):
        data = result_array(image.shape, image.dtype)
        image.data.download_into(data)
    return geometry.with_data(data)
