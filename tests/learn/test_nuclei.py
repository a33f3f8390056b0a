import runpy
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image as Picture
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.learn import train_nuclei as training
from napari_gpu_tools.learn._valleys import linked
from support import assert_close, assert_same, blobs, how_tos, memory_limit, real_image
from support.models import random_denoiser, stained_nuclei, tiny_nuclei_model
from support.nuclei import f1_score

IMAGE, TRUTH = stained_nuclei((96, 128))


def test_it_needs_no_settings_at_any_brightness():
    labels = gt.segment_nuclei(IMAGE)
    assert labels.dtype == np.int32
    assert f1_score(labels, TRUTH) > 0.9
    assert np.unique(labels).tolist() == list(range(labels.max() + 1))
    assert f1_score(gt.segment_nuclei(IMAGE * 1e-3 + 5), labels) == 1
    assert not gt.segment_nuclei(np.full((40, 50), 7)).any()
    spoilt = IMAGE.astype(np.float32)
    spoilt[0, :2] = np.nan, np.inf
    assert f1_score(gt.segment_nuclei(spoilt), labels) > 0.9


def test_the_model_in_the_wheel_is_small():
    [path] = Path(training.__file__).parent.glob("*.gtmodel")
    assert path.stat().st_size <= 2_000_000
    assert gt.load_model(path) == gt.nuclei_model()


def test_the_real_images_score_as_the_model_card_says():
    scores = []
    for truth in sorted(real_image("nuclei/test").glob("*_truth.tif")):
        image = gt.read(truth.with_stem(truth.stem.removesuffix("_truth")))
        scores.append(f1_score(np.asarray(gt.segment_nuclei(image)), np.asarray(gt.read(truth))))
    assert len(scores) == 12
    assert np.mean(scores) >= 0.83


def test_diameter_rescales_along_each_axis():
    image, truth = (array.repeat(5, 0).repeat(3, 1) for array in (IMAGE, TRUTH))
    assert f1_score(gt.segment_nuclei(image, diameter=19, spacing=(1 / 5, 1 / 3)), truth) > 0.9


def test_colours_are_grey_and_other_channels_are_apart():
    model, (first, second) = tiny_nuclei_model(), blobs((2, 30, 40))
    rgba = np.stack([first, second, 0 * first, 9000 - first], -1)
    expected = gt.segment_nuclei((first + second) / np.float32(3), model=model)
    assert expected.max() > 1
    assert_same(gt.segment_nuclei(rgba, model=model), expected)
    result = gt.segment_nuclei(gt.Image(rgba[None], "TYXC", 0.5, unit="µm"), model=model)
    assert (result.axes, result.spacing) == ("TYX", (0.5, 0.5))
    assert_same(result.data[0], expected)
    both = gt.segment_nuclei(
        gt.Image(np.stack([first, second]), "CYX", channels=["a", "b"]), model=model
    )
    assert both.channels == ("a", "b")
    assert_same(both.data[1], gt.segment_nuclei(second, model=model))


def test_a_stack_is_linked():
    stack = np.stack([IMAGE, np.roll(IMAGE, 1, 1), np.full_like(IMAGE, 20), IMAGE])[..., :48, :]
    labels = gt.segment_nuclei(stack)
    both = (labels[0] > 0) & (labels[1] > 0)
    assert np.mean(labels[0][both] == labels[1][both]) > 0.95
    assert not labels[2].any()
    assert labels[3][labels[3] > 0].min() > labels[:2].max()


def test_a_nucleus_goes_on_as_the_one_that_overlaps_it_most():
    planes = np.array([[[1, 1, 1, 1, 1, 0, 2, 0, 0, 0, 0]], [[2, 2, 1, 1, 1, 0, 3, 3, 3, 3, 3]]])
    assert linked(planes)[1, 0].tolist() == [3, 3, 1, 1, 1, 0, 4, 4, 4, 4, 4]


def test_a_fragment_goes_to_its_nucleus_but_a_neighbour_does_not():
    whole, split, wide = [1, 1, 1, 1, 0, 2, 2], [2, 2, 2, 1, 0, 3, 3], [1] * 7
    labels = linked(np.array([whole, split, whole, whole])[:, None])
    assert labels[:, 0].tolist() == [whole] * 4
    labels = linked(np.array([whole, whole, wide])[:, None])
    assert labels[:, 0].tolist() == [whole, whole, wide]


@pytest.mark.parametrize(
    ("shape", "axes", "diameter"),
    [((301, 330), "YX", 13), ((290, 310, 3), "YXS", 53), ((12, 90, 100), "ZYX", None)],
)
def test_tiles_give_the_same_labels(shape, axes, diameter, clean_device):
    options = {"model": tiny_nuclei_model(), "axes": axes, "diameter": diameter}
    whole = gt.segment_nuclei(blobs(shape), **options)
    assert whole.max() > 5
    with memory_limit(gt.usage().peak // 4):
        assert_same(gt.segment_nuclei(blobs(shape), **options), whole)


def test_views_show_their_labels_and_depths_are_scipys():
    planes = training._planes_of([(TRUTH > 0) * 1.0], [TRUTH], None, None)
    trainer = training._Trainer(planes, tiny_nuclei_model(), training.TUNING, 0, 20.0, 1.0)
    shown, views = trainer.batch(1)
    arrays = [np.asarray(array)[:, 0] for array in (shown, views["ids"], views["squares"])]
    for view, ids, squares in zip(*arrays, strict=True):
        assert np.corrcoef(view.ravel(), ids.ravel() > 0)[0, 1] > 0.9
        depths = sum(ndimage.distance_transform_edt(ids == n) for n in np.unique(ids)[1:])
        assert_close(np.sqrt(squares), depths)


def test_a_fresh_model_learns_repeatably_and_allocates_only_at_first():
    (image, truth), reports = stained_nuclei((96, 128), radii=(4, 5)), []
    small = training.FRESH._replace(views=4, rate=0.01)
    with mock.patch.multiple(training, _WIDTHS=[8, 8], _SIDE=32, FRESH=small):
        model = gt.train_nuclei(
            image, truth, steps=300, callback=lambda _, loss, m: reports.append((loss, gt.usage()))
        )
        first, again, other = (gt.train_nuclei(image, truth, steps=2, seed=n) for n in (1, 1, 2))
    losses, usages = zip(*reports, strict=True)
    assert losses[-1] < losses[0] / 4
    assert len({(usage.programs_built, usage.buffers_allocated) for usage in usages}) == 1
    image, truth = stained_nuclei((64, 64), seed=1, radii=(4, 5))
    assert f1_score(gt.segment_nuclei(image, model=model), truth) > 0.9
    assert 8 < model.diameter < 10
    assert first == again != other


def test_the_how_to(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "TUNING", training.TUNING._replace(steps=2, views=1))
    gt.write(tmp_path / "nuclei.tif", IMAGE)
    gt.write(tmp_path / "corrected.tif", TRUTH)
    names = how_tos.run_blocks(how_tos.blocks("how-to/segment-nuclei.md", "python"), tmp_path)
    assert len(names["table"]) == pytest.approx(TRUTH.max(), abs=1)
    assert gt.load_model(tmp_path / "mine.gtmodel") == names["model"] != gt.nuclei_model()
    assert f1_score(np.asarray(names["tuned"]), TRUTH) > 0.9


def test_the_training_script_takes_a_folder(tmp_path, monkeypatch):
    Picture.fromarray((IMAGE[:30, :30] // 2).astype(np.uint8)).save(tmp_path / "a.png")
    Picture.fromarray(TRUTH[:30, :30].astype(np.uint16)).save(tmp_path / "a_truth.png")
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path), str(tmp_path / "out"), "--steps", "1"])
    runpy.run_path(str(how_tos.DOCS.parent / "scripts/train-nuclei"), run_name="__main__")
    assert gt.load_model(tmp_path / "out").kind == "nuclei"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: gt.segment_nuclei(IMAGE, diameter=2), "diameter must be from 4 to 1000 pixels"),
        (lambda: gt.segment_nuclei(IMAGE[0]), "spatial axes YX or ZYX, not X"),
        (lambda: gt.segment_nuclei(np.ones((9, 9, 2)), axes="YXC"), "Select the channel"),
        (lambda: gt.segment_nuclei(IMAGE, model=random_denoiser()), "must be a model of nuclei"),
        (lambda: gt.train_nuclei(IMAGE, TRUTH, start=random_denoiser()), "start must be a model"),
        (lambda: gt.train_nuclei(IMAGE, 0 * TRUTH), "at least one nucleus"),
        (lambda: gt.train_nuclei(IMAGE[None], 0 * TRUTH[None]), "at least one nucleus"),
        (lambda: gt.train_nuclei(IMAGE, TRUTH > 0), "must be integers"),
        (lambda: gt.train_nuclei(IMAGE, TRUTH.T), r"must have the shape \(96, 128\)"),
        (lambda: gt.train_nuclei([IMAGE] * 2, TRUTH), "equally many"),
        (lambda: gt.train_nuclei(IMAGE * np.nan, TRUTH), "holds NaN"),
        (lambda: gt.train_nuclei(IMAGE, TRUTH, weights=[-1]), "weights must be"),
        (lambda: gt.train_nuclei(*[np.broadcast_to(1, (2**15, 2**14))] * 2), "at most 268,435,456"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()
