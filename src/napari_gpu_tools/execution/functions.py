"""Turns a declaration into its public function, and keeps the list of declarations."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from .calls import call
from .declaration.inputs import MoreImages
from .declaration.operation import Operation
from .rearrangement import Rearrangement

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


def declare(declaration: type[Operation]) -> Callable[..., Any]:
    """Register an operation, and return its public function."""
    _check(declaration)
    _declarations[declaration.name] = declaration
    unused = {"out": declaration.pixel_output() is None, "axes": declaration.takes is None}
    if declaration.reads == "rows":
        unused = dict.fromkeys(SHARED_KEYWORDS, True)
    shared = [name for name in SHARED_KEYWORDS if not unused.get(name)]
    signature = _signature(declaration, shared)
    inputs = [declaration.takes] if declaration.takes else []
    leading, known = (*inputs, *declaration.positional), set(signature.parameters)
    is_variadic = any(isinstance(p, MoreImages) for p in declaration.parameters.values())

    def function(*args: Any, **options: Any) -> Any:
        values = dict(zip(leading, args, strict=False), **options)
        is_complete = len(values) == len(args) + len(options) and values.keys() >= set(inputs)
        # Binding is slow, so it is left to the calls that are wrong or take any number of images.
        if is_variadic or not (is_complete and values.keys() <= known):
            try:
                values = signature.bind(*args, **options).arguments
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


def _check(declaration: type[Operation]) -> None:
    """Refuse a class whose name is taken, or whose methods are not what it declares."""
    title = declaration.__qualname__
    if "name" not in vars(declaration) or not hasattr(declaration, "outputs"):
        raise TypeError(f"{title} must state its name and its outputs")
    if (other := _declarations.get(declaration.name)) is not None:
        raise ValueError(
            f"{title} cannot be named {declaration.name!r}: {other.__module__} has that name"
        )
    with_pixels = [kind for kind in declaration.outputs.values() if kind.has_pixels]
    if len(with_pixels) > 1:
        raise TypeError(f"{title} may have one output with pixels; join them along an axis")
    methods = {
        "compute": bool(with_pixels) and not issubclass(declaration, Rearrangement),
        "report": len(declaration.outputs) > len(with_pixels) and declaration.reads != "rows",
        "statistics": declaration.has_statistics,
        "estimate": declaration.has_estimates,
        "survey": declaration.has_surveys or declaration.merges,
        "merge": declaration.merges,
        "compute_on_host": declaration.compares_on_host,
        "trim": declaration.trims,
    }
    for method, is_declared in methods.items():
        if is_declared != (getattr(declaration, method) is not getattr(Operation, method)):
            fault = "lacks the method" if is_declared else "would never have its method called:"
            raise TypeError(f"By its outputs and capabilities, {title} {fault} {method}")


def _signature(declaration: type[Operation], shared: list[str]) -> inspect.Signature:
    either, keyword = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
    defaults = {name: parameter.default for name, parameter in declaration.parameters.items()}
    defaults |= {name: None for name in shared if name not in defaults}
    parameters = [inspect.Parameter(declaration.takes, either)] if declaration.takes else []
    for name, default in defaults.items():
        if isinstance(declaration.parameters.get(name), MoreImages):
            parameters.append(inspect.Parameter(name, inspect.Parameter.VAR_POSITIONAL))
        else:
            kind = either if name in declaration.positional else keyword
            parameters.append(inspect.Parameter(name, kind, default=default))
    return inspect.Signature(parameters)


def _docstring(declaration: type[Operation], shared: list[str]) -> str:
    """The class's docstring, with a Parameters section ahead of its other sections."""
    entries = {}
    if declaration.takes:
        kinds = {"pixels": "An array or `Image` of any real dtype", "rows": "A pandas table"}
        entries[declaration.takes] = f"{kinds[declaration.reads]}. It is never modified."
    for name, parameter in declaration.parameters.items():
        entries[name] = f"{parameter.doc} Must be {parameter.allowed}."
    entries |= {name: SHARED_KEYWORDS[name] for name in shared}
    section = "\n".join(
        f"{name}\n{textwrap.indent(textwrap.fill(text, 88, break_on_hyphens=False), '    ')}"
        for name, text in entries.items()
    )
    summary, heading, rest = inspect.cleandoc(declaration.__doc__ or "").partition("\n\nReturns\n")
    return f"{summary}\n\nParameters\n----------\n{section}{heading}{rest}"
