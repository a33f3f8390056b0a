"""How long a stroke, a denoiser's training and the search for nuclei take, from NumPy to NumPy.

A stroke is a training and a prediction of the whole image, which the viewer keeps on the device. It
is raced against scikit-image's features with scikit-learn's forest, and against APOC if that is
installed. A GPU gets 2048² pixels, and a CPU device 512².
"""

import argparse
import importlib.util
import json
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from inputs import blobs, sized
from timing import kernel_times, median_ms

import napari_gpu_tools as gt


def strokes_on(image):
    """Three classes on 4,000 pixels, which their brightness alone does not tell apart."""
    strokes, random = np.zeros(image.shape, np.uint8), np.random.default_rng(0)
    for y, x in random.integers(0, len(image) - 20, (200, 2)):
        values = image[y, x : x + 20] * random.lognormal(0, 0.2, 20)
        strokes[y, x : x + 20] = np.digitize(values, [0, 300, 1000])
    return strokes


def our_stroke(image, strokes):
    held = gt.to_device(image)
    return lambda: np.asarray(gt.classify(held, gt.train_classifier(held, strokes)))


def scikit_stroke(image, strokes):
    """Its features are worked out beforehand, and its forest is as large as ours."""
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier

    features, forest = multiscale_basic_features(image), RandomForestClassifier(64, n_jobs=-1)
    rows, painted = features.reshape(image.size, -1), strokes > 0
    return lambda: forest.fit(features[painted], strokes[painted]).predict(rows)


def apoc_stroke(image, strokes):
    """With its defaults: 100 trees of depth 2."""
    import apoc

    def stroke():
        with tempfile.TemporaryDirectory() as folder:
            forest = apoc.PixelClassifier(str(Path(folder, "forest.cl")))
            forest.train(apoc.PredefinedFeatureSet.medium_quick.value, strokes, image)
            return np.asarray(forest.predict(image))

    return stroke


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", type=Path, help="a JSON file for the results")
    parser.add_argument("--kernels", action="store_true", help="list the time in each kernel")
    parser.add_argument("--no-peers", action="store_true")
    options, started = parser.parse_args(), time.perf_counter()
    device, image = gt.get_device(), blobs(sized((2048, 2048), (512, 512)))
    strokes, rows = strokes_on(image), {}
    print(f"Device: {device.name}. An image of {len(image)}².")

    def measure(title, call, is_warm=False, is_ours=True):
        rows[title] = median_ms(call, gt.synchronize, is_warm)
        print(f"{title}: {rows[title]:.1f} ms", flush=True)
        if options.kernels and is_ours and not is_warm:
            with kernel_times() as (spent, launches):
                call()
            print(
                "   ", ", ".join(f"{k} {launches[k]}× {ms:.2f}" for k, ms in spent.most_common(8))
            )

    measure("stroke to picture", our_stroke(image, strokes))
    measure("segment_nuclei", partial(gt.segment_nuclei, image))
    denoiser = gt.train_denoiser(image, steps=2)  # which builds the kernels
    measure("train_denoiser", partial(gt.train_denoiser, image), is_warm=True)
    measure("denoise", partial(gt.denoise, image, denoiser))
    for name, stroke in {"sklearn": scikit_stroke, "apoc": apoc_stroke}.items():
        if importlib.util.find_spec(name) and not options.no_peers:
            measure(f"stroke to picture, {name}", stroke(image, strokes), name == "sklearn", False)
    print(f"{time.perf_counter() - started:.0f} s in all")
    if options.save:
        results = {"device": device.name, "side": len(image), "ms": rows}
        options.save.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
