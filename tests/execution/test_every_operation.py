"""What holds for every operation, driven by the declarations and their sample cases."""

import doctest
import gc

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.engine.device import pacing
from napari_gpu_tools.execution import DECLARATIONS, Rearrangement
from napari_gpu_tools.execution.declaration.inputs import ImageInput, MoreImages
from support import assert_close, assert_same, blobs, memory_limit
from support.cases import all_cases, first_cases

every_case = pytest.mark.parametrize("case", all_cases(), ids=str)
WITH_INPUT = [case for case in first_cases() if DECLARATIONS[case.operation].takes]
every_operation = pytest.mark.parametrize("case", WITH_INPUT, ids=str)
# The others only pick pixels: they keep every dtype, use no device and may add an axis.
COMPUTING = [
    c
    for c in all_cases()
    if c.has_input and not issubclass(DECLARATIONS[c.operation], Rearrangement)
]
every_computing_operation = pytest.mark.parametrize(
    "case", [c for c in WITH_INPUT if str(c) in map(str, COMPUTING)], ids=str
)
every_image_operation = pytest.mark.parametrize(
    "case", [case for case in WITH_INPUT if case.makes_pixels], ids=str
)


def test_every_declaration_is_public_and_has_a_case():
    of_images = {name for name in DECLARATIONS if DECLARATIONS[name].reads == "pixels"}
    assert {case.operation for case in all_cases()} == of_images
    assert set(DECLARATIONS) <= set(gt.__all__)


@pytest.mark.parametrize("name", [n for n in gt.__all__ if ">>>" in (getattr(gt, n).__doc__ or "")])
def test_docstring_example(name):
    text = getattr(gt, name).__doc__
    test = doctest.DocTestParser().get_doctest(text, {"gt": gt, "np": np}, name, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test).failed == 0


@pytest.mark.parametrize("name", DECLARATIONS)
def test_docstring_has_an_example_and_every_parameter(name):
    text = getattr(gt, name).__doc__
    assert ">>>" in text
    assert all(f"\n{parameter}\n" in text for parameter in DECLARATIONS[name].parameters)


@every_operation
def test_layout_and_byte_order_do_not_matter(case):
    image = case.tiny_image()
    expected, original = case(image), image.copy()
    read_only = image.copy()
    read_only.flags.writeable = False
    forms = [
        np.asfortranarray(image),
        np.flip(np.flip(image).copy()),
        image.repeat(2, axis=-1)[..., ::2],
        image.astype(image.dtype.newbyteorder(">")),
        read_only,
    ]
    for form in forms:
        assert_same(case(form), expected)
        assert_same(form.astype(image.dtype), original)


@every_computing_operation
def test_every_float_width_gives_the_float32_result(case):
    image = case.tiny_image().astype(np.float16)
    expected = case.outcome(image.astype(np.float32))
    for dtype in (np.float16, ">f8"):
        assert_same(case.outcome(image.astype(dtype)), expected)


@every_operation
def test_wide_integers_give_the_same_values(case):
    image = case.tiny_image().astype(np.uint16)
    expected = case(image)
    for dtype in (np.intc, np.int64):
        result = case(image.astype(dtype))
        np.testing.assert_array_equal(np.asarray(result, float), np.asarray(expected, float))


@every_image_operation
def test_the_result_is_of_the_inputs_kind(case):
    image = case.tiny_image()
    expected, resident = case(image), gt.to_device(image)
    assert type(expected) is np.ndarray

    result = case(resident)
    assert isinstance(result, gt.DeviceArray)
    assert not result.shares_memory(resident)
    assert_same(result, expected)
    assert_same(resident, image)

    calibrated = case(gt.as_image(resident, unit="µm"))
    assert (type(calibrated), type(calibrated.data), calibrated.unit) == (
        gt.Image,
        gt.DeviceArray,
        "µm",
    )
    assert_same(calibrated, expected)


@pytest.mark.parametrize(
    "case", [c for c in WITH_INPUT if c.makes_pixels and c.operation != "stack_channels"], ids=str
)
def test_frames_and_channels_never_mix(case):
    volumes = [[case.tiny_image(seed=2 * t + c) for c in range(2)] for t in range(2)]
    expected = np.array([[case(volume) for volume in frame] for frame in volumes])
    stack = np.moveaxis(np.array(volumes), 1, -1)
    for image in (stack, gt.to_device(stack)):
        result = case(image, axes=case.axes.join(case.apart))
        assert_same(np.moveaxis(np.asarray(result), -1, 1), expected)


@every_image_operation
def test_out_is_filled_and_returned(case, tmp_path):
    image = case.tiny_image()
    expected = case(image)
    outs = [
        np.ones(expected.shape[::-1], expected.dtype).T,
        np.lib.format.open_memmap(tmp_path / "out.npy", "w+", expected.dtype, expected.shape),
        case(gt.to_device(case.tiny_image(seed=1))),
    ]
    for out in outs:
        assert case(image, out=out) is out
        assert_same(out, expected)


@every_image_operation
def test_no_frames_give_an_empty_result(case):
    image = case.tiny_image()
    expected = case(image)
    result = case(image[np.newaxis][:0], axes="T" + "ZYX"[-image.ndim :])
    assert (result.shape, result.dtype) == ((0, *expected.shape), expected.dtype)


@every_operation
def test_progress_rises_to_one(case):
    fractions = []
    case(case.tiny_image(), progress=fractions.append)
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)


@pytest.mark.usefixtures("clean_device")
@every_operation
def test_an_exception_from_progress_cancels_and_frees(case):
    def cancel(fraction):
        if fraction > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as kept:  # a kept traceback must hold no memory
        case(case.tiny_image(), progress=cancel)
    assert gt.usage().in_use == 0, kept


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("case", COMPUTING, ids=str)
def test_tiled_equals_whole_in_a_tenth_of_the_memory(case):
    image = case.image()
    whole = case(image)
    limit = gt.usage().peak // 10
    with memory_limit(limit):
        tiled = case(image)
        assert gt.usage().peak <= limit
    if case.tiled_tolerance:
        assert_close(tiled, whole, case.tiled_tolerance)
    else:
        assert_same(tiled, whole)


@every_case
def test_launches_cut_into_slices_give_the_same_result(case, monkeypatch):
    def in_three_slices(pacer, enqueue, groups, work):
        step = -(-groups // 3)
        for first in range(0, groups, step):
            enqueue(first, min(step, groups - first))

    image = case.image()
    expected = case(image)
    monkeypatch.setattr(pacing.Pacer, "run", in_three_slices)
    assert_same(case(image), expected)


@pytest.mark.usefixtures("clean_device")
@every_case
def test_a_repeated_call_builds_and_allocates_nothing(case):
    image = case.tiny_image()
    gc.disable()  # memory must come back at once, not when a cycle is collected
    try:
        for _ in range(2):
            case(image)
        before = gt.usage()
        case(image)
        after = gt.usage()
    finally:
        gc.enable()
    assert after.programs_built == before.programs_built
    assert after.buffers_allocated == before.buffers_allocated
    assert after.in_use == 0
    gt.release_memory()
    assert gt.usage().cached == 0


@every_image_operation
def test_a_repeated_resident_call_reads_the_new_pixels(case):
    for seed in range(3):
        image = case.tiny_image(seed)
        resident = gt.to_device(image)
        result = case(resident)
        assert isinstance(result, gt.DeviceArray)
        assert not result.shares_memory(resident)
        assert_same(result, case(image))


@pytest.mark.usefixtures("clean_device")
def test_a_repeated_resident_call_is_tiled_when_memory_has_run_short():
    image = gt.to_device(blobs((24, 60, 70)).astype(np.float32))
    expected = np.asarray(gt.gaussian_blur(image, (1, 1, 60)))
    with memory_limit(2.8 * image.nbytes):
        assert_same(gt.gaussian_blur(image, (1, 1, 60)), expected)


def test_a_repeated_resident_call_notices_other_arguments():
    host, kernel = blobs((9, 20, 21)), np.ones((3, 3, 3))
    image = gt.to_device(host)
    for options in [{}, {"axes": "TYX"}, {"spacing": (2, 1, 1)}, {"spacing": [1, 2, 1]}] * 2:
        assert_same(gt.gaussian_blur(image, 2, **options), gt.gaussian_blur(host, 2, **options))
    for weight in (1, 5):
        kernel[0, 1, 2] = weight
        assert_same(gt.convolve(image, kernel), gt.convolve(host, kernel.tolist()))


@every_operation
def test_a_bad_value_is_named_before_any_device_work(case):
    image, before = case.tiny_image(), gt.usage()
    for name, parameter in DECLARATIONS[case.operation].parameters.items():
        with pytest.raises((TypeError, ValueError), match=rf"{name} must .*'nonsense'"):
            case(image, "nonsense") if isinstance(parameter, MoreImages) else case(
                image, **{name: "nonsense"}
            )
        if isinstance(parameter, ImageInput):
            with pytest.raises(ValueError, match=rf"{name} must have .* shape"):
                case(image, **{name: image[..., 1:]})
    with pytest.raises(TypeError, match="complex64"):
        case(image.astype(np.complex64))
    assert gt.usage() == before
