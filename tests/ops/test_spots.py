import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.execution import DECLARATIONS, Job
from support import ODD_SHAPES, memory_limit, real_image
from support.spots import gaussians, score, spot_field


@pytest.mark.parametrize("background", [(5, 50), (10, 4000)])
@pytest.mark.parametrize(
    ("shape", "sigma"),
    [((300, 300), 2), ((200, 200), 1), ((24, 150, 150), (1, 2, 2)), ((40, 90, 90), (2, 1.2, 1.2))],
)
def test_spots_of_eight_deviations_on_a_slope_are_found(shape, sigma, background):
    image, centres = spot_field(shape, sigma, background)
    found, added, error = score(gt.find_spots(image, sigma), centres)
    assert found >= 0.98
    assert added < 0.03
    assert error < 0.3


@pytest.mark.parametrize("photons", [0.2, 10, np.linspace(10, 8000, 128)], ids=np.max)
@pytest.mark.parametrize(("shape", "sigma"), [((2048, 128), 1), ((16, 128, 128), (1, 3, 3))])
def test_noise_alone_gives_next_to_nothing(shape, sigma, photons):
    assert len(gt.find_spots(np.random.default_rng(0).poisson(photons, shape), sigma)) <= 1


@pytest.mark.parametrize("threshold", [None, 0])
def test_a_constant_image_has_no_spots(threshold):
    table = gt.find_spots(np.full((50, 60), 60_001, np.uint16), threshold=threshold)
    assert list(table) == ["label", "centroid_y", "centroid_x", "intensity", "contrast"]
    assert table.empty


def test_foci_are_found_in_nuclei_but_not_on_their_rims():
    y, x = np.mgrid[:256, :256]
    nuclei = ndimage.gaussian_filter(200.0 * (np.hypot(y % 64 - 31.3, x % 64 - 30.6) < 20), 1) + 20
    corners = np.mgrid[:256:64, :256:64].reshape(2, 1, -1).T
    centres = (corners + np.array([[31, 30], [21, 26], [38, 39]])).reshape(-1, 2)
    light = nuclei + gaussians(nuclei.shape, centres, 2, 8 * np.sqrt(220))
    assert score(gt.find_spots(np.random.default_rng(0).poisson(light)), centres)[:2] == (1, 0)


@pytest.mark.parametrize("depth", [0, 1, 1.6, 2, 3, 4.3])
def test_spots_at_edges_and_corners_are_found_in_place(depth):
    places = [depth, 30.2, 59 - depth]
    centres = np.array([(y, x) for y in places for x in places])
    image = np.random.default_rng(0).poisson(100 + gaussians((60, 60), centres, 2, 400))
    assert score(gt.find_spots(image), centres, within=1)[:2] == (1, 0)


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("width", [2, 3, 4, 7, 12])
def test_a_plateau_is_one_spot_at_its_middle(width, ndim):
    table = gt.find_spots(np.pad(np.full((width,) * ndim, 200, np.uint8), 15))
    np.testing.assert_allclose(
        table.filter(like="centroid"), [[14.5 + width / 2] * ndim], atol=0.01
    )


@pytest.mark.parametrize("overexposure", [2, 10, 100])
def test_each_saturated_spot_counts_once(overexposure):
    centres = np.array([[20.2, 19.6], [22.5, 40.9]])
    light = 10 + gaussians((45, 60), centres, 2, 255 * overexposure)
    frames = np.random.default_rng(0).poisson(light, (3, 45, 60)).clip(0, 255)
    for _, table in gt.find_spots(frames, axes="TYX").groupby("t"):
        assert score(table, centres, within=0.8)[:2] == (1, 0)


def test_contrast_is_the_height_and_the_threshold_cuts_by_it():
    centres, heights = np.array([[15, 45], [16, 15], [45, 30]]), [50, 200, 800]
    image = (gaussians((60, 60), centres, 2, heights) + np.arange(1000, 1060)).astype(np.float32)
    table = gt.find_spots(image, threshold=1)
    assert table["label"].tolist() == [1, 2, 3]
    np.testing.assert_allclose(table["contrast"], heights, rtol=0.01)
    assert table["intensity"].tolist() == image[tuple(centres.T)].tolist()
    assert (
        gt.find_spots(image, threshold=100)["contrast"].tolist() == table["contrast"][1:].tolist()
    )


def test_coordinates_and_units_are_those_of_measure():
    cube = np.pad(np.ones((2, 3, 3), np.uint8), [(7, 9), (12, 15), (20, 10)])
    image = gt.Image(cube, "ZYX", spacing=(0.5, 0.25, 0.25), origin=(3, 4, 5), unit="µm")
    columns = ["centroid_z", "centroid_y", "centroid_x"]
    for sigma, spacing in [((1, 2, 2), None), (0.5, image.spacing), (1, (1, 0.5, 0.5))]:
        spots, objects = (
            gt.find_spots(image, sigma, spacing=spacing),
            gt.measure(image, spacing=spacing),
        )
        np.testing.assert_allclose(spots[columns], objects[columns], atol=1e-3)
        assert all(spots.attrs["units"][c] == objects.attrs["units"][c] for c in columns)


def test_each_frame_has_its_own_threshold_and_labels():
    frames = [spot_field((70, 90), 2, (n, 2 * n), seed=n)[0] for n in (10, 5000, 300)]
    frames.insert(1, np.zeros_like(frames[0]))
    together = gt.find_spots(np.stack(frames), axes="TYX")
    for t, frame in enumerate(frames):
        own = together[together["t"] == t].drop(columns="t").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, gt.find_spots(frame), check_exact=True)
    assert together.groupby("t").size().to_dict() == {0: 20, 2: 20, 3: 20}


def test_the_chosen_threshold_follows_the_noise():
    def chosen(deviation):
        image = np.random.default_rng(0).normal(1000, deviation, (90, 90))
        job = Job(DECLARATIONS["find_spots"], image, {})
        return job.result_of(job.frames).statistics.typical()

    assert 1 < chosen(1) < 2
    assert chosen(50) == pytest.approx(50 * chosen(1), rel=0.01)


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("options", [{}, {"sigma": 0.4, "threshold": 0}], ids=str)
def test_tiles_give_the_same_bits_in_raster_order(options):
    image = spot_field((301, 283), 2, peak=60)[0].clip(0, 1200)
    whole = gt.find_spots(image, **options)
    with memory_limit(100_000):
        pd.testing.assert_frame_equal(gt.find_spots(image, **options), whole, check_exact=True)
    pixels = whole.filter(like="centroid").to_numpy()
    is_clear = (pixels % 1 != 0.5).all(axis=1)
    y, x = np.rint(pixels[is_clear]).astype(int).T
    assert len(y) > 200
    assert (np.diff(y * 283 + x) >= 0).all()
    assert whole["intensity"][is_clear].tolist() == image[y, x].tolist()


@pytest.mark.usefixtures("clean_device")
def test_tiles_of_a_resident_image_give_the_same_bits():
    image = spot_field((301, 283), 2, peak=60)[0].clip(0, 1200).astype(np.uint16)
    whole, resident = gt.find_spots(image), gt.to_device(image)
    with memory_limit(image.nbytes + 150_000):
        pd.testing.assert_frame_equal(gt.find_spots(resident), whole, check_exact=True)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "i8"])
@pytest.mark.parametrize("shape", [(256,), (257,), (17, 241), (1030, 1040), (9, 90, 100)], ids=str)
def test_a_crowded_field_is_listed_once_and_in_raster_order(shape, dtype):
    rng, image = np.random.default_rng(0), np.zeros(shape, dtype)
    lattice = image[(slice(2, -2, 4),) * len(shape)]
    lattice[...] = rng.integers(50, 100, lattice.shape) * (rng.random(lattice.shape) < 0.7)
    table = gt.find_spots(image, 0.5, threshold=10)
    np.testing.assert_allclose(table.filter(like="centroid"), np.argwhere(image), atol=0.1)
    assert table["intensity"].tolist() == image[image > 0].tolist()


def test_axes_of_length_one_change_nothing():
    image, _ = spot_field((70, 90), 2)
    for axis in range(3):
        table = gt.find_spots(np.expand_dims(image, axis))
        assert not table.pop(f"centroid_{'zyx'[axis]}").any()
        np.testing.assert_array_equal(table, gt.find_spots(image))


@pytest.mark.parametrize("shape", [*ODD_SHAPES, (0, 5), (2, 2), (40, 2)], ids=str)
def test_odd_shapes_give_spots_inside_the_image(shape):
    for threshold in (None, 0):
        image = np.random.default_rng(0).poisson(9, shape).astype(np.uint16)
        centres = gt.find_spots(image, threshold=threshold).filter(like="centroid").to_numpy()
        assert ((centres >= 0) & (centres <= np.subtract(shape, 1))).all()


def test_a_nan_hides_only_the_spots_near_it():
    image, centres = spot_field((90, 90), 2)
    image = image.astype(np.float32)
    image[45, 45], image[0, 0] = np.nan, np.inf
    table = gt.find_spots(image)
    is_far = (abs(centres - 45).max(axis=1) > 15) & (centres.max(axis=1) > 15)
    assert score(table, centres[is_far])[0] == 1
    assert score(table, centres)[1] == 0


def test_a_sigma_below_a_pixel_is_refused():
    with pytest.raises(ValueError, match=r"sigma must be at least 0.3 pixels .* \(0.1, 0.1\)"):
        gt.find_spots(np.zeros((9, 9)), 1, spacing=10)


def test_real_spots_are_found_alike_in_a_turned_copy():
    image = np.asarray(gt.read(real_image("spots_zcyx.tif")))[:, 0]
    table, turned = (gt.find_spots(view, (1, 1.5, 1.5)) for view in (image, np.flip(image)))
    bright = table[table["contrast"] > 8000].filter(like="centroid").to_numpy()
    assert len(bright) > 20
    assert score(turned, np.subtract(image.shape, 1) - bright, within=0.1)[0] == 1
