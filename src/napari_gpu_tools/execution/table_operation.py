"""Operations that make a table of other tables, and use no device."""

from collections.abc import Mapping
from typing import Any

from .declaration.inputs import TableInput
from .declaration.layout import Layout
from .declaration.operation import Operation
from .declaration.parameters import REQUIRED

_FIRST = TableInput(REQUIRED, "")
_FIRST.name = "table"


class TableOperation(Operation):
    """An operation that only has to `derive` its result from `table`, its first argument."""

    takes = "table"
    reads = "rows"

    def __init__(
        self, source: Layout, values: Mapping[str, Any], spacing: tuple[float, ...] | None = None
    ) -> None:
        others = dict(values)
        self.table = _FIRST.check(others.pop("table"), self)
        super().__init__(source, others, spacing)

    def derive(self) -> Any:
        """A new pandas table. It must work on tables with no rows too, to give the columns."""
        raise NotImplementedError
