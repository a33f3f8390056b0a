"""A parameter that takes several of a list of options."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .parameters import Context, Parameter

# Why an option does not suit a call, or nothing. It is given the option, the voxel size along each
# spatial axis, and the values of the parameters declared before this one.
Objection = Callable[[str, tuple[float, ...], Mapping[str, Any]], str]


class Options(Parameter[tuple[str, ...]]):
    """Any number of names, held in the order given and without repeats."""

    def __init__(self, doc: str, options: Iterable[str], objection: Objection) -> None:
        super().__init__((), doc)
        self.options, self._objection = tuple(options), objection
        self.annotation = "str | Sequence[str]"

    @property
    def allowed(self) -> str:
        return f"any of {', '.join(map(repr, self.options))}"

    def suiting(self, spacing: tuple[float, ...], values: Mapping[str, Any]) -> list[str]:
        """The options that a call with this voxel size and these other values accepts."""
        return [option for option in self.options if not self._objection(option, spacing, values)]

    def check(self, value: Any, call: Context) -> tuple[str, ...]:
        names = [value] if isinstance(value, str) else value
        if not isinstance(names, Sequence):
            raise self.refusal(value, TypeError)
        for name in names:
            if not isinstance(name, str) or name not in self.options:
                raise self.refusal(name)
            if reason := self._objection(name, call.spacing, vars(call)):
                raise ValueError(f"{self.name} cannot include {name!r}: {reason}")
        return tuple(map(str, dict.fromkeys(names)))
