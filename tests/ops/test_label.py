import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from skimage import measure

import napari_gpu_tools as gt
from support import ODD_SHAPES, assert_same, blobs, memory_limit, noise


def reference(image, connectivity=None):
    return measure.label(image, connectivity=connectivity).astype(np.int32)


def spiral(size):
    """One corridor, wound from the corner to the centre."""
    mask = np.zeros((size, size), bool)
    for ring in range(0, size // 2, 2):
        far = size - 1 - ring
        mask[ring, max(ring - 2, 0) : far + 1] = mask[ring:far, far] = True
        mask[far, ring : far + 1] = mask[ring + 2 : far, ring] = True
    return mask


def random_levels(shape, levels, density, seed):
    rng = np.random.default_rng(seed)
    image = (rng.random(shape) < density) * rng.integers(1, levels + 1, shape)
    return image.astype(bool if levels == 1 else np.uint8)


def test_odd_shapes_at_every_connectivity():
    for shape in ODD_SHAPES:
        for connectivity in range(1, len(shape) + 1):
            mask = random_levels(shape, 1, 0.35, 0)
            assert_same(gt.label(mask, connectivity=connectivity), reference(mask, connectivity))


@given(array_shapes(max_side=70), st.integers(1, 3), st.floats(0, 1), st.data())
def test_any_image(shape, levels, density, data):
    image = random_levels(shape, levels, density, data.draw(st.integers(0, 99)))
    connectivity = data.draw(st.integers(1, len(shape)))
    assert_same(gt.label(image, connectivity=connectivity), reference(image, connectivity))


@pytest.mark.parametrize(("shape", "density"), [((900, 1100), 0.42), ((70, 130, 131), 0.11)])
def test_large_masks_near_percolation(shape, density):
    mask = random_levels(shape, 1, density, 1)
    assert_same(gt.label(mask), reference(mask))


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8"])
def test_equal_integers_join(dtype):
    image = (random_levels((9, 21, 35), 3, 0.9, 2).astype(dtype) - 1) * 50
    assert_same(gt.label(image), reference(image))


@pytest.mark.parametrize(("dtype", "value"), [("i8", 2**33 + 5), ("u4", 2**24), ("u8", 2**63)])
def test_large_integers_stay_apart(dtype, value):
    assert gt.label(np.array([value, value, value + 1], dtype)).tolist() == [1, 1, 2]


def test_nonzero_floats_are_foreground():
    image = np.array([0.25, -3, np.nan, 0, -0.0, 1e-20, 0, np.inf])
    assert gt.label(image).tolist() == [1, 1, 1, 0, 0, 2, 0, 3]


def test_90_000_labels():
    mask = np.zeros((600, 600), bool)
    mask[::2, ::2] = True
    assert_same(gt.label(mask)[mask], np.arange(1, 90_001, dtype=np.int32))


def test_a_spiral_is_one_object():
    mask = spiral(601)
    assert_same(gt.label(mask, connectivity=1), mask.astype(np.int32))


def test_a_diagonal_depends_on_connectivity():
    assert gt.label(np.eye(3, dtype=bool), connectivity=1).max() == 3
    assert gt.label(np.eye(3, dtype=bool)).max() == 1


def test_connectivity_is_bounded_by_the_spatial_axes():
    with pytest.raises(ValueError, match=r"connectivity must be from 1 to 2.*YX.*not 3"):
        gt.label(noise((2, 5, 5), bool), connectivity=3, axes="TYX")


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize(
    ("image", "connectivity"),
    [
        (spiral(201), 1),
        (random_levels((130, 150), 1, 0.42, 0), 2),
        (random_levels((30, 31, 33), 1, 0.12, 0), 3),
        (random_levels((30, 31, 33), 1, 0.16, 0), 2),
        (random_levels((30, 31, 33), 2, 0.7, 0), 1),
        (random_levels((30_000,), 2, 0.9, 0), 1),
        (np.zeros((130, 150), bool), 2),
    ],
)
def test_numbering_holds_across_seams(image, connectivity):
    with memory_limit(30_000):
        assert_same(gt.label(image, connectivity=connectivity), reference(image, connectivity))


@pytest.mark.usefixtures("clean_device")
def test_blur_threshold_and_label_in_two_tiles_equal_the_whole(monkeypatch):
    def chain(image):
        blurred = gt.gaussian_blur(image, 1.5)
        mask = gt.threshold(blurred)
        return blurred, mask, gt.label(mask)

    image = blobs((20, 50, 60))
    whole = chain(image)
    plans = []

    def in_two(box, need_of):
        plans.append(box)
        return gt.execution.tiling.planning.grid(box, (10, 50, 60))

    monkeypatch.setattr("napari_gpu_tools.execution.results.plan_tiles", in_two)
    monkeypatch.setattr("napari_gpu_tools.execution.tiling.volumes.plan_tiles", in_two)
    monkeypatch.setattr("napari_gpu_tools.execution.repeats.repeated", lambda *_: None)
    monkeypatch.setattr("napari_gpu_tools.ops.statistics._otsu.fits", lambda need: False)
    for tiled, expected in zip(chain(image), whole, strict=True):
        assert_same(tiled, expected)
    assert len(plans) == 5  # the three operations, the extent and the histogram
    assert set(whole[2][9].flat) & set(whole[2][10].flat) > {0}  # objects do cross the seam
