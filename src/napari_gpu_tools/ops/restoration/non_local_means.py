"""Denoising."""

import math
from collections.abc import Mapping
from typing import Any

from ...engine import DeviceArray
from ...execution import Box, Kind, Operation, Tile, Volume, declare
from ...execution.declaration.parameters import Choice, Integer, Number, optional
from ...execution.limits import check_work
from ._noise import estimate_noise
from ._patches import PatchSearch
from ._shot_noise import ShotFilter, ShotPlan


class NonLocalMeans(Operation):
    """Denoise by averaging pixels whose surroundings look alike, which keeps edges and texture.

    Each pixel is compared with all within `patch_distance`, itself included. With s pixels along
    each of a patch's n axes, D = max(0, Σ(difference² − 2·sigma²)) / (sⁿ·h²), and the result is
    the mean weighted by exp(−D). The image is mirrored at its edges, and a NaN spoils every pixel
    that is compared with it. Patch sizes and distances are always in pixels.

    The ``"paper"`` variant (Buades, Coll and Morel) sums over the whole centred patch. The
    ``"skimage"`` variant leaves out the patch's first pixel along each axis and drops weights
    with D > 5, as the fast mode of `skimage.restoration.denoise_nl_means` does, and is within
    5e-3 of that function.

    With ``noise="shot"``, the camera's gain and offset are estimated from each volume, and patches
    are compared where Anscombe's transform has made the noise even. The means are of the pixels as
    they are, so they have no bias. Unless `h` is given, the patches are first smoothed, and the
    result is blended with three Gaussian blurs in the shares that give the least estimated error.

    Returns
    -------
    denoised
        float32, in the input's units.

    Examples
    --------
    >>> step = np.repeat([[100.0] * 32 + [200.0] * 32], 64, axis=0)
    >>> noisy = np.random.default_rng(0).normal(step, 10)
    >>> bool((gt.non_local_means(noisy) - step).std() < 2)
    True
    """

    name = "non_local_means"
    title = "Non-local means"
    menu = "filter"
    synonyms = ("denoise", "noise", "NLM", "Poisson", "shot noise", "smooth")
    outputs = {"denoised": Kind.IMAGE}
    has_statistics = True

    patch_size = optional(
        Integer(
            None,
            "The width of the patches that are compared, in pixels; an even one is rounded up. "
            "By default 7, or 5 for shot noise, or 3 for a volume.",
            minimum=1,
            maximum=51,
            usual=(3, 15),
        )
    ).shown(advanced=True)
    patch_distance = optional(
        Integer(
            None,
            "How far to search for similar patches, in pixels. By default 11, or 3 for a volume.",
            minimum=0,
            maximum=100,
            usual=(1, 21),
        )
    ).shown("search radius", advanced=True)
    h = optional(
        Number(
            None,
            "The strength, in the image's units: higher is smoother. By default 1.2 times each "
            "volume's estimated noise, or that noise itself where sigma is given. For shot noise "
            "it holds at the mean brightness, and by default the smoothing is fitted to the image.",
            minimum=0,
            above_minimum=True,
        )
    ).shown("strength")
    sigma = Number(
        0, "The noise's standard deviation, if known. Patches may differ by it freely.", minimum=0
    ).shown("known noise", advanced=True)
    variant = Choice("paper", "Whose definition of a patch to follow.", ("paper", "skimage")).shown(
        "patches as in", advanced=True, words={"paper": "Buades et al.", "skimage": "scikit-image"}
    )
    noise = Choice(
        "gaussian",
        "'shot' noise grows with the signal, as from a camera or a photomultiplier; 'gaussian' "
        "noise is the same everywhere.",
        ("gaussian", "shot"),
    ).shown(start="shot", words={"shot": "grows with signal (shot)", "gaussian": "same everywhere"})

    def prepare(self) -> None:
        ndim, is_shot = self.source.ndim, self.noise == "shot"
        size, distance = (3, 3) if ndim == 3 else (5 if is_shot else 7, 11)
        radius = (self.patch_size or size) // 2
        distance = distance if self.patch_distance is None else self.patch_distance
        self._sizes = {"patch_size": 2 * radius + 1, "patch_distance": distance}
        self._search = PatchSearch(ndim, radius, distance, self.variant == "skimage")
        self._shot = ShotFilter(self._search, self.h, self.sigma) if is_shot else None
        self.has_statistics = self.h is None or is_shot
        sizes = f"patch_distance {distance} with patch_size {2 * radius + 1}"
        check_work(self._search.work_per_pixel, self.source.size, sizes)

    def statistics(self, volume: Volume) -> float | ShotPlan:
        """The strength h, or all that was learnt of shot noise."""
        if self._shot is not None:
            return self._shot.plan(volume)
        return estimate_noise(volume) * (1.0 if self.sigma else 1.2)

    def chosen(self, statistics: Any) -> Mapping[str, Any]:
        return self._sizes | ({"h": statistics} if isinstance(statistics, float) else {})

    def region(self, target: Box) -> Box:
        reach = (self._shot or self._search).reach
        return target.grown([reach] * self.source.ndim).clipped(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        if self._shot is not None:
            return self._shot.scratch(source.shape, target.shape)
        return self._search.scratch(target.shape)

    def compute(self, tile: Tile) -> DeviceArray:
        part = tile.target.within(tile.source)
        if self._shot is not None:
            return self._shot.apply(tile.data, part, tile.statistics, tile.progress)
        h = float(self.h or tile.statistics)
        # Working in a power of two near h keeps the squares within float32, and rounds nothing.
        unit = 2.0 ** min(max(math.frexp(h)[1], -60), 100)
        padded = self._search.pad(tile.data, part, 1 / unit)
        return self._search.average(
            padded,
            padded,
            part.shape,
            h=h / unit,
            sigma=self.sigma / unit,
            scale=unit,
            progress=tile.progress,
        )


non_local_means = declare(NonLocalMeans)
