"""From a changed parameter to the visible plane in host memory, beside the same work resident."""

import itertools
from contextlib import contextmanager
from functools import partial

import numpy as np
from inputs import blobs, volume

import napari_gpu_tools as gt
from napari_gpu_tools.execution import DECLARATIONS
from napari_gpu_tools.workflow.graph import Workflow
from napari_gpu_tools.workflow.live import Live
from napari_gpu_tools.workflow.nodes import Settings
from napari_gpu_tools.workflow.worker import release_everything

from . import Workload

AFTER_BLUR = {"threshold": {}, "erode": {"radius": 1, "footprint": "box"}, "label": {}}


@contextmanager
def dragging_sigma(after_blur, image):
    workflow = Workflow()
    live, last = Live(workflow), workflow.add_source("image", gt.Image(image))
    for name, values in ({"gaussian_blur": {}} | after_blur).items():
        last = workflow.add_step(DECLARATIONS[name], Settings(last, values))
    view = {"Z": len(image) // 2} if image.ndim == 3 else {}
    sigmas = (2 + 1e-5 * count for count in itertools.count())  # never one that is cached
    resident = gt.to_device(image)

    def step():
        workflow.set_values(workflow.steps[0], sigma=next(sigmas))
        live.show({last: view})
        live.wait()
        return (last.preview or last.result).value

    def baseline():
        result = gt.gaussian_blur(resident, 2)
        for name, values in after_blur.items():
            result = getattr(gt, name)(result, **values)
        return result

    assert np.array_equal(step().squeeze(), baseline()[view.get("Z", ...)])
    try:
        yield step, baseline
    finally:
        release_everything()


WORKLOADS = [
    Workload(
        "live preview, blur of 2048² uint16",
        lambda: blobs((2048, 2048)),
        latency=partial(dragging_sigma, {}),
    ),
    Workload(
        "live preview, blur, Otsu, erode box 1, label, V uint16",
        volume,
        latency=partial(dragging_sigma, AFTER_BLUR),
    ),
]
