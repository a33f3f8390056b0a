"""The same networks in torch, and tiny ones that launch every kernel of `nn`."""

from contextlib import contextmanager
from unittest import mock

import numpy as np

from napari_gpu_tools import nn
from napari_gpu_tools.nn import _convolution


@contextmanager
def convolving_by(way):
    """Use a CPU's kernels ("rows") or a GPU's ("tiles"), whatever the device."""
    with mock.patch.object(_convolution, "by_rows", return_value=way == "rows"):
        yield


def digit_network():
    return nn.Sequential(
        *(nn.Conv(1, 16, 5, padding=2), nn.ReLU(), nn.MaxPool(3)),
        *(nn.Conv(16, 32, 5, padding=2), nn.ReLU(), nn.MaxPool(2)),
        *(nn.Flatten(), nn.Linear(512, 150), nn.Tanh(), nn.Linear(150, 10), nn.LogSoftmax()),
    )


def train_step(net, loss, optimizer, x, target):
    value = loss.forward(net.forward(x), target)
    net.backward(loss.backward())
    optimizer.step()
    return value


def in_torch(layer, x, tensors):
    """The layer's output from torch's functions. `tensors` has one for each parameter."""
    import torch
    from torch.nn import functional

    ndim = x.ndim - 2
    if isinstance(layer, nn.Sequential):
        for part in layer.layers:
            x = in_torch(part, x, tensors)
        return x
    if isinstance(layer, nn.UNet):
        pool = getattr(functional, f"max_pool{ndim}d")
        convolutions, skipped = iter(layer._parts()), []

        def twice(x):
            for _ in range(2):
                x = in_torch(next(convolutions), x, tensors).relu()
            return x

        for _ in layer.widths[1:]:
            skipped.append(twice(x))
            x = pool(skipped[-1], 2, ceil_mode=True)
        x = twice(x)
        for skip in skipped[::-1]:
            x = functional.interpolate(x, scale_factor=2)[..., *map(slice, skip.shape[2:])]
            x = twice(torch.cat([skip, x], 1))
        return in_torch(next(convolutions), x, tensors)
    own = [tensors[parameter] for parameter in layer.parameters()]
    return {
        nn.Conv: lambda: getattr(functional, f"conv{ndim}d")(x, *own, padding=layer._padding),
        nn.Linear: lambda: functional.linear(x, *own),
        nn.MaxPool: lambda: getattr(functional, f"max_pool{ndim}d")(x, layer._size),
        nn.Upsample: lambda: functional.interpolate(x, scale_factor=layer._size),
        nn.Flatten: lambda: x.flatten(1),
        nn.ReLU: x.relu,
        nn.Tanh: x.tanh,
        nn.LogSoftmax: lambda: x.log_softmax(1),
    }[type(layer)]()


def launch_every_kernel():
    random = np.random.default_rng(0)
    for way in ("tiles", "rows"):
        with convolving_by(way):
            net = nn.Sequential(
                *(nn.ReLU(), nn.MaxPool((1, 2, 2)), nn.Conv(1, 3, (3, 1, 3), padding=1, ndim=3)),
                *(nn.Tanh(), nn.Flatten(), nn.Linear(27, 2), nn.LogSoftmax()),
            )
            x = random.normal(size=(1, 1, 1, 3, 7))
            train_step(net, nn.NLLLoss(), nn.SGD(net.parameters(), 0.1), x, [1])
            conv = nn.Sequential(nn.ReLU(), nn.Conv(9, 9, (2, 3), padding=(0, 2)))
            conv.backward(conv.forward(random.normal(size=(1, 9, 2, 18))))
    with convolving_by("rows"):  # which Oclgrind runs far sooner
        net, x = nn.UNet(1, 1, (1, 2)), random.normal(size=(2, 1, 3, 5))
        train_step(net, nn.MSELoss(), nn.Adam(net.parameters(), 0.1), x, x)
