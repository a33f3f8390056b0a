import struct
import zlib

import numpy as np
import PIL.Image
import pytest
import tifffile

import napari_gpu_tools as gt
from support import assert_same, noise, real_image

STACK = noise((5, 2, 12, 13), np.uint16)
VOLUME = STACK[:, 0]


def save_as_fiji(path, unit="micron", scale=1, **options):
    metadata = {"axes": "ZCYX", "unit": unit, "spacing": 2 * scale}
    resolution = (1 / (0.25 * scale), 1 / (0.26 * scale))
    tifffile.imwrite(path, STACK, imagej=True, resolution=resolution, metadata=metadata, **options)


def assert_is_the_stack(image):
    assert_same(np.asarray(image).astype(np.uint16), STACK)
    assert (image.axes, image.spacing, image.unit) == ("ZCYX", (2, 0.26, 0.25), "µm")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.tif", {}),
        ("Zellkerne für Zoé 1.TIF", {}),
        ("big-endian.tiff", {"byteorder": ">"}),
        ("lzw.tif", {"compression": "lzw"}),
        ("one header.tif", {"truncate": True}),
        ("um.tif", {"unit": "um"}),
        ("microns.tif", {"unit": "Microns"}),
        ("escaped.tif", {"unit": "\\u00B5m"}),
        ("nm.tif", {"unit": "nm", "scale": 1000}),
        ("mm.tif", {"unit": "mm", "scale": 0.001}),
    ],
)
def test_forms_of_a_hyperstack_read_the_same(tmp_path, name, options):
    if "compression" in options:
        pytest.importorskip("imagecodecs")
    save_as_fiji(tmp_path / name, **options)
    assert_is_the_stack(gt.read(str(tmp_path / name)))


@pytest.mark.parametrize("unit", ["µm".encode(), "μm".encode(), "µm".encode("latin-1")])
def test_micro_sign_in_any_encoding(tmp_path, unit):
    path = tmp_path / "a.tif"
    save_as_fiji(path, "#" * len(unit))
    path.write_bytes(path.read_bytes().replace(b"=" + b"#" * len(unit), b"=" + unit, 1))
    assert_is_the_stack(gt.read(path))


@pytest.mark.parametrize("bigtiff", [False, True])
def test_ome_tiff_with_mixed_units(tmp_path, bigtiff):
    sizes = {"PhysicalSizeZ": 2, "PhysicalSizeY": 260, "PhysicalSizeX": 0.25}
    metadata = {"axes": "ZCYX", "PhysicalSizeYUnit": "nm"} | sizes
    tifffile.imwrite(tmp_path / "a.ome.tif", STACK, metadata=metadata, bigtiff=bigtiff)
    assert_is_the_stack(gt.read(tmp_path / "a.ome.tif"))


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_gives_its_finest_level(tmp_path, version):
    zarr = pytest.importorskip("zarr")
    axes = [{"name": name, "unit": "nanometer"} for name in "zyx"]
    transforms = [{"scale": [1000, 130, 125]}, {"translation": [0, 500, 0]}]
    multiscale = {
        "axes": axes,
        "datasets": [{"path": "s0", "coordinateTransformations": transforms}, {"path": "s1"}],
        "coordinateTransformations": [{"scale": [2, 2, 2]}],
    }
    attributes = {"multiscales": [multiscale]}
    group = zarr.open_group(tmp_path / "a.zarr", mode="w", zarr_format=version)
    group.attrs.update({"ome": attributes} if version == 3 else attributes)
    group["s0"], group["s1"] = VOLUME, VOLUME[::2, ::2, ::2]
    image = gt.read(tmp_path / "a.zarr")
    assert_same(image.data, VOLUME)
    assert (image.axes, image.spacing, image.origin) == ("ZYX", (2, 0.26, 0.25), (0, 1, 0))
    assert gt.read(tmp_path / "a.zarr" / "s1").shape == (3, 6, 7)


@pytest.mark.parametrize(
    ("per_unit", "unit", "spacing"),
    [(72, "inch", None), (300, "inch", None), (28, "centimeter", None), (1, "none", None),
     (20000, "centimeter", (0.5, 0.5)), (50800, "inch", (0.5, 0.5))],
)  # fmt: skip
def test_a_printers_resolution_is_no_calibration(tmp_path, per_unit, unit, spacing):
    tifffile.imwrite(tmp_path / "a.tif", VOLUME[0], resolution=[per_unit] * 2, resolutionunit=unit)
    assert gt.read(tmp_path / "a.tif").spacing == spacing


def test_axes_that_a_file_does_not_name_stay_open(tmp_path):
    tifffile.imwrite(tmp_path / "array.tif", VOLUME)
    description = "ImageJ=1.54f\nimages=5\nslices=5\n"
    tifffile.imwrite(tmp_path / "stack.tif", VOLUME, description=description, metadata=None)
    for plane in VOLUME:
        tifffile.imwrite(tmp_path / "appended.tif", plane, append=True)
    np.save(tmp_path / "array.npy", VOLUME)
    for path in tmp_path.iterdir():
        image = gt.read(path)
        assert_same(image.data, VOLUME)
        assert (image.axes, image.spacing) == (None, None)


def test_colour_is_a_channel_axis(tmp_path):
    colour = noise((9, 11, 3), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", colour, photometric="rgb")
    PIL.Image.fromarray(colour).save(tmp_path / "a.png")
    for path in tmp_path.iterdir():
        assert gt.read(path).axes == "YXC"
        assert_same(gt.read(path), colour)


def test_png_keeps_sixteen_bits_of_colour(tmp_path):
    colour = noise((9, 11, 3), np.uint16)
    (tmp_path / "a.png").write_bytes(pytest.importorskip("imagecodecs").png_encode(colour))
    assert_same(gt.read(tmp_path / "a.png"), colour)


def test_further_images_in_a_file_are_warned_of(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        for position in range(2):
            writer.write(STACK[:, position], metadata={"axes": "ZYX"})
    with pytest.warns(UserWarning, match="holds 2 images"):
        assert_same(gt.read(tmp_path / "a.ome.tif"), VOLUME)


@pytest.mark.parametrize("name", ["plain.tif", "packed.tif", "a.npy", "a.zarr"])
def test_files_beyond_host_memory_are_lazy(tmp_path, no_room, name):
    pytest.importorskip("zarr")
    data = VOLUME.astype(np.int32 if name == "packed.tif" else np.uint16)
    gt.write(tmp_path / name, data)
    image = gt.read(tmp_path / name)
    assert type(image.data) is not np.ndarray
    assert_same(gt.gaussian_blur(image), gt.gaussian_blur(data))


@pytest.mark.parametrize(
    "options",
    [{}, {"imagej": True}, {"ome": True}, {"metadata": None, "compression": "zlib"},
     {"compression": "zlib"}, {"ome": True, "compression": "zlib"}],
    ids=str,
)  # fmt: skip
@pytest.mark.parametrize("share", [0, 0.01, 0.3, 0.6])
def test_a_half_copied_tiff_is_refused_by_name(tmp_path, options, share):
    path = tmp_path / "cut.tif"
    tifffile.imwrite(path, noise((7, 40, 50), np.uint16), **options)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(ValueError, match=r"Cannot read .*cut\.tif"):
        gt.read(path)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_absurd_tiff_size_is_refused(tmp_path, compression):
    tifffile.imwrite(tmp_path / "a.tif", VOLUME[0], compression=compression, metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as file:
        for name in ("ImageWidth", "ImageLength"):
            file.pages[0].tags[name].overwrite(2_000_000)
    with pytest.raises(ValueError, match=r"claims shape \(2000000, 2000000\)"):
        gt.read(tmp_path / "a.tif")


@pytest.mark.parametrize("planes", [9, 2_000_000_000])
@pytest.mark.parametrize("kind", ["ome", "imagej"])
def test_planes_that_are_not_there_are_refused(tmp_path, kind, planes):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, VOLUME, metadata={"axes": "ZYX"}, **{kind: True})
    header = tifffile.tiffcomment(path).replace('SizeZ="5"', f'SizeZ="{planes}"')
    tifffile.tiffcomment(path, header.replace("s=5", f"s={planes}"))
    with pytest.raises(ValueError, match="claims shape"):
        gt.read(path)


def test_absurd_png_and_npy_sizes_are_refused(tmp_path):
    gt.write(tmp_path / "a.png", VOLUME[0])
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", 10**6, 10**6)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<u2", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=r"claims shape|greater than file size"):
            gt.read(path)


def test_absurd_zarr_size_is_refused(tmp_path):
    zarr = pytest.importorskip("zarr")
    zarr.create_array(tmp_path / "a.zarr", shape=(10**6,) * 3, chunks=(64,) * 3, dtype="u2")
    with pytest.raises(ValueError, match="claims shape"):
        gt.read(tmp_path / "a.zarr")


def test_what_is_no_image_is_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]))
    np.save(tmp_path / "text.npy", np.array(["a"]))
    np.save(tmp_path / "number.npy", 3)
    for name in ("notes.txt", "notes.png", "notes.tif"):
        (tmp_path / name).write_text("Slide 3 was dropped.")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f"Cannot read .*{path.name}"):
            gt.read(path)
    with pytest.raises(FileNotFoundError):
        gt.read(tmp_path / "absent.tif")


@pytest.mark.parametrize(
    ("name", "axes", "spacing"),
    [
        ("nuclei_zyx.tif", "ZYX", (4, 0.829, 0.829)),
        ("dna_zcyx.tif", "ZCYX", (0.499, 0.512, 0.512)),
        ("beads_3d.tif", "ZYX", (0.125, 0.0225, 0.0225)),
        ("bbbc022_cyx.tif", "CYX", None),
        ("nuclei_timelapse_tyx.tif", None, None),
        ("bbbc007_batch/AS_09125_040701150004_A02f00d0.tif", "YX", None),
    ],
)
def test_real_files(name, axes, spacing):
    image = gt.read(real_image(name))
    assert image.axes == axes
    assert image.spacing == (spacing and pytest.approx(spacing, rel=2e-3))
