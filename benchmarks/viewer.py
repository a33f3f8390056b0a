"""What Qt's thread does during a slider drag, in a real window. Without a display, use xvfb-run.

Times are that thread's CPU time, so waiting for the device or for a busy core does not count. The
budgets are 8 ms of the plugin's own work for each tick, and no stall of over 100 ms.
"""

import argparse
import json
import statistics
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import napari
import numpy as np
import pandas as pd
from inputs import blobs
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication, QSlider

import napari_gpu_tools as gt
from napari_gpu_tools.gui.docks.results.listing import Listing
from napari_gpu_tools.gui.docks.workflow import WorkflowDock
from napari_gpu_tools.gui.session import Session
from napari_gpu_tools.gui.session.results import Slot

CASES = {
    "blur of 2048²": ((2048, 2048), ["gaussian_blur"]),
    "blur, Otsu, label of 16×512×512": ((16, 512, 512), ["gaussian_blur", "threshold", "label"]),
}
DRAGS, TICKS, ROWS = 3, 12, 10**6


class Clock:
    """Adds up the time of each part, and keeps the longest stretch of each."""

    def __init__(self):
        self.spent, self.longest = Counter(), Counter()

    @contextmanager
    def timing(self, part):
        started = time.thread_time()
        yield
        took = (time.thread_time() - started) * 1000
        self.spent[part] += took
        self.longest[part] = max(self.longest[part], took)

    def watch(self, owner, name, part):
        method = getattr(owner, name)

        def timed(instance, *arguments):
            with self.timing(part):
                return method(instance, *arguments)

        setattr(owner, name, timed)

    def perform(self, action, is_done):
        """Call `action`, and keep the event loop running until `is_done`."""
        self.spent.clear()
        with self.timing("all"), self.timing("plugin"):
            action()
        turns_left = 4  # to show what has arrived, and draw it
        while turns_left:
            time.sleep(0.002)
            with self.timing("all"):
                QApplication.processEvents()
            turns_left = turns_left - 1 if is_done() else 4
        return self.spent.copy()


def measure(clock, viewer, shape, chain):
    viewer.layers.clear()
    viewer.add_image(blobs(shape))
    dock = viewer.window.add_plugin_dock_widget("napari-gpu-tools", "Workflow")[1]
    session, longest = dock.session, {}

    def is_idle():
        return not session.is_busy

    clock.perform(lambda: None, is_idle)
    clock.longest.clear()
    for name in chain:
        clock.perform(lambda name=name: dock.add(name), is_idle)
    longest["adding a step"] = clock.longest.copy()
    clock.perform(lambda: dock.select(dock.workflow.steps[0]), is_idle)
    slider, ticks = dock.editor.sigma.sliders[0].slider, []
    handle = slider.native.findChild(QSlider)
    for drag in range(DRAGS):
        clock.longest.clear()
        handle.setSliderDown(True)
        for tick in range(TICKS):
            position = 12 + drag * TICKS + tick
            spent = clock.perform(
                lambda position=position: handle.setValue(position),
                lambda: not session.live.is_busy,
            )
            ticks += [spent] if tick else []  # the first may add layers, and counts as a stall
        clock.perform(lambda: handle.setSliderDown(False), is_idle)
        longest["later drags" if drag else "first drag"] = clock.longest.copy()
    return {
        "own_ms_per_tick": statistics.median(t["plugin"] - t["layers"] for t in ticks),
        "napari_layers_ms_per_tick": statistics.median(t["layers"] for t in ticks),
        "drawing_ms_per_tick": statistics.median(t["all"] - t["plugin"] for t in ticks),
        "longest_call_ms": {when: parts["plugin"] for when, parts in longest.items()},
        "longest_turn_with_drawing_ms": {when: parts["all"] for when, parts in longest.items()},
    }


def adding_a_layer(clock, viewer):
    """What napari takes for a small labels layer without the plugin, which no step can beat."""
    clock.longest.clear()
    clock.perform(lambda: viewer.add_labels((blobs((64, 64)) > 600).view("u1")), lambda: True)
    return clock.longest["all"]


def million_rows(clock, viewer):
    """The longest stall of each action in the Results dock."""
    values = np.random.default_rng(0).lognormal(size=(ROWS, 8))
    table = pd.DataFrame(values).add_prefix("value_").assign(t=np.arange(ROWS) % 100)
    dock = viewer.window.add_plugin_dock_widget("napari-gpu-tools", "Results")[1]
    clock.perform(lambda: None, lambda: True)
    actions = {
        "show": lambda: dock.tables.set_others([Listing("million", table)]),
        "sort": lambda: dock.table.sortByColumn(0, Qt.SortOrder.DescendingOrder),
        "scroll": dock.table.scrollToBottom,
        "scatter": lambda: dock.page_choice.setCurrentText(dock.scatter.title),
        "select half": lambda: dock.select(np.arange(0, ROWS, 2)),
        "over time": lambda: dock.page_choice.setCurrentText(dock.over_time.title),
    }
    longest = {}
    for name, action in actions.items():
        clock.longest.clear()
        until = time.monotonic() + 0.2  # dots are drawn by a timer
        clock.perform(
            action,
            lambda until=until: time.monotonic() > until and not dock.table.rows.sorting.is_busy,
        )
        longest[name] = clock.longest["all"]
    return longest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", type=Path, help="write the results as JSON")
    options = parser.parse_args()
    clock = Clock()
    for entry in ("update", "_on_woken", "_on_rest"):  # where the event loop calls the plugin
        clock.watch(Session, entry, "plugin")
    clock.watch(WorkflowDock, "_on_refresh_due", "plugin")
    clock.watch(Slot, "show", "layers")  # within those, where napari takes the new pixels
    viewer = napari.Viewer()
    viewer.window.resize(1366, 740)
    results = {"device": gt.get_device().name}
    results |= {title: measure(clock, viewer, *case) for title, case in CASES.items()}
    results["napari_adding_a_layer_ms"] = adding_a_layer(clock, viewer)
    results["a million rows, longest_ms"] = million_rows(clock, viewer)
    viewer.close()
    text = json.dumps(results, indent=1, ensure_ascii=False)
    print(text)
    if options.save:
        options.save.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
