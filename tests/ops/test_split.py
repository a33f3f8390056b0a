import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.measure import label
from skimage.segmentation import watershed

import napari_gpu_tools as gt
from support import ODD_SHAPES, assert_same, blobs, memory_limit, noise, real_image
from support.nuclei import crowded_nuclei, f1_score


def skimage_watershed(mask, min_distance, spacing):
    distances = ndimage.distance_transform_edt(mask, spacing)
    footprint = np.ones([2 * round(min_distance / step) + 1 for step in spacing])
    peaks = peak_local_max(distances, footprint=footprint, labels=label(mask), exclude_border=False)
    markers = np.zeros(mask.shape, bool)
    markers[tuple(peaks.T)] = True
    return watershed(-distances, label(markers), mask=mask)


def assert_only_cuts(mask, labels):
    """Every voxel is kept, and each label is one piece of one object."""
    count, objects = labels.max(initial=0), ndimage.label(mask)[0]
    assert labels.dtype == np.int32
    assert_same(labels > 0, mask)
    assert label(labels).max(initial=0) == count == len(np.unique(labels[mask]))
    assert len(set(zip(labels[mask], objects[mask], strict=True))) == count


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("shape", "spacing", "radii", "count", "min_distance"),
    [((300, 320), (1, 1), (8, 13), 170, 7), ((20, 100, 110), (1.5, 0.5, 0.5), (4, 6), 90, 3)],
    ids=["plane", "anisotropic volume"],
)
def test_is_as_good_as_skimages_watershed(shape, spacing, radii, count, min_distance, seed):
    truth = crowded_nuclei(shape, spacing, radii, count, seed)
    mask = truth > 0
    labels = gt.split_touching(mask, min_distance, spacing=spacing)
    assert_only_cuts(mask, labels)
    theirs = f1_score(skimage_watershed(mask, min_distance, spacing), truth)
    assert f1_score(label(mask), truth) < 0.6 < theirs
    assert f1_score(labels, truth) >= theirs - 0.02


@pytest.mark.parametrize("shape", [*ODD_SHAPES, (0, 4)])
def test_odd_shapes(shape):
    for mask in (noise(shape, bool), np.zeros(shape, bool), np.ones(shape, bool)):
        labels = gt.split_touching(mask, 2)
        assert_only_cuts(mask, labels) if mask.size else assert_same(labels, mask.astype(np.int32))


@given(arrays.arrays(bool, arrays.array_shapes(max_dims=3, max_side=12)), st.floats(0, 9))
def test_any_mask_is_only_cut(mask, min_distance):
    assert_only_cuts(mask, gt.split_touching(mask, min_distance))


def test_a_distance_wider_than_the_image_leaves_objects_whole():
    mask = blobs((20, 45, 70)) > 600
    assert gt.split_touching(mask, 100).max() == ndimage.label(mask)[1]


def test_a_speck_beside_a_large_object_is_kept():
    mask = np.zeros((30, 30), bool)
    mask[2:20, 2:20] = mask[10, 21] = mask[20, 20] = True
    assert gt.split_touching(mask)[[10, 10, 20], [10, 21, 20]].tolist() == [1, 2, 3]


def test_a_long_rod_stays_one():
    mask = np.zeros((9, 3000), bool)
    mask[2:7, 1:-1] = True
    assert_same(gt.split_touching(mask), mask.astype(np.int32))


def test_every_run_and_dtype_gives_the_same_labels():
    mask = blobs((20, 45, 70)) > 600
    first = gt.split_touching(mask, 3)
    for dtype in ("bool", "float64", ">u2"):
        assert_same(gt.split_touching(mask.astype(dtype), 3), first)


@pytest.mark.parametrize(
    ("shape", "spacing", "count"),
    [((200, 220), (1, 1), 150), ((24, 70, 80), (np.pi / 2, 1, 1), 45)],
)
def test_tiled_equals_whole(shape, spacing, count, clean_device):
    mask = crowded_nuclei(shape, spacing, (3, 5), count) > 0
    whole = gt.split_touching(mask, 2, spacing=spacing)
    assert whole.max() > ndimage.label(mask)[1]
    with memory_limit(gt.usage().peak // 6):
        assert_same(gt.split_touching(mask, 2, spacing=spacing), whole)


def test_an_object_that_does_not_fit_is_refused(clean_device):
    message = r"One object of the mask spans \(100, 120\) pixels .* needs"
    with memory_limit(100_000), pytest.raises(gt.DeviceMemoryError, match=message):
        gt.split_touching(np.ones((100, 120), bool))
    assert gt.usage().in_use == 0


def test_real_nuclei_come_apart():
    spacing, image = (0.29, 0.26, 0.26), gt.read(real_image("cells3d_nuclei.tif")).data
    mask = gt.fill_holes(gt.threshold(gt.gaussian_blur(image, 0.75, spacing=spacing)))
    labels = gt.split_touching(mask, 4, spacing=spacing)
    table = gt.measure(gt.filter_labels(labels, min_size=100, spacing=spacing), spacing=spacing)
    assert 19 <= len(table) <= 23
    assert (
        table["size"].max() < 1300 < 2000 < gt.measure(label(mask), spacing=spacing)["size"].max()
    )


@pytest.mark.parametrize(("shape", "spacing"), [((150, 170), (1, 1)), ((12, 60, 70), (2, 1, 1))])
def test_min_radius_removes_exactly_the_thin_objects(shape, spacing):
    mask = blobs(shape) > 1400
    objects, depths = ndimage.label(mask)[0], ndimage.distance_transform_edt(mask, spacing)
    is_thick = np.isin(objects, objects[depths >= 2])
    labels = gt.split_touching(mask, 3, min_radius=2, spacing=spacing)
    assert 0 < is_thick.sum() < mask.sum()
    assert_only_cuts(is_thick, labels)
    with memory_limit(12 * mask.size):
        assert_same(gt.split_touching(mask, 3, min_radius=2, spacing=spacing), labels)


def test_min_radius_leaves_a_spur_on_its_object():
    y, x = np.mgrid[:21, :45]
    mask = (np.hypot(y - 10, x - 10) < 9) | ((y == 10) & (x > 10)) | (np.hypot(y - 10, x - 40) < 2)
    assert gt.split_touching(mask).max() > 1
    assert_same(gt.split_touching(mask, min_radius=3), mask.astype(np.int32))
    assert not gt.split_touching(mask, min_radius=1e300).any()
