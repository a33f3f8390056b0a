"""Is the speed general? Times the neighbours of the benchmark rows, resident, for each voxel.

Each line gives a row's own time, then each neighbour's cost for each voxel relative to it.
"""

import argparse
import json
import re
from functools import cache
from pathlib import Path

import numpy as np
from inputs import sized, volume
from timing import median_ms

import napari_gpu_tools as gt

DEPTHS = (1, 2, 3, 4, 8, 16, 32, 64)
SIDE = sized(1024, 512)
ODD_SHAPES = sized([(97, 1021, 1019), (127, 997, 1051)], [(29, 509, 503)])


def tilted(image, _):
    cos, sin = np.cos(0.3), np.sin(0.3)
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ np.array(
        [[1, 0, 0], [0, cos, -sin], [0, sin, cos]]
    )
    centre, matrix = (np.array(image.shape) - 1) / 2, np.eye(4)
    matrix[:3] = np.column_stack([turn, centre - turn @ centre])
    return gt.affine_transform(image, matrix)


def box(image, radius):
    return gt.erode(image, radius, footprint="box")


@cache
def psf(width):
    return np.exp(-((np.indices([width] * 3) - width // 2) ** 2).sum(0) / width)


# name: (call, dtype, the row's size parameter, its neighbours, larger sizes)
ROWS = {
    "Gaussian, sigma 2": (gt.gaussian_blur, "float32", 2, (1, 1.5, 2.5, 3, 4), ()),
    "Gaussian, sigma 10": (gt.gaussian_blur, "float32", 10, (6, 8, 12, 15), (30,)),
    "mean, radius 2": (gt.mean_filter, "float32", 2, (1, 3, 4), (8, 16, 32, 64, 128)),
    "median, radius 1": (gt.median_filter, "uint16", 1, (), (2,)),
    "Otsu mask": (lambda image, _: gt.threshold(image), "uint16", None, (), ()),
    "erode mask, box radius 1": (box, "bool", 1, (2, 3), (8, 16, 32, 64, 128)),
    "erode mask, ball radius 5": (gt.erode, "bool", 5, (3, 4, 6), (10,)),
    "erode, box radius 7": (box, "uint16", 7, (5, 6, 8, 10), (16, 32, 64, 128)),
    "label": (lambda image, _: gt.label(image), "bool", None, (), ()),
    "affine, order 1": (tilted, "float32", None, (), ()),
}
# Rows with inputs of their own. The last entry has their shape, and then odd ones beside it.
PLANES = [(4 * SIDE, 4 * SIDE), (4 * SIDE - 3, 4 * SIDE + 3)]
OTHER_ROWS = {
    "median, radius 3, plane": (gt.median_filter, "uint16", 3, (2, 4), (5, 6, 10), PLANES),
    "non-local means, 2D, patch 7": (
        *(lambda image, patch: gt.non_local_means(image, patch_size=patch, h=50), "float32"),
        *(7, (5, 9), (), [(2 * SIDE, 2 * SIDE), (2 * SIDE - 5, 2 * SIDE + 3)]),
    ),
    "non-local means, 3D, patch 5": (
        lambda image, patch: gt.non_local_means(image, patch_size=patch, patch_distance=5, h=50),
        *("float32", 5, (3, 7), (), sized([(64, 256, 256), (61, 251, 263)], [(9, 40, 41)] * 2)),
    ),
    "Richardson-Lucy, PSF 31³": (
        lambda image, width: gt.richardson_lucy(image, psf(width), 20),
        *("float32", 31, (21, 41), (), sized([(64, 512, 512), (61, 509, 521)], [(9, 60, 61)] * 2)),
    ),
}


def image_of(whole, shape, dtype):
    """Blobs in this shape, cut or repeated on the device."""
    if len(shape) == 2:
        image = gt.to_device(np.tile(volume()[0], (5, 5))[: shape[0], : shape[1]])
    elif shape[2] < shape[0]:  # the short axis comes last
        host = np.moveaxis(volume()[: shape[2], : shape[0], : shape[1]], 0, -1)
        image = gt.to_device(np.resize(host, shape))
    elif all(n <= most for n, most in zip(shape, whole.shape, strict=True)):
        image = whole[tuple(map(slice, shape))]
    else:
        padding = [(0, max(n - most, 0)) for n, most in zip(shape, whole.shape, strict=True)]
        image = gt.to_device(np.pad(volume(), padding, "wrap")[tuple(map(slice, shape))])
    if dtype == "bool":
        return image > 700
    return (image // 16 if dtype == "uint8" else image).astype(dtype)


def spiral(size):
    """One corridor, wound from the corner to the centre."""
    mask = np.zeros((size, size), bool)
    for ring in range(0, size // 2, 2):
        far = size - 1 - ring
        mask[ring, max(ring - 2, 0) : far + 1] = mask[ring:far, far] = True
        mask[far, ring : far + 1] = mask[ring + 2 : far, ring] = True
    return mask


def timed(call, image, size=None):
    return median_ms(lambda: call(image, size), gt.synchronize, enough_seconds=0.02)


def sweep_row(images, call, dtype, size, near, far, shapes=None):
    shape, *odd_shapes = shapes or [volume().shape, *ODD_SHAPES]
    whole, depths = images(shape, dtype), () if shapes else DEPTHS
    own_ms = timed(call, whole, size)

    def relative(image, size=size):
        return timed(call, image, size) / image.size / (own_ms / whole.size)

    other_dtypes = [] if dtype == "bool" else ["uint8", "uint16", "int32", "float32"]
    return {
        "ms": own_ms,
        "fixed ms": timed(call, images((8,) * len(shape), dtype), size),
        "size": {str(n): relative(whole, n) for n in near},
        "larger size": {str(n): relative(whole, n) for n in far},
        "shape": {"×".join(map(str, s)): relative(images(s, dtype)) for s in odd_shapes},
        "dtype": {d: relative(images(whole.shape, d)) for d in other_dtypes if d != dtype},
        "depth first": {str(n): relative(images((n, SIDE, SIDE), dtype)) for n in depths},
        "depth last": {str(n): relative(images((SIDE, SIDE, n), dtype)) for n in depths},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the rows' names")
    parser.add_argument("--save", type=Path, help="write the results as JSON")
    options = parser.parse_args()
    results = {"device": gt.get_device().name, "rows": {}}
    print(f"Device: {results['device']}")
    whole, made = gt.to_device(volume()), {}

    def images(shape, dtype):
        if (shape, dtype) not in made:
            made[shape, dtype] = image_of(whole, shape, dtype)
        return made[shape, dtype]

    for name, row in (ROWS | OTHER_ROWS).items():
        if re.search(options.only, name, re.IGNORECASE):
            found = results["rows"][name] = sweep_row(images, *row)
            print(f"{name}: {found['ms']:.2f} ms, {found['fixed ms']:.2f} ms when tiny")
            for group, costs in list(found.items())[2:]:
                if costs:
                    print(f"    {group}:", ", ".join(f"{k}: {v:.1f}" for k, v in costs.items()))

    masks = {"spiral": spiral(4 * SIDE), "blobs": np.tile(volume()[0] > 700, (4, 4))}
    label = ROWS["label"][0]
    results["label_ms"] = {name: timed(label, gt.to_device(mask)) for name, mask in masks.items()}
    print(
        f"label, {4 * SIDE}²:", ", ".join(f"{k} {v:.2f} ms" for k, v in results["label_ms"].items())
    )
    if options.save:
        options.save.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
