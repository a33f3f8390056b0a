"""Running a workflow or a script over many files."""

from .command import run_batch

__all__ = ["run_batch"]
