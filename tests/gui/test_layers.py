"""Results overlay their source, whatever kind of layer that is."""

import dask.array as da
import numpy as np
import pytest
from napari.layers import Image, Labels

import napari_gpu_tools as gt
from napari_gpu_tools.execution import DECLARATIONS
from napari_gpu_tools.gui.session.placement import Anchor
from napari_gpu_tools.gui.session.sources import guess_axes, image_of
from support import assert_same, blobs
from support.cases import reads_tables
from support.gui import names, run, settle, widget_for
from support.models import random_classifier, random_denoiser

GEOMETRY = {
    "scale": (2, 0.5, 0.25),
    "translate": (3, -4, 5),
    "rotate": 30,
    "shear": (0, 0, 0.2),
    "affine": np.array([[1, 0, 0, 1], [0, 2, 0, 2], [0, 0.1, 1, 3], [0, 0, 0, 1]]),
    "units": ("µm", "µm", "µm"),
    "axis_labels": ("depth", "row", "column"),
}


def assert_overlays(layer, source):
    for name in ("scale", "translate", "rotate", "shear"):
        np.testing.assert_allclose(getattr(layer, name), getattr(source, name))
    np.testing.assert_allclose(layer.affine.affine_matrix, source.affine.affine_matrix)
    assert (layer.units, layer.axis_labels) == (source.units, source.axis_labels)


@pytest.mark.parametrize(
    ("shape", "options", "axes"),
    [
        ((30, 40), {}, "YX"),
        ((9, 30, 40), {}, "ZYX"),
        ((3, 30, 40), {}, "CYX"),
        ((30, 40, 3), {"rgb": True}, "YXC"),
        ((9, 2, 30, 40), {}, "ZCYX"),
        ((9, 8, 30, 40), {}, "TZYX"),
        ((9, 8, 2, 30, 40), {}, "TZCYX"),
        ((9, 2, 8, 30, 40), {}, "TCZYX"),
        ((9, 30, 40), {"axis_labels": ("time", "y", "x")}, "TYX"),
        ((9, 30, 40), {"units": ("s", "µm", "µm")}, "TYX"),
        ((3, 30, 40), {"metadata": {"axes": "ZYX"}}, "ZYX"),
        ((9, 30, 40), {"metadata": {"axes": "ZCYX"}}, "ZYX"),  # one channel, split off
        ((9, 30, 40, 3), {"metadata": {"axes": "TYXC"}, "rgb": True}, "TYXC"),
        ((3, 30, 40), {"metadata": {"axes": 7}, "axis_labels": "xxx"}, "CYX"),
    ],
)
def test_axes_are_guessed(shape, options, axes):
    options = {k: tuple(v) if k == "axis_labels" else v for k, v in options.items()}
    assert guess_axes(Image(np.zeros(shape, np.uint8), **options)) == axes


def test_voxel_sizes_in_mixed_units_are_brought_to_one():
    layer = Image(np.zeros((5, 6, 7)), scale=(2, -100, 100), units=("µm", "nm", "nm"))
    image = image_of(layer, "ZYX")
    assert (image.spacing, image.unit) == (pytest.approx((2000, 100, 100)), "nm")


def test_results_keep_the_geometry_and_follow_its_changes(viewer):
    source = viewer.add_image(blobs((6, 30, 40)), colormap="green", **GEOMETRY)
    blurred = run(viewer, widget_for(viewer, "gaussian_blur"))
    mask = run(viewer, widget_for(viewer, "threshold"))
    assert names(viewer)[1:] == ["Gaussian blur", "Threshold"]
    assert (type(blurred), type(mask)) == (Image, Labels)
    assert (blurred.colormap, blurred.contrast_limits) == (source.colormap, source.contrast_limits)
    for name, value in [("translate", (0, 7, 7)), ("rotate", 10), ("scale", (1, 3, 3))]:
        assert_overlays(blurred, source)
        assert_overlays(mask, source)
        setattr(source, name, value)
        settle(viewer)
    assert_overlays(mask, source)


def test_a_new_scale_or_new_data_reaches_the_steps(viewer):
    source = viewer.add_image(blobs((30, 40)), scale=(1, 2))
    widget = widget_for(viewer, "gaussian_blur")
    widget.in_units.value = True
    widget.sigma.value = 4
    layer = run(viewer, widget)
    source.scale = (4, 1)
    settle(viewer)
    assert_same(layer.data, gt.gaussian_blur(source.data, (1, 4)))
    source.data = blobs((20, 25), seed=1)
    settle(viewer)
    assert_same(layer.data, gt.gaussian_blur(source.data, (1, 4)))
    source.data = blobs((5, 20, 25))
    settle(viewer)
    assert_same(viewer.layers["Gaussian blur"].data, gt.gaussian_blur(source.data, (4, 1, 4)))


def test_colours_do_not_mix(viewer):
    data = (blobs((30, 40, 3)) // 8).astype(np.uint8)
    viewer.add_image(data, rgb=True, scale=(2, 3))
    widget = widget_for(viewer, "gaussian_blur", sigma=2)
    settle(viewer)
    blurred = viewer.layers["Gaussian blur"]
    assert blurred.rgb
    assert_same(blurred.data, gt.gaussian_blur(data, 2, axes="YXC", spacing=(2, 3)))
    mask = run(viewer, widget_for(viewer, "threshold"))
    assert list(mask.scale) == [1, 2, 3]
    assert_same(mask.data > 0, np.moveaxis(gt.threshold(blurred.data, axes="YXC"), -1, 0))
    widget.axes.value = "ZYX"
    assert "colours" in widget.run_bar.message.text()


def test_multiscale_starts_at_full_resolution_and_offers_its_levels(viewer):
    levels = [blobs((32, 48))[::step, ::step] for step in (1, 2, 4)]
    source = viewer.add_image(levels, multiscale=True, scale=(2, 2))
    widget = widget_for(viewer, "gaussian_blur")
    assert_same(run(viewer, widget).data, gt.gaussian_blur(levels[0]))
    widget.level.value = 2
    layer = run(viewer, widget)
    assert_same(layer.data, gt.gaussian_blur(levels[2], 2, spacing=8))
    np.testing.assert_allclose(
        layer.data_to_world((-0.5, -0.5)), source.data_to_world((-0.5, -0.5))
    )
    assert list(layer.scale) == [8, 8]


def test_lazy_5d_is_read_one_frame_at_a_time(viewer):
    data, frames_read = blobs((3, 5, 2, 20, 30)), set()

    def read(block, block_id):
        frames_read.add((block_id[0], block_id[2]))
        return block

    lazy = da.from_array(data, (1, -1, 1, -1, -1)).map_blocks(read, meta=data[:0])
    viewer.add_image(lazy, contrast_limits=(0, 2000), metadata={"axes": "TZCYX"}, cache=False)
    viewer.dims.current_step = (2, 3, 1, 0, 0)
    frames_read.clear()
    widget = widget_for(viewer, "gaussian_blur", sigma=2)
    settle(viewer)
    expected = gt.gaussian_blur(data, 2, axes="TZCYX")
    assert frames_read == {(2, 1)}
    assert_same(viewer.layers["Gaussian blur (preview)"].data[2, 3, 1], expected[2, 3, 1])
    assert_same(run(viewer, widget).data, expected)


def test_axes_can_be_corrected_and_bad_ones_are_explained(viewer):
    data = blobs((6, 30, 40))
    viewer.add_image(data)
    widget = widget_for(viewer, "gaussian_blur", sigma=2)
    assert widget.axes.value == "ZYX"
    widget.axes.value = "TY"
    assert "3 different letters" in widget.run_bar.message.text()
    widget.axes.value = "tyx"
    assert_same(run(viewer, widget).data, gt.gaussian_blur(data, 2, axes="TYX"))


def test_contrast_is_fitted_only_while_the_user_has_not_set_it(viewer):
    viewer.add_image(blobs((30, 40)), contrast_limits=(0, 60000))
    widget = widget_for(viewer, "gaussian_blur")
    layer = run(viewer, widget)
    assert layer.contrast_limits == pytest.approx([layer.data.min(), layer.data.max()])
    layer.contrast_limits = (0, 5)
    widget.sigma.value = 3
    assert run(viewer, widget).contrast_limits == [0, 5]


@pytest.mark.parametrize(
    ("axes", "kept", "layer_axes"),
    [("ZYX", "YX", "YX"), ("TZYX", "TYX", "TZYX"), ("ZCYX", "CYX", "CYX")],
)
def test_a_dropped_axis_leaves_the_others_on_their_sliders(axes, kept, layer_axes):
    lengths, scales = {"T": 5, "C": 2, "Z": 6, "Y": 8, "X": 10}, {"Z": 3, "Y": 0.5, "X": 0.25}
    layer = Image(np.zeros([lengths[a] for a in axes]), scale=[scales.get(a, 1) for a in axes])
    root = gt.Image(layer.data, axes, (3, 0.5, 0.25), 0)
    result = gt.Image(np.zeros([lengths[a] for a in kept]), kept, (1, 0.25), (2, 0))
    placement = Anchor.of(layer).place(root, result, "image")
    shown = Image(placement.to_layer(result.data), **placement.options)
    assert placement.axes == layer_axes
    assert (list(shown.scale[-2:]), list(shown.translate[-2:])) == ([1, 0.25], [2, 0])
    assert placement.to_array(shown.data).shape == result.shape
    if "Z" in layer_axes:
        assert [round(shown.world_to_data((0, z, 0, 0))[1]) for z in (0, 15)] == [0, 0]


@pytest.mark.parametrize("name", [name for name in DECLARATIONS if not reads_tables(name)])
def test_every_widget_gives_what_the_python_api_gives(viewer, name):
    declaration, spacing = DECLARATIONS[name], (0.4, 0.2, 0.2)
    axes, data = "TYX" if ".time." in declaration.__module__ else "ZYX", blobs((5, 18, 22))
    if name in ("prepare_psf", "measure_beads"):
        z, y, x = np.ogrid[-7:8, -9:9, -11:11]
        data = np.uint16(100 + 900 * np.exp(-(z**2 + y**2 + x**2) / 3))
    geometry = {"scale": spacing, "units": ("µm",) * 3, "translate": (1, 2, 3)}
    small = viewer.add_image(blobs((3, 3, 3)).astype(float), metadata={"axes": "ZYX"}, **geometry)
    if declaration.takes in ("mask", "labels"):
        data = gt.label(data > 600)
    layer_type = Labels if data.dtype == np.int32 else Image
    source = viewer.add_layer(layer_type(data, metadata={"axes": axes}, **geometry))
    needed = dict.fromkeys(("other", "flat", "markers", "reference"), source)
    needed |= {"psf": small, "kernel": small, "angle": 30, "factor": 2}
    needed |= {"wavelength": 0.5, "na": 1.0, "refractive_index": 1.33}
    if make := {"classify": random_classifier, "denoise": random_denoiser}.get(name):
        needed["model"] = make("ZYX")
    widget = widget_for(viewer, name)
    widget.set_values(
        **{
            key: widget.session.node_of(value) or value
            for key, value in needed.items()
            if key in declaration.parameters
        }
    )
    layer, settings = run(viewer, widget), widget.step.settings
    values = {k: v.image.data if hasattr(v, "image") else v for k, v in settings.values.items()}
    values |= declaration.fixed_in_workflows
    spacing = spacing[axes.count("T") :]
    inputs = [gt.Image(data, axes, spacing, 0, "µm")] if declaration.takes else []
    units = {"spacing": spacing} if settings.in_units or not inputs else {}
    expected = getattr(gt, name)(*inputs, *values.pop("others", ()), **values, **units)
    expected = expected[0] if len(declaration.outputs) > 1 else expected
    if not isinstance(layer, Image | Labels):
        assert_same(widget.step.result.value, expected)
        return
    assert_same(layer.data.astype(expected.dtype), expected)
    if inputs and layer.ndim == 3 and expected.origin:
        count = len(spacing)
        np.testing.assert_allclose(layer.scale[-count:], expected.spacing)
        origin = np.add(expected.origin, (1, 2, 3)[-count:])
        np.testing.assert_allclose(layer.translate[-count:], origin)
