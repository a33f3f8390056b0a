"""Opens napari, and blurs, thresholds, erodes, labels, splits and measures through its widgets."""

import argparse
import math
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QCoreApplication

from ..engine import DeviceError, get_device
from ..execution.axes import SPATIAL_LETTERS
from ..io import read, write
from ..workflow.nodes import Step
from .docks.workflow import WorkflowDock
from .preferences import PLUGIN
from .reader import get_reader
from .session import Session

CHAIN: dict[str, dict[str, Any]] = {
    "gaussian_blur": {"sigma": 2},
    "threshold": {},
    "fill_holes": {},
    "erode": {"radius": 2},
    "label": {},
    "split_touching": {"min_distance": 15},
    "measure": {},
}
FOR_COINS = {"top_hat": {"radius": 50, "footprint": "box"}}  # they are lit from one side


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="demo", description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, help="by default, one from scikit-image")
    parser.add_argument("--headless", action="store_true", help="save the results, and exit")
    parser.add_argument("--out", type=Path, default=Path("demo-output"), help="where to save them")
    options = parser.parse_args(argv)
    try:
        data, layer_options = _load(options.image)
        get_device()
    except (OSError, ValueError, DeviceError) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    viewer = napari.Viewer(title="GPU Tools demo")
    viewer.window.resize(1366, 740)
    viewer.add_image(data, **layer_options)
    dock = build_chain(viewer, CHAIN if options.image else FOR_COINS | CHAIN)
    if not options.headless:
        napari.run()
        return 0
    try:
        return _save(viewer, dock, options.out)
    finally:
        viewer.close()


def build_chain(viewer: Any, chain: Mapping[str, Mapping[str, Any]] = CHAIN) -> WorkflowDock:
    """Add the chain to the selected layer, as a user would, and run it."""
    dock: WorkflowDock = viewer.window.add_plugin_dock_widget(PLUGIN, "Workflow")[1]
    for name, values in chain.items():
        editor = dock.add(name)
        assert editor is not None
        editor.rows.in_units.value &= not editor.declaration.sizes()  # the chain's are in pixels
        for parameter, value in values.items():
            editor.controls[parameter].value = value
    assert dock.editor is not None
    dock.editor.run()
    QCoreApplication.processEvents()  # so that the canvas has its final size
    viewer.reset_view()
    return dock


def wait_until_idle(session: Session) -> None:
    while session.is_busy:
        QCoreApplication.processEvents()
        time.sleep(0.005)
    QCoreApplication.processEvents()


def _load(path: Path | None) -> tuple[Any, dict[str, Any]]:
    if path is None:
        from skimage import data

        return data.coins(), {"name": "coins"}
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
