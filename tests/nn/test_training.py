"""What a training loop and a tiled prediction can count on."""

from unittest import mock

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools import nn
from napari_gpu_tools.engine import current_runtime, listening
from napari_gpu_tools.engine.array import transfer
from support import assert_same, how_tos
from support.networks import convolving_by, digit_network, train_step


def normal(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def classifying():
    net = digit_network()
    return net, nn.NLLLoss(), nn.SGD(net.parameters(), 0.01), normal((8, 1, 28, 28)), np.arange(8)


def restoring(shape=(4, 1, 21, 40)):
    net, x = nn.UNet(1, 1, (4, 6, 9), ndim=len(shape) - 2), normal(shape)
    return net, nn.MSELoss(), nn.Adam(net.parameters(), 0.003), x, x


def restoring_volumes():
    return restoring((2, 1, 6, 9, 12))


TASKS = [classifying, restoring, restoring_volumes]


@pytest.mark.parametrize("task", TASKS)
def test_training_lowers_the_loss_and_repeats_from_a_seed(task):
    def trained(seed):
        net, *rest = task()
        net.initialize(seed)
        losses = [float(train_step(net, *rest)) for _ in range(40)]
        assert losses[-1] < losses[0] / 1.5
        return np.concatenate([np.ravel(np.asarray(each.value)) for each in net.parameters()])

    assert_same(first := trained(1), trained(1))
    assert not np.array_equal(first, trained(2))


@pytest.mark.parametrize("task", TASKS)
def test_after_the_first_step_nothing_is_built_allocated_or_moved(task, clean_device):
    net, loss, optimizer, x, target = task()
    x, target = gt.to_device(x), gt.to_device(target)
    gt.release_memory()
    for step in range(5):
        with mock.patch.object(transfer, "_queue", side_effect=AssertionError("a transfer")):
            output = net.forward(x[step % 2 :: 2])
            value = loss.forward(output, target[step % 2 :: 2])
            net.backward(loss.backward())
            optimizer.step()
        if step == 0:
            first = gt.usage()
    now = gt.usage()
    assert np.isfinite(float(value))
    assert now.programs_built == first.programs_built
    assert now.buffers_allocated == first.buffers_allocated


def test_a_step_does_not_wait_for_the_device():
    task = [*restoring((1, 1, 8, 8))]
    task[3:] = map(gt.to_device, task[3:])
    float(train_step(*task))
    gt.synchronize()
    waits = current_runtime().waits
    train_step(*task)
    assert current_runtime().waits == waits


def test_a_step_that_was_cancelled_leaves_a_network_that_works():
    net, loss, optimizer, x, _ = restoring()
    before = np.asarray(net.predict(x))
    cancel = mock.Mock(side_effect=[None] * 9 + [KeyboardInterrupt])
    with listening(cancel), pytest.raises(KeyboardInterrupt):
        train_step(net, loss, optimizer, x, x)
    with pytest.raises(RuntimeError, match="needs a forward"):
        net.backward(before)
    assert_same(net.forward(x), before)


def test_gradients_add_up_until_a_step():
    conv, x = nn.Conv(2, 3, 3), normal((2, 2, 9, 9))
    conv.backward(conv.forward(x))
    once = np.asarray(conv.weight.gradient)
    conv.backward(conv.forward(x))
    assert_same(conv.weight.gradient, 2 * once)


def test_a_cpus_and_a_gpus_kernels_give_the_same_bits():
    conv, x = nn.Conv(19, 21, 3, padding=1), normal((2, 19, 35, 37))
    with convolving_by("rows"):
        by_rows = conv.predict(x)
    with convolving_by("tiles"):
        assert_same(conv.predict(x), by_rows)
        assert_same(conv.predict(x[1:, :, 3:, 5:])[0, :, 1:, 1:], by_rows[1, :, 4:, 6:])


@pytest.mark.parametrize("widths", [(5,), (4, 6), (4, 6, 9)])
def test_a_tile_with_the_halo_gives_the_same_bits(widths):
    net, x = nn.UNet(1, 2, widths).initialize(0), normal((1, 1, 83, 91))
    whole = np.asarray(net.predict(x))
    for start in range(30, 38):
        first = (start - net.halo) // net.alignment * net.alignment
        tile = x[..., first : start + 9 + net.halo, first : start + 9 + net.halo]
        inner = slice(start - first, start - first + 9)
        box = slice(start, start + 9)
        assert_same(net.predict(tile)[..., inner, inner], whole[..., box, box])
    x[0, 0, 0, 40:44] = np.nan  # which also shows that NaN is passed on
    spoilt = np.flatnonzero(np.isnan(np.asarray(net.predict(x))).any((0, 1, 2)))
    assert 40 - net.halo <= spoilt[0] <= 40 - net.halo + net.alignment
    assert spoilt[-1] <= 43 + net.halo


def test_any_dtype_and_layout_gives_the_same_output():
    conv, x = nn.Conv(2, 3, 3), np.random.default_rng(0).integers(0, 200, (2, 2, 9, 9))
    expected = conv.predict(x.astype(np.float32))
    for form in (x.astype(">u2"), np.asfortranarray(x), gt.to_device(x), x.tolist()):
        assert_same(conv.predict(form), expected)


def test_classes_that_are_all_left_out_or_out_of_range():
    loss, output = nn.NLLLoss(), normal((3, 4))
    assert float(loss.forward(output, [-1, -1, -1])) == 0
    assert not np.asarray(loss.backward()).any()
    assert np.isnan(float(loss.forward(output, gt.to_device([0, 2**40, 1]))))
    with pytest.raises(ValueError, match="has the class 4, but output has only 0 to 3"):
        loss.forward(output, [0, 4, 1])


def backward_of_another_shape():
    layer = nn.ReLU()
    layer.forward(np.ones((2, 3)))
    layer.backward(np.ones((3, 2)))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: nn.Conv(0, 1, 3), ValueError, "inputs must be a whole number of 1 or more"),
        (lambda: nn.Conv(1, 1, 13), ValueError, "size must be a whole number from 1 to 11"),
        (lambda: nn.Conv(1, 1, 3, padding="same"), TypeError, "padding must be a whole number"),
        (lambda: nn.Conv(1, 1, (3, 3, 3)), ValueError, "one for each of 2 axes"),
        (lambda: nn.Conv(2, 1, 3).forward(np.ones((1, 3, 5, 5))), ValueError, r"\(batch, 2, Y, X"),
        (lambda: nn.Conv(1, 1, 3).forward(np.ones((1, 1, 2, 5))), ValueError, r"at least \(3, 3"),
        (lambda: nn.Linear(2.0, 1), TypeError, "inputs must be a whole number"),
        (lambda: nn.Linear(2**20, 2**20), MemoryError, r"at most 2\^30 values"),
        (lambda: nn.Linear(4, 1).forward(np.ones((2, 2, 2))), ValueError, r"\(batch, 4\)"),
        (lambda: nn.Linear(4, 1).forward(np.ones((0, 4))), ValueError, "not empty"),
        (lambda: nn.MaxPool(3).forward(np.ones((1, 1, 2, 9))), ValueError, "at least"),
        (lambda: nn.Upsample(2).forward(np.ones((1, 4))), ValueError, "1 to 3 spatial axes"),
        (lambda: nn.UNet(1, 1, []), ValueError, "at least one level"),
        (lambda: nn.UNet(1, 1, [4]).predict(np.ones((9, 9))), ValueError, "UNet.*batch, 1, Y"),
        (lambda: nn.Sequential(nn.ReLU), TypeError, "takes layers"),
        (lambda: nn.Tanh().backward(np.ones(3)), RuntimeError, "needs a forward"),
        (backward_of_another_shape, ValueError, r"the output's shape \(2, 3\)"),
        (lambda: nn.MSELoss().forward(np.ones((2, 1)), np.ones(2)), ValueError, "output's shape"),
        (lambda: nn.MSELoss().backward(), RuntimeError, "needs a forward"),
        (lambda: nn.NLLLoss().forward(np.ones((2, 3)), np.ones(2)), TypeError, "integers"),
        (lambda: nn.SGD([], 0.1), ValueError, "nothing to train"),
        (lambda: nn.SGD(nn.Linear(1, 1), 0.1), TypeError, "net.parameters"),
        (lambda: nn.Adam(nn.Linear(1, 1).parameters(), np.nan), ValueError, "rate must be"),
        (lambda: setattr(nn.Linear(2, 2).bias, "value", [1]), ValueError, r"shape \(2,\)"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_the_manuals_example_learns(capsys):
    names = {}
    for block in how_tos.blocks("nn.md", "python"):
        exec(block, names)
    losses = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert losses[-1] < losses[0] / 4
    assert_same(names["copy"].predict(names["noisy"]), names["cleaned"])
