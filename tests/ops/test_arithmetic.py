import numpy as np
import pytest

import napari_gpu_tools as gt
from support import assert_close, assert_same, noise


@pytest.mark.parametrize("method", ["max", "min", "sum", "mean"])
@pytest.mark.parametrize("axis", "TZYX")
def test_projections(method, axis):
    data = noise((3, 5, 7, 131), np.uint16)
    image = gt.Image(data, "TZYX", (3, 2, 1), (30, 20, 10))
    result = gt.project(image, axis, method=method)
    expected = getattr(data, method)("TZYX".index(axis))
    (assert_close if method == "mean" else assert_same)(result, expected)
    kept = [at for at, letter in enumerate("ZYX") if letter != axis]
    assert result.axes == "TZYX".replace(axis, "")
    assert result.spacing == tuple(image.spacing[at] for at in kept)
    assert result.origin == tuple(image.origin[at] for at in kept)


@pytest.mark.parametrize(("shape", "axis"), [((4, 5), "Z"), ((4,), "X"), ((0, 4, 5), "Z")])
def test_an_axis_that_cannot_be_projected(shape, axis):
    with pytest.raises(ValueError, match=rf"axis must .*'{axis}'"):
        gt.project(np.zeros(shape), axis)


@pytest.mark.parametrize("operation", ["add", "subtract", "multiply", "minimum", "maximum"])
def test_integers_never_wrap(operation):
    image = noise((9, 11), np.uint16)
    for other in (noise((9, 11), np.uint16, seed=1), -7, 70_000):
        expected = getattr(np, operation)(image.astype(np.int64), other)
        np.testing.assert_array_equal(gt.combine(image, other, operation), expected)


def test_division_and_fractions_give_float32():
    image, other = noise((9, 11), np.uint16), noise((9, 11)) + 1
    assert_close(gt.combine(image, other, "divide"), image / other.astype(np.float64))
    assert_same(gt.combine(image, 0.5), image + np.float32(0.5))


@pytest.mark.parametrize("operation", ["and", "or", "xor"])
def test_logic_takes_nonzero_as_true(operation):
    labels, mask = noise((9, 11), np.uint16) % 3 * 256, noise((9, 11), bool)
    assert_same(
        gt.combine(labels, mask, operation), getattr(np, f"logical_{operation}")(labels, mask)
    )
