"""A description of `process` that changes when its parameters do, for the record of a run.

For a function, that is its source and the values that it refers to: constants, a PSF, and the
user's other functions. Comments and layout do not count.
"""

import ast
import hashlib
import inspect
import sys
import sysconfig
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ..engine import DeviceArray
from ..engine.memory.dtypes import pieces
from ..execution import Image
from ..io.formats import SUFFIXES
from ..workflow.recording.recipe import Recipe, plain
from ..workflow.recording.recipe_file import to_document

_LIBRARY_FOLDERS = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
_MUTATORS = {"add", "append", "extend", "pop", "put", "setdefault", "update"}
_DEEPEST = 12


def describe(value: Any, above: tuple[int, ...] = ()) -> Any:
    """`value` as JSON data that is the same in every process."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | np.generic):
        return plain(value) if isinstance(value, float) and np.isfinite(value) else str(value)
    if id(value) in above or len(above) > _DEEPEST:
        return "..."
    inner = partial(describe, above=(*above, id(value)))
    match value:
        case Recipe():
            recipe = value.needed()
            return to_document(recipe, {n: _digest(i.data) for n, i in recipe.fixed.items()})
        case Image():
            return inner([_digest(value.data), value.axes, value.spacing, value.unit])
        case np.ndarray() | DeviceArray():
            return _digest(value)
        case Mapping():
            return {str(key): inner(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(inner, value))
        case set() | frozenset():
            return sorted(map(inner, value), key=str)
        case Path() if value.suffix.lower() in SUFFIXES and value.is_file():
            return _digest(np.fromfile(value, np.uint8))
        case Path():  # its folder may move, with the script
            return value.name
        case partial():
            return {"function": inner(value.func), "values": inner([*value.args, value.keywords])}
        case MethodType():
            return {"function": inner(value.__func__), "of": inner(value.__self__)}
        case FunctionType() if not above or _is_users(value.__module__):
            source, values = _source_and_values(value)
            return {"source": source, "values": inner(values)}
        case ModuleType() | type() | FunctionType():
            return value.__name__
    kind = type(value)
    if _is_users(kind.__module__) or kind is SimpleNamespace or kind.__module__ == "argparse":
        members = {**vars(kind), **getattr(value, "__dict__", {})}
        return inner({k: v for k, v in members.items() if k == "__call__" or k[:2] != "__"})
    return kind.__name__


def _source_and_values(function: FunctionType) -> tuple[list[str], dict[str, Any]]:
    code = function.__code__
    names = _names(code)
    values = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            values[name] = cell.cell_contents
    for name, module in list(values.items()):
        if isinstance(module, ModuleType) and _is_users(module.__name__):  # such as settings.SIGMA
            values[name] = {key: vars(module)[key] for key in names if key in vars(module)}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.default is not parameter.empty:
            values[name] = parameter.default
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):  # typed at a prompt, or a lambda within a statement
        return _compiled(code), values
    state = _changed_names(tree) - set(code.co_varnames)
    values = {name: value for name, value in values.items() if name not in state}
    return ast.unparse(tree).splitlines(), values


def _names(code: CodeType) -> list[str]:
    inner = [_names(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return sorted(set(code.co_names).union(*inner))


def _compiled(code: CodeType) -> list[str]:
    lines = [hashlib.sha256(code.co_code).hexdigest(), *code.co_names]
    for constant in code.co_consts:
        lines += (
            _compiled(constant) if isinstance(constant, CodeType) else [str(describe(constant))]
        )
    return lines


def _changed_names(tree: ast.AST) -> set[str]:
    """What the function itself changes, such as a counter or a log, is no parameter."""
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
    return not (is_ours or file is None or file.startswith(tuple(_LIBRARY_FOLDERS)))


def _digest(array: Any) -> str:
    digest = hashlib.sha256()
    for index, _ in pieces(tuple(array.shape), 2**24):
        piece = np.asarray(array[index])
        digest.update(str(piece.tolist()).encode() if piece.dtype.hasobject else piece.tobytes())
    return f"{np.dtype(array.dtype).name} {tuple(array.shape)} sha256:{digest.hexdigest()[:16]}"
