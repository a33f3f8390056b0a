"""How a call is timed."""

import signal
import statistics
import time
from collections import Counter
from contextlib import contextmanager

import napari_gpu_tools as gt
from napari_gpu_tools.engine import Program, current_runtime


def median_ms(call, synchronize=lambda: None, is_warm=False, enough_seconds=0.3):
    """The median of 3 to 25 calls after a warm-up. A call of over a second is timed once."""

    def once():
        started = time.perf_counter()
        result = call()  # freed outside the timing, as it would outlive the call
        synchronize()
        seconds = time.perf_counter() - started
        del result
        return seconds

    if not is_warm:
        once()
    times = [once()]
    while times[0] < 1 and len(times) < 25 and (len(times) < 3 or sum(times) < enough_seconds):
        times.append(once())
    return statistics.median(times) * 1000


@contextmanager
def time_limit(seconds):
    """Raises TimeoutError in the block when its time is up. Windows has no such signal."""
    if not hasattr(signal, "SIGALRM"):
        yield
        return

    def expire(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


@contextmanager
def kernel_times():
    """Milliseconds and launches for each kernel, taken by waiting around every launch."""
    spent, launches, launch = Counter(), Counter(), Program.launch

    def timed(program, name, *args, **options):
        gt.synchronize()
        started = time.perf_counter()
        launch(program, name, *args, **options)
        gt.synchronize()
        spent[name] += (time.perf_counter() - started) * 1000
        launches[name] += 1

    Program.launch = timed
    current_runtime().traces.clear()  # whose launches would go past it
    try:
        yield spent, launches
    finally:
        Program.launch = launch
