"""The source of the user's own modules, as against that of Python and installed packages."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_OWN_FOLDER = Path(__file__).parents[1]


def parse_modules(namespaces: Iterable[Mapping[str, Any]]) -> dict[Path, ast.Module]:
    """The modules with these globals, the running script, and the user's modules that they import.

    Imports are followed in the source, so that one inside a function counts before it has run.
    """
    waiting = [(space.get("__file__"), space.get("__package__") or "") for space in namespaces]
    packages = {package.partition(".")[0] for _, package in waiting}  # theirs, even if installed
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    waiting += [(script, "")] if script and not is_library(Path(script)) else []
    trees: dict[Path, ast.Module] = {}
    while waiting:
        file, package = waiting.pop()
        if not file or (path := Path(file).resolve()) in trees or path.is_relative_to(_OWN_FOLDER):
            continue
        try:
            trees[path] = ast.parse(path.read_bytes())
        except (OSError, SyntaxError, ValueError):  # typed at a prompt, or compiled
            continue
        for name in set(_imported_names(trees[path], package)):
            found = _file_of(name)
            if found and (name.partition(".")[0] in packages or not is_library(found)):
                is_package = found.stem == "__init__"
                waiting.append((found, name if is_package else name.rpartition(".")[0]))
    return trees


def source_digests(trees: Mapping[Path, ast.Module]) -> dict[str, str]:
    """Each module's name, by a digest of its code that comments and layout do not change."""
    codes = {path: ast.unparse(tree).encode(errors="replace") for path, tree in trees.items()}
    return {hashlib.sha256(codes[path]).hexdigest()[:16]: path.name for path in sorted(codes)}


def assigned_strings(tree: ast.Module) -> Iterator[str]:
    """The text in a module's own assignments, such as ``PSF = gt.read("psf.tif")``."""
    for statement in tree.body:
        if isinstance(statement, ast.Assign | ast.AnnAssign | ast.ClassDef):
            constants = [node for node in ast.walk(statement) if isinstance(node, ast.Constant)]
            yield from (node.value for node in constants if isinstance(node.value, str))


def is_library(path: Path) -> bool:
    is_installed = "site-packages" in path.parts or "dist-packages" in path.parts
    return is_installed or path.is_relative_to(_OWN_FOLDER) or str(path).startswith(LIBRARY_FOLDERS)


def _imported_names(tree: ast.Module, package: str) -> Iterator[str]:
    """Each module that may be imported, and the packages above it."""
    for node in ast.walk(tree):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import outside a package
                base = resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{base}.{alias.name}" for alias in node.names]
        for parts in [name.split(".") for name in names]:
            yield from (".".join(parts[: end + 1]) for end in range(len(parts)))


def _file_of(name: str) -> Path | None:
    """Found without importing the module, which would run it."""
    if name in sys.modules:
        file = getattr(sys.modules[name], "__file__", None)
    else:
        file, folders = None, sys.path
        for part in name.split("."):
            if (spec := PathFinder.find_spec(part, folders)) is None:
                return None
            file, folders = spec.origin, list(spec.submodule_search_locations or [])
    return Path(file) if isinstance(file, str) and file.endswith(".py") else None
