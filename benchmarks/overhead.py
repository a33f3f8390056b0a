"""The fixed costs: the import, each operation's first call with cold caches, and a tiny call."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import napari_gpu_tools as gt
from napari_gpu_tools.execution import DECLARATIONS, Rearrangement
from napari_gpu_tools.execution.declaration.parameters import REQUIRED as NO_DEFAULT

REQUIRED = {
    "affine_transform": lambda ndim: {"matrix": np.eye(ndim + 1) + np.eye(ndim + 1, k=1) / 9},
    "combine": lambda ndim: {"other": 3},
    "convolve": lambda ndim: {"kernel": np.ones((5,) * ndim)},
    "deskew": lambda ndim: {"angle": 30, "spacing": 1},
    "rescale": lambda ndim: {"factor": 0.5},
    "richardson_lucy": lambda ndim: {"psf": np.ones((5,) * ndim)},
    "rotate": lambda ndim: {"angle": 30},
}
TINY_CALLS = ("gaussian_blur", "mean_filter", "median_filter", "erode", "affine_transform")


def needs_one_image(declaration):
    known = REQUIRED.get(declaration.name, lambda ndim: {})(3)
    needed = {name for name, kind in declaration.parameters.items() if kind.default is NO_DEFAULT}
    is_plain = declaration.takes and declaration.reads == "pixels" and not declaration.has_estimates
    return is_plain and needed <= known.keys() and not issubclass(declaration, Rearrangement)


def prepared_call(name, shape):
    image = np.random.default_rng(0).integers(0, 1000, shape, np.uint16)
    by_kind = {"image": image, "mask": image > 300, "labels": (image // 300).astype(np.int32)}
    resident = gt.to_device(by_kind.get(DECLARATIONS[name].takes, image))
    values = REQUIRED.get(name, lambda ndim: {})(len(shape))
    return lambda: getattr(gt, name)(resident, **values)


def first_call_seconds(name):
    """The device is already open: that costs the same whichever operation comes first."""
    call = prepared_call(name, (16, 64, 64))
    started = time.perf_counter()
    call()
    gt.synchronize()
    return time.perf_counter() - started


def in_cold_process(name):
    with tempfile.TemporaryDirectory() as folder:
        caches = dict.fromkeys(["CUDA_CACHE_PATH", "POCL_CACHE_DIR", "XDG_CACHE_HOME"], folder)
        command = [sys.executable, "-W", "ignore", __file__, "--first-call", name]
        return float(subprocess.check_output(command, env=os.environ | caches))


def import_seconds():
    code = "import time; t = time.perf_counter(); import napari_gpu_tools; "
    code += "print(time.perf_counter() - t)"
    runs = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5)]
    return statistics.median(runs)


def tiny_call_ms(name):
    call, times = prepared_call(name, (64, 64)), []
    for _ in range(300):
        gt.synchronize()
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", type=Path, help="write the results as JSON")
    parser.add_argument("--first-call", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.first_call:
        print(first_call_seconds(options.first_call))
        return
    results = {"device": gt.get_device().name, "import_s": import_seconds()}
    results["tiny_call_ms"] = {name: tiny_call_ms(name) for name in TINY_CALLS}
    names = [name for name, declaration in DECLARATIONS.items() if needs_one_image(declaration)]
    with ThreadPoolExecutor(max(os.cpu_count() // 3, 1)) as threads:
        results["first_call_s"] = dict(zip(names, threads.map(in_cold_process, names), strict=True))
    text = json.dumps(results, indent=1)
    print(text)
    if options.save:
        options.save.write_text(text + "\n")


if __name__ == "__main__":
    main()
