"""A pool of device buffers that never holds more than its limit."""

import itertools
import threading
import weakref
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, Protocol, TypeVar, cast

from ..errors import DeviceMemoryError, format_bytes
from ..integers import ceil_div

_SMALLEST_BUFFER = 256
_SMALL_BUFFER = 4096
# Oversized loans may waste this share of the limit; planning leaves room for it.
_SLACK_SHARE = 1 / 16
_PLANNED_SHARE = 0.9
# The cache may grow to this many times the peak use, or to the floor if that is more.
_CACHE_PER_PEAK = 4
_CACHE_FLOOR = 512 * 2**20
_MOST_KEPT = 16
_MOST_NOTES = 4  # they serve the next step of a chain, so old ones are of no use

_serials = itertools.count()
_lending_exactly = ContextVar("lending exactly", default=False)


@contextmanager
def lending_exactly() -> Iterator[None]:
    """Lend this thread no oversized buffers. Work that repeats then allocates only once."""
    token = _lending_exactly.set(True)
    try:
        yield
    finally:
        _lending_exactly.reset(token)


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


Kept = TypeVar("Kept", bound=Sized)
_Idle = tuple[int, Any, bytes | None]  # size, buffer, contents


class Loan:
    """A buffer that goes back to its pool when the last reference to it dies.

    A borrower that will not change the buffer may note its `contents`. A later request for the same
    bytes then gets this buffer back, and needs no upload. A `note` is something that follows from
    the buffer's values, and lasts until they are written or its memory is needed.
    """

    __slots__ = (
        "__weakref__",
        "_returns",
        "buffer",
        "contents",
        "is_read_only",
        "note",
        "serial",
        "size",
        "slack",
    )

    def __init__(self, buffer: Any, size: int, slack: int, returns: deque[Any]) -> None:
        self.buffer, self.size, self.slack, self._returns = buffer, size, slack, returns
        self.contents: bytes | None = None
        self.is_read_only, self.serial = False, next(_serials)
        self.note: tuple[str, Sized] | None = None

    def __del__(self) -> None:
        # The collector can run this while the pool's lock is held, so it takes no lock.
        self._returns.append(((self.size, self.buffer, self.contents), self.slack))


class Pool:
    """Lends buffers, and keeps results that are slow to recompute, such as PSF spectra.

    All device work goes through one in-order queue, so a returned buffer can be lent again at
    once, even while launches that use it are still waiting.
    """

    def __init__(
        self, create: Callable[[int], Any], finish: Callable[[], None], limit: int, largest: int
    ) -> None:
        self._create, self._finish = create, finish
        self.limit = limit
        self.largest = largest - largest % _SMALLEST_BUFFER  # kernels read whole vectors
        self._lock = threading.RLock()
        self._returns: deque[tuple[_Idle, int]] = deque()
        self._idle: list[_Idle] = []  # the longest idle first
        self._kept: OrderedDict[Hashable, Sized] = OrderedDict()
        self._noted: deque[weakref.ref[Loan]] = deque()  # the oldest first
        self._lent = self._idle_bytes = self._slack = self._peak = 0

    def lend(self, n_bytes: int, contents: bytes | None = None) -> Loan:
        """A buffer of at least `n_bytes`; if there is one, an idle one with these `contents`."""
        if n_bytes > self.largest:
            raise DeviceMemoryError(
                f"An array of {format_bytes(n_bytes)} is larger than the device's largest "
                f"buffer, {format_bytes(self.largest)}."
            )
        wanted = min(rounded_size(n_bytes), self.largest)
        with self._lock:
            if self._returns:
                self._collect_returns()
            idle = self._take_idle(wanted, contents)
            size, buffer, held = idle or (wanted, self._allocate(wanted), None)
            self._lent += size
            self._slack += size - wanted
            if self._lent > self._peak:
                self._peak = self._lent
            loan = Loan(buffer, size, size - wanted, self._returns)
        if held == contents:
            loan.contents = held
        return loan

    def keep(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """The value kept under `key`, made if missing. It is dropped when memory runs short."""
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return cast("Kept", self._kept[key])
        # No oversized buffers are lent for it, so that `counts` can go by its `nbytes`.
        with lending_exactly():
            value = make()
        with self._lock:
            self._kept[key] = value
            if len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        return value

    def attach(self, loan: Loan, name: str, value: Sized) -> None:
        """Give a loan a note, which counts as cached."""
        with self._lock:
            loan.note = name, value
            self._noted.append(weakref.ref(loan))
            if len(self._noted) > _MOST_NOTES:
                self._drop_note()

    def counts(self) -> tuple[int, int, int]:
        """Bytes in use, cached, and in use at the peak."""
        with self._lock:
            self._collect_returns()
            notes = [note[1] for held in self._noted if (loan := held()) and (note := loan.note)]
            kept = sum([rounded_size(value.nbytes) for value in [*self._kept.values(), *notes]])
            return max(self._lent - kept, 0), self._idle_bytes + min(kept, self._lent), self._peak

    def available(self) -> int:
        """The bytes that a plan can count on."""
        return max(int(self.limit * _PLANNED_SHARE) - self.counts()[0], 0)

    def set_limit(self, limit: int) -> None:
        with self._lock:
            self.limit = limit
            self._collect_returns()
            self._shrink_to(limit)

    def release(self) -> int:
        """Free all that is not lent out, reset the peak, and return the bytes freed."""
        with self._lock:
            held = self._lent + self._idle_bytes
            self._collect_returns()
            self._shrink_to(0)
            self._peak = self._lent
            return held - self._lent

    def _collect_returns(self) -> None:
        while self._returns:
            idle, slack = self._returns.popleft()
            self._lent -= idle[0]
            self._slack -= slack
            self._idle_bytes += idle[0]
            self._idle.append(idle)

    def _take_idle(self, wanted: int, contents: bytes | None) -> _Idle | None:
        index = len(self._idle)
        for size, _, held in reversed(self._idle):
            index -= 1
            if size == wanted and held == contents:
                break
        else:
            index = self._best_fit(wanted)
        if index < 0:
            return None
        self._idle_bytes -= self._idle[index][0]
        return self._idle.pop(index)

    def _best_fit(self, wanted: int) -> int:
        """The index of the smallest idle buffer of up to twice the size; -1 if there is none.

        Allowing larger ones lets a slider change a tile's size without allocating each time.
        """
        spare = max(int(self.limit * _SLACK_SHARE) - self._slack, 0)
        if _lending_exactly.get():
            spare = 0
        best, too_large = -1, wanted + min(wanted, spare) + 1
        for index, (size, _, _) in enumerate(self._idle):
            if wanted <= size < too_large:
                best, too_large = index, size
        return best

    def _allocate(self, size: int) -> Any:
        modest = max(_CACHE_FLOOR, _CACHE_PER_PEAK * max(self._peak, self._lent + size))
        self._shrink_to(min(self.limit, modest) - size)
        if self._lent + size > self.limit:
            raise DeviceMemoryError(
                f"{format_bytes(size)} more is needed, with {format_bytes(self._lent)} in use and "
                f"a limit of {format_bytes(self.limit)}. Delete device arrays, raise the limit, "
                "or pass a NumPy array, which is processed in tiles."
            )
        try:
            return self._create(size)
        except DeviceMemoryError:  # another program may hold the rest of the card
            self._shrink_to(0)
            return self._create(size)

    def _shrink_to(self, total: int) -> None:
        def is_over() -> bool:
            is_reducible = self._idle or self._noted or self._kept
            return self._lent + self._idle_bytes > total and bool(is_reducible)

        if is_over():
            self._finish()  # the driver frees a buffer only once its launches are over
        while is_over():
            if self._idle:
                self._idle_bytes -= self._idle.pop(0)[0]
            elif self._noted:
                self._drop_note()
            else:
                self._kept.popitem(last=False)
            self._collect_returns()

    def _drop_note(self) -> None:
        if (loan := self._noted.popleft()()) is not None:
            loan.note = None


@lru_cache(maxsize=256)
def rounded_size(n_bytes: int) -> int:
    """The size of the buffer for `n_bytes`: a power of two if small, else at most 3 % more."""
    if n_bytes <= _SMALL_BUFFER:
        return max(_SMALLEST_BUFFER, 1 << (n_bytes - 1).bit_length())
    step = 1 << (n_bytes.bit_length() - 6)
    return ceil_div(n_bytes, step) * step
