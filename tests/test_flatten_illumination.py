"""The page on uneven illumination: its code runs, and finds what a plain threshold cannot."""

import numpy as np
import pytest
from scipy import ndimage

import napari_gpu_tools as gt
from support import assert_same, how_tos

Y, X = np.indices((192, 256))
DISCS = np.hypot(Y % 32 - 16, X % 32 - 16) < 7
SHADING = 0.5 + 0.5 * np.exp(-((Y - 60) ** 2 + (X - 190) ** 2) / (2 * 110**2))


def photographed(sample):
    counts = np.random.default_rng(0).poisson(sample * SHADING) + 100
    return gt.Image(counts.astype(np.uint16), "YX", 0.5, unit="µm")


def overlap(mask):
    mask = np.asarray(mask) > 0
    return (mask & DISCS).sum() / (mask | DISCS).sum()


def test_both_ways_find_every_object(tmp_path):
    gt.write(tmp_path / "uneven.tif", photographed(2000 + 800 * DISCS))
    gt.write(tmp_path / "flat.tif", photographed(np.full(DISCS.shape, 30_000)))
    names = how_tos.run_blocks(how_tos.blocks("how-to/flatten-illumination.md", "python"), tmp_path)
    assert overlap(gt.threshold(names["smooth"])) < 0.4

    discs, count = ndimage.label(DISCS)
    for mask in (gt.read(tmp_path / "mask.tif"), names["even_mask"]):
        assert overlap(mask) > 0.9
        assert ndimage.label(np.asarray(mask))[1] == count
    means = ndimage.mean(np.asarray(names["even"]), discs, range(1, count + 1))
    assert means == pytest.approx(2800 * SHADING.mean(), rel=0.01)
    assert_same(gt.read(tmp_path / "results/uneven-mask.ome.tif"), gt.read(tmp_path / "mask.tif"))
