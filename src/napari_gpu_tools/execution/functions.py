"""Turns a declaration into its public function, and keeps the list of declarations."""

import inspect
import textwrap
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Protocol, overload

import numpy as np
from numpy.typing import NDArray

from ..engine import DeviceArray
from .calls import call
from .declaration.operation import Operation
from .image import Image

SHARED_KEYWORDS = {
    "axes": "A letter for each axis, such as ``'TZYX'``. Z, Y and X are processed together, and "
    "any other letter is looped over. Needed above three dimensions.",
    "spacing": "The voxel size along each spatial axis. With it, sizes are in its units.",
    "out": "A NumPy, memory-mapped, zarr or device array to write the result into.",
    "progress": "True for a bar, or a callable that gets the fraction done. An exception from it "
    "cancels the work.",
}

_declarations: dict[str, type[Operation]] = {}
DECLARATIONS: Mapping[str, type[Operation]] = MappingProxyType(_declarations)


class ArrayFunction(Protocol):
    """A function whose result comes back in the kind of its input."""

    __name__: str

    @overload
    def __call__(self, image: Image, *args: Any, **options: Any) -> Image: ...
    @overload
    def __call__(self, image: DeviceArray, *args: Any, **options: Any) -> DeviceArray: ...
    @overload
    def __call__(self, image: NDArray[np.generic], *args: Any, **options: Any) -> NDArray[Any]: ...
    @overload
    def __call__(self, *args: Any, **options: Any) -> Any: ...


def declare(declaration: type[Operation]) -> ArrayFunction:
    """Register an operation, and return its public function."""
    _declarations[declaration.name] = declaration
    has_pixels = declaration.compute is not Operation.compute
    unused = {"out": not has_pixels, "axes": declaration.takes is None}
    shared = [name for name in SHARED_KEYWORDS if not unused.get(name)]
    signature = _signature(declaration, shared)
    inputs = [declaration.takes] if declaration.takes else []
    leading = (*inputs, *declaration.positional)

    def function(*args: Any, **options: Any) -> Any:
        values = dict(zip(leading, args, strict=False), **options)
        is_complete = len(values) == len(args) + len(options) and values.keys() >= set(inputs)
        if not (is_complete and values.keys() <= signature.parameters.keys()):
            try:
                signature.bind(*args, **options)
            except TypeError as error:
                raise TypeError(f"{error}; the call is {declaration.name}{signature}") from None
        image = values.pop(declaration.takes) if declaration.takes else None
        axes, spacing, out, progress = [values.pop(name, None) for name in SHARED_KEYWORDS]
        return call(declaration, image, values, axes, spacing, out, progress)

    function.__name__ = function.__qualname__ = declaration.name
    function.__module__ = declaration.__module__
    function.__doc__ = _docstring(declaration, shared)
    vars(function)["__signature__"] = signature
    return function


def _signature(declaration: type[Operation], shared: list[str]) -> inspect.Signature:
    either, keyword = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
    defaults = {name: parameter.default for name, parameter in declaration.parameters.items()}
    defaults |= {name: None for name in shared if name not in defaults}
    parameters = [inspect.Parameter(declaration.takes, either)] if declaration.takes else []
    for name, default in defaults.items():
        kind = either if name in declaration.positional else keyword
        parameters.append(inspect.Parameter(name, kind, default=default))
    return inspect.Signature(parameters)


def _docstring(declaration: type[Operation], shared: list[str]) -> str:
    """The class's docstring, with a Parameters section ahead of its other sections."""
    entries = {}
    if declaration.takes:
        entries[declaration.takes] = "An array or `Image` of any real dtype. It is never modified."
    for name, parameter in declaration.parameters.items():
        entries[name] = f"{parameter.doc} Must be {parameter.allowed}."
    entries |= {name: SHARED_KEYWORDS[name] for name in shared}
    section = "\n".join(
        f"{name}\n{textwrap.fill(text, 92, initial_indent='    ', subsequent_indent='    ')}"
        for name, text in entries.items()
    )
    summary, heading, rest = inspect.cleandoc(declaration.__doc__ or "").partition("\n\nReturns\n")
    return f"{summary}\n\nParameters\n----------\n{section}{heading}{rest}"
