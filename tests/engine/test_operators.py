import base64
import io
import operator
import re

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.engine import kernels, table
from support import assert_close, assert_same, noise

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "and_", "or_", "xor"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
DTYPES = ["?", "u2", "i8", "f4"]


def assert_follows_numpy(function, *operands):
    """Each array operand goes to the device in turn, and then all of them."""
    arrays = [at for at, operand in enumerate(operands) if isinstance(operand, np.ndarray)]
    try:
        with np.errstate(all="ignore"):
            expected = function(*operands)
    except (TypeError, OverflowError, ValueError) as error:
        expected = error
    for moved in [[at] for at in arrays] + [arrays]:
        ours = [gt.to_device(x) if at in moved else x for at, x in enumerate(operands)]
        if isinstance(expected, Exception):
            with pytest.raises(type(expected)):
                function(*ours)
            continue
        result = function(*ours)
        assert isinstance(result, gt.DeviceArray)
        if expected.dtype.kind == "f":
            assert result.dtype == np.float32
            np.testing.assert_allclose(result, expected, rtol=1e-5)
        else:
            assert_same(result, expected)


def sample(dtype, seed=0):
    values = np.random.default_rng(seed).integers(-40, 40, (5, 13))
    return (values / 4 if dtype == "f4" else values % 2 if dtype == "?" else values).astype(dtype)


@pytest.mark.parametrize("name", ARITHMETIC + COMPARISONS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_binary_operators(name, dtype):
    function, array = getattr(operator, name), sample(dtype)
    for other in (sample(dtype, 1), sample("f4", 2), 3, 0, -1, 2.5, True, 70_000, np.int64(7)):
        assert_follows_numpy(function, array, other)
        assert_follows_numpy(function, other, array)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_powers(dtype):
    for exponent in (2, 3, -1):
        assert_follows_numpy(operator.pow, sample(dtype), exponent)


@pytest.mark.parametrize("name", ["neg", "abs", "invert"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_unary_operators(name, dtype):
    assert_follows_numpy(getattr(operator, name), sample(dtype))


@pytest.mark.parametrize("name", COMPARISONS)
def test_comparisons_with_large_and_odd_numbers_are_exact(name):
    array = np.array([2**62, 2**62 + 1, -(2**63), 3])
    for number in (2**62, 2**64, 3.5, np.nan, -np.inf):
        assert_follows_numpy(getattr(operator, name), array, number)


def test_shapes_must_agree():
    with pytest.raises(ValueError, match=r"have shape \(2, 3\), not \(3, 2\)"):
        gt.zeros((2, 3)) + gt.zeros((3, 2))


@pytest.mark.parametrize("method", ["sum", "min", "max", "mean"])
@pytest.mark.parametrize("dtype", ["?", "u2", "i4", "f4"])
def test_reductions(method, dtype):
    array = noise((3, 300, 131), dtype)
    resident = gt.to_device(array)
    is_rounded = method == "mean" or (method, dtype) == ("sum", "f4")
    for axis, keepdims in [(None, False), (0, False), (1, True), (-1, False), ((0, 2), False)]:
        result = getattr(resident, method)(axis, keepdims=keepdims)
        assert isinstance(result, np.generic if axis is None else gt.DeviceArray)
        exact = array.astype(np.float64) if is_rounded else array
        expected = getattr(exact, method)(axis, keepdims=keepdims)
        (assert_close if is_rounded else assert_same)(result, expected)
    assert getattr(np, method)(resident) == getattr(resident, method)()


def test_nan_wins_a_minimum_or_maximum():
    array = noise(1000)
    array[500] = np.nan
    assert np.isnan([gt.to_device(array).min(), gt.to_device(array).max()]).all()


def test_empty_arrays():
    nothing = gt.empty((0, 3), np.uint16)
    assert_same(nothing + 1, np.empty((0, 3), np.uint16))
    assert_same(nothing.sum(0), np.zeros(3, np.uint64))
    assert nothing.sum() == 0
    assert "(0, 3)" in nothing._repr_html_()
    with pytest.raises(ValueError, match="zero-size"):
        nothing.max()


def test_zeros_and_single_elements():
    array = gt.zeros((2, 3), np.int16)
    array[1, 2] = 7
    assert (int(array[1, 2]), float(array[0, 0]), bool(array[1, 2] == 7)) == (7, 0, True)


def test_jupyter_shows_a_thumbnail_and_the_facts():
    pillow = pytest.importorskip("PIL.Image")
    array = np.zeros((3, 600, 300), np.uint16)
    array[1, :300] = 900
    page = gt.to_device(array)._repr_html_()
    for fact in ("(3, 600, 300)", "uint16", "1.0 MiB", "<td>0</td>", "<td>900</td>"):
        assert fact in page
    png = base64.b64decode(re.search(r"base64,([^\"]+)", page)[1])
    picture = np.asarray(pillow.open(io.BytesIO(png)))
    assert (picture.shape, picture[0, 0], picture[-1, -1]) == ((200, 100), 255, 0)


def test_augmented_assignment_is_in_place():
    host = np.arange(6, dtype=np.int16).reshape(2, 3)
    array = gt.to_device(host)
    alias, flat = array, array.reshape(6)
    array += 2
    array *= gt.to_device(host.astype(np.int32))
    array -= array[::-1]
    expected = (host + 2) * host
    assert array is alias
    assert_same(flat, (expected - expected[::-1]).ravel())
    with pytest.raises(TypeError, match="cannot be stored in place"):
        array /= 2


def test_a_table_cannot_be_changed():
    weights = table([1, 2, 3], np.int32)
    for change in (
        lambda: weights.__setitem__(0, 9),
        lambda: weights.reshape(3, 1).__iadd__(1),
        lambda: weights.upload_run(0, np.zeros(3, np.int32)),
        lambda: kernels("engine/copy", T=np.dtype("u4")).launch(
            "fill", 3, target=weights, count=3, value=0
        ),
    ):
        with pytest.raises(ValueError, match="read-only"):
            change()
    assert np.asarray(weights).tolist() == [1, 2, 3]
