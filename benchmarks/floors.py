"""The least time that a row could take, resident: by its bytes, or by its arithmetic."""

import re

import numpy as np
from timing import median_ms

import napari_gpu_tools as gt

_LANES_PER_UNIT = 128  # float32 multiply-adds a cycle, on NVIDIA's recent multiprocessors

# For each voxel. A patch comparison is a difference, a square, running sums along each axis, an
# exponential and two accumulations; each pair of patches need only be compared once.
_OPERATIONS = {
    r"Gaussian, sigma 2\b": 3 * 17,
    r"Gaussian, sigma 10\b": 3 * 81,
    "non-local means, 2D": 23**2 // 2 * 11,
    "non-local means, 3D": 11**3 // 2 * 13,
}
# An iteration reads the image, the estimate and twice the spectrum, and writes the estimate.
_BYTES = {"Richardson-Lucy": 20 * 5 * 4}


def ceilings():
    """Bytes a second of a device copy, read plus written, and a GPU's multiply-adds a second."""
    device = gt.get_device()
    array = gt.zeros(2**29 if device.kind == "gpu" else 2**25, np.float32)
    copy_rate = 2 * array.nbytes / median_ms(array.copy, gt.synchronize) * 1000
    lanes = device.handle.max_compute_units * _LANES_PER_UNIT
    is_known = device.platform == "NVIDIA CUDA"
    return copy_rate, lanes * device.handle.max_clock_frequency * 1e6 if is_known else None


def floor_ms(name, inputs, result, copy_rate, operation_rate):
    def for_row(table):
        return inputs[0].size * next((n for row, n in table.items() if re.match(row, name)), 0)

    moved = sum(array.nbytes for array in inputs) + getattr(result, "nbytes", 0)
    arithmetic = for_row(_OPERATIONS) / operation_rate if operation_rate else 0
    return 1000 * max(max(moved, for_row(_BYTES)) / copy_rate, arithmetic)
