import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from skimage.measure import label, regionprops_table

import napari_gpu_tools as gt
from support import ODD_SHAPES, assert_same, blobs, memory_limit, noise

pd = pytest.importorskip("pandas")
INTENSITY_COLUMNS = [f"intensity_{name}" for name in ("mean", "min", "max", "sum", "std")]


def objects(shape, seed=0):
    return label(blobs(shape, seed) // 600).astype(np.int32)


def assert_measured(labels, intensity):
    """Against exact arithmetic on each object's pixels."""
    table = gt.measure(labels, intensity)
    assert table["label"].tolist() == np.unique(labels[labels != 0]).tolist()
    for row in table.to_dict("records"):
        places = np.nonzero(labels == row["label"])
        assert row["size"] == len(places[0])
        for letter, along in zip("zyx"[-labels.ndim :], places, strict=True):
            assert row[f"centroid_{letter}"] == along.mean()
            assert row[f"bbox_min_{letter}"] == along.min()
            assert row[f"bbox_max_{letter}"] == along.max() + 1
        values = list(map(Fraction, intensity[places].tolist()))
        mean = sum(values) / len(values)
        spread = math.sqrt(sum((value - mean) ** 2 for value in values) / len(values))
        assert (row["intensity_min"], row["intensity_max"]) == (min(values), max(values))
        assert row["intensity_sum"] == float(sum(values))
        assert row["intensity_mean"] == pytest.approx(float(mean), rel=1e-15, abs=0)
        assert row["intensity_std"] == pytest.approx(spread, rel=1e-12, abs=0)


@pytest.mark.parametrize("spacing", [(0.3, 0.11), (2.0, 0.26, 0.25)])
def test_equals_regionprops(spacing):
    shape = (14, 45, 70)[-len(spacing) :]
    labels, intensity = objects(shape), noise(shape, np.uint16)
    wanted = ["label", "area", "centroid", "bbox", *INTENSITY_COLUMNS[:3], "intensity_std"]
    expected = pd.DataFrame(regionprops_table(labels, intensity, wanted, spacing=spacing))
    expected[expected.filter(like="bbox").columns] *= np.tile(spacing, 2)
    table = gt.measure(labels, intensity, spacing=spacing)
    letters = "zyx"[-len(shape) :]
    places = [f"{name}_{a}" for name in ("centroid", "bbox_min", "bbox_max") for a in letters]
    assert list(table) == ["label", "size", *places, *INTENSITY_COLUMNS]
    np.testing.assert_allclose(table.drop(columns="intensity_sum"), expected, rtol=1e-12)
    assert gt.measure(labels, spacing=spacing).equals(table.drop(columns=INTENSITY_COLUMNS))


@pytest.mark.parametrize("shape", ODD_SHAPES)
def test_odd_shapes(shape):
    assert_measured(noise(shape, np.int32) % 5, noise(shape, np.uint16))


@pytest.mark.parametrize("dtype", ["bool", "int16", "uint32", "int64", "uint64", "float32"])
def test_intensity_dtypes_are_exact(dtype):
    assert_measured(objects((40, 70)), noise((40, 70), dtype))


@given(
    arrays.arrays(np.int32, (5, 9), elements=st.integers(-1, 3)),
    arrays.arrays(
        np.float32, (5, 9), elements=st.floats(width=32, allow_nan=False, allow_infinity=False)
    ),
)
def test_floats_of_any_magnitude_sum_exactly(labels, intensity):
    assert_measured(labels, intensity)


def test_a_small_spread_on_a_large_mean():
    labels = np.ones((30, 40), np.int32)
    assert_measured(labels, 4_000_000_000 + noise(labels.shape, np.uint32) % 3)


def test_sums_pass_32_bits():
    table = gt.measure(np.ones((300, 300), np.int32), np.full((300, 300), 65000, np.uint16))
    assert table.loc[0, ["intensity_sum", "intensity_std"]].tolist() == [65000 * 90000, 0]


def test_non_finite_values_spoil_only_their_object():
    labels = np.repeat(np.arange(5, dtype=np.int32), 2)
    intensity = np.array([np.nan, 0, 1, np.nan, np.inf, 2, np.inf, -np.inf, 3, 5], np.float32)
    expected = [
        [np.nan] * 5,
        [np.inf, 2, np.inf, np.inf, np.nan],
        [np.nan, -np.inf, np.inf, np.nan, np.nan],
        [4, 3, 5, 8, 1],
    ]
    assert_same(gt.measure(labels, intensity)[INTENSITY_COLUMNS], expected)


@pytest.mark.parametrize(
    ("dtype", "ids"),
    [
        ("int64", [-(2**62), 5, 2**33 + 5, 2**34 + 5, 2**63 - 1]),
        ("uint64", [2**53, 2**53 + 1, 2**64 - 1]),
        (">u4", [2**24, 2**24 + 1, 4_000_000_000]),
        ("float64", [1, 70000]),
        ("bool", [1]),
    ],
)
def test_sparse_and_wide_ids(dtype, ids):
    labels = np.array([0, *ids], dtype)[noise((9, 50), np.uint8) % (len(ids) + 1)]
    table = gt.measure(labels)
    assert table["label"].tolist() == ids
    assert table["label"].dtype.kind in "iu"
    assert table["size"].tolist() == [(labels == one).sum() for one in np.array(ids, dtype)]


def test_ids_in_order_whether_or_not_they_are_consecutive():
    every_id = np.arange(-128, 128).astype(np.int8).repeat(200)
    assert gt.measure(every_id)["label"].tolist() == [*range(-128, 0), *range(1, 128)]
    frames = np.array([[3, 1, 2, 2], [0, 0, 0, 0], [9, 4, 4, 1], [2, 2, 2, 1]]).repeat(200, axis=1)
    rows = gt.measure(frames, axes="TX")[["t", "label", "size"]].to_numpy().T // [[1], [1], [200]]
    assert rows.tolist() == [
        [0, 0, 0, 2, 2, 2, 3, 3],
        [1, 2, 3, 1, 4, 9, 1, 2],
        [1, 2, 1, 1, 2, 1, 1, 3],
    ]


def test_every_pixel_its_own_object():
    labels = np.random.default_rng(0).permutation(40 * 60).reshape(40, 60).astype(np.int32) + 1
    table = gt.measure(labels)
    assert_same(table["label"], np.arange(labels.size) + 1)
    assert_same(labels[table["bbox_min_y"], table["bbox_min_x"]], table["label"].astype(np.int32))


@pytest.mark.parametrize("shape", [(0, 5), (4, 5)])
def test_no_objects_still_give_the_columns(shape):
    table = gt.measure(np.zeros(shape, np.int32), np.zeros(shape, np.float32))
    full = gt.measure(np.ones((2, 2), np.int32), np.zeros((2, 2), np.float32))
    assert table.empty
    assert table.dtypes.equals(full.dtypes)


def test_looped_axes_get_columns():
    labels, intensity = noise((3, 30, 2, 40), np.int32) % 7, noise((3, 30, 2, 40), np.uint16)
    table = gt.measure(labels, intensity, axes="TYCX")
    assert list(table)[:5] == ["t", "c", "label", "size", "centroid_y"]
    frame = table.query("t == 2 and c == 1").drop(columns=["t", "c"]).reset_index(drop=True)
    assert frame.equals(gt.measure(labels[2, :, 1], intensity[2, :, 1]))


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_tiled_equals_whole(dtype, clean_device):
    labels, intensity = objects((24, 60, 70)), noise((24, 60, 70), dtype)
    whole = gt.measure(labels, intensity)
    with memory_limit(60_000):
        assert gt.measure(labels, intensity).equals(whole)
        assert gt.usage().peak <= 60_000


def test_intensity_of_another_shape_is_refused():
    with pytest.raises(ValueError, match=r"intensity must have .* \(4, 5\), not \(5, 4\)"):
        gt.measure(np.ones((4, 5), np.int32), np.ones((5, 4)))
