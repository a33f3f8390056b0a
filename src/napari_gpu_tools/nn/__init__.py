"""Neural networks on the device: layers, losses and optimisers, in 2D and 3D.

A step of training is ``loss.forward(net.forward(x), target)``, then
``net.backward(loss.backward())``, then ``optimizer.step()``. None of them waits for the device.
"""

from .activations import LogSoftmax, ReLU, Tanh
from .layer import Layer, Parameter
from .losses import MSELoss, NLLLoss
from .optimizers import SGD, Adam
from .reshaping import Flatten, MaxPool, Upsample
from .sequential import Sequential
from .unet import UNet
from .weighted import Conv, Linear

__all__ = [
    "SGD",
    "Adam",
    "Conv",
    "Flatten",
    "Layer",
    "Linear",
    "LogSoftmax",
    "MSELoss",
    "MaxPool",
    "NLLLoss",
    "Parameter",
    "ReLU",
    "Sequential",
    "Tanh",
    "UNet",
    "Upsample",
]
