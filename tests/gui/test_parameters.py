"""Every parameter of the widgets changes the result as the reference says."""

import itertools

import numpy as np
import pytest
from scipy import ndimage
from skimage import filters, measure, morphology, restoration

import napari_gpu_tools as gt
from napari_gpu_tools.execution import DECLARATIONS
from support import assert_close, assert_same, blobs
from support.gui import run, widget_for

IMAGE = blobs((40, 50))
MASK = (IMAGE > 500) ^ (np.indices(IMAGE.shape).sum(axis=0) % 9 == 0)
LABELS = measure.label(IMAGE > 500)
SHEAR = [[1, 0.2, -3], [-0.1, 0.9, 4.3], [0, 0, 1]]


def blur(image, **values):
    return ndimage.gaussian_filter(image.astype(float), **{"sigma": 1} | values)


def threshold(image, method="otsu", value=None):
    return image > (getattr(filters, f"threshold_{method}")(image) if value is None else value)


def footprint_of(radius=1, footprint="ball"):
    radii = np.broadcast_to(radius, 2)
    y, x = np.ogrid[-radii[0] : radii[0] + 1, -radii[1] : radii[1] + 1]
    return ((y / radii[0]) ** 2 + (x / radii[1]) ** 2 <= 1) | (footprint == "box")


def by_skimage(function):
    return lambda image, **values: function(image, footprint_of(**values), mode="ignore")


def erode_labels(labels, **values):
    erode = by_skimage(morphology.erosion)
    return sum(erode(labels == n, **values) * n for n in range(1, labels.max() + 1))


def affine(image, matrix, **values):
    values = {"order": 1, "mode": "grid-constant"} | values
    return ndimage.affine_transform(image.astype(float), np.array(matrix), **values)


def non_local_means(image, patch_size, patch_distance, h, noise, sigma=0, variant="paper"):
    if noise == "shot":  # which no library has, so tests/ops judges it against the truth
        sizes = {"patch_size": patch_size, "patch_distance": patch_distance}
        return gt.non_local_means(image, **sizes, h=h, sigma=sigma, variant=variant, noise=noise)
    if variant == "skimage":
        return restoration.denoise_nl_means(
            image.astype(float), patch_size, patch_distance, h, sigma=sigma, preserve_range=True
        )
    reach = patch_size // 2 + patch_distance
    padded = np.pad(image.astype(float), reach, "reflect")
    total, weights = np.zeros_like(padded), np.zeros_like(padded)
    for offset in itertools.product(range(-patch_distance, patch_distance + 1), repeat=2):
        moved = np.roll(padded, offset, (0, 1))
        distance = ndimage.uniform_filter((padded - moved) ** 2, patch_size) - 2 * sigma**2
        weight = np.exp(-np.maximum(distance, 0) / h**2)
        total, weights = total + weight * moved, weights + weight
    return (total / weights)[reach:-reach, reach:-reach]


SHAPES = [{"radius": 2}, {"radius": (1, 3)}, {"footprint": "box"}]
BORDERS = [{"mode": "wrap"}, {"mode": "constant"}, {"cval": 900}]
# The input, the reference and its tolerance, and edits that are made one after the other.
SWEEPS = {
    "gaussian_blur": (
        IMAGE,
        blur,
        1e-5,
        [{"sigma": 2.5}, {"sigma": (1, 3)}, {"truncate": 1.5}, *BORDERS],
    ),
    "threshold": (
        IMAGE,
        threshold,
        0,
        [{"method": "otsu"}, {"method": "triangle"}, {"method": "mean"}, {"value": 1000}],
    ),
    "label": (MASK, measure.label, 0, [{"connectivity": 2}, {"connectivity": 1}]),
    "erode": (IMAGE, by_skimage(morphology.erosion), 0, SHAPES),
    "dilate": (IMAGE, by_skimage(morphology.dilation), 0, SHAPES),
    "opening": (IMAGE, by_skimage(morphology.opening), 0, SHAPES),
    "closing": (IMAGE, by_skimage(morphology.closing), 0, SHAPES),
    "erode_labels": (LABELS, erode_labels, 0, SHAPES),
    "affine_transform": (
        IMAGE,
        affine,
        1e-4,
        [
            {"matrix": SHEAR},
            {"output_shape": (45, 33)},
            {"cval": 900},
            {"mode": "mirror"},
            {"order": 3},
        ],
    ),
    "non_local_means": (
        IMAGE,
        non_local_means,
        5e-3,
        [
            {"patch_size": 3, "patch_distance": 2, "h": 100, "noise": "gaussian"},
            {"patch_size": 5},
            {"h": 300},
            {"patch_distance": 4},
            {"sigma": 200},
            {"variant": "skimage"},
            {"noise": "shot"},
        ],
    ),
}


@pytest.mark.parametrize("name", SWEEPS)
def test_each_control_changes_the_result_as_the_reference_says(viewer, name):
    image, reference, tolerance, edits = SWEEPS[name]
    assert {key for edit in edits for key in edit} == set(DECLARATIONS[name].parameters)
    viewer.add_image(image)
    widget, values, last, layers = widget_for(viewer, name), {}, image, set()
    for edit in edits:
        for key, value in edit.items():
            widget[key].value = values[key] = value
        layer, expected = run(viewer, widget), reference(image, **values)
        assert_close(layer.data, expected, tolerance)
        if last.shape == expected.shape:
            assert np.abs(last.astype(float) - expected).max() > 2 * tolerance * expected.max()
        last = expected
        layers.add(layer)
    assert len(layers) == 1
    assert len(viewer.layers) == 2


def test_each_control_of_richardson_lucy_changes_the_result(viewer):
    psf = np.outer([1, 3, 6, 2, 1], [2, 5, 1]) / 104
    psf_layer, _ = viewer.add_image(psf), viewer.add_image(IMAGE)
    widget = widget_for(viewer, "richardson_lucy")
    values, last = {"psf": psf_layer, "edges": "zero", "iterations": 3}, IMAGE
    edits = [values, {"iterations": 8}, {"psf": viewer.add_image(psf.T)}]
    # scikit-image has none of these, which the operation's own tests hold to their definitions.
    ours = [{"edges": "extend"}, {"accelerate": True}, {"background": 150}, {"tv": 0.02}]
    ours.append({"back_projector": "wiener-butterworth"})
    assert {key for edit in edits + ours for key in edit} == set(widget.controls)
    widget.input.value = viewer.layers[1]
    for edit in edits + ours:
        values = values | edit
        for key, value in edit.items():
            widget[key].value = value
        plain = values | {"psf": values["psf"].data}
        if edit in ours:
            expected = gt.richardson_lucy(IMAGE, **plain)
        else:
            arguments = (IMAGE.astype(float), plain["psf"], plain["iterations"])
            expected = restoration.richardson_lucy(*arguments, clip=False)
        assert_close(run(viewer, widget).data, expected, 1e-4)
        assert np.abs(last - expected).max() > 1e-3 * expected.max()
        last = expected


def test_threshold_value_is_shown(viewer):
    viewer.add_image(IMAGE)
    widget = widget_for(viewer, "threshold_value")
    for method in ("yen", "otsu"):
        widget.method.value = method
        assert run(viewer, widget) is None
        expected = getattr(filters, f"threshold_{method}")(IMAGE)
        assert f"Value: {expected}" in widget.run_bar.message.text()


def test_the_parts_of_a_control_set_its_value(viewer, qtbot):
    viewer.add_image(blobs((6, 20, 30)), scale=(2, 0.5, 0.5), units=("µm",) * 3)
    widget = widget_for(viewer, "gaussian_blur")
    assert (widget.in_units.value, widget.sigma.value) == (True, 0.5)
    widget.in_units.value = False
    sliders = widget.sigma.sliders
    sliders[0].slider.value = 25
    assert widget.step.settings.values["sigma"] == 2.5
    widget.sigma.linked.value = False
    sliders[2].field.value = "30.25"  # past the slider's end
    sliders[2].field.native.editingFinished.emit()
    widget.mode.combo.native.setCurrentIndex(2)
    data = viewer.layers[0].data
    expected = gt.gaussian_blur(data, (2.5, 2.5, 30.25), mode="mirror")
    assert_same(run(viewer, widget).data, expected)

    widget.in_units.value = True
    assert widget.sigma.value == (5, 1.25, 15.125)
    assert_same(run(viewer, widget).data, expected)
    widget.sigma.value = 1
    assert widget.sigma.linked.value
    expected = gt.gaussian_blur(data, 1, spacing=(2, 0.5, 0.5), mode="mirror")
    assert_same(run(viewer, widget).data, expected)


@pytest.mark.parametrize(
    "text", ["-1", "wide", "", "nan", "1e99", "[1,", "1, 2, 3", "[[1, [2]], 3]"]
)
def test_a_bad_entry_is_explained_and_keeps_the_last_result(viewer, text):
    viewer.add_image(IMAGE)
    widget = widget_for(viewer, "gaussian_blur", sigma=2)
    layer = run(viewer, widget)
    field = widget.sigma.sliders[0].field
    field.value = text
    field.native.editingFinished.emit()
    widget.session.update()
    assert widget.run_bar.message.text().startswith("sigma must be")
    assert not widget.run_bar.run_button.isEnabled()
    assert layer.name == "Gaussian blur (out of date)"
    widget.sigma.value = 2
    assert run(viewer, widget).name == "Gaussian blur"
