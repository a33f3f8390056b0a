import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.engine import current_runtime, empty, keep, table, zeros
from napari_gpu_tools.engine.array import transfer
from support import assert_same, blobs, memory_limit, noise, run_python

pytestmark = pytest.mark.usefixtures("clean_device")
MIB = 2**20


def test_usage_follows_an_arrays_life():
    before = gt.usage()
    array = gt.to_device(np.zeros(MIB, np.uint8))
    assert (gt.usage().in_use, gt.usage().cached) == (MIB, 0)
    assert gt.usage().bytes_uploaded - before.bytes_uploaded == MIB
    assert gt.release_memory() == 0
    del array
    assert (gt.usage().in_use, gt.usage().cached, gt.usage().peak) == (0, MIB, MIB)
    assert gt.release_memory() == MIB
    assert (gt.usage().cached, gt.usage().peak) == (0, 0)


def test_a_table_is_sent_again_only_if_its_buffer_was_used_meanwhile(monkeypatch):
    sent, upload = [], transfer.upload_table
    monkeypatch.setattr(transfer, "upload_table", lambda *args: sent.append(upload(*args)))

    def sends(values):
        before = len(sent)
        assert np.asarray(table(values, np.int32)).tolist() == values
        return len(sent) - before

    assert [sends([1, 2]), sends([1, 2]), sends([1, 3]), sends([1, 3])] == [1, 0, 1, 0]
    zeros(2, np.int32)
    assert sends([1, 3]) == 1


def test_the_limit_caps_use_plus_cache():
    with memory_limit(4 * MIB):
        for size in range(1, 16):
            empty(size * MIB // 4, np.uint8)
            assert gt.usage().in_use + gt.usage().cached <= 4 * MIB
        with pytest.raises(MemoryError, match=r"5\.0 MiB more is needed.*limit of 4\.0 MiB"):
            empty(5 * MIB, np.uint8)
    assert gt.usage().limit > 4 * MIB


def test_kept_data_counts_as_cached_and_yields_to_new_arrays():
    with memory_limit(4 * MIB):
        first = id(keep("spectrum", lambda: empty(3 * MIB, np.uint8)))
        assert id(keep("spectrum", pytest.fail)) == first
        assert (gt.usage().in_use, gt.usage().cached) == (0, 3 * MIB)
        array = empty(2 * MIB, np.uint8)
        assert (gt.usage().in_use, gt.usage().cached) == (array.nbytes, 0)


def test_kept_data_never_counts_as_in_use():
    empty(3 * MIB, np.uint8)  # leaves a buffer that is large enough to be lent for less
    keep("spectrum", lambda: empty(2 * MIB, np.uint8))
    assert (gt.usage().in_use, gt.usage().cached) == (0, 5 * MIB)


def test_a_device_array_never_spills():
    resident = gt.to_device(noise((512, 512)))
    with memory_limit(1.5 * MIB), pytest.raises(gt.DeviceMemoryError):
        gt.gaussian_blur(resident)


def test_an_image_larger_than_the_largest_buffer_is_tiled(monkeypatch):
    image = noise((20, 100, 100), np.uint8)
    expected = gt.gaussian_blur(image)
    monkeypatch.setattr(current_runtime().pool, "largest", 2**17)
    assert_same(gt.gaussian_blur(image), expected)
    with pytest.raises(gt.DeviceMemoryError, match="largest buffer"):
        gt.to_device(image)


def test_an_image_with_more_voxels_than_kernels_can_index_is_tiled(monkeypatch):
    mask = blobs((20, 50, 60)) > 600
    expected = gt.label(mask)
    monkeypatch.setattr("napari_gpu_tools.execution.tiling.planning.MOST_VOXELS", 10_000)
    assert_same(gt.label(gt.to_device(mask)), expected)


def test_where_no_tile_fits_the_error_says_what_is_needed():
    with memory_limit(50_000), pytest.raises(gt.DeviceMemoryError, match=r"tile needs \d.* [KM]iB"):
        gt.gaussian_blur(noise((80, 80, 80)), 10)


def test_200_slider_changes_cost_nothing_after_one_sweep():
    image = gt.to_device(blobs((12, 60, 70)))

    def sweep(steps):
        for sigma in np.linspace(0, 8, steps):
            gt.label(gt.threshold(gt.gaussian_blur(image, sigma)))

    gt.gaussian_blur(image, 1)
    sweep(41)
    before = gt.usage()
    sweep(200)
    assert gt.usage() == before


@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf, "1GB", True])
def test_bad_limits(value):
    with pytest.raises((TypeError, ValueError), match="n_bytes must be a positive number"):
        gt.set_memory_limit(value)


@pytest.mark.parametrize(
    ("text", "limit"), [("3000000", 3e6), ("2 MB", 2e6), ("1.5MiB", 1.5 * MIB)]
)
def test_the_limit_from_the_environment(monkeypatch, text, limit):
    with monkeypatch.context() as patch:
        patch.setenv("NAPARI_GPU_TOOLS_MEMORY_LIMIT", text)
        gt.set_memory_limit(None)
        found = gt.usage().limit
    gt.set_memory_limit(None)
    assert found == limit


def test_a_bad_limit_in_the_environment_is_named():
    run = run_python("gt.usage()", NAPARI_GPU_TOOLS_MEMORY_LIMIT="plenty")
    assert "NAPARI_GPU_TOOLS_MEMORY_LIMIT must be a positive size" in run.stderr
