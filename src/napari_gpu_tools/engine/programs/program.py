"""Builds each variant of a kernel file once, and launches its kernels."""

import contextlib
import contextvars
import operator
import re
import struct
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from ..device.driver import opencl
from ..device.pacing import Pacer, recorder
from ..device.runtime import Runtime, add_to_total
from ..device.selection import current_runtime, group_limit, open_runtimes, traits
from ..errors import DeviceError, GroupTooLargeError
from ..integers import ceil_div
from ..memory.dtypes import C_TYPES, c_name
from .sources import Argument, Define, depends_on_group, is_slow_to_build, program_text, signatures

_WORK_PER_ITEM = 32  # about what a plain read and write cost, in arithmetic operations
_STRUCT_CODES = dict(zip(C_TYPES, "bBhHiIqQf", strict=True))
_builder = ThreadPoolExecutor(1, "gpu-tools-build")


def kernels(family: str, **defines: Define) -> "Program":
    """The file ``kernels/<family>.cl``, built for the current device with these macros.

    A dtype ``T=...`` also defines ``T_BYTES``, ``T_IS_FLOAT``, ``T_LOWEST`` and ``T_HIGHEST``.
    ``IS_CPU`` is always defined, and so is the work-group size ``GROUP`` unless it is given.
    """
    runtime = current_runtime()
    key = (family, group_limit(), *defines, *defines.values())
    program: Program | None = runtime.programs.get(key)
    if program is None:
        # Types with one C name, such as bool and uint8, share a program.
        shared = tuple([c_name(part) if isinstance(part, np.dtype) else part for part in key])
        with runtime.build_locks.setdefault(shared, threading.Lock()):
            program = runtime.programs.get(shared) or Program(runtime, family, defines)
            runtime.programs[key] = runtime.programs[shared] = program
    return program


def variants(
    family: str, macro: str, values: tuple[int, ...], **defines: Define
) -> list["Program"]:
    """A file's programs for each value of a macro, made together so that a slider makes none."""
    first = kernels(family, **defines, **{macro: values[0]})
    if not first.variants:
        first.variants = [kernels(family, **defines, **{macro: value}) for value in values]
    return first.variants


def build_meanwhile(program: Callable[[], "Program"]) -> "Program | None":
    """Start on a program while the caller builds and runs others, and return it once it is there.

    If it fails, the caller's own request for it says why. A CPU's driver builds at the launch.
    """
    started = current_runtime().started_builds
    if program not in started and not traits().is_cpu:
        with contextlib.suppress(RuntimeError):  # Python is exiting
            started[program] = _builder.submit(contextvars.copy_context().run, program)
    build = started.get(program)
    return build.result() if build and build.done() and not build.exception() else None


def build_ahead() -> None:
    """Build in the background the kernels that other values of the same calls would launch."""

    def build_next(runtime: Runtime) -> None:
        with contextlib.suppress(IndexError, DeviceError):  # a launch will report a failed build
            runtime.later_builds.popleft()()
        go_on(runtime)

    def go_on(runtime: Runtime) -> None:
        # One at a time, so that Python's exit waits for one build at most.
        if runtime.later_builds:
            with contextlib.suppress(RuntimeError):
                _builder.submit(build_next, runtime)

    for runtime in open_runtimes():
        go_on(runtime)


class Program:
    """One variant of a kernel file.

    A GPU's compiler takes seconds over a file that defines ``SLOW_TO_BUILD``, so there each kernel
    is built when it is first launched, or by `build_ahead`. A CPU's does that by itself.
    """

    def __init__(self, runtime: Runtime, family: str, defines: dict[str, Define]) -> None:
        self.runtime, self.family = runtime, family
        self.defines = {"IS_CPU": runtime.traits.is_cpu, "GROUP": traits().group} | defines
        self.group = int(str(self.defines["GROUP"]))
        self.launched: dict[str, _Kernel] = {}
        self.variants: list[Program] = []
        self._is_split = is_slow_to_build(family) and not runtime.traits.is_cpu
        self._built: dict[str | None, Any] = {}
        self._build_locks: dict[str | None, threading.Lock] = {}
        if self._is_split:
            runtime.later_builds.extend(partial(self.built_with, n) for n in signatures(family))
        else:
            self.built_with(None)
        add_to_total("programs_built")

    def built_with(self, kernel: str | None) -> Any:
        """The OpenCL program that holds this kernel."""
        part = kernel if self._is_split else None
        with self._build_locks.setdefault(part, threading.Lock()):
            if part not in self._built:
                text = program_text(self.family, self.defines, part)
                self._built[part] = _build(self.runtime, self.family, text)
        return self._built[part]

    def launch(
        self, name: str, items: int, /, *, work: float | None = None, **arguments: Any
    ) -> None:
        """Queue a kernel on a 1D grid of `items`, rounded up to whole work-groups.

        Parameters
        ----------
        arguments
            By their names in the kernel. A `DeviceArray` or None for a pointer, a number for a
            scalar, and a sequence for a vector such as ``int4``, which is filled up with zeros.
        work
            Roughly the arithmetic operations of one work-item, if more than a few dozen.
            Long launches are cut into slices by it.
        """
        if items > 0:
            kernel = self.launched.get(name) or self.launched.setdefault(name, self._kernel(name))
            kernel.launch(items, arguments, items * (work or _WORK_PER_ITEM))

    def _kernel(self, name: str) -> "_Kernel":
        """A kernel's own work-group limit can be below the device's, and is known once built."""
        cl, runtime = opencl(), self.runtime
        handle = runtime.call(cl.Kernel, self.built_with(name), name)
        query = cl.kernel_work_group_info.WORK_GROUP_SIZE
        limit = runtime.call(handle.get_work_group_info, query, runtime.device.handle)
        if limit >= self.group:
            return _Kernel(self, name, handle)
        group = 1 << (limit.bit_length() - 1)
        if not depends_on_group(self.family):
            return kernels(self.family, **self.defines | {"GROUP": group})._kernel(name)
        # The caller has laid its grid out for this group size, and must start again.
        error = GroupTooLargeError(
            f"{runtime.device.name} runs the kernel {name} in work-groups of at most {limit} "
            f"items, but it needs {self.group}."
        )
        error.limit = group
        raise error


class _Kernel:
    def __init__(self, program: Program, name: str, handle: Any) -> None:
        self._runtime, self._group, self._kernel = program.runtime, program.group, handle
        self._lock = threading.Lock()  # a kernel object holds its arguments until it is queued
        self._pacer = Pacer(self._runtime)
        signature = signatures(program.family)[name]
        self._name, self._names = name, [argument.name for argument in signature[1:]]
        pick = operator.itemgetter(*self._names)
        self._in_order = pick if len(self._names) > 1 else lambda arguments: (pick(arguments),)
        self._pointers: list[tuple[int, bool]] = []  # a place, and whether the kernel writes there
        self._scalars: list[tuple[int, type]] = []
        self._vectors: list[tuple[int, list[Callable[..., bytes]]]] = []  # a packer for each length
        dtypes = [self._note(*placed, program.defines) for placed in enumerate(signature[1:])]
        self._kernel.set_scalar_arg_dtypes([C_TYPES[str(signature[0].c_type)], *dtypes])

    def launch(self, items: int, arguments: dict[str, Any], work: float) -> None:
        runtime = self._runtime
        try:
            values = list(self._in_order(arguments))
        except KeyError:
            values = []
        if not len(values) == len(arguments) > 0:
            raise TypeError(f"The kernel {self._name} takes {self._names}, not {list(arguments)}")
        # Plain loops, since a function call for each argument shows in the time of small kernels.
        for at, is_written in self._pointers:
            if (array := values[at]) is not None:
                values[at] = (array.writable_buffer_on if is_written else array.buffer_on)(runtime)
        for at, number in self._scalars:
            values[at] = number(values[at])
        for at, packers in self._vectors:
            values[at] = packers[len(values[at])](*values[at])
        groups = ceil_div(items, self._group)
        if (trace := recorder.get()) is not None:
            given = self._in_order(arguments)
            arrays = [
                (at, given[at], writes) for at, writes in self._pointers if given[at] is not None
            ]
            trace.launched(partial(self.enqueue, groups, work), values, arrays)
        self.enqueue(groups, work, values)

    def enqueue(self, all_groups: int, work: float, values: list[Any]) -> None:
        runtime, group = self._runtime, self._group

        def enqueue(first: int, groups: int) -> None:
            with self._lock:
                runtime.call(
                    self._kernel, runtime.queue, (groups * group,), (group,), first, *values
                )

        self._pacer.run(enqueue, all_groups, work)

    def _note(
        self, at: int, argument: Argument, defines: dict[str, Define]
    ) -> np.dtype[Any] | None:
        """List how to convert the argument at this place, and say how pyopencl is to pack it."""
        type_name = argument.c_type
        if argument.is_written or type_name is None:
            self._pointers.append((at, argument.is_written))
            return None
        if isinstance(macro := defines.get(type_name), np.dtype):
            type_name = c_name(macro)
        base, lanes = re.findall(r"([a-z]+)(\d*)", type_name)[0]
        if not lanes:
            self._scalars.append((at, float if base == "float" else int))
            return C_TYPES[base]
        count, size, code = int(lanes), C_TYPES[base].itemsize, _STRUCT_CODES[base]
        formats = [f"={n}{code}{(count - n) * size}x" for n in range(count + 1)]
        self._vectors.append((at, [struct.Struct(text).pack for text in formats]))
        return np.dtype(f"V{count * size}")


def _build(runtime: Runtime, family: str, text: str) -> Any:
    cl = opencl()
    runtime.check_usable()
    # NVIDIA's compiler chats on every build. catch_warnings would not be safe among threads.
    warnings.filterwarnings("ignore", category=cl.CompilerWarning)
    try:
        return cl.Program(runtime.context, text).build(["-cl-std=CL1.2", "-w"])
    except cl.Error as error:
        raise DeviceError(
            f"{family}.cl failed to build on {runtime.device.name}. The build log:\n{error}"
        ) from error
