"""Noise2Void: learning to denoise from noisy images alone."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import nn
from ..engine import (
    DeviceArray,
    ceil_div,
    current_runtime,
    empty,
    kernels,
    lending_exactly,
    upload,
)
from ..execution import Box, Run, as_3d
from ._denoiser import Denoiser
from ._examples import Example, checked_whole, examples_of
from ._networks import Design, weights_of
from ._training import train
from .model import Model

_WIDTHS = [8, 16, 32]
_PATCHES = {1: (1024,), 2: (64, 64), 3: (16, 32, 32)}
_BLOCKS = {1: (2**16,), 2: (512, 512), 3: (32, 128, 128)}
_BATCH_VOXELS, _MOST_BATCH = 2**15, 16
_MOST_VOXELS = 2**24  # of each channel on the device: about as many as a training looks at
_FEWEST_VOXELS = 64
_HIDDEN_SHARE = 1 / 6
_RATE = 0.005
STEPS = 1000


def train_denoiser(
    image: ArrayLike | Sequence[ArrayLike],
    *,
    steps: int = STEPS,
    seed: int = 0,
    axes: str | None = None,
    callback: Callable[[int, float, Model], object] | None = None,
    progress: bool | Callable[[float], object] | None = None,
) -> Model:
    """Train a model for `denoise` on a noisy image, with no clean one (Noise2Void).

    A small U-Net learns to tell the value of a hidden pixel from those around it (Krull, Buchholz
    and Jug, 2019). It can tell the signal, but not noise that is independent from pixel to pixel.
    So train on raw data, before any blur, deconvolution or resampling.

    Parameters
    ----------
    image
        An array or `Image`, or a list of them with the same channels and voxel size. All frames
        are learnt from, and each channel gets a network of its own. Of more than 16 million
        voxels, blocks are picked at random, and no others are read.
    steps
        How long to train.
    seed
        The same seed gives the same model on one device.
    axes
        A letter for each axis. A stack is learnt in 3D, unless its first axis is named T.
    callback
        Called as ``callback(step, loss, model)`` with the model so far: every 20 steps, or about
        100 times in a long training. Return True to stop there. The loss is the error at hidden
        pixels over the image's variance; it cannot fall below the noise's share of that.
    progress
        True for a bar, or a callable that gets the fraction done. An exception from it cancels
        the work.
    """
    steps, seed = checked_whole("steps", steps, 1, 10**7), checked_whole("seed", seed, 0, 2**32 - 1)
    examples, settings = examples_of(image, axes, None)
    make = partial(_Channels, examples, settings | {"widths": _WIDTHS}, seed)
    return train(make, "Training the denoiser", steps, callback, progress)


class _Channels:
    """Trains all channels' networks side by side."""

    warm_up_steps = 30

    def __init__(self, examples: list[Example], settings: dict[str, Any], seed: int) -> None:
        self._trainers = list(map(partial(_Trainer, seed=seed), _blocks_of(examples, seed)))
        self._settings = settings

    def step(self, number: int, share: float) -> None:
        for trainer in self._trainers:
            trainer.step(number, _RATE * share)

    def take_loss(self) -> float:
        return sum(trainer.take_loss() for trainer in self._trainers) / len(self._trainers)

    def model(self) -> Model:
        columns = {
            "weights": [weights_of(trainer.net) for trainer in self._trainers],
            "means": [trainer.mean for trainer in self._trainers],
            "deviations": [trainer.deviation for trainer in self._trainers],
        }
        arrays = {name: np.array(values, np.float32) for name, values in columns.items()}
        return Denoiser(self._settings, arrays)


class _Trainer:
    """One channel's network, and the blocks that its patches are cut from."""

    def __init__(self, blocks: NDArray[np.float32], seed: int) -> None:
        self.mean = np.float32(blocks.mean(dtype=np.float64))
        self.deviation = np.float32(blocks.std(dtype=np.float64)) or np.float32(1)
        self._blocks, self._seed = upload((blocks - self.mean) / self.deviation), seed
        patch = tuple(map(min, blocks.shape[1:], _PATCHES[blocks.ndim - 1]))
        self._batch = (min(ceil_div(_BATCH_VOXELS, math.prod(patch)), _MOST_BATCH), 1, *patch)
        self.net = Design(1, _WIDTHS, len(patch)).fresh(seed)
        self._loss, self._optimizer = nn.MSELoss(), nn.Adam(self.net.parameters(), _RATE)
        self._total: DeviceArray | float = 0.0
        self._count = 0

    def batch(self, number: int) -> tuple[DeviceArray, DeviceArray]:
        """Patches with some pixels hidden; and the values of those, with NaN elsewhere."""
        x, wanted = empty(self._batch), empty(self._batch)
        kernels("learn/blind_spots").launch(
            "cut_patches",
            x.size,
            work=128,
            blocks=self._blocks,
            shown=x,
            wanted=wanted,
            block=(*as_3d(self._blocks.shape[1:], 1)[::-1], len(self._blocks)),
            patch=(*as_3d(self._batch[2:], 1)[::-1], len(x)),
            seed=(self._seed, number),
            share=_HIDDEN_SHARE,
        )
        return x, wanted

    @lending_exactly()
    def step(self, number: int, rate: float) -> None:
        (x, wanted), program = self.batch(number), kernels("learn/blind_spots")
        output = self.net.forward(x)
        program.launch("ignore_shown", x.size, output=output, wanted=wanted, count=x.size)
        self._total, self._count = self._loss.forward(output, wanted) + self._total, self._count + 1
        self.net.backward(self._loss.backward())
        self._optimizer.rate = rate
        self._optimizer.step()

    def take_loss(self) -> float:
        """The mean for each hidden pixel, since this was last asked."""
        loss = float(self._total) / self._count / _HIDDEN_SHARE
        self._total, self._count = 0.0, 0
        return loss


def _blocks_of(examples: list[Example], seed: int) -> NDArray[np.float32]:
    """Equal blocks that cover the images, or as many as fit, shaped (channel, block, ...)."""
    largest = _BLOCKS[len(examples[0].axes)]
    shape = tuple(map(min, largest, *[example.grid for example in examples]))
    if math.prod(shape) < _FEWEST_VOXELS:
        raise ValueError(
            f"image must have frames of at least {_FEWEST_VOXELS} pixels to learn from, not {shape}"
        )
    # Each example's blocks form a grid over its frames and spatial axes.
    grids = [(*e.frames.box.shape, *map(ceil_div, e.grid, shape)) for e in examples]
    ends = list(itertools.accumulate(map(math.prod, grids)))
    channels = math.prod(examples[0].channel_shape)
    pool = current_runtime().pool
    room = min(_MOST_VOXELS, pool.available() // (16 * channels), 8 * _MOST_VOXELS // channels)
    count = min(ends[-1], max(room // math.prod(shape), 1))
    blocks = np.empty((channels, count, *shape), np.float32)
    chosen = np.random.default_rng(seed).choice(ends[-1], count, replace=False)
    for place, number in enumerate(np.sort(chosen)):
        which = int(np.searchsorted(ends, number, "right"))
        example, first = examples[which], ends[which - 1] if which else 0
        index = list(map(int, np.unravel_index(number - first, grids[which])))
        frame = Run.at(dict(zip(example.frames.axes, index, strict=False)))
        spans = zip(index[-len(shape) :], shape, example.grid, strict=True)
        start = tuple([min(at * length, whole - length) for at, length, whole in spans])
        box = Box(start, start).grown([0] * len(shape), shape)
        values = example.volume(frame).read(box.after(Box.whole(example.channel_shape)))
        blocks[:, place] = np.asarray(values).reshape(channels, *shape)
    if not np.isfinite(blocks).all():
        raise ValueError("image must be finite to learn from, but it holds NaN or infinity")
    return blocks
