"""What a device array holds: making, copying, converting and slicing it."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ..device.pacing import recorder
from ..device.runtime import Runtime
from ..device.selection import current_runtime, pinned_to
from ..errors import DeviceError, DeviceMemoryError
from ..integers import ceil_div
from ..memory.dtypes import bits_of, check_survives_rounding, device_dtype
from ..memory.host_pool import host_array
from ..memory.pool import Loan
from ..programs.program import kernels
from . import transfer
from .foreign import refuse_masked, to_host
from .windows import Window, copy_window

_NO_BYTES = np.dtype([])  # lets NumPy check a shape without allocating it
_MOST_RECOGNISED = 4096  # bytes; a larger table is uploaded again each time


class Storage:
    """A C-ordered array in a pooled buffer. Its methods make arrays of the caller's class."""

    __slots__ = ("__weakref__", "_loan", "dtype", "runtime", "shape")

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], runtime: Runtime, loan: Loan | None
    ) -> None:
        self.shape, self.dtype, self.runtime, self._loan = shape, dtype, runtime, loan

    @classmethod
    def empty(cls, shape: int | tuple[int, ...], dtype: DTypeLike, exact: bool = False) -> Self:
        try:
            sizes, kind, n_bytes = _remembered_layout(shape, dtype, exact)
        except TypeError:  # an unhashable shape, such as a list, cannot be cached
            sizes, kind, n_bytes = _layout(shape, dtype, exact)
        runtime = current_runtime()
        return cls(sizes, kind, runtime, runtime.pool.lend(n_bytes) if n_bytes else None)

    @classmethod
    def full(cls, shape: int | tuple[int, ...], value: float, dtype: DTypeLike) -> Self:
        result = cls.empty(shape, dtype)
        bits = bits_of(result.dtype)
        pattern = np.array(value, result.dtype).view(bits)
        program = kernels("engine/copy", T=bits)
        program.launch("fill", result.size, target=result, count=result.size, value=pattern)
        return result

    @classmethod
    def to_device(cls, array: "Storage | ArrayLike") -> Self:
        if isinstance(array, cls) and array.runtime is current_runtime():
            return array
        host = to_host(array)
        device_dtype(host.dtype, "array")
        check_survives_rounding(host)
        return cls.upload(host)

    @classmethod
    def upload(cls, host: NDArray[Any]) -> Self:
        """`to_device` without the rounding check: a tile of a varying image may be constant."""
        result = cls.empty(host.shape, host.dtype)
        result.upload_run(0, host)
        return result

    @classmethod
    def upload_soon(cls, host: NDArray[Any]) -> tuple[Self, Callable[[], None]]:
        """`upload`, which a driver may finish while the caller launches kernels on the array.

        `host` must not change until the returned function has been called.
        """
        runtime, is_mask = current_runtime(), host.dtype.kind == "b"
        values = host.view(np.uint8) if is_mask else host
        if not transfer.can_upload_soon(runtime, values):
            return cls.upload(host), lambda: None
        result = cls.empty(values.shape, values.dtype)
        wait = transfer.upload_soon(runtime, result.buffer_on(runtime), values)
        return result.astype(bool) if is_mask else result, wait  # True may be stored as 255

    @classmethod
    def uploading(cls, host: NDArray[Any], channel: transfer.Channel) -> Callable[[], Self]:
        """Start `upload` on a channel. The function waits for it, and gives the array."""
        if transfer.is_worth_packing(current_runtime(), host):
            bits = cls._room_for_bits(host)
            return partial(bits._arrived, channel.submit(partial(bits._pack, host)), host.shape)
        values = cls.empty(host.shape, host.dtype)
        return partial(values._arrived, channel.submit(partial(values.upload_run, 0, host)), None)

    def _arrived(self, sent: Future[None], mask_shape: tuple[int, ...] | None) -> Self:
        sent.result()
        if mask_shape is None:
            return self
        mask = self.empty(mask_shape, bool)
        mask._unpack(self)  # here, since a channel launches nothing
        return mask

    @classmethod
    def table(cls, values: ArrayLike, dtype: DTypeLike) -> Self:
        """A read-only array of parameters that are too long for kernel arguments, such as weights.

        It is sent without waiting, or not at all if an idle buffer still holds the same bytes.
        """
        host, runtime = np.asarray(values, device_dtype(dtype, "dtype")), current_runtime()
        if not (contents := host.tobytes()):
            return cls.empty(host.shape, host.dtype)
        loan = runtime.pool.lend(len(contents), contents)
        if loan.contents is None:
            transfer.upload_table(runtime, loan.buffer, contents)
            loan.contents = contents if len(contents) <= _MOST_RECOGNISED else None
        loan.is_read_only = True
        return cls(host.shape, host.dtype, runtime, loan)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-dimensional array")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, on {self.runtime.device.name})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        self.runtime.check_usable()
        if copy is False:
            raise ValueError("A DeviceArray cannot become a NumPy array without a copy")
        host = host_array(self.shape, self.dtype)
        self.download_into(host)
        return host if dtype is None else host.astype(dtype, copy=False)

    def download_into(self, target: NDArray[Any]) -> None:
        """Fill a NumPy array of this shape, in any layout."""
        if target.shape != self.shape:
            raise ValueError(f"target must have shape {self.shape}, not {target.shape}")
        if self.size:
            transfer.download(self.runtime, self.buffer_on(self.runtime), self.dtype, target)

    @contextmanager
    def downloading(self) -> Iterator[NDArray[Any]]:
        """A small array's present values, which are there once the block ends.

        The device need not pause for the host if the block gives it more to do.
        """
        host = np.empty(self.shape, self.dtype)
        if (trace := recorder.get()) is not None:
            trace.checked(self, host)
        with transfer.downloading(self.runtime, self.buffer_on(self.runtime), host):
            yield host

    def download_run(self, first: int, shape: tuple[int, ...]) -> NDArray[Any]:
        """The elements from number `first` on, as a NumPy array of this shape."""
        host, start = host_array(shape, self.dtype), first * self.dtype.itemsize
        if host.size:
            transfer.download(self.runtime, self.buffer_on(self.runtime), self.dtype, host, start)
        return host

    def upload_run(self, first: int, host: NDArray[Any]) -> None:
        """Set the elements from number `first` on, from an array that has this device dtype."""
        if device_dtype(host.dtype) != self.dtype or not 0 <= first <= self.size - host.size:
            raise ValueError(f"{host.size} {host.dtype} values do not fit {self} at {first}")
        if host.size == self.size and transfer.is_worth_packing(self.runtime, host):
            with suppress(DeviceMemoryError):  # there may be no room for the bits
                return self._upload_mask(host)
        if host.size:
            start = first * self.dtype.itemsize
            transfer.upload(self.runtime, self.writable_buffer_on(self.runtime), host, start)
        return None

    def _upload_mask(self, mask: NDArray[np.bool_]) -> None:
        with pinned_to(self.runtime):
            bits = self._room_for_bits(mask)
            bits._pack(mask)
            self._unpack(bits)

    @classmethod
    def _room_for_bits(cls, mask: NDArray[np.bool_]) -> Self:
        return cls.empty(ceil_div(mask.size, 16), np.uint16)

    def _pack(self, mask: NDArray[np.bool_]) -> None:
        transfer.upload_bits(self.runtime, self.writable_buffer_on(self.runtime), mask)

    def _unpack(self, bits: Self) -> None:
        program = kernels("engine/copy", T=self.dtype)
        program.launch("unpack_bits", bits.size, bits=bits, count=bits.size, target=self)

    def reshape(self, *shape: int | tuple[int, ...]) -> Self:
        """The same memory in another shape."""
        try:
            sizes = _remembered_reshaped(self.shape, shape)
        except TypeError:  # as in `empty`
            sizes = _reshaped(self.shape, shape)
        return type(self)(sizes, self.dtype, self.runtime, self._loan)

    def view(self, dtype: DTypeLike) -> Self:
        """The same bits as another device dtype of the same width."""
        other = device_dtype(dtype, "dtype")
        if other != np.dtype(dtype) or other.itemsize != self.dtype.itemsize:
            raise ValueError(f"dtype must be a device dtype as wide as {self.dtype}, not {dtype}")
        return type(self)(self.shape, other, self.runtime, self._loan)

    def copy(self) -> Self:
        return self[...]

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Self:
        """Convert as NumPy does, except that every float dtype means float32."""
        wanted = device_dtype(dtype, "dtype")
        if wanted == self.dtype:
            return self.copy() if copy else self
        with pinned_to(self.runtime):
            if self.dtype == np.float64:  # kernels cannot read float64, so the host converts it
                return self.upload(np.asarray(self, wanted))
            result = self.empty(self.shape, wanted)
            program = kernels("engine/convert", FROM=self.dtype, TO=wanted)
            program.launch(
                "convert",
                self.size,
                source=self,
                target=result,
                count=self.size,
                to_bool=wanted.kind == "b",
            )
        return result

    def __getitem__(self, index: Any) -> Self:
        """A copy of the part chosen by integers, slices, None and an ellipsis."""
        return self.gathered(Window.of(self.shape, index))

    def gathered(self, window: Window) -> Self:
        """A copy of the elements that a window picks."""
        with pinned_to(self.runtime):
            result = self.empty(window.shape, self.dtype, exact=True)
            copy_window(self, window, result, Window.of(window.shape, ...))
        return result

    def __setitem__(self, index: Any, values: "Storage | ArrayLike") -> None:
        self.put(Window.of(self.shape, index), values)

    def put(self, window: Window, values: "Storage | ArrayLike") -> None:
        """Set the elements that a window picks."""
        with pinned_to(self.runtime):
            if not isinstance(values, Storage):
                refuse_masked(values)
                values = np.asarray(values, self.dtype)
            source = self.to_device(values)
            if source.dtype != self.dtype == np.float64:
                source = self.upload(np.asarray(values, np.float64).view(np.uint64))
            elif source.dtype != self.dtype:
                source = source.astype(self.dtype)
            elif self.shares_memory(source):
                source = source.copy()
            copy_window(source, Window.of(source.shape, ...).broadcast(window.shape), self, window)

    def copy_run(self, first: int, source: "Storage", start: int, count: int) -> None:
        """Set `count` elements from number `first` on, to those of `source` from `start` on."""
        copy_window(source, Window(start, (count,), (1,)), self, Window(first, (count,), (1,)))

    def shares_memory(self, other: object) -> bool:
        return isinstance(other, Storage) and self.size > 0 and other._loan is self._loan

    def buffer_on(self, runtime: Runtime) -> Any:
        """The OpenCL buffer, for work on `runtime`."""
        if runtime is not self.runtime:
            self.runtime.check_usable()
            raise DeviceError(
                f"This array is on {self.runtime.device.name}, but the work is on "
                f"{runtime.device.name}. Move it there with to_device."
            )
        return None if self._loan is None else self._loan.buffer

    def writable_buffer_on(self, runtime: Runtime) -> Any:
        if (loan := self._loan) is None or runtime is not self.runtime:
            return self.buffer_on(runtime)
        if loan.is_read_only:
            raise ValueError("This array is a table of parameters, which is read-only")
        loan.note = None
        return loan.buffer

    def note(self, name: str, value: Self) -> None:
        """Leave a by-product of these values, such as a mask's bits, to spare a step a pass."""
        if self._loan is not None:
            self.runtime.pool.attach(self._loan, name, value)

    def noted(self, name: str) -> Self | None:
        """The `note` of this name, unless the values have been written or memory was short."""
        note = None if self._loan is None else self._loan.note
        return cast("Self", note[1]) if note and note[0] == name else None


def _layout(shape: Any, dtype: Any, exact: bool) -> tuple[tuple[int, ...], np.dtype[Any], int]:
    sizes = tuple(map(int, shape)) if isinstance(shape, tuple | list) else (int(shape),)
    if sizes and min(sizes) < 0:
        raise ValueError(f"shape must have no negative lengths, not {shape!r}")
    kind = np.dtype(dtype) if exact and dtype == np.float64 else device_dtype(dtype, "dtype")
    return sizes, kind, math.prod(sizes) * kind.itemsize


def _reshaped(shape: tuple[int, ...], arguments: tuple[Any, ...]) -> Any:
    return np.empty(shape, _NO_BYTES).reshape(*arguments).shape


_remembered_layout: Any = lru_cache(maxsize=256)(_layout)
_remembered_reshaped: Any = lru_cache(maxsize=256)(_reshaped)


Array = TypeVar("Array", bound=Storage)  # for functions that return the class that they were given
