"""A large job that fits one tile goes in slabs, with the same bits and each voxel sent once."""

from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.engine import DeviceMemoryError, traits
from napari_gpu_tools.engine.array import transfer
from napari_gpu_tools.execution import DECLARATIONS, repeats, slabs, streaming
from support import BORDER_MODES, assert_same, blobs, memory_limit, noise
from support.cases import all_cases

IMAGE = blobs((67, 30, 41))
CASES = [c for c in all_cases() if DECLARATIONS[c.operation].takes_runs and c.makes_pixels]


@pytest.fixture
def cuts(monkeypatch):
    """Makes small jobs go in slabs on any device, and lists how many each had."""
    monkeypatch.setattr(streaming, "traits", lambda: SimpleNamespace(is_cpu=False))
    monkeypatch.setattr(streaming, "_LEAST_BYTES", 0)
    monkeypatch.setattr(slabs, "_LEAST_BYTES", 1)
    monkeypatch.setattr(
        transfer, "pin_for", lambda _, array, dtype: array.dtype == dtype and array.flags.carray
    )
    counts = []

    def compute(operation, planned, *rest):
        if is_done := slabs.try_slabs(operation, planned, *rest):
            counts.append(len(planned))
        return is_done

    for module in (streaming, repeats):
        monkeypatch.setattr(module, "try_slabs", compute)
    return counts


@pytest.fixture
def small_pieces(monkeypatch):
    """Sends each slab through stages in several pieces, as on a card."""
    monkeypatch.setattr(transfer, "_direct_permit", lambda *arguments: False)
    monkeypatch.setattr(transfer, "_WAYS_UP", [(np.inf, 3000, 4)])


def resident(function, image, *arguments, **options):
    return np.asarray(function(gt.to_device(image), *arguments, **options))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_operation_gives_the_bits_of_a_resident_call(case, cuts):
    image = case.image((3 * case.shape[0], *case.tiny_shape[1:]))
    assert_same(case(image), resident(case, image))


@pytest.mark.parametrize("mode", BORDER_MODES)
def test_each_voxel_is_sent_once_also_in_repeats(mode, cuts, small_pieces, clean_device):
    expected = resident(gt.mean_filter, IMAGE, 2, mode=mode)
    for _ in range(3):
        before = gt.usage().bytes_uploaded
        assert_same(gt.mean_filter(IMAGE, 2, mode=mode), expected)
        assert gt.usage().bytes_uploaded - before == IMAGE.nbytes
    assert cuts == ([] if mode == "wrap" else [4] * 3)
    assert gt.usage().in_use == 0


def test_a_wide_halo_makes_fewer_slabs_or_none(cuts):
    for radius in (6, 20):
        assert_same(gt.mean_filter(IMAGE, radius), resident(gt.mean_filter, IMAGE, radius))
    assert cuts == [3]


@pytest.mark.parametrize("axes", ["TYX", "TCX"])
@pytest.mark.parametrize("function", [gt.gaussian_blur, gt.threshold, gt.label])
def test_frames_are_slabs_even_where_each_is_needed_whole(function, axes, cuts, small_pieces):
    image = IMAGE // 700 if function is gt.label else IMAGE
    assert_same(function(image, axes=axes), resident(function, image, axes=axes))
    assert cuts[0] >= 4


@pytest.mark.parametrize(
    "image", [IMAGE.astype(">f8"), IMAGE[::-1, :, ::2], np.asfortranarray(IMAGE), IMAGE[:, 0, 0]]
)
def test_any_layout_and_dtype_of_input(image, cuts, small_pieces):
    assert_same(gt.gaussian_blur(image, 0.7), resident(gt.gaussian_blur, image, 0.7))
    assert cuts[0] >= 4


def test_a_result_that_a_card_cannot_fill_by_itself_is_not_cut(cuts):
    out = gt.mean_filter(IMAGE, 1, out=np.zeros(IMAGE.shape, np.float64))
    assert_same(out.astype(np.float32), resident(gt.mean_filter, IMAGE, 1))
    assert_same(gt.invert(IMAGE, axes="YXC"), resident(gt.invert, IMAGE, axes="YXC"))
    assert cuts == []


def test_a_job_that_barely_fits_is_not_cut(cuts, clean_device):
    image = blobs((2, 300, 300))
    expected = resident(gt.invert, image, axes="TYX")
    with memory_limit(2.6 * image.nbytes):
        assert_same(gt.invert(image, axes="TYX"), expected)
    assert cuts == []


def test_a_cancel_leaves_no_memory(cuts, small_pieces, clean_device):
    def cancel(fraction):
        if fraction > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gt.mean_filter(IMAGE, 1, progress=cancel)
    assert gt.usage().in_use == 0


def test_a_bad_value_in_a_late_slab_is_reported(cuts, small_pieces, clean_device):
    image = IMAGE.astype(np.float64)
    image[50, 3, 3] = 1e300
    with pytest.raises(ValueError, match="infinite in float32"):
        gt.mean_filter(image, 1)
    assert gt.usage().in_use == 0


def test_an_upload_that_runs_short_of_memory_loses_nothing(cuts, small_pieces, monkeypatch):
    expected, copies = resident(gt.mean_filter, IMAGE, 1), []

    def copy(target, source):
        copies.append(source.size)
        if len(copies) == 30:
            raise DeviceMemoryError("short")
        np.copyto(target, source)

    monkeypatch.setattr(transfer, "_filler", lambda source: copy)
    assert_same(gt.mean_filter(IMAGE, 1), expected)
    assert sum(copies) > IMAGE.size


def test_results_that_the_driver_pins_feed_the_next_call(monkeypatch, clean_device):
    monkeypatch.setattr(slabs, "_LEAST_BYTES", 1)
    for seed in range(4):  # memory is pinned once it comes round again
        image = noise((64, 256, 250), np.float32, seed)
        expected = resident(lambda image: gt.mean_filter(gt.mean_filter(image, 1), 2), image)
        with mock.patch.object(slabs, "Relay", wraps=slabs.Relay) as relay:
            assert_same(gt.mean_filter(gt.mean_filter(image, 1), 2), expected)
    assert relay.call_count == 2 * traits().pins_arrays
