"""Many frames in one launch: the same bits as frame by frame, with no work for each frame."""

from collections import Counter
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from skimage.filters import threshold_otsu

import napari_gpu_tools as gt
from napari_gpu_tools.engine import Program
from napari_gpu_tools.engine.array import transfer
from napari_gpu_tools.execution import DECLARATIONS, Run
from napari_gpu_tools.execution.tiling import planning
from support import assert_same, blobs, memory_limit, noise
from support.cases import all_cases

CASES = [case for case in all_cases() if DECLARATIONS[case.operation].takes_runs]
every_case = pytest.mark.parametrize("case", CASES, ids=str)
METHODS = ["otsu", "yen", "isodata", "triangle", "li", "mean"]


def frames_of(case, count):
    return np.stack([case.tiny_image(seed) for seed in range(count)])


def axes_of(frames):
    return "T" + "ZYX"[1 - frames.ndim :]


def assert_like_frame_by_frame(function, frames, axes=None):
    axes = axes or axes_of(frames)
    result, each = function(frames, axes=axes), list(map(function, frames))
    if isinstance(result, pd.DataFrame):
        expected = pd.concat(dict(enumerate(each)), names=[axes[0].lower()]).reset_index(0)
        if "track" in result:  # they are numbered through the whole table
            earlier = np.cumsum([0, *[table.track.nunique() for table in each]])[expected.p]
            for column in ("track", "parent_track"):
                expected[column] += earlier * (expected[column] > 0)
        pd.testing.assert_frame_equal(result, expected.reset_index(drop=True), check_exact=True)
    else:
        assert_same(result, np.array(each))


@contextmanager
def counted(monkeypatch):
    counts = Counter()

    def counting(name, function):
        return lambda *args, **options: (counts.update([name]), function(*args, **options))[1]

    with monkeypatch.context() as patch:
        patch.setattr(Program, "launch", counting("launches", Program.launch))
        patch.setattr(transfer, "download", counting("waits", transfer.download))
        yield counts


def test_the_everyday_operations_take_runs():
    names = """gaussian_blur mean_filter median_filter erode dilate opening closing top_hat
        erode_labels threshold threshold_value local_threshold label fill_holes filter_labels
        distance_transform expand_labels split_touching measure combine"""
    assert set(names.split()) <= {case.operation for case in CASES}


@every_case
def test_a_run_has_the_bits_of_its_frames(case):
    frames = frames_of(case, 5)
    frames[2], frames[4] = 0, frames[3]  # a blank frame, and ids that repeat
    assert_like_frame_by_frame(case, frames, case.apart[0] + case.axes)


@every_case
@pytest.mark.parametrize("kind", ["numpy", "device", "dask"])
def test_more_frames_need_no_more_launches_or_waits(case, kind, monkeypatch):
    def convert(frames):
        if kind == "dask":
            return pytest.importorskip("dask.array").from_array(frames, (1, *frames.shape[1:]))
        return gt.to_device(frames) if kind == "device" else frames

    found = []
    for repeats in (3, 12):
        frames = np.concatenate([frames_of(case, 2)] * repeats)
        if "T" in case.axes and case.makes_pixels:  # a scene that changes may end a run early
            frames = np.stack([case.tiny_image()[0]] * (repeats // 2 + 2))
        image, values = convert(frames), case.values_for(frames)
        with counted(monkeypatch) as counts:
            result = getattr(gt, case.operation)(image, **values, axes=axes_of(frames))
            result = np.asarray(result[0] if isinstance(result, tuple) else result)
        found.append(counts)
        assert_same(result, case(frames, axes=axes_of(frames)))
    assert found[1]["waits"] == found[0]["waits"]
    assert found[1]["launches"] <= 1.5 * found[0]["launches"] + 4  # larger sizes may change method


@pytest.mark.parametrize(
    "shape", [(1,), (3,), (1, 1), (3, 1), (5, 7), (1, 1, 1), (2, 3, 5), (3, 1, 2)]
)
@pytest.mark.parametrize(
    "function",
    [
        lambda a, **k: gt.gaussian_blur(a, 2, mode="constant", cval=9, **k),
        lambda a, **k: gt.mean_filter(a, 2, mode="wrap", **k),
        lambda a, **k: gt.median_filter(a, 1, mode="constant", **k),
        lambda a, **k: gt.top_hat(a, 2, **k),
        lambda a, **k: gt.closing(a > 30000, 1, **k),
        lambda a, **k: gt.threshold(a, **k),
        lambda a, **k: gt.local_threshold(a, 1, method="sauvola", **k),
        lambda a, **k: gt.label(a > 20000, **k),
        lambda a, **k: gt.fill_holes(a > 20000, **k),
        lambda a, **k: gt.filter_labels(a // 20000, min_size=2, **k),
        lambda a, **k: gt.filter_labels(a > 40000, exclude_border=True, **k),
        lambda a, **k: gt.distance_transform(a > 9000, **k),
        lambda a, **k: gt.expand_labels(a * (a > 50000), 2, **k),
        lambda a, **k: gt.split_touching(a > 20000, 1, **k),
        lambda a, **k: gt.measure(a // 20000, a, **k),
    ],
)
def test_frames_smaller_than_a_word_or_a_vector(function, shape):
    assert_like_frame_by_frame(function, noise((23, *shape), np.uint16))


def test_stacks_deeper_than_a_word_of_sites():
    mask = noise((3, 70, 6, 5), np.uint8) > 3
    assert_like_frame_by_frame(gt.distance_transform, mask)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "uint32", "int64", "float32"])
def test_each_frame_has_its_own_threshold_whatever_the_others_hold(method, dtype):
    frames = np.stack([blobs((21, 23), seed) for seed in range(20)]).astype(dtype)
    frames[1], frames[2] = 1, noise((21, 23), dtype)
    if dtype == "float32":
        frames[3], frames[4, 5, 5], frames[5] = np.nan, np.inf, frames[5] * 1e20
        frames[6] = 1 + (frames[6] > 600) * 2.0**-22
    if dtype == "int64":
        frames[3] += 2**60
    assert_like_frame_by_frame(lambda a, **k: gt.threshold(a, method, **k), frames)
    levels = gt.threshold_value(frames, method, axes="TYX")
    assert_same(levels, np.array([gt.threshold_value(frame, method) for frame in frames]))


def test_sauvola_on_frames_of_very_different_brightness():
    frames = np.stack(
        [blobs((20, 30), seed) * 10.0**power for seed, power in enumerate((-20, 0, 20))]
    )
    assert_like_frame_by_frame(
        lambda a, **k: gt.local_threshold(a, 3, method="sauvola", **k), frames
    )


def test_more_objects_than_one_table_holds():
    labels = np.tile(np.arange(1, 601).reshape(20, 30), (7, 1, 1))
    labels[:, :5] //= 2
    assert_like_frame_by_frame(gt.measure, labels)
    assert_like_frame_by_frame(lambda a, **k: gt.filter_labels(a, min_size=2, **k), labels)


@pytest.mark.usefixtures("clean_device")
@every_case
def test_runs_shorten_to_fit_the_memory(case):
    frames = np.concatenate([frames_of(case, 3)] * 40)
    whole = case(frames, axes=axes_of(frames))
    with memory_limit(max(gt.usage().peak // 5, 400_000)):
        assert_same(case(frames, axes=axes_of(frames)), whole)


@pytest.mark.parametrize("axes", ["TCYX", "CYTX", "YXCT"])
@pytest.mark.parametrize("most", [2, 4, 7])
def test_runs_that_end_in_the_middle_of_an_axis(axes, most, monkeypatch):
    def chain(image):
        labels = gt.label(gt.threshold(gt.gaussian_blur(image, 1)))
        return labels, gt.measure(labels, image)

    data = blobs((5, 3, 20, 21)).transpose(["TCYX".index(letter) for letter in axes])
    labels, table = chain(gt.Image(data, axes))
    for kind in planning.MOST_RUN_VOXELS:
        monkeypatch.setitem(planning.MOST_RUN_VOXELS, kind, most * 20 * 21)
    for array in (data, gt.to_device(data)):
        found = chain(gt.Image(array, axes))
        assert_same(found[0], labels)
        pd.testing.assert_frame_equal(found[1], table, check_exact=True)


@pytest.mark.parametrize("most", range(1, 26))
def test_the_parts_of_a_run_cover_it_in_order(most):
    whole, seen = Run.over({"T": 2, "P": 3, "C": 4}), []
    while len(seen) < whole.frames:
        part = whole.part(len(seen), most)
        assert 1 <= part.frames <= most
        seen += part.each_frame()
    assert seen == list(whole.each_frame())


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32", "float32"])
def test_otsu_of_many_frames_is_scikit_images_to_the_bit(dtype):
    rng = np.random.default_rng(0)
    top = {"uint8": 120, "uint16": 30_000}.get(dtype, 3000)
    spreads, offsets = rng.uniform(0.01, 1, (2, 300, 1, 1)) * top
    frames = rng.random((300, 40, 41)) ** rng.uniform(1, 4, (300, 1, 1)) * spreads + offsets
    frames[:100, 20:] = 2 * offsets[:100] + spreads[:100] - frames[:100, :20]  # symmetric: ties
    frames = (frames - (dtype in ("int32", "float32")) * top).astype(dtype)
    expected = [threshold_otsu(frame) for frame in frames]
    np.testing.assert_array_equal(gt.threshold_value(frames, axes="TYX"), expected)


@every_case
@pytest.mark.parametrize("shape", [(0, 4, 5), (3, 0, 5)])
def test_no_frames_and_empty_frames(case, shape):
    case = replace(case, values={k: v for k, v in case.values.items() if np.ndim(v) == 0})
    result = case(np.zeros(shape, case.tiny_image().dtype), axes="TYX")
    if isinstance(result, pd.DataFrame):
        second = "pearson" if str(case) == "colocalize-volume" else "label"
        assert (len(result), list(result)[:2]) == (0, ["t", second])
    else:
        assert result.shape == (shape if case.makes_pixels else shape[:1])
