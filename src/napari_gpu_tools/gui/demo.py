"""Opens napari, and segments and measures an image through the Workflow dock."""

import argparse
import math
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QCoreApplication, QEventLoop, QTimer

from ..engine import DeviceError, get_device
from ..execution.axes import SPATIAL_LETTERS
from ..io import read, write
from ..workflow.nodes import Step
from .docks.workflow import WorkflowDock
from .preferences import PLUGIN
from .reader import get_reader
from .session import Session

CHAIN: dict[str, dict[str, Any]] = {  # for any other image, with sizes in pixels
    "gaussian_blur": {"sigma": 2},
    "threshold": {},
    "fill_holes": {},
    "erode": {"radius": 2},
    "label": {},
    "split_touching": {"min_distance": 15},
    "measure": {},
}
# The sample is the nuclear channel of scikit-image's cells3d, by the Allen Institute for Cell
# Science. Its file has no calibration, so the voxel size is the one that scikit-image states.
SAMPLE_VOXEL = (0.29, 0.26, 0.26)
SAMPLE_CHAIN: dict[str, dict[str, Any]] = {  # sizes are in µm
    "gaussian_blur": {"sigma": 0.7},
    "threshold": {},
    "fill_holes": {},
    "split_touching": {"min_distance": 7},
    "filter_labels": {"min_size": 50, "exclude_border": "YX"},
    "measure": {"features": ("sphericity",)},
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="demo", description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, help="by default, a stack of nuclei")
    parser.add_argument("--sample", type=Path, help="that stack, which scripts/demo fetches")
    parser.add_argument("--headless", action="store_true", help="save the results, and exit")
    parser.add_argument("--out", type=Path, default=Path("demo-output"), help="where to save them")
    options = parser.parse_args(argv)
    if not (options.image or options.sample):
        parser.error("name an image, or run scripts/demo")
    try:
        data, layer_options = _load(options.image) if options.image else sample(options.sample)
        get_device()
    except (OSError, ValueError, DeviceError) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    viewer = napari.Viewer(title="GPU Tools demo")
    viewer.window.resize(1366, 740)
    viewer.add_image(data, **layer_options)
    dock = build_chain(viewer) if options.image else build_chain(viewer, SAMPLE_CHAIN, True)
    if not options.headless:
        napari.run()
        return 0
    try:
        return _save(viewer, dock, options.out)
    finally:
        viewer.close()


def sample(path: Path) -> tuple[Any, dict[str, Any]]:
    """The sample's pixels, and the options of its layer."""
    place = {"scale": SAMPLE_VOXEL, "units": "µm", "axis_labels": ("Z", "Y", "X")}
    return read(path).data, place | {"name": "nuclei", "contrast_limits": (2000, 30000)}


def build_chain(
    viewer: Any, chain: Mapping[str, Mapping[str, Any]] = CHAIN, in_units: bool = False
) -> WorkflowDock:
    """Add the chain to the selected layer, as a user would, and run it."""
    dock: WorkflowDock = viewer.window.add_plugin_dock_widget(PLUGIN, "Workflow")[1]
    for name, values in chain.items():
        add_step(dock, name, values, in_units)
    assert dock.editor is not None
    dock.editor.run()
    QCoreApplication.processEvents()  # so that the canvas has its final size
    viewer.reset_view()
    return dock


def add_step(dock: WorkflowDock, name: str, values: Mapping[str, Any], in_units: bool) -> None:
    editor = dock.add(name)
    assert editor is not None
    editor.rows.in_units.value &= in_units or not editor.declaration.sizes()
    for parameter, value in values.items():
        editor.controls[parameter].value = value


def wait_until_idle(session: Session) -> None:
    while session.is_busy:
        QCoreApplication.processEvents()
        time.sleep(0.005)
    QCoreApplication.processEvents()


def wait_for_layout(seconds: float = 0.4) -> None:
    """Docks find their sizes, and plots their ranges, over several turns of the event loop."""
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def _load(path: Path) -> tuple[Any, dict[str, Any]]:
    if reader := get_reader(str(path)):
        pixels, options, _ = reader(str(path))[0]
        return pixels, options | {"name": path.stem}
    image = read(path)
    options = {"name": path.stem, "metadata": {"axes": image.axes}}
    if image.axes and image.spacing:
        steps = dict(
            zip([a for a in image.axes if a in SPATIAL_LETTERS], image.spacing, strict=True)
        )
        units = [image.unit if image.unit and a in steps else "pixel" for a in image.axes]
        options |= {"rgb": False, "scale": [steps.get(a, 1) for a in image.axes], "units": units}
    return image.data, options


def _save(viewer: Any, dock: WorkflowDock, folder: Path) -> int:
    wait_until_idle(dock.session)
    steps: list[Step] = dock.workflow.steps
    for step in steps:
        if step.problem or step.result is None:
            print(f"demo: {step.name}: {step.problem}", file=sys.stderr)
            return 1
    plan, table = steps[-2].wanted, steps[-1].result
    assert plan is not None
    assert table is not None
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "labels.ome.tif", plan.holding(plan.result))
    wait_for_layout()
    viewer.screenshot(str(folder / "screenshot.png"), canvas_only=False, flash=False)
    table.value.to_csv(folder / "objects.csv", index=False)
    frames = math.prod(plan.image.shape) // plan.operation.output.size
    device = get_device()
    print(f"Device: {device.name} ({device.kind})")
    print(f"Objects: {len(table.value)}" + (f" in {frames} frames" if frames > 1 else ""))
    print(f"Saved screenshot.png, labels.ome.tif and objects.csv in {folder}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
