"""A run over many files, in this process or on a dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..engine import get_device
from ..io.formats import is_zarr
from .datasets import list_images
from .fingerprint import fingerprint
from .folder import Folder
from .inputs import RESULT, describe_passed_over, find_inputs
from .name_pattern import NamePattern
from .outcome import BatchError, Outcome
from .pipeline import run_here
from .record import Record, locked, result_finder
from .report import Report
from .resume import enrol, refuse_to_mix
from .shared_stages import stages_for
from .stages import Cancelled, Process, Stages, describe_error

_CONNECT_SECONDS = 15


@dataclass(frozen=True)
class Batch:
    """`process` over `inputs`: files, folders and patterns. Its fields are the command's."""

    process: Process
    inputs: Sequence[str]
    out: Path
    axes: str | None = None
    zarr: bool = False
    recursive: bool = False
    workers: int | None = None
    scheduler: str | None = None
    pattern: NamePattern | None = None
    overwrite: bool = False

    def run(
        self,
        tell: Callable[[Report], None] = lambda report: None,
        is_cancelled: Callable[[], bool] = lambda: False,
    ) -> Report:
        """Do what is not done yet. `tell` is called at the start, and after each image."""
        out = self.out.expanduser().resolve()
        if out.exists() and not out.is_dir():
            raise BatchError(f"The results need a folder, but {out} is a file.")
        if any(map(is_zarr, (out, *out.parents))):
            raise BatchError(f"The results must not go inside a zarr image, as {out} is.")
        is_local = not (self.workers or self.scheduler)
        stages = Stages(self.process, out, self.axes, self.zarr)

        def finish(outcome: Outcome) -> None:
            folder.add(outcome)
            report.outcomes.append(outcome)
            tell(report)

        def check() -> None:
            if is_cancelled():
                raise Cancelled

        with self._opened(out, is_local) as (folder, outcomes, passed_over):
            report = Report(outcomes, passed_over, self.overwrite)
            tell(report)
            for outcome in [outcome for outcome in outcomes if outcome.error]:
                outcome.status = "failed"  # such as an image that lacks a channel's file
                finish(outcome)
            pending = [outcome for outcome in outcomes if outcome.status == "pending"]
            try:
                if pending and is_local:
                    run_here(stages_for(len(pending), stages), pending, finish, check)
                elif pending:
                    with self._client(len(pending)) as client:
                        _run_on_cluster(client, stages, pending, finish, check)
            except (Cancelled, KeyboardInterrupt):
                report.was_cancelled = True
        report.warnings, report.errors = folder.warnings, folder.errors
        return report

    @contextmanager
    def _opened(
        self, out: Path, is_local: bool
    ) -> Iterator[tuple[Folder, list[Outcome], list[str]]]:
        """The folder, held for this run; each image's outcome so far; and what is passed over."""
        Folder(Record(out))  # refuses a folder of other people's files, before anything is made
        is_result = result_finder()
        found = find_inputs(self.inputs, self.recursive, self.pattern, out, is_result)
        if is_local:
            get_device()  # without one, every file would fail
        images = list_images(found.files, self.pattern)
        options = {"zarr": self.zarr, "pattern": self.pattern and self.pattern.text}

        def is_data(path: Path) -> bool:
            return path in images.files or (path.parent == out and is_result(path))

        now = fingerprint(self.process, options, is_data)
        results = {path for path, reason in found.passed_over.items() if reason == RESULT}
        with locked(out):
            folder = Folder(Record(out))
            if not self.overwrite:
                refuse_to_mix(folder.record, now, self.axes)
            outcomes = enrol(folder, images, now, results, self.overwrite)
            passed_over = {str(path): reason for path, reason in found.passed_over.items()}
            folder.record.begin(parameters=now.parameters, axes=self.axes, passed_over=passed_over)
            try:
                yield folder, outcomes, describe_passed_over(found.passed_over)
            finally:
                folder.close()

    @contextmanager
    def _client(self, n_files: int) -> Iterator[Any]:
        try:
            import distributed
        except ImportError:
            raise BatchError(
                "--workers and --scheduler need dask.distributed: pip install distributed"
            ) from None

        library: Any = distributed
        with ExitStack() as stack:
            address = self.scheduler or stack.enter_context(
                library.LocalCluster(
                    n_workers=min(self.workers or 1, n_files),
                    threads_per_worker=1,
                    memory_limit=0,  # dask would pause a worker that holds one large image
                    host="127.0.0.1",
                    dashboard_address="127.0.0.1:0",
                    scheduler_kwargs={"dashboard": False},
                )
            )
            try:
                client = library.Client(address, set_as_default=False, timeout=_CONNECT_SECONDS)
            except (OSError, ValueError) as error:
                raise BatchError(f"No dask scheduler answers at {address}: {error}") from None
            stack.callback(client.close)
            yield client


def _run_on_cluster(
    client: Any,
    stages: Stages,
    pending: list[Outcome],
    finish: Callable[[Outcome], None],
    check: Callable[[], None],
) -> None:
    """Each file is one task, which dask runs again elsewhere if its worker dies."""
    import distributed

    library: Any = distributed
    futures = client.map(stages, pending, key="file", pure=False)
    waiting = dict(zip(futures, pending, strict=True))
    completed = library.as_completed(futures, loop=client.loop)
    for future in completed:
        check()
        before = waiting.pop(future)
        try:
            outcome = future.result()
        except Exception as error:
            outcome = before.afresh()
            outcome.fail(describe_error(error))
        future.release()  # or the worker would keep every file's rows
        finish(outcome)
