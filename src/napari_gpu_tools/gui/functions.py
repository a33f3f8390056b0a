"""A function contribution for each declared operation, as an attribute of the same name.

Each takes layers, and makes or updates a step of the viewer's workflow.
"""

import inspect
import weakref
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

import napari
from napari.layers import Layer

from ..execution import DECLARATIONS, Operation
from ..execution.declaration import parameters
from ..execution.declaration.inputs import ImageInput, Input, MoreImages
from ..execution.declaration.options import Options
from ..execution.declaration.parameters import REQUIRED, Parameter
from ..learn.model_operation import ModelInput
from ..workflow.nodes import Node, Settings, Step
from .editor.controls import TextControl, choices_of, tooltip_of
from .editor.inputs import offers_channel
from .editor.model import ModelControl
from .editor.options import OptionsControl
from .session import Session, session_of, unwrapped

_steps: "weakref.WeakSet[Step]" = weakref.WeakSet()  # those that these functions made


def apply(viewer: Any, declaration: type[Operation], layer: Any, **options: Any) -> Step:
    """Run an operation on a layer, off the Qt thread. A second call updates the same result."""
    session = session_of(viewer)
    axes, in_units = options.pop("axes", ""), options.pop("in_units", False)
    source = _node_of(session, layer, declaration.takes or "image", declaration.reads)
    if axes and (root := session.root_of(source)):
        session.set_axes(root, axes)
    channel = options.pop("channel", None) if offers_channel(declaration) else None
    output = options.pop("output", None)
    values = {
        name: _with_nodes(session, value, name, declaration.parameters.get(name))
        for name, value in options.items()
        if value is not None or not _takes_layer_or_number(declaration.parameters.get(name))
    }
    settings = Settings(source, values, in_units, channel=channel, output=output)
    session.workflow.check(declaration, settings)
    readers = [step for step in session.workflow.readers_of(source) if step in _steps]
    same = [s for s in readers if s.declaration is declaration and s.settings.source is source]
    same = [
        step for step in same if (step.settings.channel, step.settings.output) == (channel, output)
    ]
    step = same[0] if same else session.add_step(declaration, settings)
    if same:
        session.workflow.edit(step, settings)
    _steps.add(step)
    session.run(step)
    return step


@cache
def function_for(name: str) -> Callable[..., Step]:
    declaration = DECLARATIONS[name]
    first = declaration.takes or "image"
    signature = _signature(declaration, first)

    def function(*args: Any, **options: Any) -> Step:
        values = signature.bind(*args, **options).arguments
        viewer = values.pop("viewer", None) or napari.current_viewer()
        if viewer is None:
            raise ValueError(f"viewer is needed, and none is open. For arrays, use gt.{name}.")
        return apply(viewer, declaration, values.pop(first), **values)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = inspect.cleandoc(declaration.__doc__ or "").partition("\n\n")[0]
    function.__annotations__ = {key: p.annotation for key, p in signature.parameters.items()}
    vars(function)["__signature__"] = signature
    return function


def _signature(declaration: type[Operation], first: str) -> inspect.Signature:
    entries: list[tuple[str, Any, Any]] = [(first, Layer, inspect.Parameter.empty)]
    for name, parameter in declaration.adjustable().items():
        # A form offers only layers for an input, so a number cannot be its default there.
        is_unset = parameter.default is REQUIRED or _takes_layer_or_number(parameter)
        default = None if is_unset else parameter.default
        entries.append((name, _annotation(parameter), default))
    axes_help = {"tooltip": "A letter for each axis, such as TZYX. Empty keeps the layer's."}
    entries.append(("axes", Annotated[str, axes_help], ""))
    if declaration.depends_on_spacing():
        entries.append(("in_units", Annotated[bool, {"text": "sizes in the layer's units"}], False))
    entries.append(("viewer", napari.Viewer, None))
    if offers_channel(declaration):
        channel_help = {
            "tooltip": "The index or name of the one channel to read. Empty reads each."
        }
        entries.append(
            ("channel", Annotated[object, channel_help | {"widget_type": TextControl}], None)
        )
    if len(declaration.outputs) > 1:
        outputs = list(declaration.outputs)
        entries.append(("output", Annotated[str, {"choices": outputs}], outputs[0]))
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    return inspect.Signature(
        [
            inspect.Parameter(name, kind, default=value, annotation=hint)
            for name, hint, value in entries
        ]
    )


def _takes_layer_or_number(parameter: Parameter[Any] | None) -> bool:
    return isinstance(parameter, ImageInput) and parameter.or_number


def _annotation(parameter: Parameter[Any]) -> Any:
    options: dict[str, Any] = {"tooltip": tooltip_of(parameter)}
    if isinstance(parameter, MoreImages):
        return Annotated[list[Layer], options]
    if isinstance(parameter, Input):
        return Annotated[Layer, options | {"nullable": True}]
    if isinstance(parameter, parameters.Flag):
        return Annotated[bool, options]
    if isinstance(parameter, parameters.Text):
        return Annotated[str, options]
    if isinstance(parameter, ModelInput):
        return Annotated[
            object,
            options | {"widget_type": ModelControl, "is_optional": parameter.default is None},
        ]
    if isinstance(parameter, Options):
        own = {"widget_type": OptionsControl, "names": parameter.options}
        return Annotated[object, options | own]
    if choices := choices_of(parameter):
        return Annotated[object, options | {"choices": choices, "nullable": False}]
    return Annotated[object, options | {"widget_type": TextControl}]


def _with_nodes(
    session: Session, value: Any, argument: str, parameter: Parameter[Any] | None
) -> Any:
    form = getattr(parameter, "form", "pixels")
    if isinstance(value, list | tuple) and any(isinstance(unwrapped(v), Layer) for v in value):
        return [_node_of(session, layer, argument, form) for layer in value]
    is_layer = isinstance(unwrapped(value), Layer)
    return _node_of(session, value, argument, form) if is_layer else value


def _node_of(session: Session, layer: Any, argument: str, form: str) -> Node:
    """A table is given as its step, or as the layer that it was last measured on."""
    node = layer if isinstance(layer, Step) else session.node_of(layer)
    if node is None:
        shown = getattr(layer, "name", type(layer).__name__)
        raise TypeError(f"{argument} must be an image or labels layer of the viewer, not {shown!r}")
    if form == "rows" and node.plan is not None and node.plan.has_pixels:
        if not (tables := session.workflow.tables_of(node)):
            raise ValueError(f"{argument} must be a table, so measure {node.name!r} first")
        return tables[-1]
    return node


def __getattr__(name: str) -> Callable[..., Step]:
    if name not in DECLARATIONS:
        raise AttributeError(f"There is no operation {name!r}")
    return function_for(name)
