"""An `out` that would destroy the input or lose digits is refused, and so are masked arrays."""

import os

import numpy as np
import pytest

import napari_gpu_tools as gt
from support import assert_same, noise

IMAGE = noise((20, 30))


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_link(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link").symlink_to(tmp_path)


def lazy_forms(array):
    da = pytest.importorskip("dask.array")
    lazy = da.from_array(array, 8, name=False)
    return [
        lazy,
        lazy[::-1] + 1,
        gt.gaussian_blur(lazy),
        da.from_array(array, 8, name=False, inline_array=True),
        da.zeros_like(IMAGE).map_blocks(lambda block: array[:], meta=IMAGE[:0]),
    ]


def assert_refused(sources, out):
    for source in sources:
        with pytest.raises(ValueError, match="out must be another array than the input"):
            gt.gaussian_blur(source, out=out)
        with pytest.raises(ValueError, match="out must be another array than the input"):
            gt.combine(IMAGE, source, "add", out=out)
    assert_same(out[:], IMAGE)


def test_the_inputs_own_zarr_by_any_path_or_through_dask(tmp_path, monkeypatch):
    zarr, da = pytest.importorskip("zarr"), pytest.importorskip("dask.array")
    group = zarr.open_group("all.zarr")
    out, sibling = (group.create_array(name, data=IMAGE, chunks=(8, 8)) for name in "ab")
    paths = ["all.zarr/a", str(tmp_path / "all.zarr/a"), "link/all.zarr/b/../a"]
    opened = [zarr.open_array(path, mode="r") for path in paths]
    opened.append(zarr.open_array(f"file://{tmp_path}/all.zarr", path="a", mode="r"))
    assert_refused([*opened, *map(da.from_zarr, paths), *lazy_forms(opened[2])], out)
    monkeypatch.setattr("napari_gpu_tools.execution.interop.dask_graph.LARGEST_HELD_FRAME", 0)
    assert_refused([gt.threshold(da.from_zarr(out))], out)  # whose tasks read it by themselves
    assert_same(gt.gaussian_blur(da.from_zarr(out), out=sibling)[:], gt.gaussian_blur(IMAGE))


def test_a_zarr_in_memory_is_told_from_its_equal():
    zarr = pytest.importorskip("zarr")
    out, equal = (zarr.create_array({}, data=IMAGE) for _ in range(2))
    assert_refused([zarr.open_array(out.store, mode="r"), *lazy_forms(out)], out)
    assert_same(gt.gaussian_blur(equal, out=out)[:], gt.gaussian_blur(IMAGE))


def test_the_inputs_own_file_by_any_path():
    np.save("a.npy", np.stack([IMAGE, IMAGE]))
    os.link("a.npy", "hard.npy")
    out = np.load("a.npy", mmap_mode="r+")
    maps = [np.load(name, mmap_mode="r") for name in ("a.npy", "link/a.npy", "hard.npy")]
    shifted = np.memmap("a.npy", np.float32, "r", out.offset + 40, IMAGE.shape)
    assert_refused([*[each[0] for each in maps], np.asarray(maps[1])[0], shifted], out[0])
    assert_same(gt.gaussian_blur(maps[1][0], out=out[1]), gt.gaussian_blur(IMAGE))


def test_a_file_that_the_tasks_open_by_name():
    dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")
    np.save("a.npy", IMAGE)
    source = da.from_delayed(dask.delayed(np.load)("link/a.npy"), IMAGE.shape, IMAGE.dtype)
    assert_refused([source], np.load("a.npy", mmap_mode="r+"))


def test_a_tiff_that_is_read_as_a_zarr():
    zarr, tifffile = pytest.importorskip("zarr"), pytest.importorskip("tifffile")
    tifffile.imwrite("a.tif", IMAGE)
    with tifffile.imread("a.tif", aszarr=True) as store:
        source = zarr.open(store, mode="r")
        assert_refused([source, *lazy_forms(source)], tifffile.memmap("a.tif"))


@pytest.mark.parametrize(
    ("dtype", "lossy"),
    [("i8", "f8"), ("u8", "f8"), ("i8", "c16"), ("i4", "f4"), ("u2", "f2"), ("i8", "m8[s]")],
)
def test_an_out_that_loses_digits(dtype, lossy):
    with pytest.raises(TypeError, match=f"holds {np.dtype(dtype)} without loss"):
        gt.erode(noise((4, 4), dtype), out=np.empty((4, 4), lossy))


def test_a_copy_of_float64_needs_an_out_of_float64():
    image = np.full((2, 2), 0.1)
    with pytest.raises(TypeError, match="holds float64 without loss"):
        gt.crop(image, (0, 0), (2, 2), out=np.empty((2, 2), np.float32))
    assert_same(gt.crop(image, (0, 0), (2, 2), out=np.empty((2, 2))), image)


@pytest.mark.parametrize(("dtype", "wide"), [("u4", "f8"), ("i2", "f4"), ("u1", "f2")])
def test_a_float_that_is_wide_enough_is_accepted(dtype, wide):
    image = noise((4, 4), dtype)
    assert_same(gt.erode(image, 0, out=np.empty((4, 4), wide)), image.astype(wide))


MASKED = np.ma.masked_greater(IMAGE, 900)


@pytest.mark.parametrize(
    "use",
    [
        gt.gaussian_blur,
        gt.to_device,
        gt.as_image,
        lambda masked: gt.combine(IMAGE, masked, "add"),
        lambda masked: gt.convolve(IMAGE, masked),
        lambda masked: gt.erode(IMAGE, footprint=masked),
        lambda masked: gt.gaussian_blur(IMAGE, out=masked.copy()),
        lambda masked: gt.to_device(IMAGE) + masked,
        lambda masked: gt.to_device(IMAGE).__setitem__(..., masked),
        lambda masked: gt.threshold(pytest.importorskip("dask.array").from_array(masked)),
    ],
)
def test_a_masked_array(use):
    with pytest.raises(TypeError, match="must not be a masked array"):
        use(MASKED)
