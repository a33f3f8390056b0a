"""What many small frames cost, beside the same voxels taken as one volume."""

import argparse
import json
from pathlib import Path

import inputs
import numpy as np
from timing import median_ms

import napari_gpu_tools as gt

IN_PLANE = (0, 1, 1)  # so that the volume's filters do the same arithmetic


def size(n, axes):
    return n if axes == "TYX" else tuple(n * np.array(IN_PLANE))


def chain(image, axes):
    mask = gt.threshold(gt.gaussian_blur(image, size(2, axes), axes=axes), axes=axes)
    return gt.measure(gt.label(mask, axes=axes), image, axes=axes)


def calls(image):
    """Each takes the axes."""
    resident = gt.to_device(image)
    blurred = gt.gaussian_blur(resident, 2, axes="TYX")
    mask = gt.threshold(blurred, axes="TYX")
    labels = gt.label(mask, axes="TYX")
    return {
        "blur, Otsu, label, measure: from NumPy": lambda a: chain(gt.to_device(image), a),
        "blur, Otsu, label, measure": lambda a: chain(resident, a),
        "blur 2": lambda a: gt.gaussian_blur(resident, size(2, a), axes=a),
        "mean, radius 2": lambda a: gt.mean_filter(resident, size(2, a), axes=a),
        "median, radius 1": lambda a: gt.median_filter(resident, size(1, a), axes=a),
        "erode, radius 2": lambda a: gt.erode(resident, size(2, a), axes=a),
        "Otsu, float32": lambda a: gt.threshold(blurred, axes=a),
        "Otsu, uint16": lambda a: gt.threshold(resident, axes=a),
        "local threshold, radius 7": lambda a: gt.local_threshold(resident, size(7, a), axes=a),
        "label": lambda a: gt.label(mask, axes=a),
        "fill holes": lambda a: gt.fill_holes(mask, axes=a),
        "filter labels": lambda a: gt.filter_labels(labels, min_size=20, axes=a),
        "distance": lambda a: gt.distance_transform(mask, axes=a),
        "split": lambda a: gt.split_touching(mask, axes=a),
        "measure": lambda a: gt.measure(labels, resident, axes=a),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", type=Path, help="a JSON file for the results")
    options = parser.parse_args()
    image, device = inputs.frames(), gt.get_device().name
    objects = {axes: len(chain(image, axes)) for axes in ("TYX", "ZYX")}
    print(f"Device: {device}. Shape {image.shape}, objects {objects}")
    rows = {}
    for name, call in calls(image).items():
        rows[name] = [median_ms(lambda a=a, f=call: f(a), gt.synchronize) for a in ("TYX", "ZYX")]
        frames, volume = rows[name]
        print(f"{name}: {frames:.2f} ms, as one volume {volume:.2f} ({frames / volume:.1f}×)")
    if options.save:
        results = {"device": device, "shape": image.shape, "objects": objects, "ms": rows}
        options.save.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
