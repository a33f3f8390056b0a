"""Models of random numbers, which need no training, and a tiny training for Oclgrind."""

import math
from unittest import mock

import numpy as np
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.learn import _denoiser, train_classifier, train_denoiser, train_nuclei
from napari_gpu_tools.learn._classifier import Classifier
from napari_gpu_tools.learn._features import feature_count
from napari_gpu_tools.learn._networks import Design
from napari_gpu_tools.learn._nuclei import NucleiModel
from support import blobs
from support.networks import convolving_by
from support.nuclei import crowded_nuclei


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


def tiny_nuclei_model(widths=(2, 2)):
    """A tiny model of nuclei, to which whatever is bright is deep inside one."""
    design, random = Design(2, widths, 2), np.random.default_rng(0)
    parts = [random.uniform(0, 2 / math.prod(s[1:]), s) * (len(s) > 1) for s in design.shapes]
    parts[-2:] = [8 * parts[-2], np.array([-2, -3])]
    settings = {"axes": "YX", "channel_count": 1, "widths": list(widths), "diameter": 20.0}
    weights = np.concatenate([part.ravel() for part in parts]).astype(np.float32)
    return NucleiModel(settings, {"weights": weights})


def stained_nuclei(shape, seed=0, radii=(8, 11)):
    """A photograph of crowded nuclei that are dimmer at their rims, and their labels."""
    truth = crowded_nuclei(shape, (1, 1), radii, math.prod(shape) // (8 * radii[1] ** 2), seed)
    is_rim = ndimage.maximum_filter(truth, 3) != ndimage.minimum_filter(truth, 3)
    clean = 20 + 200 * ndimage.gaussian_filter((truth > 0) * np.where(is_rim, 0.5, 1), 1)
    return np.random.default_rng(seed).poisson(clean).astype(np.uint16), truth


def launch_every_kernel():
    image = blobs((8, 9))
    with mock.patch.multiple(train_denoiser, _WIDTHS=[1], _MOST_BATCH=2), convolving_by("rows"):
        gt.train_denoiser(image, steps=1)
    with (
        mock.patch.object(train_nuclei, "TUNING", train_nuclei.TUNING._replace(views=1)),
        convolving_by("rows"),
    ):
        colours, model = np.stack([image] * 3, -1), tiny_nuclei_model([1])
        gt.train_nuclei(colours, image // 400, start=model, steps=1, diameter=31)
        gt.segment_nuclei(colours, model=model, diameter=31)
    with mock.patch.multiple(train_classifier, _TREES=2, _SCALES=[0.7]):
        gt.train_classifier(image, np.indices(image.shape).sum(0) % 6 // 2 * (image > 300))
