"""The values that `process` is given as the program runs, which its source does not show.

Those are the arguments of a `partial`, a closure's variables, a size from the command line, or
everything in a notebook, which has no source file.
"""

import ast
import hashlib
import inspect
import sys
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ..engine import DeviceArray
from ..engine.memory.dtypes import pieces
from ..execution import Image
from ..learn.model import Model
from ..workflow.recording.recipe import Recipe, plain
from ..workflow.recording.recipe_file import to_document
from .user_code import LIBRARY_FOLDERS

_FORMAT_1_IMAGES = (".tif", ".tiff", ".btf", ".tf8", ".zarr", ".png", ".npy")
_MUTATORS = {"add", "append", "extend", "pop", "put", "setdefault", "update"}
_DEEPEST = 12


class Description:
    """`process` and what it refers to, as JSON data that is the same in every program.

    Attributes
    ----------
    main
        Exactly what a record of format 1 holds, so that the two can be compared.
    more
        The values that `main` gives only the type of, such as a class or a slice.
    is_complete
        Whether `main` alone would show any change.
    namespaces, strings
        The globals of the user's functions and modules that were met, and all the text.
    """

    def __init__(self, process: Any) -> None:
        self.more: dict[str, list[Any]] = {}
        self.is_complete = True
        self.namespaces: list[Mapping[str, Any]] = []
        self.strings: set[str] = set()
        self._in_more: dict[int, Any] = {}
        self.main = self._describe(process)

    def _describe(self, value: Any, above: tuple[int, ...] = ()) -> Any:
        if isinstance(value, str):
            self.strings.add(value)
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, float | np.generic):
            return plain(value) if isinstance(value, float) and np.isfinite(value) else str(value)
        if id(value) in above or len(above) > _DEEPEST:
            self.is_complete &= id(value) in above
            return "..."
        inner = partial(self._describe, above=(*above, id(value)))
        match value:
            case Recipe():
                recipe = value.needed()
                files: dict[str | Model, str] = {model: inner(model) for model in recipe.models}
                files.update({name: _digest(image.data) for name, image in recipe.fixed.items()})
                return to_document(recipe, files)
            case Model():
                return f"{value.kind} sha256:{value.digest[:16]}"
            case Image():
                if value.origin or value.channels or value.interval:
                    self.more.setdefault("Image", []).append(
                        plain([value.origin, value.channels, value.interval])
                    )
                return inner([_digest(value.data), value.axes, value.spacing, value.unit])
            case np.ndarray() | DeviceArray():
                return _digest(value)
            case Mapping():
                return {str(key): inner(item) for key, item in value.items()}
            case list() | tuple():
                return list(map(inner, value))
            case set() | frozenset():
                return sorted(map(inner, value), key=str)
            case Path() if value.suffix.lower() in _FORMAT_1_IMAGES and value.is_file():
                return _digest(np.fromfile(value, np.uint8))
            case Path():  # its folder may move, with the script
                self.strings.add(str(value))
                return value.name
            case partial():
                values = inner([*value.args, value.keywords])
                return {"function": inner(value.func), "values": values}
            case MethodType():
                return {"function": inner(value.__func__), "of": inner(value.__self__)}
            case FunctionType() if not above or _is_users(value.__module__):
                source, variables = self._source_and_variables(value)
                return {"source": source, "values": inner(variables)}
            case ModuleType() | type() | FunctionType():
                self._add_more(value.__name__, value, inner)
                return value.__name__
        kind = type(value)
        self._add_more(kind.__name__, value, inner)
        if _is_users(kind.__module__) or _is_plain_holder(value):
            members = {**vars(kind), **getattr(value, "__dict__", {})}
            return inner({k: v for k, v in members.items() if k == "__call__" or k[:2] != "__"})
        return kind.__name__

    def _add_more(self, name: str, value: Any, inner: Any) -> None:
        if id(value) in self._in_more:
            return
        self._in_more[id(value)] = value  # held, so that its id is not used again
        if isinstance(value, ModuleType):
            if _is_users(value.__name__):
                self.namespaces.append(vars(value))
                self.is_complete = False
        elif (contents := _contents(value)) is not None:
            self.more.setdefault(name, []).append(inner(contents))
            self.is_complete = False
        elif not (callable(value) or _is_plain_holder(value)):
            self.is_complete = False

    def _source_and_variables(self, function: FunctionType) -> tuple[list[str], dict[str, Any]]:
        code, space = function.__code__, function.__globals__
        self.namespaces.append(space)
        names = sorted({name for part in _with_nested(code) for name in part.co_names})
        constants = [constant for part in _with_nested(code) for constant in part.co_consts]
        self.strings.update(constant for constant in constants if isinstance(constant, str))
        values = {name: space[name] for name in names if name in space}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not assigned yet
                values[name] = cell.cell_contents
        for name, module in list(values.items()):
            if isinstance(module, ModuleType) and _is_users(module.__name__):  # settings.SIGMA
                self.namespaces.append(vars(module))
                values[name] = {key: vars(module)[key] for key in names if key in vars(module)}
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.default is not parameter.empty:
                values[name] = parameter.default
        try:
            tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
        except (OSError, SyntaxError):  # typed at a prompt, or a lambda within a statement
            return self._compiled(code), values
        state = _changed_names(tree) - set(code.co_varnames)
        imports = any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(tree))
        self.is_complete &= not (imports or state & values.keys())
        values = {name: value for name, value in values.items() if name not in state}
        return ast.unparse(tree).splitlines(), values

    def _compiled(self, code: CodeType) -> list[str]:
        lines = [hashlib.sha256(code.co_code).hexdigest(), *code.co_names]
        for constant in code.co_consts:
            is_code = isinstance(constant, CodeType)
            lines += self._compiled(constant) if is_code else [str(self._describe(constant))]
        return lines


def _contents(value: Any) -> Any:
    """What stands for a value that is no plain data, or None if nothing does."""
    if isinstance(value, slice | range | bytes | complex | Enum):
        return repr(value)
    if isinstance(value, type):
        classes = [kind for kind in reversed(value.__mro__) if _is_users(kind.__module__)]
        members = {name: member for kind in classes for name, member in vars(kind).items()}
        return {n: m for n, m in members.items() if n[0] != "_" or n == "__init__"} or None
    if _is_users(type(value).__module__):
        slots = [name for name in getattr(value, "__slots__", ()) if name[0] != "_"]
        return [type(value), {name: getattr(value, name, None) for name in slots}]
    if type(value).__module__.partition(".")[0] == "pandas" and hasattr(value, "to_csv"):
        return hashlib.sha256(value.to_csv().encode(errors="replace")).hexdigest()[:16]
    if isinstance(value, property):
        return value.fget
    wrapped = getattr(value, "__wrapped__", None) if callable(value) else None  # functools.cache
    wrapped = value.__func__ if isinstance(value, classmethod) else wrapped
    return wrapped if _is_users(getattr(wrapped, "__module__", "builtins")) else None


def _is_plain_holder(value: Any) -> bool:
    return type(value) is SimpleNamespace or type(value).__module__ == "argparse"


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _changed_names(tree: ast.AST) -> set[str]:
    """The variables that a function changes, such as a counter. They differ from run to run."""
    names: set[str] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Global(declared) | ast.Nonlocal(declared):
                names.update(declared)
            case ast.Subscript(ast.Name(name), ctx=ast.Store()):
                names.add(name)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method))) if method in _MUTATORS:
                names.add(name)
    return names


def _is_users(module: str | None) -> bool:
    if module is None or module == "__main__" or module not in sys.modules:
        return True
    file = getattr(sys.modules[module], "__file__", None)
    is_ours = module.partition(".")[0] == __name__.partition(".")[0]
    return not (is_ours or file is None or file.startswith(LIBRARY_FOLDERS))


def _digest(array: Any) -> str:
    digest = hashlib.sha256()
    for index, _ in pieces(tuple(array.shape), 2**24):
        piece = np.asarray(array[index])
        digest.update(str(piece.tolist()).encode() if piece.dtype.hasobject else piece.tobytes())
    return f"{np.dtype(array.dtype).name} {tuple(array.shape)} sha256:{digest.hexdigest()[:16]}"
