"""A denoiser's numbers: for each channel, a small U-Net and the scale of its intensities."""

from typing import NamedTuple

import numpy as np

from ..engine import keep
from ..nn import UNet
from ._networks import Design
from .model import Model, list_of, whole


class Networks(NamedTuple):
    """For each channel, the networks whose predictions are averaged."""

    of_channels: list[list[UNet]]
    nbytes: int


class Denoiser(Model):
    """A network takes ``(image - mean) / deviation``, and gives the clean image on that scale."""

    kind = noun = "denoiser"

    def _check(self) -> None:
        widths = self._setting("widths", list_of(whole(1, 256), 1, 5))
        self._design = Design(1, widths, len(self.axes))
        self._weights = self._array("weights", np.float32, (self.channel_count, self._design.size))
        self._means = self._array("means", np.float32, (self.channel_count,))
        self._deviations = self._array("deviations", np.float32, (self.channel_count,))
        if self._deviations.min() <= 0:
            raise ValueError("its array 'deviations' must be above 0")

    @property
    def _turns(self) -> int:
        return 4 if len(self.axes) > 1 else 1

    @property
    def _device_bytes(self) -> int:
        return self._design.device_bytes * self._turns * self.channel_count

    def _networks(self) -> Networks:
        def make() -> Networks:
            turns = range(self._turns)
            nets = [[self._design.network(row, turn) for turn in turns] for row in self._weights]
            return Networks(nets, self._device_bytes)

        return keep(self, make)
