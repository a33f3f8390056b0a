"""Drawn images with known answers, one for each of the five jobs."""

import numpy as np

import napari_gpu_tools as gt

STARTERS = {
    "nuclei-and-cytoplasm": "1-nuclei-and-cytoplasm.json",
    "count-foci": "2-foci-in-each-cell.json",
    "keep-and-colour": "3-keep-and-colour-objects.json",
    "track-nuclei": "4-track-nuclei.json",
    "flatten-illumination": "5-flatten-and-threshold.json",
}
CENTRES, RATIOS, FOCI, SPEED = [35, 83, 150], [3, 1, 0.5], [3, 0, 2], 3

_Y, _X = np.indices((192, 256))
DISCS = np.hypot(_Y % 32 - 16, _X % 32 - 16) < 7
SHADING = 0.5 + 0.5 * np.exp(-((_Y - 60) ** 2 + (_X - 190) ** 2) / (2 * 110**2))


def photographed(photons, axes, **calibration):
    counts = np.random.default_rng(0).poisson(photons).astype(np.uint16)
    return gt.Image(counts, axes, **calibration)


def cells():
    """Two cells that touch and a lone one, with their GFP shared out differently."""
    y, x = np.ogrid[:110, :190]
    radii = np.array([np.hypot(y - 50, x - centre) for centre in CENTRES])
    radius, ratio = radii.min(axis=0), np.take(RATIOS, radii.argmin(axis=0))
    nuclei, bodies = radius < 11, radius < 26
    channels = [
        1000 * nuclei,
        bodies * (900 - 20 * radius),
        600 * bodies * np.where(nuclei, ratio, 1),
    ]
    calibration = {"spacing": 0.5, "unit": "µm", "channels": ["DAPI", "actin", "GFP"]}
    return photographed(np.array(channels) + 5, "CYX", **calibration)


def foci(depth=None):
    """Three nuclei, and one spot outside them."""
    z, y, x = np.ogrid[: depth or 1, :60, :180]
    z = z - (depth or 1) // 2
    nuclei = sum(np.hypot(np.hypot(y - 30, x - centre), 3 * z) < 17 for centre in CENTRES)
    places = [(5, 115)]
    for centre, count in zip(CENTRES, FOCI, strict=True):
        places += [(26 + 8 * (n % 2), centre - 8 + 8 * n) for n in range(count)]
    spots = sum(np.exp(-(z**2 + (y - a) ** 2 + (x - b) ** 2) / 4.5) for a, b in places)
    photons = np.array([100 + 800 * nuclei, 100 + 300 * spots])
    return photographed(photons, "CZYX") if depth else photographed(photons[:, 0], "CYX")


def shapes():
    """A disc, a rod, a speck and a brighter disc."""
    y, x = np.ogrid[:60, :180]
    disc, speck, bright = (
        np.hypot(y - 30, x - at) < r for at, r in [(25, 14), (115, 3.5), (150, 14)]
    )
    rod = (abs(y - 30) < 24) & (abs(x - 70) < 4)
    return photographed(20 + 1000 * (disc | rod | speck) + 1400 * bright, "YX")


def movie():
    """One nucleus that moves and five at rest, of which one is missed once; all drift and fade."""
    t, y, x = np.ogrid[:8, :120, :150]
    y, x = y - 0.8 * t, x + 1.3 * t
    places = [(22, 30), (25, 75), (20, 120), (58, 45), (60, 105), (92, 50 + SPEED * t)]
    nuclei = [np.clip(11 - np.hypot(y - a, x - b), 0, 1) for a, b in places]
    nuclei[1] = nuclei[1] * (t != 3)
    return photographed(100 + 1500 * 0.85**t * sum(nuclei), "TYX")


def shaded(sample):
    image = photographed(sample * SHADING, "YX", spacing=0.5, unit="µm")
    return image.with_data(image.data + 100)
