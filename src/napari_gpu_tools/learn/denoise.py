"""Applying a denoiser."""

from ..engine import DeviceArray, empty, kernels
from ..execution import Box, Kind, Tile, declare
from ._denoiser import Denoiser
from .model_operation import ModelInput, ModelOperation


class Denoise(ModelOperation):
    """Remove noise with a network that `train_denoiser` has trained on images like this one.

    Each channel has a network of its own, so channels never mix. The model expects the intensities
    and the noise that it was trained on: use it for images from the same camera with the same
    settings. One that was trained on planes takes a stack plane by plane.

    Returns
    -------
    denoised
        float32, in the input's units.

    Examples
    --------
    >>> clean = np.kron([[20, 60], [60, 20]], np.ones((16, 16)))
    >>> noisy = np.random.default_rng(0).poisson(clean)
    >>> denoised = gt.denoise(noisy, gt.train_denoiser(noisy, steps=150))
    >>> bool(np.std(denoised - clean) < np.std(noisy - clean))
    True
    """

    name = "denoise"
    title = "Learned denoising"
    menu = "filter"
    synonyms = ("denoise", "noise2void", "n2v", "noise", "network", "deep learning", "train")
    positional = ("model",)
    outputs = {"denoised": Kind.IMAGE}

    model = ModelInput(Denoiser, "What was learnt about the noise.")

    def region(self, target: Box) -> Box:
        return self._with_channels(self.model._design.region(self._spatial(target), self._grid))

    def scratch(self, source: Box, target: Box) -> list[int]:
        box, model = self._spatial(source), self.model
        return [model._device_bytes, *[4 * box.size] * 3, *model._design.scratch(box.shape)]

    def compute(self, tile: Tile) -> DeviceArray:
        model, networks = self.model, self.model._networks().of_channels
        source, target = self._spatial(tile.source), self._spatial(tile.target)
        result = empty(tile.target.shape)
        channels = _channels_in(tile.target, self.source.shape[: self._leading])
        for place, channel in enumerate(channels):
            scale = {"mean": model._means[channel], "deviation": model._deviations[channel]}
            x = empty((1, 1, *source.shape))
            program = kernels("learn/scaling", T=tile.data.dtype)
            first = channel * x.size
            program.launch(
                "standardize",
                x.size,
                source=tile.data,
                target=x,
                first=first,
                count=x.size,
                **scale,
            )
            total = networks[channel][0].predict(x)
            for net in networks[channel][1:]:
                total = total + net.predict(x)
            total = total[0, 0, *target.within(source).slices]
            program.launch(
                "restore",
                total.size,
                source=total,
                target=result,
                first=place * total.size,
                count=total.size,
                mean=scale["mean"],
                factor=scale["deviation"] / len(networks[channel]),
            )
            del total
        return result


def _channels_in(target: Box, lengths: tuple[int, ...]) -> list[int]:
    """The numbers of a box's channels, which are counted over all its leading axes."""
    numbers = [0]
    for length, start, stop in zip(lengths, *target, strict=False):
        numbers = [number * length + at for number in numbers for at in range(start, stop)]
    return numbers


denoise = declare(Denoise)
