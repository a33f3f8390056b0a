"""A recipe as a Python script that reads as if written by hand."""

import builtins
import keyword
from collections.abc import Mapping
from pathlib import Path

from ...execution import DECLARATIONS
from ...execution.declaration.inputs import MoreImages
from ...io.atomic import write_text
from ...io.units import MICROMETRE
from ...learn.model import Model
from .recipe import OF_INPUT, Call, Recipe, Reference, numbered, plain
from .recipe_file import Files, fixed_file_name, model_file_name, save_fixed
from .script_text import Brackets, Expression, call, literal, quoted, statement

_HEADING = '"""Recorded in napari. Run it with the arguments: INPUT... --out DIR"""'
_RESERVED = {"gt", "process", "image", "HERE", "Path", *keyword.kwlist, *dir(builtins)}
_Variables = Mapping[str | Model, str]


def save_script(recipe: Recipe, path: Path) -> None:
    """Write the script, and its fixed images and models beside it."""
    recipe = recipe.needed()
    write_text(path, script_of(recipe, save_fixed(recipe, path)))


def script_of(recipe: Recipe, files: Files | None = None) -> str:
    """The script's text. `files` names the files of the fixed images and the models."""
    recipe = recipe.needed()
    files = files or _usual_files(recipe)
    variables = _variables(recipe)
    lines = [_HEADING, ""]
    lines += ["from pathlib import Path", ""] if files else []
    lines += ["import napari_gpu_tools as gt", ""]
    if files:
        lines += ["HERE = Path(__file__).parent", *_fixed_lines(recipe, variables, files), ""]
    stated = {key: literal(value) for key, value in recipe.input.stated.items()}
    lines += ["", "def process(image):"]
    if corrections := {key: stated.pop(key) for key in recipe.input.corrections}:
        overruling = call("gt.as_image", "image", **corrections, overrule="True")
        lines += statement("image = ", overruling, 1)
    if stated:
        lines += statement("image = ", call("gt.as_image", "image", **stated), 1)
    for step in recipe.calls:
        lines += _call_lines(step, variables)
    saved = [step.name for step in recipe.calls if step.saved]
    results = Brackets("{", [(f"{quoted(name)}: ", variables[name]) for name in saved], "}")
    lines += statement("return ", results, 1)
    lines += ["", "", 'if __name__ == "__main__":', "    gt.run_batch(process)", ""]
    return "\n".join(lines)


def _usual_files(recipe: Recipe) -> Files:
    files: dict[str | Model, str] = {name: fixed_file_name("macro", name) for name in recipe.fixed}
    for model in recipe.models:
        names = (model_file_name("macro", name) for name in numbered(model.kind))
        files[model] = next(name for name in names if name not in files.values())
    return files


def _variables(recipe: Recipe) -> _Variables:
    """A variable for each name and model. None is made from the user's text."""
    wishes: dict[str | Model, str] = {model: model.kind.upper() for model in recipe.models}
    wishes.update(dict.fromkeys(recipe.fixed, "FIXED"))
    for step in reversed(recipe.calls):
        for parameter, value in step.values.items():
            if isinstance(value, Reference) and value.name in recipe.fixed:
                wishes[value.name] = parameter.upper()
    wishes |= {step.name: _output_of(step) for step in recipe.calls}
    variables: dict[str | Model, str] = {recipe.input.name: "image"}
    for name, wish in wishes.items():
        taken = _RESERVED.union(variables.values())
        variables[name] = next(free for free in numbered(wish, "{}_{}") if free not in taken)
    return variables


def _output_of(step: Call) -> str:
    return step.output or next(iter(DECLARATIONS[step.operation].outputs))


def _fixed_lines(recipe: Recipe, variables: _Variables, files: Files) -> list[str]:
    lines = []
    for model in recipe.models:
        loading = call("gt.load_model", f"HERE / {quoted(files[model])}")
        lines += statement(f"{variables[model]} = ", loading)
    for name, image in recipe.fixed.items():
        variable = variables[name]
        lines += statement(f"{variable} = ", call("gt.read", f"HERE / {quoted(files[name])}"))
        if image.unit not in (None, MICROMETRE):  # `read` gives µm, so other units are restored
            lines += _recalibration(variable, image.spacing, image.origin, image.unit, 0)
    return lines


def _call_lines(step: Call, variables: _Variables) -> list[str]:
    declaration = DECLARATIONS[step.operation]
    source = "" if step.input is None else variables[step.input]
    inputs = [source] if declaration.takes else []
    keywords: dict[str, Expression] = {}
    for name, parameter in declaration.parameters.items():
        if name not in step.values:
            continue
        value = step.values[name]
        is_main = name in declaration.positional and value is not None
        if isinstance(parameter, MoreImages):
            inputs += [variables[reference.name] for reference in value]
        elif isinstance(value, Reference):
            keywords[name] = variables[value.name]
        elif isinstance(value, Model):
            keywords[name] = variables[value]
        elif is_main or value != plain(parameter.default):
            keywords[name] = literal(value)
    if step.spacing is not None:
        follows = step.spacing == OF_INPUT
        keywords["spacing"] = f"{source}.spacing" if follows else literal(step.spacing)
    variable = variables[step.name]
    picked = f".{_output_of(step)}" if len(declaration.outputs) > 1 else ""
    function = call(f"gt.{step.operation}", *inputs, **keywords)
    lines = statement(f"{variable} = ", function, 1, picked)
    if step.calibration is not None:
        lines += _recalibration(variable, *step.calibration, 1)
    return lines


def _recalibration(
    variable: str, spacing: object, origin: object, unit: str | None, depth: int
) -> list[str]:
    geometry = {"spacing": literal(spacing), "origin": literal(origin), "unit": literal(unit)}
    geometry |= {name: f"{variable}.{name}" for name in ("channels", "interval")}
    image = call("gt.Image", f"{variable}.data", f"{variable}.axes", **geometry)
    return statement(f"{variable} = ", image, depth)
