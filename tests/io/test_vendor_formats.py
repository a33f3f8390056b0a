import gc
import pickle

import numpy as np
import PIL.Image
import psutil
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.io import formats
from napari_gpu_tools.io.formats import registry
from support import assert_same, noise, run_python
from support import vendor_files as vendors

DATA, OTHER = (noise((3, 2, 4, 6, 7), np.uint16, seed) for seed in range(2))
SAVERS = {
    "czi": vendors.save_czi,
    "nd2": vendors.save_nd2,
    "lif": vendors.save_lif,
    "dv": vendors.save_dv,
    "ims": vendors.save_ims,
    "oif": vendors.save_olympus,
    "oib": vendors.save_olympus,
}


def saved(path, *images, **options):
    for module in registry.format_of(path).needs:
        pytest.importorskip(module)
    SAVERS[path.suffix[1:].lower()](path, *images, **options)
    return path


def in_order(image):
    return np.asarray(image).transpose([image.axes.index(letter) for letter in "TCZYX"])


def is_open(path):
    return str(path) in [file.path for file in psutil.Process().open_files()]


@pytest.mark.parametrize("suffix", SAVERS)
def test_pixels_and_metadata(tmp_path, suffix):
    path = saved(tmp_path / f"Zoé [2].{suffix}", DATA)
    image = gt.read(path)
    assert_same(in_order(image), DATA)
    assert type(image.data) is np.ndarray
    assert (image.spacing, image.unit) == ((2, 0.5, 0.5), "µm")
    assert image.channels == (("450", "525") if suffix == "dv" else vendors.CHANNELS)
    assert image.interval == (None if suffix == "czi" else 30)
    assert not is_open(path)


@pytest.mark.parametrize("suffix", SAVERS)
def test_large_files_are_lazy_and_reach_other_processes(tmp_path, no_room, suffix):
    path = saved(tmp_path / f"a.{suffix}", DATA)
    image = gt.read(path)
    assert hasattr(image.data, "dask")
    whole = DATA.transpose(["TCZYX".index(letter) for letter in image.axes])
    assert_same(image.data[1, :, 1, 5:0:-2, 2:5], whole[1, :, 1, 5:0:-2, 2:5])
    assert_same(pickle.loads(pickle.dumps(image.data)), whole)


def test_a_lazy_file_is_closed_with_its_last_array(tmp_path, no_room):
    image = gt.read(path := saved(tmp_path / "a.lif", DATA))
    assert is_open(path)
    del image
    gc.collect()
    assert not is_open(path)


@pytest.mark.parametrize("suffix", [suffix for suffix in SAVERS if suffix != "oif"])
@pytest.mark.parametrize("share", [0, 0.5, 0.9])
def test_a_half_copied_file_is_refused_by_name(tmp_path, suffix, share):
    path = saved(tmp_path / f"cut.{suffix}", DATA)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(ValueError, match=r"Cannot read .*cut\."):
        gt.read(path)


@pytest.mark.parametrize(
    ("suffix", "names"),
    [("czi", ["0", "1"]), ("nd2", ["well 0", "well 1"]), ("lif", ["Series", "Series (2)"])],
)
def test_scenes_and_positions_are_series(tmp_path, suffix, names):
    path = saved(tmp_path / f"a.{suffix}", DATA, OTHER)
    assert gt.series(path) == names
    for series in (1, -1, np.int64(1), names[1]):
        assert_same(in_order(gt.read(path, series=series)), OTHER)
    with pytest.warns(UserWarning, match="holds 2 images"):
        assert_same(in_order(gt.read(path)), DATA)
    for series in (2, -3, "absent"):
        with pytest.raises(ValueError, match=f"has no series .* It holds 2: '{names[0]}'"):
            gt.read(path, series=series)
    with pytest.raises(TypeError, match="series must be"):
        gt.read(path, series=1.0)


def test_the_tiles_of_a_leica_mosaic_are_series(tmp_path):
    path = saved(tmp_path / "a.lif", np.stack([DATA, OTHER]))
    assert gt.series(path) == ["Series/0", "Series/1"]
    assert_same(gt.read(path, series=1), OTHER)


@pytest.mark.parametrize("suffix", ["czi", "nd2", "oif"])
def test_a_stopped_acquisition_keeps_its_whole_frames(tmp_path, suffix):
    options = {"czi": {"without": [(2, 1, 3)]}, "nd2": {"frames_taken": 10}}.get(suffix, {})
    path = saved(tmp_path / f"a.{suffix}", DATA, **options)
    (tmp_path / "a.oif.files/s_C002Z004T003.tif").unlink(missing_ok=True)
    with pytest.warns(UserWarning, match="not finished, are left out"):
        assert_same(in_order(gt.read(path)), DATA[:2])


def test_czi_colour_is_red_first(tmp_path):
    colour = noise((1, 1, 1, 6, 7, 3), np.uint8)
    image = gt.read(saved(tmp_path / "a.czi", colour))
    assert image.axes == "YXC"
    assert_same(image, colour[0, 0, 0, ..., ::-1])


@pytest.mark.parametrize("suffix", ["czi", "ims"])
def test_a_wide_image_has_levels(tmp_path, suffix):
    steps = np.repeat(np.arange(41, dtype=np.uint16), 101)
    wide = np.ascontiguousarray(np.broadcast_to(steps, (1, 2, 1, 9, len(steps))))
    stored = formats.read_stored(saved(tmp_path / f"a.{suffix}", wide), pyramid=True)
    assert_same(stored.data, wide[0, :, 0])
    for at, level in enumerate(stored.levels, 1):
        assert abs(level.shape[-1] - len(steps) / 2**at) < 1
        assert np.asarray(level)[1, 0, [5, -5]].tolist() == [0, 40]
    assert stored.levels


def test_an_oif_and_its_planes_are_one_dataset(tmp_path):
    path = saved(tmp_path / "a.oif", DATA)
    files = formats.files_of(path)
    assert (files[0], len(files)) == (path, 25)
    assert formats.files_of(files[-1]) == files


def test_a_big_endian_priism_file_named_mrc(tmp_path):
    pytest.importorskip("mrcfile")
    image = gt.read(saved(tmp_path / "a.dv", DATA, order=">").rename(tmp_path / "a.mrc"))
    assert_same(in_order(image), DATA)
    assert image.spacing == (2, 0.5, 0.5)


def test_mrc(tmp_path):
    mrcfile, volume, path = pytest.importorskip("mrcfile"), DATA[0, 0], tmp_path / "a.mrc"
    mrcfile.write(path, volume, voxel_size=(1.1, 2.2, 3.3))
    image = gt.read(path)
    assert_same(image.data, volume)
    assert (image.axes, image.spacing) == ("ZYX", (0.00033, 0.00022, 0.00011))
    with mrcfile.open(path, "r+") as file:
        file.header.mapc, file.header.maps = 3, 1
    assert gt.read(path).axes == "XYZ"
    with mrcfile.open(path, "r+") as file:
        file.header.mapc, file.header.maps = 1, 3
        file.set_image_stack()
    assert gt.read(path).axes is None
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"Cannot read .*a\.mrc"):
        gt.read(path)


@pytest.mark.parametrize(("mode", "axes"), [("L", "YX"), ("RGB", "YXC"), ("CMYK", "YXC")])
def test_jpeg(tmp_path, mode, axes):
    path = tmp_path / "a.JPG"
    PIL.Image.new("RGB", (70, 60), (90, 90, 90)).convert(mode).save(path, dpi=(300, 300))
    image = gt.read(path)
    assert (image.axes, image.spacing) == (axes, None)
    assert_same(image, np.full((60, 70, 3)[: len(axes)], 90, np.uint8))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match=r"Cannot read .*a\.JPG"):
        gt.read(path)


def test_without_the_extra_the_refusal_names_it(tmp_path):
    (tmp_path / "a.czi").touch()
    gt.write(tmp_path / "a.tif", DATA[0, 0])
    absent = [module for format in registry.FORMATS for module in format.needs]
    done = run_python(
        f"import sys; sys.modules.update(dict.fromkeys({[*absent, 'dask', 'zarr', 'napari']}))\n"
        f"print(gt.read({str(tmp_path / 'a.tif')!r}).shape)\n"
        f"try: gt.read({str(tmp_path / 'a.czi')!r})\n"
        "except ValueError as error: print(error)"
    )
    assert "(4, 6, 7)" in done.stdout
    assert "a.czi: CZI files need the extra `formats`" in done.stdout
