"""Non-local means for shot noise, with its smoothing fitted to the image.

No one strength suits both nuclei and smooth cytoplasm. So the means are blended with three blurs,
in the shares that minimise Stein's unbiased estimate of the error on a sample of the image (Blu
and Luisier's linear expansion). The blend can be no worse there than the best of its parts.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, empty, heartbeat, kernels, upload
from ...engine.fft.grid import unit_for
from ...execution import SILENT, Box, Progress, Volume
from ...execution.tiling.planning import Need, plan_tiles
from ..filters._borders import BORDER_MODES
from ..filters._separable import correlate_axes
from ..filters.gaussian_blur import gaussian_weights
from ..statistics._extent import finite_extent
from ._camera import Camera, best_blur, fit_camera
from ._patches import PatchSearch
from ._sample import Sample, sample_of

# By the number of axes.
_BLOCK_EDGES = {1: (1024,), 2: (48, 48), 3: (12, 32, 32)}
_MOST_BLUR = {1: 8.0, 2: 4.0, 3: 2.5}
_SPREAD = {1: 32.0, 2: 8.0, 3: 3.0}  # the sigma within which light is kept

_SAMPLE_VOXELS = 2**17
_BLURS = (0.75, 1.25, 2.2)  # in sigmas of the best Gaussian; the first is also what is compared
_TRUNCATE = 3
_STRENGTH = 2.2  # in units of the noise that is left in what is compared
_USUAL_SHARES = np.array([0.3, 0.2, 0.0])  # for a sample too small to say otherwise
_SHARE_SPREAD = 0.5
_NUDGE = 0.05  # of the noise, to measure how each part follows it
_REFLECT = BORDER_MODES.index("reflect")  # which keeps the sum


@dataclass(frozen=True)
class ShotPlan:
    """What all tiles share. `camera` is in multiples of `unit`, and None if there is no noise."""

    unit: float
    camera: Camera | None = None
    sigmas: Sequence[float] = ()
    shares: Sequence[float] = ()


class ShotFilter:
    def __init__(self, search: PatchSearch, h: float | None, sigma: float) -> None:
        self._search, self._h, self._sigma = search, h, sigma
        self._most_blur = 0 if h else _MOST_BLUR[search.ndim]
        compared, *_, widest = [_radius(blur * self._most_blur) for blur in _BLURS]
        self._spread = [_SPREAD[search.ndim]] * search.ndim
        self.reach = max(search.reach + compared + _radius(self._spread[0]), widest)

    def scratch(self, source: tuple[int, ...], target: tuple[int, ...]) -> list[int]:
        # The means and what they lost, two passes of a blur, and its weights.
        return [*self._search.scratch(source, 2), *[4 * math.prod(source)] * 4, 4096]

    def plan(self, volume: Volume) -> ShotPlan:
        extent = finite_extent(volume)
        if not extent.low < extent.high:
            return ShotPlan(1)
        unit = unit_for(max(-extent.low, extent.high))
        sample = sample_of(volume, _BLOCK_EDGES[self._search.ndim], _SAMPLE_VOXELS, unit)
        sample = sample._replace(blocks=sample.blocks / np.float32(unit))
        if not len(sample.blocks) or (camera := fit_camera(sample)) is None:
            return ShotPlan(unit)
        if self._h:
            return ShotPlan(unit, camera, [0] * self._search.ndim)
        plan = ShotPlan(unit, camera, best_blur(sample, camera, self._most_blur))
        return replace(plan, shares=self._best_shares(sample, camera, replace(plan, unit=1)))

    def apply(
        self, data: DeviceArray, part: Box, plan: ShotPlan, progress: Progress
    ) -> DeviceArray:
        if plan.camera is None:
            return _blurred(data, part, [0])
        mixed = means = self._means(data, part, plan, progress)
        for share, blur in zip(plan.shares, _BLURS, strict=False):
            mixed = _mixed(
                mixed, means, _blurred(data, part, np.multiply(plan.sigmas, blur)), share
            )
        return mixed

    def _means(
        self, data: DeviceArray, part: Box, plan: ShotPlan, progress: Progress
    ) -> DeviceArray:
        """With the light given back that they lose, since few patches are like a lone photon's."""
        reach = [0] * (data.ndim - self._search.ndim) + list(map(_radius, self._spread))
        around = part.grown(reach).clipped(data.shape)
        means = self._plain_means(data, around, plan, progress)
        lost = _mixed(_blurred(data, around, [0]), means, None, 1)
        inside = part.within(around)
        restored = _blurred(lost, inside, self._spread)
        return _mixed(restored, None, means if around == part else means[inside.slices], 1)

    def _plain_means(
        self, data: DeviceArray, part: Box, plan: ShotPlan, progress: Progress
    ) -> DeviceArray:
        camera, search, sigmas = plan.camera, self._search, np.multiply(plan.sigmas, _BLURS[0])
        assert camera is not None
        compared = search.pad(_blurred(data, Box.whole(data.shape), sigmas), part, 1 / plan.unit)
        kernels("restoration/shot_noise").launch(
            "stabilise",
            compared.size,
            values=compared,
            count=compared.size,
            level=camera.level,
            variance=camera.variance,
            gain=camera.gain,
            least=camera.least,
        )
        noise = math.sqrt(camera.variance) * plan.unit
        left = math.prod([float(np.linalg.norm(_weights(sigma))) for sigma in sigmas])
        return search.average(
            compared,
            search.pad(data, part, 1 / plan.unit),
            part.shape,
            h=self._h / noise if self._h else _STRENGTH * left,
            sigma=self._sigma / noise if self._h else 0,
            scale=plan.unit,
            progress=progress,
        )

    def _best_shares(self, sample: Sample, camera: Camera, plan: ShotPlan) -> list[float]:
        """Ramani's Monte Carlo form of Stein's estimate is a quadratic in the shares."""
        nudges = np.sqrt(camera.variance_at(sample.blocks)) * _signs(sample.blocks.shape)
        nudged = (sample.blocks + _NUDGE * nudges).astype(np.float32)
        parts = np.concatenate(list(self._parts(np.concatenate([sample.blocks, nudged]), plan)), 1)
        means, *blurs = parts.reshape(len(parts), 2, len(nudged), -1)
        steps, nudged_steps = np.moveaxis(np.array(blurs) - means, 1, 0).astype(float)
        weights = sample.shares[:, None] * len(sample.shares)
        weighted = (steps * weights).reshape(len(steps), -1)
        gram = weighted @ steps.reshape(len(steps), -1).T
        agreement = weighted @ (sample.blocks.reshape(len(nudged), -1) - means[0]).ravel()
        following = (nudged_steps - steps).reshape(len(steps), -1) @ (
            nudges.reshape(len(nudged), -1) * weights / _NUDGE
        ).ravel()
        doubt = camera.variance / _SHARE_SPREAD**2
        shares = np.linalg.solve(
            gram + doubt * np.eye(len(gram)), agreement - following + doubt * _USUAL_SHARES
        )
        return list(map(float, shares))

    def _parts(self, blocks: NDArray[Any], plan: ShotPlan) -> Iterator[NDArray[Any]]:
        """The means and the blurs of as many blocks at a time as fit. Blocks never meet."""

        def need_of(some: Box) -> Need:
            shape = some.shape * (not is_volume) + blocks.shape[1:]
            size = math.prod(shape)
            return Need.of([4 * size, 4 * size, *self.scratch(shape, shape)], size)

        is_volume = self._search.ndim == 3  # the kernel has no axis to spare for the blocks
        groups = [Box((at,), (at + 1,)) for at in range(len(blocks))]
        for some in groups if is_volume else plan_tiles(Box.whole(blocks.shape[:1]), need_of):
            heartbeat()
            data = upload(blocks[some.start[0]] if is_volume else blocks[some.slices])
            whole = Box.whole(data.shape)
            parts = [np.asarray(self._means(data, whole, plan, SILENT))]
            for blur in _BLURS:
                parts.append(np.asarray(_blurred(data, whole, np.multiply(plan.sigmas, blur))))
            del data
            yield np.reshape(parts, (len(parts), -1, *blocks.shape[1:]))


def _mixed(
    start: DeviceArray, base: DeviceArray | None, other: DeviceArray | None, share: float
) -> DeviceArray:
    """``start + share * (other - base)``, where None is zero."""
    target = empty(start.shape)
    kernels("restoration/shot_noise").launch(
        "add_step",
        target.size,
        start=start,
        base=base,
        other=other,
        share=share,
        target=target,
        count=target.size,
    )
    return target


def _blurred(data: DeviceArray, part: Box, sigmas: Any) -> DeviceArray:
    """Along the last axes."""
    weights = [_weights(sigma) for sigma in [0] * (data.ndim - len(sigmas)) + list(sigmas)]
    return correlate_axes(data, weights, part, _REFLECT)


def _radius(sigma: float) -> int:
    return int(_TRUNCATE * sigma + 0.5)


def _weights(sigma: float) -> NDArray[np.float64]:
    return gaussian_weights(float(sigma), _radius(sigma))


@lru_cache(maxsize=1)
def _signs(shape: tuple[int, ...]) -> NDArray[np.int8]:
    """Random, but the same every time."""
    return np.random.default_rng(0).choice(np.array([-1, 1], np.int8), shape)
