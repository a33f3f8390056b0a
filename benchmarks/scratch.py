"""The device memory that each filter needs besides its input and output, in float32 copies."""

import argparse
import json
from pathlib import Path

import numpy as np

import napari_gpu_tools as gt

SHAPES = ((2048, 2048), (64, 256, 256))
DTYPES = ("uint8", "uint16", "float32")
FILTERS = {
    "Gaussian, sigma 2": lambda image: gt.gaussian_blur(image, 2),
    "Gaussian, sigma 30": lambda image: gt.gaussian_blur(image, 30),
    "mean, radius 2": lambda image: gt.mean_filter(image, 2),
    "mean, radius 60": lambda image: gt.mean_filter(image, 60),
    "median, radius 1": lambda image: gt.median_filter(image, 1),
    "median, radius 20 in 2D, 5 in 3D": lambda image: gt.median_filter(
        image, 20 if image.ndim == 2 else 5
    ),
    "erode, ball radius 5": lambda image: gt.erode(image, 5),
    "erode, box radius 60": lambda image: gt.erode(image, 60, footprint="box"),
    "top-hat, ball radius 5": lambda image: gt.top_hat(image, 5),
    "top-hat, box radius 60": lambda image: gt.top_hat(image, 60, footprint="box"),
    "non-local means": lambda image: gt.non_local_means(image, patch_size=3, patch_distance=2),
    "convolve, direct": lambda image: gt.convolve(image, np.ones([3] * image.ndim)),
    "convolve, 31 wide, by FFT": lambda image: gt.convolve(image, np.ones([31] * image.ndim)),
    "local threshold, Sauvola": lambda image: gt.local_threshold(image, method="sauvola"),
}


def copies(call, image):
    gt.release_memory()
    result = call(image)
    usage = gt.usage()
    del result
    return (usage.peak - usage.in_use) / (4 * image.size)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", type=Path, help="write the results as JSON")
    options = parser.parse_args()
    results = {"device": gt.get_device().name, "copies": {name: {} for name in FILTERS}}
    print(f"Device: {results['device']}")
    for name, call in FILTERS.items():
        found = results["copies"][name]
        for shape in SHAPES:
            values = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
            for dtype in DTYPES:
                image = gt.to_device(values.astype(dtype))
                found[f"{len(shape)}D {dtype}"] = round(copies(call, image), 3)
        print(f"{name}:", ", ".join(f"{k} {v:.2f}" for k, v in found.items()), flush=True)
    if options.save:
        options.save.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
