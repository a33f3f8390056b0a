"""A plate of TIFF files through `run_batch`, against the plain loop that a user would write.

Each blurs, thresholds, labels and measures every file, and saves its labels and one table. The
loop neither compresses nor keeps a record. It uses CuPy and cuCIM where there is a GPU, and else
SciPy and scikit-image. Files are read from the system's cache.
"""

import argparse
import contextlib
import io
import json
import os
import shutil
import statistics
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from inputs import blobs, sized

import napari_gpu_tools as gt

SIGMA = 2
PROPERTIES = (
    "label",
    "area",
    "centroid",
    "bbox",
    "intensity_mean",
    "intensity_min",
    "intensity_max",
)


def process(image):
    labels = gt.label(gt.threshold(gt.gaussian_blur(image, sigma=SIGMA)))
    return {"labels": labels, "table": gt.measure(labels, intensity=image)}


def computing_nothing(image):
    """This leaves the time that reading, uploading, writing and recording take."""
    return _results(image.shape)


@cache
def _results(shape):
    return process(blobs(shape))


def by_run_batch(folder, out, process=process):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        gt.run_batch(process, [folder, "--out", out])


def plain_loop():
    if gt.get_device().kind == "gpu":
        import cupy
        from cucim.skimage import filters, measure
        from cupyx.scipy import ndimage

        name, upload, download = "CuPy with cuCIM", cupy.asarray, cupy.asnumpy
    else:
        from scipy import ndimage
        from skimage import filters, measure

        name, upload, download = "SciPy with scikit-image", np.asarray, np.asarray

    def loop(folder, out):
        out.mkdir()
        tables = []
        for path in sorted(folder.iterdir()):
            image = upload(tifffile.imread(path))
            blurred = ndimage.gaussian_filter(image, SIGMA, output=np.float32)
            labels = measure.label(blurred > filters.threshold_otsu(blurred))
            columns = measure.regionprops_table(labels, image, properties=PROPERTIES)
            tifffile.imwrite(out / f"{path.stem}-labels.tif", download(labels))
            columns = {column: download(values) for column, values in columns.items()}
            tables.append(pd.DataFrame({"file": path.name, **columns}))
        pd.concat(tables).to_csv(out / "results.csv", index=False)

    return name, loop


def make_plate(folder, count, size):
    """Each file is another part of one large field."""
    folder.mkdir()
    field, rng = blobs((3 * size, 3 * size)), np.random.default_rng(0)
    for number, (y, x) in enumerate(rng.integers(0, 2 * size, (count, 2))):
        tifffile.imwrite(folder / f"{number:04}.tif", field[y : y + size, x : x + size])


def check(ours, theirs):
    """A pixel at the threshold may fall either way, and so may a few objects."""
    tables = [pd.read_csv(out / "results.csv").groupby("file") for out in (ours, theirs)]
    np.testing.assert_allclose(tables[0].size(), tables[1].size(), rtol=0.02, atol=2)
    np.testing.assert_allclose(tables[0]["size"].sum(), tables[1]["area"].sum(), rtol=0.02)
    masks = [tifffile.imread(max(out.glob("*.tif"))) > 0 for out in (ours, theirs)]
    assert np.mean(masks[0] != masks[1]) < 0.005


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=sized(200, 20))
    parser.add_argument("--size", type=int, default=1024, help="each image's width and height")
    parser.add_argument("--rounds", type=int, default=3, help="after the first, shown apart")
    parser.add_argument("--folder", type=Path, help="a place on the disk to measure")
    parser.add_argument("--json", type=Path, help="a file for the results")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as temporary:
        plate = Path(temporary, "plate")
        make_plate(plate, options.files, options.size)
        name, loop = plain_loop()
        runners = {
            "run_batch": by_run_batch,
            name: loop,
            "run_batch, with results ready": partial(by_run_batch, process=computing_nothing),
        }
        outs = {key: Path(temporary, f"out{at}") for at, key in enumerate(runners)}
        times = {key: [] for key in runners}
        # Too few files to start the file processes, so that the first round pays for those alone.
        make_plate(few := Path(temporary, "few"), 3, options.size)
        for key, run in runners.items():
            run(few, outs[key])
        for _ in range(options.rounds + 1):
            for key, run in runners.items():
                shutil.rmtree(outs[key], ignore_errors=True)
                getattr(os, "sync", int)()  # so that none waits for the writes of another
                started = time.perf_counter(), time.process_time()
                run(plate, outs[key])
                times[key].append(
                    (time.perf_counter() - started[0], time.process_time() - started[1])
                )
        check(outs["run_batch"], outs[name])
        rows = {}
        for key, taken in times.items():
            wall, cpu = [
                round(statistics.median(one) * 1000) for one in zip(*taken[1:], strict=True)
            ]
            written = sum(path.stat().st_size for path in outs[key].rglob("*") if path.is_file())
            rows[key] = {"ms": wall, "first_ms": round(taken[0][0] * 1000), "cpu_ms": cpu}
            rows[key]["written_mib"] = round(written / 2**20, 1)
        objects = len(pd.read_csv(outs["run_batch"] / "results.csv"))

    about = {"device": gt.get_device().name, "cores": os.cpu_count(), "files": options.files}
    about |= {"size": options.size, "objects": objects}
    print(about, pd.DataFrame(rows).T, sep="\n")
    print(f"{rows[name]['ms'] / rows['run_batch']['ms']:.2f} times as fast as the loop")
    if options.json:
        options.json.write_text(json.dumps(about | {"rows": rows}, indent=2) + "\n")


if __name__ == "__main__":
    main()
