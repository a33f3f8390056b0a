"""Host and device memory over a batch of many small files. Both should level off at once."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import napari_gpu_tools as gt


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--size", type=int, default=256, help="each image's width and height")
    options = parser.parse_args()
    samples = []

    def process(image):
        device = gt.usage()
        host = psutil.Process().memory_info().rss
        samples.append((time.perf_counter(), host, device.in_use + device.cached))
        blurred = gt.gaussian_blur(image, sigma=3)
        return {"labels": gt.label(gt.threshold(blurred)), "level": gt.threshold_value(blurred)}

    with tempfile.TemporaryDirectory() as folder:
        rng = np.random.default_rng(0)
        for number in range(options.files):
            pixels = rng.integers(0, 4096, (options.size, options.size), np.uint16)
            gt.write(Path(folder, f"{number}.tif"), pixels)
        gt.run_batch(process, [folder, "--out", Path(folder, "results")])

    print(f"{gt.get_device().name}\n file  seconds  host MiB  device MiB")
    for index in np.linspace(0, len(samples) - 1, 11).astype(int)[1:]:
        now, host, device = samples[index]
        print(
            f"{index + 1:5} {now - samples[0][0]:8.1f} {host / 2**20:9.1f} {device / 2**20:11.1f}"
        )


if __name__ == "__main__":
    main()
