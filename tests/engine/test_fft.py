import numpy as np
import pytest
from scipy import signal

import napari_gpu_tools as gt
from napari_gpu_tools.engine import cache_key
from napari_gpu_tools.engine.fft.grid import Grid
from napari_gpu_tools.engine.fft.transform import MOST_SAMPLES, Fft
from support import assert_close

SHORTEST = 8192


# Each radix in the outermost and the innermost pass, and then three passes.
@pytest.mark.parametrize("multiple", [1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 112, 16 * 12])
@pytest.mark.parametrize("adjoint", [False, True])
def test_convolves_at_every_radix(multiple, adjoint):
    rng, length = np.random.default_rng(multiple), SHORTEST * multiple
    line, kernel = rng.standard_normal(length, np.float32), rng.standard_normal(length // 3)
    grid = Grid([length])
    assert grid.fft.length == length
    work = grid.place(gt.to_device(line), [0])
    grid.fft.convolve(work, grid.spectrum(kernel, cache_key(kernel)), work, adjoint)
    valid = signal.fftconvolve(line.astype(float), kernel[::-1] if adjoint else kernel, "valid")
    first = 0 if adjoint else len(kernel) - 1
    assert_close(grid.cut_out(work, [first], valid.shape), valid, 1e-6)


def test_a_large_signal_is_padded_by_little():
    for samples in np.geomspace(2e6, MOST_SAMPLES, 300).astype(int):
        assert samples <= Fft(samples).length < 1.15 * samples


def test_a_grid_that_kernels_cannot_index_fits_no_device():
    assert max(Grid([2**11, 2**10, 2**10]).scratch(1)) > 2**45
