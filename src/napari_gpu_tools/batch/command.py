"""The command line that every macro and `napari-gpu-tools run` share."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..engine import DeviceError
from ..execution.axes import resolve_axes
from .name_pattern import NamePattern
from .outcome import BatchError
from .record import RECORD_NAME
from .report import Report
from .runner import Batch
from .stages import Process

FAILED, REFUSED, INTERRUPTED = 1, 2, 130


def run_batch(process: Process, argv: Sequence[Any] | None = None) -> None:
    """Run `process` on many files, as the command line ``INPUT... --out DIR`` asks.

    Image results are written as calibrated OME-TIFF, tables and numbers go into results.csv, and
    counts into summary.csv. A run that was stopped goes on where it was. ``--help`` lists the
    options.

    Parameters
    ----------
    process
        Takes an `Image` and returns a dict of named results. It is given device data where that
        fits, and host or lazy data where not, so it may be called twice for one file.
    argv
        The arguments, by default those of the running script.

    Raises
    ------
    SystemExit
        With status 1 if a file failed or a CSV could not be written, 2 if the run could not
        start, and 130 after Ctrl-C.
    """
    if not callable(process):
        raise TypeError(f"process must be a function that takes an image, not {process!r}")
    if isinstance(argv, str):
        raise TypeError(f"argv must be a list such as ['in', '--out', 'results'], not {argv!r}")
    parser = argparse.ArgumentParser(description="Run this macro on many images.")
    add_arguments(parser)
    options = parser.parse_intermixed_args(None if argv is None else list(map(str, argv)))
    if status := run_command(process, options):
        raise SystemExit(status)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="image files, folders or patterns")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder for the results")
    add("--axes", type=_axes, help="such as TYX; for files that name no axes, or the wrong ones")
    add("--zarr", action="store_true", help="write OME-Zarr instead of OME-TIFF")
    add("--recursive", action="store_true", help="look in subfolders too")
    add(
        "--pattern",
        type=_pattern,
        help="such as '{well}_w{channel}.tif': parts of a name become columns, and files that "
        "differ in {channel} are joined",
    )
    add("--overwrite", action="store_true", help="do everything again, in place of DIR's results")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--workers", type=_count, metavar="N", help="spread the files over N local processes")
    add("--scheduler", metavar="ADDRESS", help="spread the files over a running dask cluster")


def run_command(process: Process, options: argparse.Namespace) -> int:
    """Run under a progress bar, and return the exit status."""
    from tqdm import tqdm

    bar: Any = None

    def tell(report: Report) -> None:
        nonlocal bar
        if bar is None:
            for line in report.passed_over:
                print(line, file=sys.stderr)
            bar = tqdm(total=report.total, initial=report.resumed, unit=report.noun)
        else:
            for line in report.remarks(report.outcomes[-1]):
                bar.write(line, file=sys.stderr)
            bar.update()

    settings = {field.name: getattr(options, field.name) for field in fields(Batch)[1:]}
    try:
        report = Batch(process, **settings).run(tell)
    except (BatchError, DeviceError, OSError, ValueError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return REFUSED
    finally:
        if bar is not None:
            bar.close()
    for line in report.closing_remarks:
        print(line, file=sys.stderr)
    # A Windows console may lack the letters of the folder's name.
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    last = f"{report} See {options.out / RECORD_NAME}"
    print(last.encode(encoding, "backslashreplace").decode(encoding))
    return INTERRUPTED if report.was_cancelled else FAILED if report.has_failed else 0


def _pattern(text: str) -> NamePattern:
    try:
        return NamePattern(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _axes(text: str) -> str:
    try:
        return resolve_axes(text, (1,) * len(text))
    except ValueError:
        allowed = "must be different letters with at least one of Z, Y and X, such as TYX"
        raise argparse.ArgumentTypeError(f"{allowed}, not {text!r}") from None


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"must be a whole number, 1 or more, not {text!r}")
    return int(text)
