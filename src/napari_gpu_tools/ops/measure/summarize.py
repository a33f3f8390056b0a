"""The count and the means of each frame, or of each track."""

from typing import Any

from ...execution import Kind, TableOperation, declare
from ...execution.declaration.inputs import Column
from ...execution.declaration.parameters import optional
from ...execution.declaration.tables import is_measurement, looped_lengths

_ACROSS_TIME = ("track", "parent_track")  # other ids begin anew in each frame


class Summarize(TableOperation):
    """Count a table's rows in each frame, and average their measurements.

    Ids and coordinates are not averaged, and NaN is left out of a mean.

    Returns
    -------
    summary
        A row for each position along the looped axes (``t``, ``c``), empty frames too, with
        ``count`` and then ``mean_size`` and so on. With `by`, a row for each value that occurs.

    Examples
    --------
    >>> labels = np.array([[1, 2, 2, 2], [0, 0, 0, 0]])
    >>> gt.summarize(gt.measure(labels, axes="TX"))
       t  count  mean_size
    0  0      2        2.0
    1  1      0        NaN
    """

    name = "summarize"
    title = "Summarize table"
    menu = "measure"
    synonyms = ("summarise", "count", "mean", "average", "per frame", "speed", "group")
    outputs = {"summary": Kind.TABLE}

    by = optional(
        Column(
            None,
            "Give a row for each value of this column, such as ``parent``, in each frame. With "
            "``track``, a row covers all of the track's frames.",
            unset="frame",
        ).shown("a row for each")
    )

    def prepare(self) -> None:
        self._lengths = looped_lengths(self.table)
        self._averaged = [
            name
            for name in Column.choices(self.table)
            if is_measurement(str(name)) and name not in (*self._lengths, self.by)
        ]
        if self.by in _ACROSS_TIME:
            self._lengths.pop("t", None)
        if self.by == "count":
            raise ValueError("by must not be 'count', which is a column of the summary too")

    def derive(self) -> Any:
        import pandas as pd

        table, keys = self.table, list(self._lengths)
        is_by_frame = self.by is None or self.by in keys
        keys += [] if self.by is None or is_by_frame else [self.by]
        values = table[self._averaged].astype(float)
        if keys:
            groups = values.groupby([table[key] for key in keys], dropna=False)
            summary, counts = groups.mean(), groups.size()
        else:
            summary, counts = values.mean().to_frame().T, pd.Series([len(table)])
        if keys and is_by_frame:
            frames = pd.MultiIndex.from_product(
                list(map(range, self._lengths.values())), names=keys
            )
            frames = frames if len(keys) > 1 else frames.get_level_values(0)
            summary, counts = summary.reindex(frames), counts.reindex(frames, fill_value=0)
        summary = summary.add_prefix("mean_")
        summary.insert(0, "count", counts)
        summary = summary.reset_index(drop=not keys)
        given = table.attrs.get("units", {})
        units = given | {f"mean_{name}": unit for name, unit in given.items()}
        summary.attrs = {
            "units": {name: units.get(name, "") for name in summary},
            "lengths": self._lengths,
            "spacing": {},
        }
        return summary


summarize = declare(Summarize)
