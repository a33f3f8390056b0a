"""Numeric tables become the same text as Python's csv module makes of them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from napari_gpu_tools.batch import csv_text
from napari_gpu_tools.batch.decimals import csv_lines
from support.batches import fill, rows, run

AT_EXIT = """
import sys, threading
import pandas as pd
from pathlib import Path
from napari_gpu_tools.batch.csv_text import Section, write_sections
from napari_gpu_tools.batch.tables import from_pandas

section = Section(["a"], from_pandas(pd.DataFrame({"x": [0.5]}), []).rows, (0,), [])

def write():
    threading.main_thread().join()
    write_sections(Path(sys.argv[1]), ["file", "x"], [section])

threading.Thread(target=write).start()
"""


def floats(count):
    rng = np.random.default_rng(0)
    steps = np.concatenate([10.0 ** np.arange(-6, 19), 2.0 ** np.arange(-12, 60)])
    return np.concatenate(
        [
            10 ** rng.uniform(-3, 16, count),
            -rng.integers(0, 10**6, count) / rng.integers(1, 1000, count),
            rng.integers(0, 10**9, count) / 10.0 ** rng.integers(0, 12, count),
            rng.integers(0, 2**53, count) / 2.0 ** rng.integers(0, 12, count),  # with ties
            (rng.random(count) * 300).astype(np.float32),
            rng.integers(0, 0x7FF << 52, count // 10).view(float),
            *[steps, np.nextafter(steps, 0), np.nextafter(steps, np.inf)],
            [0.0, -0.0, np.inf, -np.inf, 5e-324, -2.2250738585072014e-308],
        ]
    )


def test_floats_have_the_digits_of_repr():
    values = floats(10_000)
    lines = csv_lines([(values, "f")], len(values)).tobytes().decode().split()
    assert lines == [f",{value!r}" for value in values.tolist()]


@pytest.mark.parametrize("cells", [7, 2**17])
def test_tables_of_all_kinds_keep_their_values_and_order(folder, out, monkeypatch, cells):
    tables = {
        "plain": pd.DataFrame({"n": [0, -10_000, 2**53 - 1], "x": [np.nan, 1e-7, 0.1]}),
        "other": pd.DataFrame({"x": np.float32([0.1, 2]), "is": [True, False]}),
        "text": pd.DataFrame({"name": ["=a\nb"], "x": [1 / 3]}),
        "long": pd.DataFrame({"n": [2**53 + 1, -(2**63)]}),
        "empty": pd.DataFrame({"n": np.zeros(0, int)}),
        "again": pd.DataFrame({"n": np.uint8([255]), "x": [-2.5]}),
    }
    names = ["-a.tif", "b, µ.tif"]
    fill(folder, *names)
    monkeypatch.setattr(csv_text, "_CELLS_AT_ONCE", cells)
    assert run(lambda image: tables, folder, "--out", out) == 0
    expected = [["file", "result", "n", "x", "is", "name"]]
    for file in names:
        for name, table in tables.items():
            for row in table.astype(object).where(table.notna(), None).to_dict("records"):
                expected.append([file, name, *map(row.get, expected[0][2:])])
    csv_text.write_csv(out / "expected.csv", expected)
    assert (out / "results.csv").read_bytes() == (out / "expected.csv").read_bytes()


def test_results_that_process_fills_again_keep_each_files_values(folder, out):
    table, images = pd.DataFrame({"top": [0.0]}), fill(folder, *[f"{n}.tif" for n in range(4)])

    def process(image):
        table.iloc[0, 0] = np.asarray(image).max()
        return {"table": table}

    assert run(process, folder, "--out", out) == 0
    assert [float(row["top"]) for row in rows(out)] == [data.max() for data in images.values()]


def test_a_table_is_written_while_python_exits(tmp_path):
    subprocess.run([sys.executable, "-c", AT_EXIT, tmp_path / "a.csv"], check=True)
    assert rows(tmp_path, "a.csv") == [{"file": "a", "x": "0.5"}]
