"""Arrays that cross in several pieces and lanes arrive whole."""

import numpy as np
import pytest

import napari_gpu_tools as gt
from support import assert_same

VALUES = np.random.default_rng(0).integers(0, 256, (3, 1777, 1703), np.uint8)
ARRAYS = {
    "plain": lambda: VALUES.astype(np.uint16),
    "transposed": lambda: VALUES.astype(np.uint16).T,
    "reversed": lambda: VALUES[:, ::-1],
    "big-endian": lambda: VALUES.astype(">i2"),
    "float64": lambda: VALUES.astype(np.float64),
}


@pytest.mark.parametrize("make", ARRAYS.values(), ids=ARRAYS)
def test_any_layout_goes_there_and_back(make):
    array = make()
    resident = gt.to_device(array)
    expected = array.astype(resident.dtype)
    assert_same(np.asarray(resident[1:]), expected[1:])
    resident.download_into(target := np.zeros(array.shape, resident.dtype, order="F"))
    assert_same(target, expected)


def test_a_mask_whose_true_is_not_one():
    assert gt.to_device(VALUES.view(bool)).astype(np.uint8).max() == 1
    assert_same(np.asarray(gt.to_device(VALUES.view(bool))), VALUES != 0)


def test_a_run_that_starts_within_the_array():
    resident, values = gt.zeros(VALUES.size + 5, np.uint16), VALUES.astype(np.uint16)
    resident.upload_run(3, values)
    assert_same(np.asarray(resident), np.pad(values.ravel(), (3, 2)))
    assert_same(resident.download_run(3, values.shape), values)


def test_a_value_that_is_refused_in_the_last_piece_leaves_nothing(clean_device):
    array = VALUES.astype(np.float64)
    array[-1, -1, -1] = 1e300
    with pytest.raises(ValueError, match="infinite in float32"):
        gt.gaussian_blur(array, 1)
    assert gt.usage().in_use == 0
    assert gt.to_device(array[:2]).max() == 255
