"""The rows of the race: one module for each family, each with a list `WORKLOADS`."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np


@dataclass(frozen=True)
class Workload:
    """One row.

    Attributes
    ----------
    image
        Makes the input: a NumPy array, or a tuple of them.
    calls
        For "ours" and each peer that can do the job: ``call(namespace, *inputs)``. The inputs
        are that library's device arrays. Under a key such as "gputools host" they are NumPy's.
    check
        ``check(*inputs, result)`` asserts that our result is right, before it is timed.
    targets
        The fastest peer's time over ours that we aim at: resident, then host.
    latency
        For a row that is ours alone: given the input, a context manager that yields
        ``(step, baseline)``. Both are timed, as the host and the resident figure.
    """

    name: str
    image: Callable
    calls: dict = field(default_factory=dict)
    check: Callable | None = None
    targets: tuple = (1, 1)
    latency: Callable | None = None


def matches_at_corners(reference, halo, tolerance=0.0, edge=48):
    """A check against a slow reference, made on the first and the last corner of the image."""

    def check(image, result):
        for outer, inner in [
            (slice(edge + halo), slice(edge)),
            (slice(-edge - halo, None), slice(-edge, None)),
        ]:
            inside = (inner,) * image.ndim
            expected = reference(image[(outer,) * image.ndim])[inside].astype(np.float64)
            error = np.abs(result[inside] - expected).max()
            assert error <= tolerance * np.abs(expected).max(), f"off by {error}"

    return check


@cache
def by_name():
    modules = [f"{__name__}.{found.name}" for found in pkgutil.iter_modules(__path__)]
    return {row.name: row for name in modules for row in importlib.import_module(name).WORKLOADS}
