import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from skimage.measure import label, regionprops, regionprops_table

import napari_gpu_tools as gt
from napari_gpu_tools.execution import DECLARATIONS
from support import ODD_SHAPES, assert_same, blobs, memory_limit, noise, real_image

FEATURES = DECLARATIONS["measure"].parameters["features"]
AXES = ["axis_major_length", "axis_minor_length"]
HULL = ["solidity", "feret_diameter_max"]


def objects(shape, seed=0):
    """Ragged ones that touch, with holes, and with specks around them."""
    return label(blobs(shape, seed) // 600).astype(np.int32)


def scattered(shape):
    """Ids in many pieces, with empty lines between them."""
    return np.where(noise(shape) < 60, noise(shape, np.uint8, 1) % 12, 0)


def all_features(labels, intensity, **options):
    ndim = sum(letter in "ZYX" for letter in options.get("axes", "X" * labels.ndim))
    features = FEATURES.suiting((1,) * ndim, {"intensity": intensity})
    return gt.measure(labels, intensity, features=features, **options)


def assert_as_skimage(labels, features, spacing=None):
    table = gt.measure(labels, features=features, spacing=spacing)
    expected = regionprops_table(labels, properties=features, spacing=spacing)
    for name in features:  # the root of a variance of zero shows scikit-image's rounding
        np.testing.assert_allclose(table[name], expected[name], 1e-9, 1e-6, err_msg=name)


@pytest.mark.parametrize("spacing", [None, (0.3, 0.3), (1.7, 0.4)], ids=str)
@pytest.mark.parametrize("make", [objects, scattered])
def test_planes_have_the_values_of_skimage(make, spacing):
    labels, outline = make((90, 110)), [] if spacing == (1.7, 0.4) else ["perimeter"]
    assert_as_skimage(labels, [*AXES, *HULL, "eccentricity", *outline], spacing)
    table = gt.measure(labels, features=["orientation", "eccentricity"], spacing=spacing)
    expected = regionprops_table(labels, properties=["orientation"], spacing=spacing)
    turn = np.sin(table["orientation"] - expected["orientation"])  # -π/2 is π/2
    assert (abs(turn[table["eccentricity"] > 0]) < 1e-9).all()


def test_symmetric_objects_have_the_orientation_of_skimage():
    for mask in (np.ones((1, 1)), np.ones((4, 4)), np.ones((2, 5)), np.ones((5, 2)), np.eye(4)):
        for labels in (mask.astype(int), mask[::-1].astype(int)):
            assert_as_skimage(
                np.pad(labels, 3), ["orientation", "eccentricity", "perimeter", *HULL]
            )


@pytest.mark.parametrize("spacing", [None, (2, 0.5, 0.7)], ids=str)
@pytest.mark.parametrize("make", [objects, scattered])
def test_volumes_have_the_values_of_skimage(make, spacing):
    labels = make((14, 26, 30))
    assert_as_skimage(labels, AXES, spacing)
    # scikit-image finds no hull around a flat object.
    solid = [r.label for r in regionprops(labels) if r.axis_minor_length > 0.1]
    assert len(solid) >= 5
    assert_as_skimage(labels * np.isin(labels, solid), HULL, spacing)


def test_lines_planes_and_cubes_have_their_exact_axes():
    labels, steps = np.zeros((9, 9, 30), int), np.arange(9)
    labels[0, 0, 0], labels[1, 2, 1:8], labels[2, 2:7, 2:7], labels[4:8, 4:8, :4] = 1, 2, 3, 4
    labels[steps, steps, steps + 20] = 5
    variances = gt.measure(labels, features=AXES)[AXES].to_numpy() ** 2 / 20
    expected = [[0, 0], [4, 0], [2, 0], [1.25, 1.25], [20, 0]]
    np.testing.assert_allclose(variances, expected, 1e-14, 1e-14)
    assert variances[:3, 1].tolist() == [0, 0, 0]


def test_flat_objects_in_a_volume_have_a_hull():
    labels = np.zeros((3, 9, 9), int)
    labels[0, 0, 0], labels[1, 2, 1:8], labels[2, 2:7, 2:7] = 1, 2, 3
    labels[2, 4, 4] = 0
    table = gt.measure(labels, features=HULL)
    assert table["solidity"].tolist() == [1, 1, 24 / 25]
    np.testing.assert_allclose(table["feret_diameter_max"], [1, 7, np.hypot(5, 4)])


def test_a_disc_is_round_and_a_speck_has_no_circularity():
    labels = (np.hypot(*np.ogrid[-35:36, -35:36]) < 30).astype(int)
    labels[0, 0] = 2
    table = gt.measure(labels, features=["circularity"], spacing=0.2)
    disc = regionprops(labels)[0]
    np.testing.assert_allclose(
        table["circularity"], [4 * np.pi * disc.area / disc.perimeter**2, np.nan]
    )


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 0.5, 0.5), (0.7, 1, 0.4)], ids=str)
def test_a_ball_and_a_spheroid_have_their_true_surfaces(spacing):
    z, y, x = np.ix_(*[np.arange(-22.1, 22, step) for step in spacing])
    options = {"features": ["surface_area", "sphericity"], "spacing": spacing}
    ball = gt.measure(z**2 + y**2 + x**2 < 15**2, **options).iloc[0]
    assert ball["surface_area"] == pytest.approx(4 * np.pi * 15**2, rel=0.01)
    assert ball["sphericity"] == pytest.approx(1, abs=0.01)
    spheroid = gt.measure(z**2 + y**2 + (x / 2) ** 2 < 10**2, **options).iloc[0]
    assert spheroid["surface_area"] == pytest.approx(2147.8, rel=0.025)


@pytest.mark.parametrize("shape", [(200,), (60, 70), (9, 20, 22)], ids=str)
@pytest.mark.parametrize("make", [objects, scattered, lambda shape: noise(shape, np.int8)])
def test_neighbours_borders_and_distances(make, shape):
    labels, spacing = make(shape), (2, 0.5, 0.7)[-len(shape) :]
    features = ["neighbours", "touches_border", "nearest_distance"]
    table = gt.measure(labels, features=features, spacing=spacing)
    pairs, at_border = set(), set()
    for lines in [np.moveaxis(labels, axis, 0) for axis in range(labels.ndim)]:
        pairs |= set(zip(lines[1:].flat, lines[:-1].flat, strict=True))
        at_border |= set(lines[[0, -1]].flat)
    firsts = [a for a, b in pairs | {(b, a) for a, b in pairs} if b not in (0, a)]
    assert table["neighbours"].tolist() == list(map(firsts.count, table["label"]))
    assert table["touches_border"].tolist() == [n in at_border for n in table["label"]]
    centroids = table.filter(like="centroid")
    nearest = np.sort(cdist(centroids, centroids))[:, 1]
    np.testing.assert_allclose(table["nearest_distance"], nearest)


@pytest.mark.parametrize("dtype", [bool, "u1", "i2", "u2", "u4", "i8", "f4"])
def test_medians_are_exact(dtype):
    labels, values = objects((50, 60)), noise((50, 60), dtype)
    values = values - 500 if dtype == "f4" else values
    table = gt.measure(labels, values, features="intensity_median")
    expected = [np.median(values[labels == n].astype(float)) for n in table["label"]]
    assert_same(table["intensity_median"], expected)


def test_each_channel_has_a_median_and_a_nan_spoils_only_its_own():
    values = np.array([[1, 2, 9, 4, 5, np.inf], [3, np.nan, 1, -np.inf, 7, 8]], np.float32)
    image = gt.Image(values, "CX", channels=["DAPI", "GFP"])
    table = gt.measure(np.array([1, 1, 1, 2, 2, 2]), image, features=["intensity_median"])
    assert list(table)[-2:] == ["intensity_median_DAPI", "intensity_median_GFP"]
    np.testing.assert_array_equal(table.iloc[:, -2:], [[2, np.nan], [5, 7]])


@pytest.mark.parametrize("shape", [(30, 40), (6, 14, 17)], ids=str)
def test_frames_never_mix(shape):
    labels = np.stack(
        [objects(shape), np.zeros(shape, int), np.ones(shape, int), objects(shape, 1)]
    )
    values, axes = noise((4, 2, *shape), np.uint16), "ZYX"[-len(shape) :]
    together = all_features(labels, gt.Image(values, f"TC{axes}"), axes=f"T{axes}")
    for t in range(4):
        own = together[together["t"] == t].drop(columns="t").reset_index(drop=True)
        alone = all_features(labels[t], gt.Image(values[t], f"C{axes}"))
        pd.testing.assert_frame_equal(own, alone, check_exact=True)
    assert together.loc[together["t"] == 2, "nearest_distance"].isna().all()


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("shape", [(130, 150), (12, 30, 40)], ids=str)
@pytest.mark.parametrize("make", [objects, scattered])
def test_tiles_give_the_same_bits(make, shape):
    labels = make(shape).astype(np.int64)
    labels = np.where(labels % 2, -labels, labels << 40)
    values = gt.Image(noise((2, *shape), np.uint16), "C" + "ZYX"[-len(shape) :])
    whole = all_features(labels, values)
    with memory_limit(50_000):
        pd.testing.assert_frame_equal(all_features(labels, values), whole, check_exact=True)


def test_an_object_far_along_a_strip_keeps_its_shape():
    labels = np.zeros((3, 2_000_000), np.uint8)
    labels[:2, :7] = labels[:2, -7:] = np.tri(2, 7, 4)
    labels[:, -7:] *= 2
    near, far = gt.measure(labels, features=[*AXES, "orientation", *HULL]).iloc[:, -5:].to_numpy()
    assert_same(far, near)


@pytest.mark.parametrize("shape", [*ODD_SHAPES, (0, 4), (3, 0, 2)], ids=str)
def test_odd_shapes_have_every_column(shape):
    table = all_features(np.ones(shape, int), np.full(shape, 7))
    assert table["intensity_median"].tolist() == [7] * (0 not in shape)
    assert (table.filter(["solidity", "touches_border"]) == 1).all(axis=None)


def test_features_come_last_in_the_order_given_with_units():
    labels = gt.Image(objects((30, 30)), "YX", spacing=(0.5, 0.5), unit="µm")
    features = ["solidity", "orientation", "perimeter"]
    table = gt.measure(labels, features=[*features, "solidity"], spacing=labels.spacing)
    pd.testing.assert_frame_equal(table.iloc[:, :-3], gt.measure(labels, spacing=0.5))
    assert list(table.attrs["units"].items())[-3:] == list(
        zip(features, ["", "rad", "µm"], strict=True)
    )
    solid = gt.measure(np.ones((2, 2, 2), int), features="surface_area")
    assert solid.attrs["units"]["surface_area"] == "px²"


@pytest.mark.parametrize(
    ("name", "spacing", "cause"),
    [
        *[(n, (1, 1, 1), "in 2D, but") for n in ("eccentricity", "orientation", "circularity")],
        *[(n, (1, 1), "in 3D, but the labels are 2D") for n in ("surface_area", "sphericity")],
        *[(n, (1, 2), "square pixels") for n in ("perimeter", "circularity")],
        ("solidity", (1,), "2D and 3D"),
        ("intensity_median", (1, 1), "needs an intensity image"),
        ("roundness", (1, 1), ""),
    ],
)
def test_a_meaningless_feature_is_refused_by_name(name, spacing, cause):
    with pytest.raises(ValueError, match=rf"features .*'{name}'.*{cause}"):
        gt.measure(np.ones((4,) * len(spacing), int), features=[name], spacing=spacing)


def test_real_nuclei_have_the_values_of_skimage():
    image = np.asarray(gt.read(real_image("bbbc022_cyx.tif")))[0]
    labels = gt.label(gt.threshold(gt.gaussian_blur(image, 1)))
    assert_as_skimage(labels, [*AXES, *HULL, "eccentricity", "perimeter"])
