"""Recording the launches of a call, to make them again without the Python that chose them.

That holds for a call whose launches follow from its input's shape and dtype alone. One that moves
data to or from the host, or reads an array that is neither its input nor a table, leaves no trace.
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ..device.pacing import recorder
from ..memory.pool import Loan
from .device_array import DeviceArray


class _Array(NamedTuple):
    """An array of the call, by the serial number that its buffer had."""

    serial: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, array: DeviceArray) -> "_Array":
        return cls(_loan(array).serial, array.shape, array.dtype)


@dataclass
class _Step:
    enqueue: Callable[[list[Any]], None]
    values: list[Any]
    places: list[tuple[int, int]] = field(default_factory=list)  # in `values`, of which buffer
    made: list[tuple[int, int]] = field(default_factory=list)  # buffers, with their bytes
    tables: list[tuple[int, NDArray[np.uint8]]] = field(default_factory=list)
    freed: list[int] = field(default_factory=list)
    checks: list[tuple[_Array, NDArray[Any]]] = field(default_factory=list)  # what the host saw


class Trace:
    """What `record` found. It holds no device memory."""

    def __init__(self, source: DeviceArray) -> None:
        self._inputs = [loan.serial for loan in _loans(source)]
        self._steps: list[_Step] = []
        self._last_uses: dict[int, _Step] = {}
        self._results: list[_Array] = []
        self._note_name, self._is_whole = "", True

    @classmethod
    def record(
        cls, call: Callable[[DeviceArray], DeviceArray], source: DeviceArray
    ) -> tuple[DeviceArray, "Trace | None"]:
        """The call's result; and any trace, which serves sources with the same `signature`."""
        trace = cls(source)
        token = recorder.set(trace)
        try:
            result = call(source)
        finally:
            recorder.reset(token)
        return result, trace if trace._end_with(result) else None

    @staticmethod
    def signature(source: DeviceArray) -> tuple[Any, ...]:
        """What a call's launches may depend on, besides the shape and dtype."""
        note = _loan(source).note
        return (note[0], cast("DeviceArray", note[1]).shape) if note else ()

    def replay(self, source: DeviceArray) -> DeviceArray | None:
        """None if this source would have taken the call another way."""
        runtime, inputs = source.runtime, _loans(source)
        if len(inputs) != len(self._inputs):  # its note has just given way
            return None
        loans, seen = dict(zip(self._inputs, inputs, strict=True)), []

        def array(known: _Array) -> DeviceArray:
            return DeviceArray(known.shape, known.dtype, runtime, loans[known.serial])

        try:
            with ExitStack() as downloads:
                for step in self._steps:
                    for serial, n_bytes in step.made:
                        loans[serial] = runtime.pool.lend(n_bytes)
                    for serial, contents in step.tables:
                        loans[serial] = _loan(DeviceArray.table(contents, np.uint8))
                    values = step.values.copy()
                    for at, serial in step.places:
                        values[at] = loans[serial].buffer
                    step.enqueue(values)
                    for known, expected in step.checks:
                        seen.append((downloads.enter_context(array(known).downloading()), expected))
                    for serial in step.freed:
                        del loans[serial]
            if not all(np.array_equal(*pair) for pair in seen):
                return None
            result, *notes = map(array, self._results)
        finally:
            loans.clear()  # a traceback would keep them, through `array`
        for note in notes:
            result.note(self._note_name, note)
        return result

    # The engine calls the next three while a call is recorded.

    def launched(
        self,
        enqueue: Callable[[list[Any]], None],
        values: list[Any],
        arrays: list[tuple[int, Any, bool]],
    ) -> None:
        """`arrays` has each one's place in `values`, and whether the kernel may write to it."""
        step = _Step(enqueue, values.copy())
        for at, array, is_written in arrays:
            if (loan := array._loan) is None:
                continue
            if loan.serial not in self._last_uses and loan.serial not in self._inputs:
                if is_written:
                    step.made.append((loan.serial, array.nbytes))
                elif loan.contents is not None:
                    step.tables.append((loan.serial, np.frombuffer(loan.contents, np.uint8)))
                else:
                    self._is_whole = False
            step.values[at] = None
            step.places.append((at, loan.serial))
            self._last_uses[loan.serial] = step
        self._steps.append(step)

    def checked(self, array: DeviceArray, values: NDArray[Any]) -> None:
        """The call goes on by what the host will find in `values`."""
        known = _Array.of(array)
        if known.serial in self._last_uses:
            self._steps[-1].checks.append((known, values))
            self._last_uses[known.serial] = self._steps[-1]
        else:
            self._is_whole = False

    def transferred(self) -> None:
        self._is_whole = False

    def _end_with(self, result: DeviceArray) -> bool:
        self._results = [_Array.of(result)]
        if note := _loan(result).note:
            self._note_name = note[0]
            self._results.append(_Array.of(cast("DeviceArray", note[1])))
        kept = {known.serial for known in self._results}
        for serial, step in self._last_uses.items():
            if serial not in kept:
                step.freed.append(serial)
        made = {serial for step in self._steps for serial, _ in step.made}
        self._last_uses.clear()
        return self._is_whole and kept <= made


def _loan(array: DeviceArray) -> Loan:
    assert array._loan is not None
    return array._loan


def _loans(source: DeviceArray) -> list[Loan]:
    """Its own, and that of its note."""
    loan = _loan(source)
    note = loan.note
    return [loan, _loan(cast("DeviceArray", note[1]))] if note else [loan]
