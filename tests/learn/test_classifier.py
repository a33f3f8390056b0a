import itertools
from unittest import mock

import numpy as np
import pytest
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.execution import Box
from napari_gpu_tools.learn import train_classifier as training
from napari_gpu_tools.learn._features import Features
from support import assert_close, assert_same, blobs, how_tos, memory_limit
from support.models import random_classifier


def textured(shape, seed=0):
    """Two classes of one mean brightness, one smooth and one grainy, and strokes on some rows."""
    random = np.random.default_rng(seed)
    truth = 1 + (ndimage.gaussian_filter(random.standard_normal(shape), 9) > 0)
    image = 500 + random.standard_normal(shape) * np.where(truth == 1, 10, 80)
    return image.astype(np.uint16), truth * (np.indices(shape)[-2] % 12 == 5), truth


def features_of(image, scales, voxel):
    whole = Box.whole(image.shape[1:])
    rows = Features(whole.shape, len(image), scales, voxel).of(gt.to_device(image), whole, whole)
    return np.asarray(rows)[:, : whole.size]


@pytest.mark.parametrize("voxel", [(1,), (1, 1), (2.5, 1, 1.25)])
def test_features_are_scipys_blur_with_its_differences(voxel):
    image, ndim, expected = blobs((2, *(7, 19, 23)[-len(voxel) :])), len(voxel), []
    for scale, channel in itertools.product([0.7, 3], image):
        sigmas, steps = np.divide(scale, voxel), np.eye(ndim, dtype=int)
        padded = np.pad(ndimage.gaussian_filter(channel * 1.0, sigmas, truncate=3), 1, "edge")

        def at(offset, padded=padded):
            return np.roll(padded, -offset, range(ndim))[(slice(1, -1),) * ndim].ravel()

        def curve(a, b):
            if a @ b:
                return at(a) - 2 * at(0 * a) + at(-a)
            return (at(a + b) - at(a - b) - at(b - a) + at(-a - b)) / 4

        slopes = [sigmas @ a * (at(a) - at(-a)) / 2 for a in steps]
        hessian = np.array([[curve(a, b) for a in steps] for b in steps]).T * np.outer(
            sigmas, sigmas
        )
        values = np.linalg.eigvalsh(hessian).T[::-1]
        expected += [at(0 * steps[0]), np.linalg.norm(slopes, axis=0), *values]
    # The closed form for three eigenvalues loses digits where two of them are close.
    assert_close(features_of(image, [0.7, 3], voxel), expected, 1e-5 if ndim < 3 else 1e-4)


def test_the_votes_are_those_of_a_walk_through_each_tree():
    image = blobs((2, 21, 30))
    model = random_classifier(channel_count=2, classes=[*range(1, 16), 70_000])
    features, arrays = features_of(image, model._scales, (1, 1)), model._arrays
    votes = np.zeros((16, features.shape[1]))
    for pixel, node in itertools.product(range(features.shape[1]), arrays["roots"]):
        while (feature := arrays["features"][node]) >= 0:
            node = arrays["children"][node] + (
                features[feature, pixel] > arrays["thresholds"][node]
            )
        votes[arrays["children"][node], pixel] += 1
    votes = votes.reshape(16, 21, 30)
    assert_close(gt.classify(image, model, axes="CYX", probabilities=True), votes / 5)
    expected = np.array(model.classes, np.uint32)[votes.argmax(0)]
    assert_same(gt.classify(image, model, axes="CYX"), expected)


@pytest.mark.parametrize("shape", [(96, 120), (12, 40, 50)])
def test_it_learns_texture_and_keeps_every_stroke(shape):
    image, strokes, truth = textured(shape)
    model = gt.train_classifier(image, strokes * 150)
    classes = gt.classify(image, model)
    assert (classes.dtype, model.classes) == (np.uint16, (150, 300))
    assert_same(classes[strokes > 0] // 150, strokes[strokes > 0].astype(np.uint16))
    assert np.mean(classes // 150 == truth) > 0.9
    assert model == gt.train_classifier(gt.to_device(image), strokes * 150.0)
    assert model != gt.train_classifier(image, strokes * 150, seed=1)


def test_a_gpus_work_groups_grow_the_same_forest():
    (image, strokes, _), models = textured((40, 50)), []
    for is_cpu in (True, False):
        with mock.patch.object(training, "traits", return_value=mock.Mock(is_cpu=is_cpu)):
            models.append(gt.train_classifier(image, strokes))
    assert models[0] == models[1]


def test_channels_are_never_averaged_in_any_order_of_axes():
    truth = 1 + np.indices((2, 30, 40))[2] // 20
    rgb = np.stack([truth * 50, 150 - truth * 50, truth * 0], -1).astype(np.uint8)
    strokes = np.zeros_like(truth)
    strokes[1, 7] = truth[1, 7]
    image = gt.Image(rgb, "TYXS", 0.5, unit="µm", interval=2)
    model = gt.train_classifier(image, strokes)
    classes, shares = (gt.classify(image, model, probabilities=p) for p in (False, True))
    assert (classes.axes, classes.spacing, classes.interval) == ("TYX", (0.5, 0.5), 2)
    assert_same(classes, truth.astype(np.uint8))
    assert (shares.axes, shares.channels) == ("TCYX", ("class 1", "class 2"))
    assert_same(np.argmax(shares, 1) + 1, truth)
    moved = gt.Image(rgb.transpose(3, 0, 1, 2), "CTYX", 0.5, unit="µm", channels=list("rgb"))
    assert_same(gt.classify(moved, gt.train_classifier(moved, strokes)), classes)
    assert gt.classify(moved, model).channels is None


def test_several_images_and_frames_teach_together():
    images = [np.full((20, 30 + n), 10 * n) for n in range(3)]
    strokes = [np.pad([[n + 1]], [(5, 14), (5, 24 + n)]) for n in range(3)]
    model = gt.train_classifier(images, strokes)
    assert [np.unique(gt.classify(image, model)).tolist() for image in images] == [[1], [2], [3]]
    frames = [np.array([one[:, :30] for one in several]) for several in (images, strokes)]
    assert gt.train_classifier(*frames, axes="TYX") == model


def test_features_follow_the_voxel_size():
    y, x = np.indices((200, 200)) / 2
    is_small = x < 50
    period = np.where(is_small, 6, 14)
    fine = gt.Image(500 + 300 * np.sin(2 * np.pi * y / period), "YX", 250, unit="nm")
    coarse = gt.Image(fine.data[::2, ::2], "YX", 0.5, unit="µm")
    strokes = np.where(x % 50 == 25, 2 - is_small, 0)[::2, ::2]
    model = gt.train_classifier(coarse, strokes)
    with pytest.warns(UserWarning, match="trained on voxels of 0.5 × 0.5 µm"):
        assert np.mean(np.asarray(gt.classify(fine, model)) == 2 - is_small) > 0.93
    assert np.mean(gt.classify(fine.data, model) == 2 - is_small) < 0.8


def test_training_in_tiles_or_on_lazy_data_gives_the_same_model(clean_device):
    image, strokes, _ = textured((300, 400))
    strokes[:, 20:380] = 0
    with mock.patch.object(training, "_TREES", 4):
        model = gt.train_classifier(image, strokes)
        with memory_limit(gt.usage().peak // 5):
            assert gt.train_classifier(image, strokes) == model
        da = pytest.importorskip("dask.array")
        assert gt.train_classifier(da.from_array(image, 90), da.from_array(strokes, 70)) == model


def test_a_small_class_counts_beside_a_filled_one_and_nan_is_no_obstacle():
    image = np.zeros((300, 300), np.float32)
    image[100:104, 100:104], image[-1, -1] = 100, np.nan
    strokes = np.where(image > 0, 2, 1)
    assert_same(
        gt.classify(image, gt.train_classifier(image, strokes))[101:103, 101:103] == 2,
        [[True] * 2] * 2,
    )
    flat = gt.train_classifier(np.ones((9, 9)), np.eye(9, dtype=int) + 1)
    assert (gt.classify(np.ones((9, 9)), flat) == 1).all()


def test_a_stroke_builds_no_program():
    image, strokes, _ = textured((40, 50))
    gt.classify(image, gt.train_classifier(image, strokes))
    built = gt.usage().programs_built
    strokes[:3, :7], strokes[9] = 300, 9
    gt.classify(image, gt.train_classifier(image, strokes))
    assert gt.usage().programs_built == built


ONES = np.ones((6, 6), int)


@pytest.mark.parametrize(
    ("image", "strokes", "words"),
    [
        (ONES, 0 * ONES, "2 to 16 classes, but nothing is painted"),
        (ONES, 3 * ONES, "only class 3 is painted. Paint some background"),
        (ONES, np.arange(36).reshape(6, 6), "2 to 16 classes, but they have 35"),
        (ONES, -ONES, "whole numbers from 0 to 2,147,483,647, not -1"),
        (ONES, ONES / 2, "not 0.5"),
        (ONES, ONES * np.nan, "not nan"),
        (ONES, ONES * 2**40, "not 1099511627776"),
        (np.ones((6, 6, 3)), ONES, r"shape \(6, 6, 3\).* axes='YXC'"),
        ([ONES, ONES], ONES, "one array for each of 2 images, not 1"),
        ([ONES, gt.Image(np.ones((2, 6, 6)), "CYX")], [ONES] * 2, "number of channels, 1, not 2"),
        ([gt.Image(ONES, "YX", n, unit="µm") for n in (1, 2)], [ONES] * 2, "1 × 1 µm, not 2 × 2"),
    ],
)
def test_bad_input_is_named(image, strokes, words):
    with pytest.raises(ValueError, match=words):
        gt.train_classifier(image, strokes)


def test_the_how_to(tmp_path):
    (image, strokes, _), (other, _, truth) = textured((96, 120)), textured((80, 90), seed=1)
    for name, array in {
        "tissue": image,
        "strokes": strokes.astype(np.uint8),
        "tissue2": other,
    }.items():
        gt.write(tmp_path / f"{name}.tif", array)
    names = how_tos.run_blocks(how_tos.blocks("how-to/classify-pixels.md", "python"), tmp_path)
    assert names["table"]["size"].sum() == pytest.approx(
        np.sum(np.asarray(names["classes"]) == 2), rel=0.1
    )
    assert np.mean(np.asarray(gt.read(tmp_path / "results/tissue2-classes.ome.tif")) == truth) > 0.9
