"""Models of random numbers, which need no training, and a tiny training for Oclgrind."""

from unittest import mock

import numpy as np

import napari_gpu_tools as gt
from napari_gpu_tools.learn import _denoiser, train_classifier, train_denoiser
from napari_gpu_tools.learn._classifier import Classifier
from napari_gpu_tools.learn._features import feature_count
from napari_gpu_tools.learn._networks import Design
from support import blobs
from support.networks import convolving_by


def random_denoiser(axes="YX", widths=(2, 3), seed=0, channel_count=1, **settings):
    size = (channel_count, Design(1, widths, len(axes)).size)
    arrays = {
        "weights": np.random.default_rng(seed).normal(0.05, 0.3, size).astype(np.float32),
        "means": np.full(channel_count, 500, np.float32),
        "deviations": np.full(channel_count, 400, np.float32),
    }
    settings |= {"axes": axes, "channel_count": channel_count, "widths": list(widths)}
    return _denoiser.Denoiser(settings, arrays)


def random_classifier(axes="YX", seed=0, channel_count=1, classes=(1, 2, 5), **settings):
    """Five trees of three levels, which split where the features of `blobs` vary."""
    random, scales, per_scale = np.random.default_rng(seed), [0.7, 1.2], 2 + len(axes)
    features = random.integers(0, feature_count(channel_count, 2, len(axes)), (5, 15))
    thresholds = np.array([500, 90, 20, -20, -40])[features % per_scale]
    roots = 15 * np.arange(5)
    children = roots[:, None] + 2 * np.arange(15) + 1
    features[:, 7:], children[:, 7:] = -1, random.integers(0, len(classes), (5, 8))
    arrays = {"roots": roots, "features": features, "children": children}
    arrays = {name: array.astype(np.int32).ravel() for name, array in arrays.items()}
    arrays["thresholds"] = thresholds.astype(np.float32).ravel()
    settings |= {"axes": axes, "channel_count": channel_count, "classes": list(classes)}
    return Classifier(settings | {"scales": scales}, arrays)


def launch_every_kernel():
    image = blobs((8, 9))
    with mock.patch.multiple(train_denoiser, _WIDTHS=[1], _MOST_BATCH=2), convolving_by("rows"):
        gt.train_denoiser(image, steps=1)
    with mock.patch.multiple(train_classifier, _TREES=2, _SCALES=[0.7]):
        gt.train_classifier(image, np.indices(image.shape).sum(0) % 6 // 2 * (image > 300))
