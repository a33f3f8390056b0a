"""Blur, Otsu and label a stack in host memory that is four times the device's memory limit.

The three plain calls are set against moving each one's input and result once, with no work between.
All results go to arrays that were written before.
"""

import argparse
import json
import statistics
import timeit
from pathlib import Path

import numpy as np
from inputs import blobs, sized
from large import assert_last_plane

import napari_gpu_tools as gt
from napari_gpu_tools.engine import empty

GIB, ROUNDS = 2**30, 3


def seconds(call):
    return statistics.median(timeit.repeat(call, number=1, repeat=ROUNDS))


def moving(array, planes, is_upload):
    """Seconds to move an array, a slab at a time, by the engine's own way."""
    held = empty((planes, *array.shape[1:]), array.dtype)
    move = (lambda slab: held.upload_run(0, slab)) if is_upload else held.download_into
    return seconds(lambda: [move(array[z : z + planes]) for z in range(0, len(array), planes)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", type=Path, help="a JSON file for the results")
    options, slab = parser.parse_args(), blobs(sized((64, 1024, 1024), (16, 256, 256)))
    stack = np.empty((64 * len(slab), *slab.shape[1:]), slab.dtype)
    arrays = [stack, *[np.empty(stack.shape, dtype) for dtype in (np.float32, bool, np.int32)]]
    # Every other slab is flipped, so that objects run on across them.
    both = gt.to_device(np.concatenate([slab, slab[::-1]]))
    for z in range(0, len(stack), len(both)):
        both.download_into(stack[z : z + len(both)])
    del both
    gt.release_memory()
    gt.set_memory_limit(stack.nbytes // 4)
    for result in arrays[1:]:
        moving(result, len(slab), is_upload=False)
    steps = {
        "blur": lambda a, out: gt.gaussian_blur(a, 2, out=out),
        "Otsu": gt.threshold,
        "label": gt.label,
    }
    rows = {}
    for (name, step), source, result in zip(steps.items(), arrays, arrays[1:], strict=False):
        step(source[: 8 * len(slab)], out=result[: 8 * len(slab)])  # builds the programs
        up, down = moving(source, len(slab), True), moving(result, len(slab), False)
        before = gt.usage().bytes_uploaded
        spent = seconds(lambda: step(source, out=result))  # noqa: B023 (called at once)
        uploads = (gt.usage().bytes_uploaded - before) / source.nbytes / ROUNDS
        rows[name] = {"s": spent, "uploads": uploads, "once s": up + down}
        print(name, {key: round(value, 2) for key, value in rows[name].items()}, flush=True)
    assert_last_plane(stack[-9:], *[array[-1] for array in arrays[1:]])
    spent, once = [sum(row[key] for row in rows.values()) for key in ("s", "once s")]
    device, usage = gt.get_device().name, gt.usage()
    print(f"Device: {device}. {stack.nbytes / GIB:g} GiB in {spent:.2f} s, {usage}")
    print(f"{once / spent:.0%} of the rate of moving each input and result once")
    if options.save:
        about = {"device": device, "bytes": stack.nbytes, "limit": usage.limit, "peak": usage.peak}
        options.save.write_text(json.dumps(about | {"rows": rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
