import inspect
from pathlib import Path

import pytest
import yaml
from magicgui import magicgui
from magicgui.widgets import FunctionGui, Widget
from napari.layers import Layer
from npe2 import PluginManager

import napari_gpu_tools as gt
from napari_gpu_tools.execution import DECLARATIONS
from napari_gpu_tools.execution.declaration.parameters import Callback
from napari_gpu_tools.gui import functions, widgets
from napari_gpu_tools.gui.widgets import OperationWidget
from support import assert_same, blobs
from support.gui import settle

STALE = "run scripts/write-manifest"


def offered(plugin, autogenerate):
    """Each operation's widget contribution, by the name that its command leads to."""
    module = f"napari_gpu_tools.gui.{'functions' if autogenerate else 'widgets'}"
    targets = {c.id: c.python_name.split(":") for c in plugin.contributions.commands}
    widgets = [w for w in plugin.contributions.widgets if targets[w.command][0] == module]
    assert all(widget.autogenerate == autogenerate for widget in widgets)
    return {targets[widget.command][1]: widget for widget in widgets}


def test_installed_manifest_is_the_top_level_one(plugin):
    top = yaml.safe_load((Path(__file__).parents[2] / "napari.yaml").read_text(encoding="utf-8"))
    installed = [command.id for command in plugin.contributions.commands]
    assert installed == [command["id"] for command in top["contributions"]["commands"]], STALE


@pytest.mark.parametrize("autogenerate", [False, True], ids=["widgets", "functions"])
def test_the_plugins_menu_has_the_docks_and_then_only_the_released_operations(plugin, autogenerate):
    names = offered(plugin, autogenerate)
    assert len(names) == 31
    assert {"gaussian_blur", "richardson_lucy"} < names.keys() < DECLARATIONS.keys()
    assert plugin.contributions.widgets[0].display_name == "Workflow"


def test_each_operation_is_in_its_layers_menu(plugin):
    menus = plugin.contributions.menus
    titles = {command.id: command.title for command in plugin.contributions.commands}
    listed = [(one.menu, one.title) for one in DECLARATIONS.values()] + [("project", "Project")]
    for menu, title in listed:
        [entry] = menus[f"napari/layers/{menu}"]
        assert title in [titles[item.command] for item in menus[entry.submenu]], STALE


def test_a_newer_operations_command_adds_a_step_to_the_workflow_dock(window):
    from napari._app_model import get_app_model
    from napari.plugins import _initialize_plugins

    _initialize_plugins()
    window.add_image(blobs((20, 30)))
    get_app_model().commands.execute_command("napari-gpu-tools.invert_step").result()
    settle(window)
    assert_same(window.layers["Invert"].data, gt.invert(window.layers[0].data))


def test_every_command_can_be_loaded(plugin):
    for command in plugin.contributions.commands:
        assert callable(PluginManager.instance().commands.get(command.id))


def test_widgets_and_functions_offer_every_parameter(plugin, viewer):
    for name in DECLARATIONS:
        declared = DECLARATIONS[name].parameters
        expected = {key for key in declared if not isinstance(declared[key], Callback)}
        expected -= DECLARATIONS[name].fixed_in_workflows.keys()
        widget = getattr(widgets, name)(viewer)
        assert isinstance(widget, OperationWidget)
        assert isinstance(widget, Widget)
        assert set(widget.controls) == expected
        assert all(
            declared[key].doc[:12].replace("`", "") in widget[key].tooltip for key in expected
        )
        form = magicgui(getattr(functions, name))
        assert isinstance(form, FunctionGui)
        assert expected <= set(inspect.signature(form).parameters)


def test_samples_are_calibrated_layers(plugin):
    made = {
        sample.key: [Layer.create(*data) for data in sample.open()]
        for sample in plugin.contributions.sample_data
    }
    assert {key: [layer.name for layer in layers] for key, layers in made.items()} == {
        "nuclei": ["nuclei"],
        "beads": ["beads PSF", "beads"],
    }
    psf, beads = made["beads"]
    assert psf.data.sum() == pytest.approx(1)
    assert list(psf.scale) == list(beads.scale)
    assert str(made["nuclei"][0].units[0]) == "micrometer"
