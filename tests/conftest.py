import gc

import pytest
from hypothesis import HealthCheck, settings

import napari_gpu_tools as gt
from napari_gpu_tools.engine.device.selection import open_runtimes
from napari_gpu_tools.execution import repeats

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Hundreds of tests collect garbage, and would each walk all of napari, torch and dask."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def device():
    """Without a device every test fails; none is skipped."""
    return gt.get_device()


@pytest.fixture(autouse=True)
def no_earlier_calls():
    """A repeat of another test's call would not run the code that this one may have patched."""
    repeats._repeats._values.clear()
    for runtime in open_runtimes():
        runtime.traces.clear()


@pytest.fixture
def clean_device():
    """A device that holds nothing left over from other tests."""
    gc.collect()
    gt.release_memory()
    assert gt.usage().in_use == 0


def pytest_terminal_summary(terminalreporter):
    name = gt.get_device().name if gt.list_devices() else "none"
    terminalreporter.write_line(f"OpenCL device: {name}")
