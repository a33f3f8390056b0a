"""The libraries in the race, each with its own way to and from the device.

A workload's call for a library gets that library's namespace, then the input.
"""

import functools
import importlib.metadata
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

import napari_gpu_tools as gt


@dataclass(frozen=True)
class Library:
    name: str
    calls: str  # the key of its call in a workload
    version: str
    namespace: Any
    upload: Callable | None = None  # None if it has no device arrays
    download: Callable = np.asarray
    synchronize: Callable = lambda: None
    release: Callable = lambda: None
    activate: Callable = lambda: None


def ours():
    steps = (gt.to_device, np.asarray, gt.synchronize, gt.release_memory)
    return Library("ours", "ours", gt.__version__, gt, *steps)


def _scipy():
    import scipy
    import scipy.ndimage
    import scipy.signal
    import skimage

    space = SimpleNamespace(ndimage=scipy.ndimage, signal=scipy.signal, skimage=skimage)
    return Library("SciPy", "scipy", f"{scipy.__version__}, skimage {skimage.__version__}", space)


def _on_cupy(name, version, **modules):
    import cupy

    release = cupy.get_default_memory_pool().free_all_blocks
    steps = (cupy.asarray, cupy.asnumpy, cupy.cuda.Device().synchronize, release)
    return Library(name, name.lower(), version, SimpleNamespace(cp=cupy, **modules), *steps)


def _cupy():
    import cupy
    from cupyx.scipy import ndimage, signal

    return _on_cupy("CuPy", cupy.__version__, ndimage=ndimage, signal=signal)


def _cucim():
    import cucim
    import cucim.skimage
    from cucim.core.operations import morphology

    return _on_cupy("cuCIM", cucim.__version__, skimage=cucim.skimage, morphology=morphology)


def _clesperanto(backend):
    import pyclesperanto as cle

    def activate():
        cle.select_backend(backend)
        cle.select_device(gt.get_device().name)
        cle.wait_for_kernel_to_finish(True)

    def upload(array):
        return cle.push(array.view(np.uint8) if array.dtype == bool else array)

    activate()
    return Library(
        f"cle {backend}", "cle", cle.__version__, cle, upload, cle.pull, activate=activate
    )


def _gputools():
    import gputools

    def upload(array):
        return gputools.OCLArray.from_array(array.view(np.uint8) if array.dtype == bool else array)

    def download(array):
        return array if isinstance(array, np.ndarray) else array.get()

    finish = gputools.get_device().queue.finish
    version = importlib.metadata.version("gputools")
    return Library("gputools", "gputools", version, gputools, upload, download, finish)


PEERS = {
    "scipy": _scipy,
    "cupy": _cupy,
    "cucim": _cucim,
    "cle-opencl": functools.partial(_clesperanto, "opencl"),
    "cle-cuda": functools.partial(_clesperanto, "cuda"),
    "gputools": _gputools,
}


def installed(names):
    for name in names:
        try:
            yield PEERS[name]()
        except Exception as error:  # a peer can fail to load in many ways
            print(f"{name} is left out: {error!r:.200}")
