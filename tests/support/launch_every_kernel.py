"""Runs cases on tiny arrays, and prints the kernels that they launched. Oclgrind runs this."""

import json
from dataclasses import replace
from unittest import mock

import numpy as np

import napari_gpu_tools as gt
from napari_gpu_tools.engine import current_runtime, full, traits
from napari_gpu_tools.engine.array import transfer
from napari_gpu_tools.engine.programs import program
from napari_gpu_tools.execution import results
from napari_gpu_tools.execution.tiling import planning as tiling
from napari_gpu_tools.ops.filters import _median_by_table, _separable
from napari_gpu_tools.ops.restoration import _patches
from support import models, networks
from support.cases import all_cases


def in_two_tiles(whole, need_of):
    return tiling.grid(whole, [*whole.shape[:-1], -(-whole.shape[-1] // 2)])


# Oclgrind crashes when one thread builds a program while another builds or runs one.
@mock.patch.object(program, "_builder", mock.Mock())
def main(family=None):
    if family in (None, "nn"):
        networks.launch_every_kernel()
    if family in (None, "learning"):
        models.launch_every_kernel()
    for case in all_cases(family) if family != "nn" else []:
        case(case.tiny_image())
        if gt.execution.DECLARATIONS[case.operation].merges:
            with mock.patch.object(results, "plan_tiles", in_two_tiles):
                case(case.tiny_image(), progress=float)  # which is no repeat of the call above
        if gt.execution.DECLARATIONS[case.operation].takes_runs:
            frames = np.stack([case.tiny_image(seed) for seed in range(2)])
            case(frames, axes="T" + "ZYX"[1 - frames.ndim :])
    with mock.patch.object(_separable, "_LEAST_PAIRED", 0):
        gt.gaussian_blur(np.ones((2, 3, 18), np.uint16), 9, mode="constant")
    with mock.patch.object(transfer, "_LEAST_PACKED", 0):
        gt.to_device(np.ones(21, bool))
    for shape, size in ((2, 3, 9), 9), ((9, 11), 17), ((70,), 3):
        gt.non_local_means(np.ones(shape, np.float32), patch_size=size, patch_distance=1, h=1)
    like_a_cpu = replace(traits(), is_cpu=True)
    with mock.patch.object(_median_by_table, "traits", return_value=like_a_cpu):
        gt.median_filter(np.ones((3, 5, 3), np.int64), (1, 2, 1))
    with mock.patch.object(_patches, "traits", return_value=like_a_cpu):
        gt.non_local_means(np.ones((3, 5), np.float32), patch_distance=1, h=1)
    assert (full((3, 5), 2, np.uint16)[:, ::2].astype(np.float32) > 1).min()
    gt.synchronize()
    programs = current_runtime().programs.values()
    launched = {f"{one.family}.{name}" for one in programs for name in one.launched}
    print(json.dumps({"device": gt.get_device().name, "launched": sorted(launched)}))
