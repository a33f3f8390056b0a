"""Files from real microscopes, against the values that each format's own library gives."""

import gzip

import numpy as np
import pytest
import tifffile

import napari_gpu_tools as gt
from support import assert_same, real_image

CZI, ND2, LIF = "3T-4C-3Z-2pos.czi", "cluster.nd2", "LeicaLASX_wavelength-sweep_example.lif"
LSM = "38_Hoechst_Golgi_Mito_Lyso_CellMask_mixture.lsm"
IMAGEXPRESS = "Projection-Mix_E07_s1_w1E94C24BD-45E4-450A-9919-257C714278F7.tif"


def real(name):
    path = real_image(f"formats/{name}")
    if refusal := gt.io.formats.missing_extra(path):
        pytest.skip(refusal)
    return path


@pytest.mark.parametrize(
    ("name", "count", "axes", "shape", "spacing", "last_channel"),
    [
        (CZI, 2, "TCZYX", (3, 4, 3, 32, 32), (2.54, 0.620483, 0.620483), "DAPI"),
        (ND2, 1, "TZCYX", (3, 10, 2, 31, 38), (0.5, 0.167809, 0.167809), "FM 4-64/2% CHAPS"),
        (LIF, 3, "TCZYX", (2, 10, 11, 64, 64), (0.500203, 0.104814, 0.104814), "595"),
        ("toxo.dv", 1, "CZYX", (2, 17, 128, 128), (0.3, 0.13262, 0.13262), "632"),
        ("EMD-3197.map", 1, "ZYX", (20, 20, 20), (0.00114,) * 3, None),
        (LSM, 1, "CYX", (28, 256, 256), (0.131788,) * 2, "693"),
        ("multifile-companion/multifile-Z4.ome.tiff", 1, "ZYX", (5, 24, 18), None, None),
        ("multiseries.ome.tiff", 6, "CYX", (4, 5, 5), (0.65, 0.65), None),
        (IMAGEXPRESS, 1, "YX", (512, 512), (1.3668, 1.3668), "FITC_05"),
        ("image-04.zarr", 1, "ZYX", (2, 64, 64), (1, 1, 1), None),
    ],
)
def test_the_last_series(name, count, axes, shape, spacing, last_channel):
    image = gt.read(real(name), series=-1)
    assert (len(gt.series(real(name))), image.axes, image.shape) == (count, axes, shape)
    assert image.spacing == (spacing and pytest.approx(spacing, rel=1e-5))
    assert (image.channels or [None])[-1] == last_channel


@pytest.mark.parametrize(
    ("name", "library"),
    [(ND2, "nd2"), (LIF, "liffile"), ("toxo.dv", "mrc"), (LSM, "tifffile"),
     ("multiseries.ome.tiff", "tifffile")],
)  # fmt: skip
def test_pixels(name, library):
    image = gt.read(real(name), series=0)
    assert_same(image, np.squeeze(pytest.importorskip(library).imread(str(real(name)))))


@pytest.mark.parametrize(("name", "interval"), [(CZI, 7.25), (ND2, 10.65), (LIF, 80.91)])
def test_intervals(name, interval):
    assert gt.read(real(name), series=-1).interval == pytest.approx(interval, abs=0.01)


def test_micro_manager(tmp_path):
    packed = real_image("formats/181003_multi_pos_time_course_1_MMStack.ome.tif.gz")
    (path := tmp_path / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    whole, second = gt.read(path), gt.read(path, series="Pos1")
    assert_same(whole, tifffile.imread(path))
    assert_same(second, whole.data[:, 1])
    assert (whole.axes, second.axes, second.spacing) == ("TRYX", "TYX", (5.2304, 5.2304))
    assert (second.channels, second.interval) == (("Default",), 5)
