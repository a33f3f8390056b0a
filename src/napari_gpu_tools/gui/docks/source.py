"""The workflow's header: what the source is taken to be, and where that is corrected."""

import csv
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

from qtpy.QtCore import Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QCheckBox, QGridLayout, QHBoxLayout, QLabel, QPushButton, QWidget

from ...execution.axes import spatial_axes
from ...ops.transform.select import Select
from ...workflow.advice import channel_read
from ...workflow.nodes import Node, Source, Step, chain_of, file_of
from ..editor.controls import ChannelControl, ChoiceControl, format_value, parse_value
from ..editor.fields import Field
from ..editor.fold import Fold
from ..editor.inputs import AXES_HELP, offers_channel
from ..preferences import opening_choices
from ..session import Session, corrections
from ..session.splitting import can_split

_UNITS = ("nm", "µm", "mm")


class SourceHeader(QWidget):
    """`attempt` makes a change, and shows the reason if it is refused.

    `chosen` gives the channel's layer that new steps are to read.
    """

    chosen = Signal(object)

    def __init__(self, session: Session, attempt: Callable[..., None]) -> None:
        super().__init__()
        self._session, self._attempt = session, attempt
        self.source: Source | None = None
        self._node: Node | None = None
        self._shown: Any = ()
        self._first: Node | None = None  # the chain's first step, or else the source
        self.axes, self.interval = Field(AXES_HELP), Field("Seconds from one frame to the next")
        self.names = Field("The channels' names, with commas between. Tables' columns get them.")
        self.sizes = {letter: Field(f"The voxel's size along {letter}") for letter in "ZYX"}
        self.unit = ChoiceControl()
        self.channel = ChannelControl("all", tooltip="The channel that the first step reads")
        self.split_button, self.always = QPushButton("Split channels"), QCheckBox("always")
        self.split_button.setToolTip("Show each channel as a coloured layer")
        self.always.setToolTip("Open TIFF and Zarr files that way from now on")
        self.interval.setPlaceholderText("unknown")
        self.names.setPlaceholderText("such as DAPI, GFP")
        self.fold = Fold("", is_open=True)
        self._lay_out()
        self.axes.entered.connect(self._on_axes)
        self.interval.entered.connect(self._on_interval)
        self.names.entered.connect(self._on_names)
        for field in self.sizes.values():
            field.entered.connect(self._on_size)
        self.unit.changed.connect(self._on_unit)
        self.channel.changed.connect(self._on_channel)
        self.split_button.clicked.connect(self._split)
        self.always.clicked.connect(self._remember)
        self.fold.toggled.connect(self._body.setVisible)

    @property
    def picked_channel(self) -> Any:
        """What a new step reads of a source that has its channels along an axis."""
        return None if self.source is None or self.source.channel_of else self.channel.value

    def show_chain(self, node: Node | None) -> None:
        """Show the source at the top of this node's chain. It is called at every slider tick."""
        root, top = self._session.root_of(node), chain_of(node)[-2:]
        channel = channel_read(top[0]) if top else None
        shown = (top, channel, root and (root.name, root.plan, root.problem, root.channel_of))
        self._node = node
        if shown != self._shown:
            self._shown = shown
            self.refresh()

    def refresh(self) -> None:
        session, last, node = self._session, self.source, self._node
        chain = chain_of(node)
        self.source = source = session.root_of(node)
        self.setHidden(source is None)
        if source is None:
            return
        self._first = chain[-2:][0]
        image, axes = corrections.file_image(source), session.axes_of(source)
        layer = session.layer_of(source)
        shape = "×".join(map(str, source.image.shape)) if source.image else ""
        self.fold.set_title(f"{file_of(source).name}", shape)
        self.axes.show_text(axes)
        sizes = dict(zip(spatial_axes(axes), image.spacing or (), strict=False)) if image else {}
        for letter, field in self.sizes.items():
            field.show_text(f"{sizes[letter]:.4g}" if letter in sizes else "")
            field.setPlaceholderText(letter)
            field.setHidden(letter not in axes)
        unit = image.unit if image else None
        units = dict.fromkeys(filter(None, (*_UNITS, unit)))
        self.unit.set_choices([("pixels", None), *zip(units, units, strict=True)])
        self.unit.show_value(unit)
        self.interval.show_text(format_value(image and image.interval))
        self.names.show_text(_joined(image.channels or ()) if image else "")
        self.channel.adapt(image)
        choices, part = self.channel.choices, source.channel_of
        if part is not None and chain[-1] is source and len(choices) > part.index + 1:
            self.channel.show_value(choices[part.index + 1])
        elif isinstance(self._first, Step):
            read = channel_read(self._first)
            is_index = isinstance(read, int) and 0 <= read < len(choices) - 1
            self.channel.show_value(choices[int(read or 0) + 1] if is_index else read)
        elif source is not last or part is not None or self.channel.value not in choices:
            self.channel.show_value(None)
        has_channels = len(choices) > 2
        is_splittable = image is not None and can_split(layer, axes)
        self.split_button.setVisible(is_splittable)
        self.always.setChecked(opening_choices().split_channels)
        shown = {
            "voxel": image is not None,
            "channel": has_channels,
            "names": has_channels,
            "interval": image is not None and "T" in axes,
            "": is_splittable or (part is not None and self.always.isChecked()),
        }
        for label, is_shown in shown.items():
            for part_of_row in self._rows[label]:
                part_of_row.setVisible(is_shown)

    def _lay_out(self) -> None:
        self._body, self._rows = QWidget(), dict[str, list[QWidget]]()
        grid = QGridLayout(self._body)
        grid.setContentsMargins(0, 0, 0, 4)
        grid.setSpacing(3)
        self.axes.setFixedWidth(62)
        self.unit.combo.native.setMinimumContentsLength(3)
        grid.addWidget(QLabel("axes"), 0, 0)
        grid.addWidget(self.axes, 0, 1)
        rows: list[tuple[str, list[QWidget], int, int]] = [
            ("channel", [self.channel.native], 0, 2),
            ("voxel", [*self.sizes.values(), self.unit.native], 1, 0),
            ("names", [self.names], 2, 0),
            ("interval", [self.interval, QLabel("seconds")], 3, 0),
            ("", [self.split_button, self.always], 4, 0),
        ]
        for text, parts, row, column in rows:
            line = QWidget()
            box = QHBoxLayout(line)
            box.setContentsMargins(0, 0, 0, 0)
            box.setSpacing(3)
            for part in parts:
                box.addWidget(part, int(part is not self.unit.native))
            self._rows[text] = [label := QLabel(text), line]
            grid.addWidget(label, row, column)
            grid.addWidget(line, row, column + 1, 1, 3 - column)
        grid.setColumnStretch(3, 1)
        outer = QGridLayout(self)
        outer.setContentsMargins(0, 0, 0, 0)
        outer.setSpacing(0)
        outer.addWidget(self.fold, 0, 0)
        outer.addWidget(self._body, 1, 0)

    @property
    def _image(self) -> Any:
        return self.source and self.source.image

    def _correct(self, correction: Callable[..., None], *values: Any) -> None:
        if self.source is not None:
            self._attempt(correction, self._session, self.source, *values)

    def _on_axes(self, text: str) -> None:
        self._correct(corrections.correct_axes, text)

    def _on_interval(self, text: str) -> None:
        self._correct(corrections.correct_interval, parse_value(text))

    def _on_names(self, text: str) -> None:
        names = [name.strip() for name in next(csv.reader([text], skipinitialspace=True))]
        self._correct(corrections.correct_channel_names, names or None)

    def _on_size(self, text: str) -> None:
        image, edited = self._image, cast("Field", self.sender())
        letters = spatial_axes(image.axes or "")
        sizes = dict(zip(letters, image.spacing or [1.0] * len(letters), strict=True))
        letter = next(letter for letter, field in self.sizes.items() if field is edited)
        # Pixels are square in nearly every microscope, so X follows Y, and a first size is for all.
        is_square = letter == "Y" and sizes["Y"] == sizes.get("X")
        for one in letters if image.spacing is None else "YX" if is_square else letter:
            sizes[one] = parse_value(text.replace(",", "."))
        unit = image.unit or ("µm" if image.spacing is None else None)
        self._correct(corrections.correct_voxel_size, list(sizes.values()), unit)

    def _on_unit(self, unit: str | None) -> None:
        sizes = self._image.spacing if unit else None
        self._correct(corrections.correct_voxel_size, sizes or 1, unit)

    def _on_channel(self, channel: int | str | None) -> None:
        assert self.source is not None
        node: Node = self.source
        if isinstance(self._first, Step) and self._first.declaration is Select:
            self._session.workflow.set_values(self._first, channel=channel)
            return
        if self.source.channel_of is not None:
            index, node = self.channel.choices.index(channel) - 1, file_of(self.source)
            layers = self._session.channels_of(self.source)
            node = next((s for s in layers if s.channel_of and s.channel_of.index == index), node)
            channel = None
            if node.plan is None:
                self._attempt(_refuse, "That needs a channel whose layer is closed or changed.")
                return
        if not isinstance(step := self._first, Step):
            self.chosen.emit(node)
        elif channel is None or offers_channel(step.declaration):
            self._session.workflow.edit(step, replace(step.settings, source=node, channel=channel))
        else:
            self._attempt(_refuse, f"{step.name} chooses its channels itself.")

    def _split(self) -> None:
        self._correct(corrections.split_channels)

    def _remember(self, is_always: bool) -> None:
        opening_choices().split_channels = is_always


def _refuse(reason: str) -> None:
    raise ValueError(reason)


def _joined(names: Any) -> str:
    """As in a CSV, so that a name may hold a comma."""
    quoted = ['"{}"'.format(n.replace('"', '""')) if set(n) & set(',"') else n for n in names]
    return ", ".join(quoted)
