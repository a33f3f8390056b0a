import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.segmentation import expand_labels

import napari_gpu_tools as gt
from napari_gpu_tools.ops.measure import _packed_mask as packed
from support import ODD_SHAPES, assert_close, assert_same, blobs, memory_limit, noise

UNEVEN = (np.pi, 0.26, 0.1234567)


def sparse(shape, share, seed=0):
    """Scattered ids, at least one."""
    rng = np.random.default_rng(seed)
    ids = rng.integers(1, 1000, shape, np.int32) * (rng.random(shape) < share)
    ids.flat[rng.integers(ids.size)] = 1000
    return ids


def assert_distances(mask, spacing=None):
    expected = ndimage.distance_transform_edt(mask, spacing)
    result = gt.distance_transform(mask, spacing=spacing)
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, expected, rtol=1e-6)


@pytest.mark.parametrize("shape", [*ODD_SHAPES, (700,), (3, 600), (530, 2), (70, 5, 3)])
@pytest.mark.parametrize("share", [0, 0.02, 0.5])
def test_odd_shapes(shape, share):
    labels = sparse(shape, share)
    assert_distances(labels == 0)
    for distance in (0, 3, 40, 1e30):
        assert_same(gt.expand_labels(labels, distance), expand_labels(labels, distance))


@pytest.mark.parametrize("spacing", [(2, 1, 1), (0.29, 0.26, 0.26), UNEVEN, (1e-7, 3e-9, 3e-9)])
def test_distances_are_in_the_units_of_spacing(spacing):
    assert_distances(blobs((20, 45, 70)) > 300, spacing)
    assert_distances(sparse((20, 45, 70), 1e-4) == 0, spacing)


@given(
    st.lists(st.integers(1, 30), min_size=1, max_size=3),
    st.sampled_from([0.001, 0.05, 0.7]),
    st.lists(st.sampled_from([0.25, 1, 1.5, 4]), min_size=3, max_size=3),
    st.integers(0, 80),
)
def test_any_sites_with_scipys_ties(shape, share, steps, quarters):
    labels, spacing = sparse(shape, share, quarters), steps[: len(shape)]
    assert_distances(labels == 0, spacing)
    expected = expand_labels(labels, quarters / 4, spacing)
    assert_same(gt.expand_labels(labels, quarters / 4, spacing=spacing), expected)


@pytest.mark.parametrize("shape", [(150, 330), (40, 90, 50)])
def test_far_sites_with_scipys_ties(shape):
    labels = sparse(shape, 2e-4)
    labels[..., ::48] = labels.max(axis=-1, keepdims=True) * sparse(shape, 1)[..., ::48]
    assert_distances(labels == 0)
    for distance in (20, 35, 1000):
        assert_same(gt.expand_labels(labels, distance), expand_labels(labels, distance))


def test_squares_past_32_bits():
    assert_distances(np.arange(70_000) > 0)


@pytest.mark.parametrize("dtype", ["int64", "float16", ">u2"])
def test_any_nonzero_value_is_foreground(dtype):
    values = (noise((9, 20), np.uint8) % 4).astype(dtype) * np.array(256, dtype)
    assert_close(gt.distance_transform(values), ndimage.distance_transform_edt(values))


def test_without_sites():
    assert np.isposinf(gt.distance_transform(np.ones((9, 20), bool))).all()
    assert not gt.expand_labels(np.zeros((9, 20), np.int32), 100).any()
    assert gt.distance_transform(np.ones((0, 4), bool)).shape == (0, 4)
    assert gt.expand_labels(np.ones((0, 4), np.int32)).shape == (0, 4)


@pytest.mark.parametrize(("dtype", "base"), [("int64", 2**62), ("float32", 0.5), ("bool", 0)])
def test_expanding_keeps_ids_and_dtype(dtype, base):
    small = sparse((20, 31), 0.03)
    ids = np.append(0, np.arange(1, 1001) + base).astype(dtype)
    assert_same(gt.expand_labels(ids[small], 3), ids[expand_labels(small, 3)])


def test_expanding_under_uneven_spacing():
    labels = sparse((9, 40, 50), 0.003)
    assert_same(gt.expand_labels(labels, 3.3, spacing=UNEVEN), expand_labels(labels, 3.3, UNEVEN))
    assert gt.expand_labels(np.int32([1, 0, 0, 0, 0]), 0.3, spacing=0.1).tolist() == [1, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("mask", "spacing"),
    [
        (blobs((20, 40, 50)) > 300, UNEVEN),
        (sparse((20, 40, 50), 0) == 0, None),
        (sparse((170, 190), 3e-4) == 0, (3, 1)),
        (sparse((30_000,), 1e-4) == 0, None),
        (np.ones((170, 190), bool), None),
    ],
    ids=["blobs", "one zero", "far zeros", "line", "no zero"],
)
def test_tiled_distances_equal_whole(mask, spacing, clean_device, monkeypatch):
    monkeypatch.setattr(packed, "_SLAB_VOXELS", 300)
    whole = gt.distance_transform(mask, spacing=spacing)
    with memory_limit(gt.usage().peak // 10):
        assert_same(gt.distance_transform(mask, spacing=spacing), whole)


def test_tiled_expansion_equals_whole(clean_device):
    labels = sparse((30, 60, 70), 0.01)
    with memory_limit(200_000):
        assert_same(gt.expand_labels(labels, 4), expand_labels(labels, 4))


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match=r"distance must be .*at least 0.*, not -1"):
        gt.expand_labels(np.ones(5, np.int32), -1)
    with pytest.raises(ValueError, match=r"spacing \(1e-09, 3.3\) is too uneven"):
        gt.distance_transform(np.ones((5, 5)), spacing=(1e-9, 3.3))
