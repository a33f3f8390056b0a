"""Runs the code of the manual's pages on the sample data, for their tests and their pictures."""

import re
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np

import napari_gpu_tools as gt
from napari_gpu_tools.gui import samples

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run_blocks(code, folder):
    """The names that the code leaves behind."""
    names = {}
    with chdir(folder):
        exec("\n".join(code), names)
    return names


def on_nuclei(page, folder):
    gt.write(folder / "nuclei.tif", gt.Image(samples.nuclei()[0][0], "ZYX"))
    return run_blocks(blocks(page, "python"), folder)


def count_nuclei(folder):
    return on_nuclei("how-to/count-nuclei.md", folder)


def deconvolve(folder):
    psf, stack = (layer[0] for layer in samples.beads())
    bead = np.random.default_rng(0).poisson(10 + 5e6 * np.pad(psf, [(2, 4), (6, 3), (4, 5)]))
    gt.write(folder / "stack.tif", gt.Image(stack, "ZYX"))
    gt.write(folder / "bead.tif", gt.Image(bead.astype(np.uint16), "ZYX"))
    return run_blocks(blocks("how-to/deconvolve.md", "python"), folder)


def process_a_folder(folder):
    page, plane = "how-to/process-a-folder.md", samples.nuclei()[0][0][16:24].max(0)
    (folder / "images").mkdir()
    for name, (y, x) in {"A1": (0, 0), "A2": (0, 96), "A3": (96, 48)}.items():
        image = gt.Image(plane[y : y + 160, x : x + 160], "YX", 0.3, unit="µm")
        gt.write(folder / "images" / f"{name}.tif", image)
    script, *afterwards = blocks(page, "python")
    _, name, *arguments = blocks(page, "sh")[0].split()
    (folder / name).write_text(script, encoding="utf-8")
    subprocess.run([sys.executable, name, *arguments], cwd=folder, check=True, timeout=600)
    return run_blocks(afterwards, folder)
