"""The five jobs: each page's code finds what was drawn, and so do its batch and its starter."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.workflow.recording.recipe_file import load_recipe
from support import assert_same, how_tos, jobs, real_image

STARTERS = Path(gt.__file__).parent / "gui/starters"


def run_page(page, folder, **files):
    """The page's names, once its batch and its starter are seen to give what its code gives."""
    for name, image in files.items():
        gt.write(folder / f"{name}.tif", image)
    names = how_tos.run_blocks(how_tos.blocks(f"how-to/{page}.md", "python"), folder)
    stem, image = next(iter(files.items()))
    expected = names["process"](image)
    by_starter = load_recipe(STARTERS / jobs.STARTERS[page])(image)
    assert by_starter.keys() == expected.keys()
    for name, result in expected.items():
        if isinstance(result, pd.DataFrame):
            pd.testing.assert_frame_equal(by_starter[name], result, check_dtype=False)
            saved = pd.read_csv(folder / "results/results.csv")
            if "result" in saved:
                saved = saved[saved["result"] == name].reset_index(drop=True)
            pd.testing.assert_frame_equal(saved[result.columns], result, check_dtype=False)
        else:
            assert_same(by_starter[name], result)
            assert_same(gt.read(folder / f"results/{stem}-{name}.ome.tif"), result)
    return names


def test_nuclei_and_cytoplasm(tmp_path):
    names = run_page("nuclei-and-cytoplasm", tmp_path, cells=jobs.cells())
    table = names["results"]["Table"].sort_values("centroid_x")
    assert table["intensity_mean_GFP_ratio"].tolist() == pytest.approx(jobs.RATIOS, rel=0.12)
    assert names["by_ring"].sort_values("centroid_x")["intensity_mean_GFP_ratio"].tolist() == (
        pytest.approx(jobs.RATIOS, rel=0.05)
    )
    cells = gt.measure(names["results"]["Cells"]).sort_values("centroid_x")
    assert cells["centroid_x"].tolist() == pytest.approx(jobs.CENTRES, abs=2)


def test_nuclei_and_cytoplasm_of_a_real_image(tmp_path):
    image = gt.read(real_image("bbbc022_cyx.tif"))
    table = run_page("nuclei-and-cytoplasm", tmp_path, cells=image)["results"]["Table"]
    dna, *others = [table[f"intensity_mean_{name}_ratio"] for name in image.channels]
    assert 22 <= len(table) <= 26
    assert dna.min() > 2
    assert all(ratios.notna().all() for ratios in others)


@pytest.mark.parametrize("depth", [None, 15])
def test_foci(tmp_path, depth):
    names = run_page("count-foci", tmp_path, foci=jobs.foci(depth))
    table = names["results"]["Table"]
    places = gt.measure(names["results"]["Nuclei"])["centroid_x"]
    table = table.iloc[np.argsort(places)]
    assert table["count"].tolist() == jobs.FOCI
    assert table[["pearson", "manders_1", "manders_2"]].abs().le(1).all(axis=None)
    assert sorted(names["by_cell"]["count"]) == sorted([1, *filter(None, jobs.FOCI)])


def test_keep_and_colour(tmp_path):
    results = run_page("keep-and-colour", tmp_path, objects=jobs.shapes())["results"]
    assert results["Table"].sort_values("centroid_x")["centroid_x"].round().tolist() == [25, 150]
    colours = np.asarray(results["Colours"])[30, [25, 70, 115, 150]]
    assert colours == pytest.approx([1000, 0, 0, 1400], rel=0.08)


def test_tracks(tmp_path):
    results = run_page("track-nuclei", tmp_path, movie=jobs.movie())["results"]
    assert results["Counts"]["count"].tolist() == [6, 6, 6, 5, 6, 6, 6, 6]
    speeds = results["Speeds"].sort_values("mean_speed")
    assert speeds["mean_speed"].tolist() == pytest.approx([0] * 5 + [jobs.SPEED], abs=0.4)
    assert sorted(speeds["count"]) == [7] + [8] * 5


def test_tracks_of_a_real_time_lapse(tmp_path):
    image = gt.as_image(gt.read(real_image("nuclei_timelapse_tyx.tif")), axes="TYX")
    results = run_page("track-nuclei", tmp_path, movie=image)["results"]
    assert results["Counts"]["count"].between(5, 20).all()
    assert (results["Speeds"]["count"] >= 15).sum() >= 8


def test_flatten_illumination(tmp_path):
    def overlap(mask):
        mask = np.asarray(mask) > 0
        return (mask & jobs.DISCS).sum() / (mask | jobs.DISCS).sum()

    uneven, flat = jobs.shaded(2000 + 800 * jobs.DISCS), jobs.shaded(30_000)
    names = run_page("flatten-illumination", tmp_path, uneven=uneven, flat=flat)
    assert overlap(gt.threshold(names["smooth"])) < 0.4
    discs, count = ndimage.label(jobs.DISCS)
    for mask in (gt.read(tmp_path / "mask.tif"), names["even_mask"]):
        assert overlap(mask) > 0.9
        assert ndimage.label(np.asarray(mask))[1] == count
    means = ndimage.mean(np.asarray(names["even"]), discs, range(1, count + 1))
    assert means == pytest.approx(2800 * jobs.SHADING.mean(), rel=0.01)
