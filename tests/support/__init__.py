"""What the tests share. Nothing here needs napari, Qt, dask or zarr."""

import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import napari_gpu_tools as gt

BORDER_MODES = ["reflect", "nearest", "mirror", "constant", "wrap"]
ODD_SHAPES = [(1,), (67,), (1, 1), (1, 37), (41, 1), (31, 67), (1, 1, 1), (5, 1, 19), (7, 13, 37)]


def noise(shape, dtype=np.float32, seed=0):
    """Random values that span an integer dtype, or 0 to 1000 for floats."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.6
    if dtype.kind == "f":
        return (rng.random(shape) * 1000).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def blobs(shape, seed=0):
    """Bright lumps on a noisy background, as uint16 below 2048, which float16 holds exactly."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.standard_normal(shape), 2.5, mode="wrap")
    field = (field - field.mean()) / (field.std() or 1)
    return rng.poisson(np.clip(field, 0, 1) * 1200 + 200).astype(np.uint16)


def assert_close(result, reference, tolerance=1e-5):
    """Within `tolerance` of the reference's largest magnitude, with NaNs in the same places."""
    reference = np.asarray(reference, np.float64)
    assert np.shape(result) == reference.shape
    scale = np.abs(reference[np.isfinite(reference)]).max(initial=0)
    np.testing.assert_allclose(np.asarray(result), reference, rtol=0, atol=tolerance * scale)


def assert_same(result, reference):
    """Equal in shape, dtype and every value."""
    if hasattr(reference, "columns") and hasattr(result, "columns"):
        # As one array, a table of mixed dtypes holds objects, whose NaNs are never equal.
        assert list(result.columns) == list(reference.columns)
        for name in reference.columns:
            assert_same(result[name], reference[name])
        return
    np.testing.assert_array_equal(np.asarray(result), np.asarray(reference), strict=True)


@contextmanager
def memory_limit(n_bytes):
    """Work under a device memory limit, with the peak counted from here."""
    gt.release_memory()
    gt.set_memory_limit(n_bytes)
    try:
        yield
    finally:
        gt.set_memory_limit(None)


def run_python(code, *, launcher=(), **variables):
    """Run code in a fresh interpreter that has `gt` and `np`, with these environment variables."""
    paths = [str(Path(gt.__file__).parents[1]), str(Path(__file__).parents[1])]
    paths += os.environ.get("PYTHONPATH", "").split(os.pathsep)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))} | variables
    script = f"import numpy as np, napari_gpu_tools as gt\n{textwrap.dedent(code)}"
    return subprocess.run(
        [*launcher, sys.executable, "-c", script],
        env={name: value for name, value in environment.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=900,
    )


def real_image(name):
    """The path of an optional real image; the test is skipped without it."""
    folder = os.environ.get("NAPARI_GPU_TOOLS_TEST_DATA")
    if not folder:
        pytest.skip("NAPARI_GPU_TOOLS_TEST_DATA does not name a folder of real images")
    return Path(folder, name)
