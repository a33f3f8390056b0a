import inspect

import numpy as np
import pytest

import napari_gpu_tools as gt
from support import assert_same, noise

IMAGE = noise((4, 6, 8))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"sigma": -1}, ValueError, "sigma must be from 0 to 1000 pixels.*not -1"),
        ({"sigma": np.nan}, ValueError, "sigma must be a finite number.*not nan"),
        ({"sigma": (1, 2)}, ValueError, r"one for each spatial axis \(ZYX\), not \(1, 2\)"),
        ({"sigma": 5, "spacing": 1e-3}, ValueError, "not 5, which is .*5000.* pixels"),
        ({"sigma": None}, TypeError, "sigma must be .*not None"),
        ({"cval": 10**400}, ValueError, "cval must be a number that a float can hold"),
        ({"mode": "edge"}, ValueError, "mode must be one of 'reflect', .*not 'edge'"),
        ({"spacing": (1, 0, 1)}, ValueError, "spacing must be greater than 0"),
        ({"axes": "YX"}, ValueError, r"axes must be 3 different letters.*\(4, 6, 8\).*not 'YX'"),
        ({"axes": "YYX"}, ValueError, "axes must be 3 different letters"),
        ({"axes": "TCS"}, ValueError, "axes must include at least one of Z, Y and X"),
        ({"progress": "yes"}, TypeError, "progress must be True, or a callable"),
        ({"out": np.empty((4, 6))}, ValueError, r"out must have the result's shape \(4, 6, 8\)"),
        ({"out": np.empty((4, 6, 8), "u2")}, TypeError, "holds float32 without loss, not uint16"),
        ({"out": np.broadcast_to(0.0, (4, 6, 8))}, ValueError, "out must be writable"),
        ({"out": IMAGE[::-1]}, ValueError, "out must be another array than the input"),
        ({"out": []}, TypeError, "out must be a NumPy, .*not list"),
        ({"sgima": 2}, TypeError, r"'sgima'.*gaussian_blur\(image, sigma=1"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        gt.gaussian_blur(IMAGE, **options)


def test_a_file_opened_twice_is_not_overwritten(tmp_path):
    np.save(tmp_path / "image.npy", IMAGE)
    image, out = (np.load(tmp_path / "image.npy", mode) for mode in ("r", "r+"))
    with pytest.raises(ValueError, match="out must be another array"):
        gt.gaussian_blur(image, out=out)


def test_axes_are_required_above_three_dimensions():
    with pytest.raises(ValueError, match=r"axes is required.*axes='TZYX'"):
        gt.gaussian_blur(np.zeros((2, 2, 2, 2)))


def test_the_signature_is_the_declared_one():
    assert str(inspect.signature(gt.gaussian_blur)) == (
        "(image, sigma=1, *, truncate=4, mode='reflect', cval=0, "
        "axes=None, spacing=None, out=None, progress=None)"
    )
    assert_same(gt.gaussian_blur(image=IMAGE, sigma=2), gt.gaussian_blur(IMAGE, 2))
    with pytest.raises(TypeError, match="too many positional"):
        gt.gaussian_blur(IMAGE, 2, 4)


def test_sizes_follow_the_spatial_axes_in_array_order():
    result = gt.gaussian_blur(IMAGE, (1, 2), axes="xcz")
    assert_same(result, gt.gaussian_blur(IMAGE, (1, 0, 2)))


def test_an_empty_image():
    assert_same(gt.gaussian_blur(np.empty((0, 5), "u1")), np.empty((0, 5), "f4"))
    assert_same(gt.label(gt.to_device(np.empty((3, 0), bool))), np.empty((3, 0), "i4"))


def test_progress_true_shows_a_bar(capsys):
    pytest.importorskip("tqdm")
    gt.gaussian_blur(IMAGE, progress=True)
    assert "Gaussian blur: 100%" in capsys.readouterr().err


def test_an_image_keeps_its_geometry_and_sizes_stay_in_pixels():
    image = gt.Image(IMAGE, "TYX", (0.5, 0.25), (10, 20), "µm")
    result = gt.gaussian_blur(image, 1)
    assert (result.axes, result.spacing, result.origin) == ("TYX", (0.5, 0.25), (10, 20))
    assert_same(result, gt.gaussian_blur(IMAGE, (0, 1, 1)))
    assert_same(
        gt.gaussian_blur(image, 1, spacing=image.spacing), gt.gaussian_blur(IMAGE, (0, 2, 4))
    )


def test_as_image_fills_in_only_what_is_missing():
    image = gt.as_image(
        gt.Image(IMAGE, spacing=(3, 2, 1), unit="nm"), axes="TYX", spacing=9, unit="m"
    )
    assert (image.axes, image.spacing, image.unit) == ("TYX", (2, 1), "nm")
    assert image.data is IMAGE
