"""How well the classifier, the denoiser and the model of nuclei do on real images.

The folder holds test/, with images as NAME.tif and their labels as NAME_truth.tif, and score.py,
which simulates strokes and scores objects by F1 at an IoU of 0.5.
"""

import argparse
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import tifffile
from scipy import ndimage

import napari_gpu_tools as gt

PEAK = 30  # photons


def our_forest(image, strokes):
    axes = "YXS"[: image.ndim]
    model = gt.train_classifier(image, strokes, axes=axes)
    return lambda other: gt.classify(other, model, axes=axes, probabilities=True)


def scikit_forest(image, strokes):
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier

    def features(one):
        return multiscale_basic_features(one, channel_axis=-1 if one.ndim == 3 else None)

    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0)
    forest.fit(features(image)[strokes > 0], strokes[strokes > 0])

    def predict(other):
        rows = features(other)
        return forest.predict_proba(rows.reshape(-1, rows.shape[-1])).T.reshape(-1, *rows.shape[:2])

    return predict


def classifier(score, pairs, train=our_forest):
    """Strokes on 1 % of each first image, and then three rounds of corrections on 0.25 % each."""
    for name in [name for name in pairs if name.endswith("_a")]:
        (image, truth), row = pairs[name], {}
        strokes = score.instance_strokes(truth)
        plain = corrected = train(image, strokes)
        for turn in range(3):
            predicted = corrected(image).argmax(0) + 1
            more = score.corrections(score.three_classes(truth), predicted, seed=turn)
            corrected = train(image, strokes := np.where(more, more, strokes))
        scored = {"painted": pairs[name], "unseen": pairs[name[:-1] + "b"]}
        for kind, predict in {"plain": plain, "corrected": corrected}.items():
            for seen, (one, labels) in scored.items():
                row[f"{kind}, {seen}"] = score.f1(score.instances(predict(one)), labels)
        yield name[:-2], row


def scikit(score, pairs):
    return classifier(score, pairs, scikit_forest)


def denoiser(score, pairs):
    """Shot noise is added to each first fluorescence image, which stands for the clean one."""
    for name, (image, _) in pairs.items():
        if name.startswith("fluo") and name.endswith("_a"):
            clean = image * (PEAK / image.max())
            noisy = np.random.default_rng(0).poisson(clean).astype(np.float32)
            blurs = [ndimage.gaussian_filter(noisy, sigma) for sigma in np.arange(0.4, 4, 0.05)]
            best = max(score.psnr(blur, clean) for blur in blurs)
            ours = score.psnr(gt.denoise(noisy, gt.train_denoiser(noisy)), clean)
            yield name, {"best Gaussian, dB": best, "ours": ours, "gain": ours - best}


def nuclei(score, pairs):
    for name, (image, truth) in pairs.items():
        yield name, {"F1": score.f1(gt.segment_nuclei(image), truth)}


def main():
    parts = {part.__name__: part for part in (classifier, scikit, denoiser, nuclei)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    score = SimpleNamespace(**runpy.run_path(str(options.folder / "score.py")))
    pairs = {}
    for truth in sorted(options.folder.glob("test/*_truth.tif")):
        name = truth.stem.removesuffix("_truth")
        pairs[name] = tifffile.imread(truth.with_stem(name)), tifffile.imread(truth)
    for part in options.only:
        rows = []
        for name, row in parts[part](score, pairs):
            rows.append(row)
            print(f"{part}, {name}:", "; ".join(f"{k} {v:.3f}" for k, v in row.items()), flush=True)
        means = [f"{key} {np.mean([row[key] for row in rows]):.3f}" for key in rows[0]]
        print(f"{part}, mean:", "; ".join(means))


if __name__ == "__main__":
    main()
