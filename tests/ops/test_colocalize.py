import numpy as np
import pandas as pd
import pytest
from skimage.filters import threshold_otsu
from skimage.measure import label, manders_coloc_coeff, pearson_corr_coeff

import napari_gpu_tools as gt
from support import ODD_SHAPES, blobs, memory_limit, noise, real_image

COLUMNS = ["pearson", "manders_1", "manders_2"]


def channels(shape, seed=0):
    """Two that partly overlap."""
    first = blobs(shape, seed)
    return first, first // 2 + blobs(shape, seed + 1)


def cells(shape):
    return label(blobs(shape, 5) > 500).astype(np.int32)


def by_skimage(first, second, levels, mask=None):
    bright = [first > levels[0], second > levels[1]]
    first, second = first.astype(float), second.astype(float)
    return [
        pearson_corr_coeff(first, second, mask)[0],
        manders_coloc_coeff(first, bright[1], mask),
        manders_coloc_coeff(second, bright[0], mask),
    ]


@pytest.mark.parametrize("shape", [(500,), (170, 190), (9, 30, 41)], ids=str)
def test_an_image_has_the_values_of_skimage_at_otsus_thresholds(shape):
    first, second = channels(shape)
    table = gt.colocalize(first, second)
    assert list(table) == COLUMNS
    levels = threshold_otsu(first), threshold_otsu(second)
    np.testing.assert_allclose(table, [by_skimage(first, second, levels)], 1e-12)


@pytest.mark.parametrize("dtypes", ["u2 u2", "i4 u2", "u8 u8", "f4 f4", "u2 f4"])
def test_each_object_has_the_values_of_skimage(dtypes):
    first, second = map(np.astype, channels((60, 70)), dtypes.split())
    second = second / np.float32(3e5) if second.dtype.kind == "f" else second
    labels, levels = gt.filter_labels(cells((60, 70)), min_size=5), (700.5, second.mean().item())
    table = gt.colocalize(
        first, second, labels=labels, threshold=levels[0], other_threshold=levels[1]
    )
    assert table["label"].tolist() == np.unique(labels)[1:].tolist()
    expected = [by_skimage(first, second, levels, labels == n) for n in table["label"]]
    np.testing.assert_allclose(table[COLUMNS], expected, 1e-12, 1e-14)


@pytest.mark.parametrize(
    "offset",
    [np.uint16(65_500), np.int16(-32_000), np.float32(1.6e7), np.int64(-(2**62))],
    ids=repr,
)
def test_a_large_offset_costs_pearson_nothing(offset):
    first, second = (image // 100 for image in channels((200, 200)))
    table = gt.colocalize(*[image.astype(offset.dtype) + offset for image in (first, second)])
    assert table["pearson"][0] == pytest.approx(np.corrcoef(first.flat, second.flat)[0, 1], 1e-13)


def test_floats_of_every_size_and_sign_are_summed_exactly():
    rng = np.random.default_rng(0)
    first = (rng.normal(size=(90, 90)) * 10.0 ** rng.integers(-30, 30, (90, 90))).astype(np.float32)
    second = first * noise((90, 90), bool)
    expected = np.corrcoef(first.astype(float).flat, second.astype(float).flat)[0, 1]
    assert gt.colocalize(first, second)["pearson"][0] == pytest.approx(expected, 1e-12)
    assert gt.colocalize(first, -first)["pearson"][0] == -1


def test_coefficients_that_mean_nothing_are_nan():
    first = np.array([5, 5, 1, 3, -1, 4, np.nan, 2, 0, 0])
    second = np.array([1, 3, 3, 1, 1, 3, 1, 3, 1, 3])
    labels = np.repeat([1, 2, 3, 4, 5], 2)
    table = gt.colocalize(first, second, labels=labels, threshold=2, other_threshold=2)
    nan = np.nan
    expected = [[nan, 0.5, 1], [-1, 0.25, 0.25], [1, nan, 0.75], [nan] * 3, [nan, 0, 0]]
    np.testing.assert_array_equal(table[COLUMNS], expected)


def test_thresholds_may_lie_outside_the_dtype():
    first, second = noise((40,), np.uint8) // 64, noise((40,), np.uint8, 1)
    table = gt.colocalize(first, second, threshold=-1, other_threshold=1e9)
    assert table.iloc[0, 1:].tolist() == [0, 1]


@pytest.mark.parametrize("labels", [None, cells((30, 40))], ids=["frames", "objects"])
def test_two_channels_of_a_time_lapse_have_their_own_thresholds_in_each_frame(labels):
    data = np.array([channels((30, 40), t) for t in range(3)]) * np.uint16(
        [[[[1]]], [[[9]]], [[[0]]]]
    )
    image = gt.Image(data, "TCYX", channels=["red", "green"])
    red, green = (gt.select(image, channel=name) for name in image.channels)
    together = gt.colocalize(red, green, labels=labels)
    for t in range(3):
        own = together[together["t"] == t].drop(columns="t").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, gt.colocalize(*data[t], labels=labels), check_exact=True)


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("labels", [None, cells((300, 300))], ids=["frames", "objects"])
def test_tiles_give_the_same_bits(labels):
    first, second = ((image - np.float32(500)) / 7 for image in channels((300, 300)))
    whole = gt.colocalize(first, abs(second), labels=labels)
    with memory_limit(100_000):
        tiled = gt.colocalize(first, abs(second), labels=labels)
    pd.testing.assert_frame_equal(tiled, whole, check_exact=True)


@pytest.mark.parametrize("shape", [*ODD_SHAPES, (0, 4)], ids=str)
def test_odd_shapes_and_no_objects(shape):
    image = noise(shape, np.uint16)
    pearson = gt.colocalize(image, image)["pearson"]
    np.testing.assert_array_equal(pearson, {0: [], 1: [np.nan]}.get(image.size, [1]))
    assert gt.colocalize(image, image, labels=np.zeros(shape, int)).shape == (0, 4)


def test_no_frames_give_no_rows():
    nothing = np.zeros((0, 4, 4))
    assert gt.colocalize(nothing, nothing, axes="TYX").shape == (0, 4)


def test_real_channels_have_the_values_of_skimage():
    first, second, _ = np.asarray(gt.read(real_image("bbbc022_cyx.tif")))
    levels = threshold_otsu(first), threshold_otsu(second)
    np.testing.assert_allclose(gt.colocalize(first, second), [by_skimage(first, second, levels)])
