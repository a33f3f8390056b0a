"""A repeated call skips its checks and replays its launches, and gives what a first call gives."""

import numpy as np
import pytest
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.engine import Program
from napari_gpu_tools.engine.array import transfer
from napari_gpu_tools.execution import DECLARATIONS
from support import assert_same, blobs, memory_limit
from support.cases import all_cases

CASES = [
    c for c in all_cases() if c.has_input and c.makes_pixels and DECLARATIONS[c.operation].takes
]


def chain(image, **options):
    mask = gt.threshold(gt.gaussian_blur(image, 1, **options), **options)
    return gt.label(gt.erode(mask, 1, **options), **options)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_repeats_on_other_pixels_equal_first_calls(case):
    for seed in range(4):
        image = case.tiny_image(seed)
        given = image if seed == 3 else gt.to_device(image)
        assert_same(case(given), case(image, progress=float))  # with progress it is no repeat


def test_a_chain_is_replayed_and_holds_no_memory(monkeypatch, clean_device):
    images = [blobs((9, 30, 64), seed) for seed in range(3)]
    expected = [chain(image, progress=float) for image in images]
    for image in images[:2]:
        chain(gt.to_device(image))
    monkeypatch.setattr(Program, "launch", None)
    for image, labels in zip(images, expected, strict=True):
        assert_same(chain(gt.to_device(image)), labels)
    gt.release_memory()
    assert (gt.usage().in_use, gt.usage().cached) == (0, 0)


@pytest.mark.parametrize("odd", [5, np.nan, np.inf, 1e30])
@pytest.mark.parametrize("at", [1, 3])
def test_pixels_that_take_another_way_are_noticed(odd, at):
    images = [blobs((30, 40), seed).astype(np.float32) for seed in range(5)]
    images[at][: 30 if np.isfinite(odd) else 1] = odd
    for image in images:
        assert_same(gt.threshold(image), gt.threshold(image, progress=float))


def test_an_images_geometry_is_its_own_each_time():
    for origin in [(0, 0), (0, 0), (0, 0), (5, 7), (5, 7), (0, 0)]:
        image = gt.Image(blobs((30, 40)), "YX", (2, 3), origin, "µm", ["DAPI"])
        result, expected = gt.rescale(image, 0.5), gt.rescale(image, 0.5, progress=float)
        assert_same(result.data, expected.data)
        assert vars(result) | {"data": 0} == vars(expected) | {"data": 0}


def test_a_repeat_that_no_longer_fits_is_tiled():
    image = blobs((20, 100, 100))
    expected = [chain(image) for _ in range(3)][-1]
    with memory_limit(2 * image.nbytes):
        assert_same(chain(image), expected)


def test_a_repeat_sends_a_small_array_without_waiting(monkeypatch, clean_device):
    """As on a card. True may be any byte but 0, and the array is free to change afterwards."""
    monkeypatch.setattr(transfer, "can_upload_soon", lambda runtime, source: True)
    image = blobs((40, 50))
    for level in (500, 700, 900):
        mask = ((image > level) * np.uint8(254)).view(bool)
        labels, inverse = gt.label(mask), gt.invert(mask)
        mask[:] = False
        assert_same(labels, ndimage.label(image > level, np.ones((3, 3)))[0])
        assert_same(inverse.view(np.uint8), (image <= level).view(np.uint8))
    assert gt.usage().in_use == 0
