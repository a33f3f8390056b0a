"""A run over many files, in this process or on a dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..engine import get_device, listening
from ..io.formats import is_zarr
from .fingerprint import describe
from .inputs import BatchError, find_inputs
from .record import Outcome, Record, short_names
from .stages import Cancelled, Process, Stages, Work, describe_error

_CONNECT_SECONDS = 15


@dataclass
class Summary:
    """How a run stands.

    Attributes
    ----------
    names
        A short name for each input's path.
    resumed
        How many inputs an earlier run had done.
    passed_over
        What was found beside the images.
    """

    names: dict[str, str]
    resumed: int
    passed_over: list[Path]
    outcomes: list[Outcome] = field(default_factory=list)
    was_cancelled: bool = False

    @property
    def finished(self) -> int:
        return self.resumed + len(self.outcomes)

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]

    def remarks(self, outcome: Outcome) -> list[str]:
        name = self.names[outcome.path]
        name = name if name.isprintable() else repr(name)
        lines = [f"Warning: {name}: {warning}" for warning in outcome.warnings]
        return lines + ([f"Failed: {name}: {outcome.error}"] if outcome.error else [])

    def __str__(self) -> str:
        failed, total = len(self.failures), len(self.names)
        text = f"{self.finished - failed} of {total} {'file' if total == 1 else 'files'} done"
        text += f" ({self.resumed} by an earlier run)" if self.resumed else ""
        text += f", {failed} failed." if failed else "."
        return f"Stopped: {text} Run it again to go on." if self.was_cancelled else text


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

    def run(
        self,
        report: Callable[[Summary], None] = lambda summary: None,
        is_cancelled: Callable[[], bool] = lambda: False,
    ) -> Summary:
        """Do what is not done yet. `report` is called at the start, and after each file."""
        out = self.out.expanduser().resolve()
        if out.exists() and not out.is_dir():
            raise BatchError(f"The results need a folder, but {out} is a file.")
        if any(map(is_zarr, (out, *out.parents))):
            raise BatchError(f"The results must not go inside a zarr image, as {out} is.")
        record = Record(out)
        inputs, passed_over = find_inputs(self.inputs, self.recursive, record.is_output)
        is_local = not (self.workers or self.scheduler)
        if is_local:
            get_device()  # without one, every file would fail
        stages = Stages(self.process, out, self.axes, self.zarr)
        parameters = {"process": describe(self.process), "zarr": self.zarr}

        def finish(outcome: Outcome) -> None:
            record.add(outcome)
            summary.outcomes.append(outcome)
            report(summary)

        def check() -> None:
            if is_cancelled():
                raise Cancelled

        with record.running(inputs, parameters, self.axes) as outcomes:
            pending = [outcome for outcome in outcomes if not record.is_done(outcome)]
            names = short_names([outcome.path for outcome in outcomes])
            summary = Summary(names, len(outcomes) - len(pending), passed_over)
            report(summary)
            try:
                if pending and is_local:
                    _run_here(stages, pending, finish, check)
                elif pending:
                    with self._client(len(pending)) as client:
                        _run_on_cluster(client, stages, pending, finish, check)
            except (Cancelled, KeyboardInterrupt):
                summary.was_cancelled = True
        return summary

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


def _run_here(
    stages: Stages,
    pending: list[Outcome],
    finish: Callable[[Outcome], None],
    check: Callable[[], None],
) -> None:
    """While one file is on the device, the next is read and the last is written."""

    def save(work: Work) -> None:
        with listening(check):  # a lazy result is computed as it is written
            finish(stages.save(work))

    with ThreadPoolExecutor(1, "read") as reader, ThreadPoolExecutor(1, "write") as writer:
        loading = reader.submit(stages.load, pending[0])
        saving: Future[None] = writer.submit(check)
        for following in [*pending[1:], None]:
            work = loading.result()
            check()
            if following is not None:
                loading = reader.submit(stages.load, following)
            with listening(check):
                stages.compute(work)
            saving.result()
            saving = writer.submit(save, work)
        saving.result()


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
            outcome = Outcome(before.path, before.stem)
            outcome.fail(describe_error(error))
        finish(outcome)
