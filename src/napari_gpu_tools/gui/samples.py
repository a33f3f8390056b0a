"""Sample data that is made on the spot, with neither a download nor a device."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

LayerData = tuple[NDArray[Any], dict[str, Any], str]


def nuclei() -> list[LayerData]:
    """Noisy, textured nuclei in an anisotropic stack. A few of them touch."""
    rng = np.random.default_rng(1)
    shape, voxel = (40, 256, 256), np.array([0.6, 0.3, 0.3])
    grid = np.ix_(*[np.arange(n) * step for n, step in zip(shape, voxel, strict=True)])
    density = np.zeros(shape, np.float32)
    centres: list[NDArray[Any]] = []
    while len(centres) < 30:
        centre = rng.uniform([8, 5, 5], voxel * shape - [8, 5, 5])
        if all(np.linalg.norm(centre - other) > 8.5 for other in centres):
            centres.append(centre)
    for centre in centres:
        radii = rng.uniform(3.2, 4.8, 3)
        distance = sum(((a - c) / r) ** 2 for a, c, r in zip(grid, centre, radii, strict=True))
        density[distance < 1] = rng.uniform(0.7, 1)
    texture = _blurred(rng.standard_normal(shape), _gaussian(shape, (1, 2, 2)))
    density *= np.clip(1 + 0.2 * texture / texture.std(), 0, None)
    photons = 25 + 90 * _blurred(density, _gaussian(shape, (1, 1, 1)))
    return [_layer(rng.poisson(photons).astype(np.uint16), "nuclei", voxel)]


def beads() -> list[LayerData]:
    """Point sources seen through a widefield-like PSF, and that PSF."""
    rng = np.random.default_rng(2)
    shape, voxel = (48, 160, 160), np.array([0.2, 0.08, 0.08])
    z, y, x = np.ogrid[-12:13, -15:16, -15:16]
    variance = 2.0**2 * (1 + (z / 4) ** 2)  # a Gaussian beam, which widens away from its focus
    psf = np.exp(-(x**2 + y**2) / (2 * variance) - (z / 8) ** 2) / variance
    psf /= psf.sum()
    points = np.zeros(shape)
    places = rng.integers([20, 16, 16], [29, 144, 144], (60, 3))
    points[tuple(places.T)] = rng.uniform(1e5, 2e5, len(places))
    padded = np.pad(psf, [(0, n - m) for n, m in zip(shape, psf.shape, strict=True)])
    centred = np.roll(padded, [-(m // 2) for m in psf.shape], (0, 1, 2))
    image = rng.poisson(10 + np.clip(_blurred(points, np.fft.rfftn(centred)), 0, None))
    return [
        _layer(psf.astype(np.float32), "beads PSF", voxel, visible=False),
        _layer(image.astype(np.uint16), "beads", voxel),
    ]


def _gaussian(shape: tuple[int, ...], sigmas: tuple[float, ...]) -> NDArray[Any]:
    """The spectrum of a Gaussian."""
    frequencies = np.ix_(*map(np.fft.fftfreq, shape[:-1]), np.fft.rfftfreq(shape[-1]))
    exponent = sum((np.pi * s * f) ** 2 for s, f in zip(sigmas, frequencies, strict=True))
    return np.asarray(np.exp(-2 * exponent), np.float32)


def _blurred(volume: NDArray[Any], spectrum: NDArray[Any]) -> NDArray[Any]:
    product = np.fft.rfftn(volume.astype(np.float32)) * spectrum
    return np.fft.irfftn(product, volume.shape, (0, 1, 2))


def _layer(data: NDArray[Any], name: str, voxel: NDArray[Any], **more: Any) -> LayerData:
    options = {"name": name, "scale": voxel, "units": ("µm",) * 3, "axis_labels": tuple("ZYX")}
    return data, options | {"contrast_limits": (0, float(data.max()))} | more, "image"
