"""Recipes as JSON, with their fixed images and models in files beside them."""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...execution import Image
from ...io import read, write
from ...io.atomic import write_text
from ...learn.load_model import load_model
from ...learn.model import SUFFIX as MODEL_SUFFIX
from ...learn.model import Model
from ..plans import Calibration, among
from .recipe import OF_INPUT, Call, Input, Recipe, Reference, numbered, plain

FORMAT = "napari-gpu-tools workflow"
# Version 2 adds the input's "channels", "interval" and "corrected", a step's "output", slices
# and models.
# Version 1 reads as it is.
VERSION = 2
FIXED_SUFFIX = ".fixed.tif"

_NULL = type(None)
_KINDS = {
    str: "text", list: "a list", dict: "an object", bool: "true or false", int: "a whole number",
    float: "a number", _NULL: "null",
}  # fmt: skip
_CALIBRATION = {"spacing": (list, _NULL), "origin": (list, _NULL), "unit": (str, _NULL)}
_Keys = Mapping[str, tuple[type, ...]]
Files = Mapping[str | Model, str]  # the file of each fixed image, by its name, and of each model


def save_recipe(recipe: Recipe, path: Path) -> None:
    document = to_document(recipe, save_fixed(recipe, path))
    text = json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False)
    # Lists of numbers read better on one line.
    text = re.sub(r"\[\n[-+\d\s.,e]+\]", lambda found: json.dumps(json.loads(found[0])), text)
    write_text(path, f"{text}\n")


def load_recipe(path: Path) -> Recipe:
    """A checked recipe, or a `ValueError` that names the file and what is wrong in it."""
    try:
        recipe = _from_document(_parse(path.read_bytes()), path.parent)
        recipe.check()
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"Cannot load {path}: {error}") from None
    return recipe


def slug(name: str) -> str:
    """`name` as a part of a file's name on any system. It holds no hyphen and no dot."""
    return "_".join(re.findall(r"\w+", name))[:24] or "result"


def fixed_file_name(stem: str, name: str) -> str:
    return f"{stem}-{slug(name)}{FIXED_SUFFIX}"


def model_file_name(stem: str, name: str) -> str:
    return f"{stem}-{slug(name)}{MODEL_SUFFIX}"


def save_fixed(recipe: Recipe, path: Path) -> Files:
    """Write the fixed images and the models beside `path`, and return their files' names.

    A file that holds another one is left alone, since another workflow may read it.
    """
    files: dict[str | Model, str] = {}
    for model in recipe.models:
        beside = (path.with_name(model_file_name(path.stem, n)) for n in numbered(model.kind))
        file = next(file for file in beside if not file.exists() or _holds_model(file, model))
        if not file.exists():
            model.save(file)
        files[model] = file.name
    for name, image in recipe.fixed.items():
        for candidate in numbered(slug(name)[:20]):
            file = path.with_name(fixed_file_name(path.stem, candidate))
            if not file.exists():
                write(file, image)
            elif not _holds(file, image):
                continue
            files[name] = file.name
            break
    return files


def to_document(recipe: Recipe, files: Files) -> dict[str, Any]:
    fixed = [
        {"name": name, "file": files[name], "axes": image.axes}
        | {key: plain(getattr(image, key)) for key in _CALIBRATION}
        for name, image in recipe.fixed.items()
    ]
    steps = []
    for call in recipe.calls:
        step = {"name": call.name, "operation": call.operation, "input": call.input}
        values = {name: _encode(value, files) for name, value in call.values.items()}
        more = {"values": values, "spacing": plain(call.spacing), "saved": call.saved}
        if call.calibration is not None:
            more["calibration"] = dict(zip(_CALIBRATION, plain(call.calibration), strict=True))
        if call.output is not None:
            more["output"] = call.output
        steps.append(step | more)
    recorded = {key: plain(value) for key, value in vars(recipe.input).items()}
    newer = {"channels", "interval", "corrected"}
    recorded = {key: value for key, value in recorded.items() if value or key not in newer}
    # The lowest version that holds it, since a batch knows its workflow by this document.
    is_newer = any(call.output or among(call.values, slice) for call in recipe.calls)
    is_newer |= bool(recipe.models)
    version = VERSION if is_newer or newer & recorded.keys() else 1
    return {"format": FORMAT, "version": version, "input": recorded, "fixed": fixed, "steps": steps}


def _holds(file: Path, image: Image) -> bool:
    try:
        held = read(file)
    except (OSError, ValueError):
        return False
    return (
        (held.dtype, held.spacing, held.origin) == (image.dtype, image.spacing, image.origin)
        and held.axes == (image.axes or held.axes)
        and np.array_equal(held, image, equal_nan=True)
    )


def _holds_model(file: Path, model: Model) -> bool:
    try:
        return load_model(file) == model
    except (OSError, ValueError):
        return False


def _parse(content: bytes) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise ValueError(f"the key {key!r} is given {count} times")
        return dict(pairs)

    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        text = content.decode("cp1252", "replace")  # what Windows calls ANSI
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON ({error})") from None


def _from_document(document: Any, folder: Path) -> Recipe:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'it is no workflow, which would say "format": "{FORMAT}"')
    version: Any = document.get("version")
    if type(version) not in (int, float) or not version >= 1:
        raise ValueError(f"version must be a number such as {VERSION}, not {version!r}")
    if version > VERSION:
        raise ValueError(
            f"its format version is {version}, and this napari-gpu-tools reads up to version "
            f"{VERSION}. Upgrade napari-gpu-tools"
        )
    needed: _Keys = {"format": (str,), "version": (int, float), "input": (dict,), "steps": (list,)}
    _check_keys(document, "the workflow", needed, {"fixed": (list,)})
    fixed: dict[str, Image] = {}
    for entry in document.get("fixed", []):
        needed = {"name": (str,), "file": (str,)}
        _check_keys(entry, "a fixed image", needed, {"axes": (str, _NULL)} | _CALIBRATION)
        if entry["name"] in fixed:
            raise ValueError(f"the name {entry['name']!r} is used twice")
        fixed[entry["name"]] = _fixed_image(entry, folder)
    steps = enumerate(document["steps"], 1)
    calls = [_call(step, f"step {number}", folder) for number, step in steps]
    return Recipe(_input(document["input"]), tuple(calls), fixed)


def _input(entry: dict[str, Any]) -> Input:
    needed: _Keys = {"name": (str,), "axes": (str,), "shape": (list,), "dtype": (str,)}
    optional: _Keys = {"spacing": (list, _NULL), "unit": (str, _NULL), "channels": (list, _NULL)}
    _check_keys(
        entry, "input", needed, {**optional, "interval": (float, int, _NULL), "corrected": (list,)}
    )
    for name in entry.get("corrected", []):
        if name not in ("axes", *optional, "interval") or entry.get(name) is None:
            raise ValueError(f"input: corrected names {name!r}, which the input does not state")
    shape = entry["shape"]
    if not all(type(n) in (int, float) and 0 <= n < 2**40 and n == int(n) for n in shape):
        raise ValueError(f"input: shape must be whole numbers, not {shape!r}")
    entry = entry | {"shape": list(map(int, shape)), "axes": entry["axes"].strip().upper()}
    return Input(**{key: _tupled(value) for key, value in entry.items()})


def _fixed_image(entry: dict[str, Any], folder: Path) -> Image:
    data = read(_beside(folder, entry["name"], entry["file"])).data
    return Image(data, entry.get("axes"), *map(entry.get, _CALIBRATION))


def _beside(folder: Path, name: str, file: str) -> Path:
    if re.search(r"[/\\:]", file):
        raise ValueError(f"the file of {name!r} must be a name beside the workflow, not {file!r}")
    if not (folder / file).exists():
        raise ValueError(f"{name!r} is kept in {file}, which must lie beside the workflow")
    return folder / file


def _call(step: Any, place: str, folder: Path) -> Call:
    optional: _Keys = {
        "input": (str, _NULL),
        "values": (dict,),
        "spacing": (str, list, _NULL),
        "calibration": (dict, _NULL),
        "saved": (bool,),
        "output": (str, _NULL),
    }
    _check_keys(step, place, {"name": (str,), "operation": (str,)}, optional)
    spacing, calibration = _tupled(step.get("spacing")), step.get("calibration")
    if isinstance(spacing, str) and spacing != OF_INPUT:
        raise ValueError(f'{place}: spacing must be "{OF_INPUT}", a list or null, not {spacing!r}')
    if calibration is not None:
        _check_keys(calibration, f"the calibration of {place}", {}, _CALIBRATION)
        calibration = Calibration(*[_tupled(calibration.get(key)) for key in _CALIBRATION])
    values = {name: _decode(value, name, folder) for name, value in step.get("values", {}).items()}
    name, operation, saved = step["name"], step["operation"], step.get("saved", True)
    return Call(
        name, operation, step.get("input"), values, spacing, calibration, saved, step.get("output")
    )


def _check_keys(entry: Any, place: str, needed: _Keys, optional: _Keys) -> None:
    allowed = {**needed, **optional}
    if not isinstance(entry, dict):
        raise ValueError(f"{place} must be an object, not {entry!r}")
    for key, value in entry.items():
        if key not in allowed:
            raise ValueError(f"{place} has the unknown key {key!r}; keys are {', '.join(allowed)}")
        if type(value) not in allowed[key]:
            kinds = " or ".join(_KINDS[kind] for kind in allowed[key])
            raise ValueError(f"{place}: {key} must be {kinds}, not {value!r}")
    if missing := [key for key in needed if key not in entry]:
        raise ValueError(f"{place} lacks {', '.join(missing)}")


def _encode(value: Any, files: Files) -> Any:
    if isinstance(value, Model):
        return {"model": files[value]}
    if isinstance(value, Reference):
        return {"from": value.name}
    if isinstance(value, slice):
        return {"slice": plain([value.start, value.stop, value.step])}
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": repr(value)}  # JSON has no NaN and no infinity
    return [_encode(item, files) for item in value] if isinstance(value, list) else value


def _decode(value: Any, name: str, folder: Path) -> Any:
    match value:
        case {"from": str(source)} if len(value) == 1:
            return Reference(source)
        case {"model": str(file)} if len(value) == 1:
            return load_model(_beside(folder, name, file))
        case {"number": "nan" | "inf" | "-inf" as text} if len(value) == 1:
            return float(text)
        case {"slice": [int() | None, int() | None, int() | None] as ends} if len(value) == 1:
            return slice(*ends)
        case dict():
            raise ValueError(f'{name} must be a plain value or {{"from": NAME}}, not {value!r}')
        case list():
            return [_decode(item, name, folder) for item in value]
    return value


def _tupled(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
