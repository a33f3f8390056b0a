"""The control for a wavelength: shown in nanometres, and held in the unit of the voxel size."""

from typing import Any

from magicgui.widgets import Label, Widget

from ...execution.axes import is_number
from ...execution.units import micrometres_in
from ...io.units import scaled
from .controls import TextControl, format_value, parse_value

_LEAST_NANOMETRES = 10  # a smaller number is meant in µm


class WavelengthControl(TextControl):
    _nanometres = 1000.0  # in one unit

    def adapt(self, unit: str | None) -> None:
        """A voxel size with no unit is taken to be in µm."""
        if (nanometres := 1000 * (micrometres_in(unit) or 1)) != self._nanometres:
            self._nanometres = nanometres
            self.show_value(self._value)

    def _parts(self) -> list[Widget]:
        return [self.field, Label(value="nm")]

    def _shown(self, value: Any) -> Any:
        return value * self._nanometres if is_number(value) else value

    def _display(self, value: Any) -> None:
        super()._display(self._shown(value))

    def _on_typed(self) -> None:
        if self.field.value == format_value(self._shown(self._value)):
            return
        value = parse_value(self.field.value.strip().removesuffix("nm"))
        if is_number(value):
            nanometres = value * 1000 if value < _LEAST_NANOMETRES else value
            value = scaled(nanometres, 1 / self._nanometres)
        self._take(value)
