"""Outputs, gradients and optimisers' steps, against torch in float64."""

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools import nn
from support import assert_close, assert_same
from support.networks import convolving_by, digit_network, in_torch, train_step

torch = pytest.importorskip("torch")


def normal(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def tensor(array):
    return torch.tensor(np.asarray(array), dtype=torch.float64, requires_grad=True)


def tensors_of(net):
    net.initialize(0)
    for seed, bias in enumerate(net.parameters()[1::2]):
        bias.value = normal(bias.value.shape, seed) / 4
    return {parameter: tensor(parameter.value) for parameter in net.parameters()}


def compare(net, x):
    tensors, their_x = tensors_of(net), tensor(x)
    theirs, ours = in_torch(net, their_x, tensors), net.forward(x)
    assert_close(ours, theirs.detach())
    assert_same(net.predict(x), ours)
    gradient = normal(ours.shape, 1)
    theirs.backward(tensor(gradient))
    assert_close(net.backward(gradient), their_x.grad)
    for parameter, reference in tensors.items():
        assert_close(parameter.gradient, reference.grad)


@pytest.mark.parametrize("way", ["rows", "tiles"])
@pytest.mark.parametrize(
    ("shape", "outputs", "size", "padding"),
    [
        ((2, 19, 35, 37), 21, 3, 1),
        ((3, 16, 32, 48), 16, 3, 1),
        ((2, 9, 1, 1), 9, 3, 1),
        ((1, 10, 3, 70), 11, 3, 0),
        ((2, 9, 5, 6), 10, 3, 4),  # more padding than the filter reaches
        ((2, 3, 5, 18, 21), 5, 3, (0, 1, 1)),
        ((2, 2, 23, 19), 3, (11, 4), (5, 1)),
    ],
)
def test_convolution(way, shape, outputs, size, padding):
    with convolving_by(way):
        conv = nn.Conv(shape[1], outputs, size, padding=padding, ndim=len(shape) - 2)
        compare(nn.Sequential(nn.ReLU(), conv, nn.ReLU()), normal(shape))


@pytest.mark.parametrize("way", ["rows", "tiles"])
@pytest.mark.parametrize("batch", [1, 301])
def test_linear(way, batch):
    with convolving_by(way):
        net = nn.Sequential(nn.Linear(13, 37), nn.ReLU(), nn.Linear(37, 11))
        compare(net, normal((batch, 13)))


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (nn.ReLU(), (3, 70)),
        (nn.Tanh(), (3, 2, 5, 7)),
        (nn.LogSoftmax(), (70, 10)),
        (nn.LogSoftmax(), (2, 3, 4, 5, 7)),
        (nn.Flatten(), (2, 3, 4, 5)),
        (nn.MaxPool(3), (2, 3, 28, 11)),
        (nn.MaxPool(2), (2, 3, 5, 6, 7)),
        (nn.MaxPool((1, 2, 2)), (2, 3, 5, 6, 7)),
        (nn.Upsample(3), (2, 3, 4, 5)),
        (nn.Upsample((1, 2, 2)), (2, 3, 4, 5, 3)),
    ],
    ids=repr,
)
def test_layers_without_weights(layer, shape):
    compare(layer, normal(shape))
    compare(layer, np.round(normal(shape)) * 200)  # ties, zeros, and too much for a plain exp


@pytest.mark.parametrize("shape", [(2, 2, 32, 48), (1, 2, 13, 21), (2, 2, 5, 9, 12), (2, 2, 21)])
def test_unet(shape):
    compare(nn.UNet(2, 3, (4, 6, 9), ndim=len(shape) - 2), normal(shape))


def test_a_layer_at_two_places_shares_its_weights():
    conv, relu = nn.Conv(3, 3, 3, padding=1), nn.ReLU()
    net = nn.Sequential(conv, relu, nn.Sequential(conv, relu, relu), nn.Tanh())
    assert net.parameters() == [conv.weight, conv.bias]
    compare(net, normal((2, 3, 9, 8)))


def test_mean_squared_error():
    output, target, loss = normal((3, 2, 61, 67)), normal((3, 2, 61, 67), 1), nn.MSELoss()
    theirs = torch.nn.functional.mse_loss(given := tensor(output), tensor(target))
    theirs.backward()
    assert_close(loss.forward(output, target), theirs.detach())
    assert_close(loss.backward(), given.grad)


@pytest.mark.parametrize("shape", [(7, 10), (3, 4, 5, 31, 37)])
def test_negative_log_likelihood_leaves_out_negative_classes(shape):
    output, loss = normal(shape) - 3, nn.NLLLoss()
    target = np.random.default_rng(0).integers(-1, shape[1], (shape[0], *shape[2:]))
    given = tensor(output)
    theirs = torch.nn.functional.nll_loss(given, torch.tensor(target), ignore_index=-1)
    theirs.backward()
    assert_close(loss.forward(output, gt.to_device(target)), theirs.detach())
    assert_close(loss.backward(), given.grad)


def test_steps_of_gradient_descent_on_the_digit_network():
    net, x, target = digit_network(), normal((6, 1, 28, 28)), np.arange(6)
    tensors = tensors_of(net)
    ours, theirs = nn.SGD(net.parameters(), 0.01), torch.optim.SGD(tensors.values(), 0.01)
    for _ in range(3):
        theirs.zero_grad()
        loss = torch.nn.functional.nll_loss(in_torch(net, tensor(x), tensors), torch.tensor(target))
        loss.backward()
        theirs.step()
        assert_close(train_step(net, nn.NLLLoss(), ours, x, target), loss.detach())
    for parameter, reference in tensors.items():
        assert_close(parameter.value, reference.detach())
        assert not np.asarray(parameter.gradient).any()


@pytest.mark.parametrize("options", [{}, {"betas": (0.5, 0.9), "epsilon": 0.1}])
def test_steps_of_adam(options):
    tensors = tensors_of(nn.UNet(1, 1, (3, 5)))
    ours = nn.Adam(tensors, 0.01, **options)
    renamed = {name.replace("epsilon", "eps"): value for name, value in options.items()}
    theirs = torch.optim.Adam(tensors.values(), 0.01, **renamed)
    for step in range(6):
        for parameter, reference in tensors.items():
            parameter.gradient[...] = gradient = normal(reference.shape, step)
            reference.grad = tensor(gradient).detach()
        ours.rate = theirs.param_groups[0]["lr"] = 0.01 / (step + 1)
        ours.step()
        theirs.step()
    for parameter, reference in tensors.items():
        assert_close(parameter.value, reference.detach())
        assert not np.asarray(parameter.gradient).any()
