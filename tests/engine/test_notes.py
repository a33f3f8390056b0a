"""A step's by-products spare the next step a pass, and never change its result."""

import numpy as np
import pytest
from scipy import ndimage

import napari_gpu_tools as gt
from support import assert_same, blobs, memory_limit

STEPS = [
    lambda image: gt.gaussian_blur(image, 1),
    gt.threshold,
    lambda mask: gt.opening(mask, 1, footprint="box"),
    gt.label,
]


@pytest.mark.parametrize("shape", [(9, 30, 128), (9, 31, 67), (50, 64)])
def test_a_chain_on_the_device_has_the_bits_of_its_steps_one_by_one(shape):
    host = blobs(shape)
    resident = gt.to_device(host)
    for step in STEPS:
        host, resident = step(host), step(resident)
        assert_same(resident, host)


@pytest.mark.parametrize("width", [64, 67])
def test_writing_to_a_result_voids_its_notes(width):
    blurred = gt.gaussian_blur(gt.to_device(blobs((9, 30, width))), 1)
    blurred[4, :9] = 9000
    mask = gt.threshold(blurred)
    assert_same(mask, gt.threshold(np.asarray(blurred)))
    mask.reshape(-1)[::5] = True
    assert_same(gt.label(mask), ndimage.label(np.asarray(mask), np.ones((3, 3, 3)))[0])
    assert_same(gt.erode(mask), gt.erode(np.asarray(mask)))


def test_notes_count_as_cached_and_give_way(clean_device):
    with memory_limit(2**20 + 2**12):
        mask = gt.threshold(gt.to_device(np.arange(2**18).astype(np.uint8)), value=100)
        assert (mask.noted("bits").nbytes, gt.usage().in_use) == (2**15, 2**18)
        rest = gt.to_device(np.zeros(3 * 2**18, np.uint8))
        assert mask.noted("bits") is None
        del rest
    assert gt.label(mask).max() == 2**10
