"""Checks on data that is too large for the tests. Each prints its figures and asserts its result.

stream   zarr to zarr through blur, threshold and label, with little device and host memory
voxels   blur and labels of a volume past 2^31 voxels, right in the last plane
convolve a 10,000 x 10,000 convolution, right in the last rows
release  releasing memory returns it, as nvidia-smi sees it
"""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from inputs import blobs
from scipy import ndimage, signal

import napari_gpu_tools as gt

MIB = 2**20


def stream():
    import zarr

    gt.set_memory_limit(256 * MIB)
    slab = blobs((64, 1024, 1024))
    gt.label(gt.threshold(gt.gaussian_blur(slab[:8], 2)))  # builds the programs
    for depth in (205, 2048):  # a tenth of 4 GiB, then all of it
        with tempfile.TemporaryDirectory() as folder:

            def store(name, dtype, depth=depth, folder=folder):
                layout = {"shape": (depth, 1024, 1024), "chunks": (32, 128, 128), "dtype": dtype}
                return zarr.create_array(Path(folder, name), **layout, compressors=None)

            raw = store("raw", "uint16")
            for z in range(0, depth, 64):
                # Every other slab is flipped, so that objects run on across them.
                raw[z : z + 64] = slab[:: -1 if z % 128 else 1][: depth - z]
            gt.release_memory()
            started = time.perf_counter()
            blurred = gt.gaussian_blur(raw, 2, out=store("blurred", "float32"))
            mask = gt.threshold(blurred, out=store("mask", "bool"))
            labels = gt.label(mask, out=store("labels", "int32"))
            seconds = time.perf_counter() - started
            host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"{raw.nbytes / 2**30:.1f} GiB: {seconds:.1f} s, {seconds / depth * 1000:.0f} ms a "
                f"plane, device peak {gt.usage().peak / MIB:.0f} MiB, host peak {host:.0f} MiB"
            )
            assert_last_plane(raw[-9:], blurred[-1], mask[-1], labels[-1])
    gt.set_memory_limit(None)


def assert_last_plane(raw_end, blurred, mask, labels):
    expected = ndimage.gaussian_filter(raw_end.astype(np.float64), 2)[-1]
    assert np.abs(blurred - expected).max() <= 1e-5 * expected.max()
    assert np.array_equal(labels > 0, mask)
    pieces, count = ndimage.label(mask, np.ones((3, 3)))
    assert len(set(zip(pieces[mask], labels[mask], strict=True))) == count > 0


def voxels():
    slab = blobs((64, 1024, 1024)).copy()
    slab[-1] = 200  # no object runs on into the next copy, so the numbering is known
    copies = 33
    volume = np.tile(slab, (copies, 1, 1))[:-1]
    assert volume.size > 2**31
    blurred, labels = gt.gaussian_blur(volume, 2), gt.label(volume > 700)
    assert_last_plane(volume[-9:], blurred[-1], volume[-1] > 700, labels[-1])
    own, count = ndimage.label(slab > 700, np.ones((3, 3, 3)))
    assert np.array_equal(labels[-1], np.where(own[-2], own[-2] + (copies - 1) * count, 0))
    print(f"{volume.size:,} voxels: the last plane is right, with labels up to {labels[-1].max()}")


def convolve():
    image, kernel = blobs((10_000, 10_000)), np.random.default_rng(0).random((151, 151))
    result = gt.convolve(image, kernel)
    end = np.pad(image[-200:].astype(np.float64), 75, "symmetric")
    expected = signal.fftconvolve(end, kernel, "valid")[-100:]
    error = np.abs(result[-100:] - expected).max() / expected.max()
    assert error <= 1e-5
    print(f"10,000² with a 151² kernel: the last rows are within {error:.1e}")


def release():
    def used():
        query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
        return sum(map(int, subprocess.check_output(query).split()))

    image = blobs((64, 1024, 1024))
    gt.label(gt.threshold(gt.gaussian_blur(image[:2], 2)))
    gt.release_memory()
    before = used()
    gt.label(gt.threshold(gt.gaussian_blur(image, 2)))
    during, freed = used(), gt.release_memory() / MIB
    after = used()
    print(f"nvidia-smi: {before}, then {during}, then {after} MiB; released {freed:.0f} MiB")
    assert during - after >= 0.95 * freed > 0


if __name__ == "__main__":
    checks = {check.__name__: check for check in (stream, voxels, convolve, release)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("checks", nargs="+", choices=checks)
    names = parser.parse_args().checks
    print(f"Device: {gt.get_device().name}")
    for name in names:
        checks[name]()
