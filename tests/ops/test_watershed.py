from unittest import mock

import numpy as np
import pytest
from scipy import ndimage
from skimage import filters, segmentation

import napari_gpu_tools as gt
from napari_gpu_tools.engine.device import pacing
from napari_gpu_tools.execution import results
from napari_gpu_tools.execution.tiling import planning
from support import ODD_SHAPES, assert_same, blobs, noise, real_image


def scattered(shape, count, seed=0):
    markers = np.zeros(shape, np.int32)
    places = np.random.default_rng(seed).permutation(markers.size)[:count]
    markers.flat[places] = np.arange(1, len(places) + 1)
    return markers


def kruskal(image, markers, mask):
    """The minimum spanning forest, edge by edge, of an image whose values all differ."""
    index, values = np.arange(image.size).reshape(image.shape), image.ravel().tolist()
    edges = []
    for axis in range(image.ndim):
        lines = np.moveaxis(index, axis, 0)
        pairs = zip(lines[:-1].ravel(), lines[1:].ravel(), strict=True)
        edges += [(a, b) for a, b in pairs if mask.flat[a] and mask.flat[b]]
    groups, labels = index.ravel().copy(), (markers * mask).ravel()
    for a, b in sorted(edges, key=lambda edge: sorted([values[at] for at in edge])[::-1]):
        if not (labels[a] and labels[b]):
            groups[groups == groups[a]] = groups[b]
            labels[groups == groups[b]] = labels[a] or labels[b]
    return labels.reshape(image.shape)


def in_tiles(edges, *inputs, **options):
    with mock.patch.object(results, "plan_tiles", lambda whole, _: planning.grid(whole, edges)):
        return gt.watershed(*inputs, **options)


def spiral(width):
    """A thin corridor that winds from the corner to the centre, and its pixels in turn."""
    lengths = [width - 1, *np.repeat(np.arange(width - 1, 0, -2), 2)]
    turns = np.resize([(0, 1), (1, 0), (0, -1), (-1, 0)], (len(lengths), 2))
    path = tuple(np.cumsum([(0, 0), *turns.repeat(lengths, axis=0)], axis=0).T)
    corridor = np.zeros((width, width), bool)
    corridor[path] = True
    return corridor, path


@pytest.mark.parametrize("shape", ODD_SHAPES)
def test_is_the_minimum_spanning_forest(shape):
    image = np.random.default_rng(0).permutation(np.prod(shape)).reshape(shape).astype(np.uint16)
    markers, mask = scattered(shape, 5), noise(shape) < 750
    assert_same(gt.watershed(image, markers), kruskal(image, markers, np.ones(shape, bool)))
    assert_same(gt.watershed(image, markers, mask=mask), kruskal(image, markers, mask))


@pytest.mark.parametrize("shape", [(200, 210), (20, 50, 60)])
def test_agrees_with_skimage_on_a_smooth_image(shape):
    image = ndimage.gaussian_filter(noise(shape), 3)
    markers = ndimage.label(image == ndimage.minimum_filter(image, 13))[0]
    assert (gt.watershed(image, markers) == segmentation.watershed(image, markers)).mean() >= 0.99


def test_agrees_with_skimage_on_real_cells():
    channels = np.asarray(gt.read(real_image("bbbc022_cyx.tif"))).astype(np.float32)
    smooth = ndimage.gaussian_filter(channels, (0, 2, 2))
    nuclei = ndimage.label(smooth[0] > filters.threshold_otsu(smooth[0]))[0]
    for stain in smooth[1:]:
        for mask in (None, stain > np.percentile(stain, 30)):
            theirs = segmentation.watershed(-stain, nuclei, mask=mask)
            assert (gt.watershed(-stain, nuclei, mask=mask) == theirs).mean() >= 0.99


@pytest.mark.parametrize("shape", [(700,), (90, 301), (11, 30, 41)])
def test_a_flat_image_goes_to_the_nearest_marker(shape):
    markers = scattered(shape, 6)
    labels = gt.watershed(np.zeros(shape, np.uint16), markers)
    steps = [ndimage.distance_transform_cdt(markers != n, "taxicab") for n in range(1, 7)]
    assert_same(np.choose(labels - 1, steps), np.min(steps, axis=0))


def test_a_flat_ridge_is_shared_from_its_edges():
    image = np.array([0, 1, 2, 3, 4, 9, 9, 9, 9, 9, 9, 0], np.uint16)
    markers = np.array([1, *[0] * 10, 2])
    assert gt.watershed(image, markers).tolist() == [1] * 8 + [2] * 4


def test_a_plateau_is_measured_around_walls():
    corridor, path = spiral(21)
    markers = np.zeros(corridor.shape, np.int32)
    markers[0, 0] = 1
    markers[path[0][101], path[1][101]] = 3
    labels = gt.watershed((~corridor).astype(np.uint16), markers)
    assert labels[path][:102].tolist() == [1] * 51 + [3] * 51


@pytest.mark.parametrize("length", [513, 514, 515, 4096, 4097, 9000])
@pytest.mark.parametrize("is_upright", [False, True])
def test_long_plateaus_are_shared_by_distance(length, is_upright):
    rng, lanes = np.random.default_rng(length), 12
    markers, expected = np.zeros((2, 2 * lanes, length), np.int32)
    for row in range(0, 2 * lanes, 2):
        seeds = np.sort(rng.choice(length // 2, 3, replace=False)) * 2
        seeds += [0, 1, 0]  # an odd number of steps apart, so that no pixel is as near to two
        markers[row, seeds] = [1, 2, 3]
        expected[row] = 1 + np.abs(np.arange(length)[:, None] - seeds).argmin(axis=1)
    if is_upright:
        markers, expected = markers.T, expected.T
    labels = gt.watershed(np.zeros(markers.shape, np.uint16), markers, mask=expected > 0)
    assert_same(labels, expected)


@pytest.mark.parametrize("slope", ["level", "rising", "rough"])
def test_a_spiral_takes_no_more_launches_than_blobs(slope):
    corridor, path = spiral(301)
    along = np.arange(len(path[0]))
    image, markers = np.zeros(corridor.shape, np.float32), np.zeros(corridor.shape, np.int32)
    image[path] = {"level": 0, "rising": along, "rough": along + 2 * (along % 2)}[slope]
    markers[0, 0] = 5
    with mock.patch.object(pacing.Pacer, "run", autospec=True, side_effect=pacing.Pacer.run) as run:
        gt.watershed(blobs(corridor.shape), markers)
        for_blobs = run.call_count
        assert_same(gt.watershed(image, markers, mask=corridor), corridor * np.int32(5))
    assert run.call_count - for_blobs <= for_blobs


@pytest.mark.parametrize("levels", [1, 3, 1000])
@pytest.mark.parametrize(
    ("shape", "edges"), [((90,), (17,)), ((40, 45), (13, 22)), ((7, 16, 19), (3, 15, 7))]
)
def test_tiles_break_every_tie_alike(shape, edges, levels):
    image, markers = noise(shape, np.uint16) % levels, scattered(shape, 7)
    markers[markers == 3] = -(2**31)
    for mask in (None, noise(shape, seed=1) < 700):
        whole = gt.watershed(image, markers, mask=mask)
        assert_same(in_tiles(edges, image, markers, mask=mask), whole)


def test_nan_is_the_highest_and_zeros_are_equal():
    picks, markers = noise((30, 31), np.uint16) % 6, scattered((30, 31), 9)
    image = np.array([-np.inf, -0.0, 0.0, 1e-42, np.inf, -np.nan], np.float32)[picks]
    expected = gt.watershed(np.array([0, 1, 1, 2, 3, 3], np.uint16)[picks], markers)
    assert_same(gt.watershed(image, markers), expected)
    assert_same(in_tiles((16, 16), image, markers), expected)


def test_wide_integers_are_compared_exactly():
    image, markers = noise((30, 31), np.uint16), scattered((30, 31), 9)
    assert_same(gt.watershed(image.astype(np.int64) + 2**60, markers), gt.watershed(image, markers))


def test_one_set_of_markers_serves_every_frame():
    frames, markers = blobs((3, 30, 31)), scattered((30, 31), 9)
    expected = np.array([gt.watershed(frame, markers) for frame in frames])
    assert_same(gt.watershed(frames, markers, axes="TYX"), expected)


def test_nothing_to_flood_gives_zeros():
    image, nothing = blobs((9, 10)), np.zeros((9, 10), np.int32)
    assert_same(gt.watershed(image, nothing), nothing)
    assert_same(in_tiles((5, 5), image, nothing), nothing)
    assert_same(in_tiles((5, 5), image, nothing + 1, mask=nothing), nothing)
    assert_same(gt.watershed(image[:0], nothing[:0]), nothing[:0])


def test_markers_that_are_no_int32_ids_are_refused():
    image = blobs((9, 10))
    with pytest.raises(TypeError, match=r"markers must be labels .* float32"):
        gt.watershed(image, image.astype(np.float32))
    with pytest.raises(ValueError, match=f"int32 can hold, not {2**33 + 5}"):
        gt.watershed(image, np.full(image.shape, 2**33 + 5))
