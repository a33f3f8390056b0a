import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

import napari_gpu_tools as gt
from napari_gpu_tools.execution import SILENT
from napari_gpu_tools.ops.time import _linking
from support import real_image


def discs(*frames, shape=(60, 80)):
    """Each frame is a list of (y, x, radius)."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    labels = np.zeros((len(frames), *shape), np.int32)
    for t, objects in enumerate(frames):
        for label, (row, column, radius) in enumerate(objects, 1):
            labels[t][(y - row) ** 2 + (x - column) ** 2 <= radius**2] = label
    return gt.Image(labels, "TYX")


def test_rows_and_centroids_are_those_of_measure():
    labels = np.zeros((3, 4, 9, 12), np.uint16)
    for t in range(3):
        labels[t, t : t + 2, 1:4, 2 * t : 2 * t + 2], labels[t, 0, 8, 11] = 900 - t, 7
    image = gt.Image(labels, "TZYX", (3, 1, 2), unit="µm", interval=10)
    tracks, table = (call(image, spacing=image.spacing) for call in (gt.track, gt.measure))
    shared = ["t", "label", "centroid_z", "centroid_y", "centroid_x"]
    assert list(tracks) == [*shared[:2], "track", "parent_track", *shared[2:], "speed"]
    pd.testing.assert_frame_equal(tracks[shared], table[shared], check_exact=True)
    assert tracks.track.tolist() == [1, 2] * 3
    np.testing.assert_allclose(tracks.speed, [np.nan, np.nan, 0, 0.5, 0, 0.5])
    assert [tracks.attrs["units"][name] for name in ("speed", "centroid_z")] == ["µm/s", "µm"]
    assert all(tracks.attrs[key] == table.attrs[key] for key in ("lengths", "spacing"))
    assert gt.track(labels, axes="TZYX").attrs["units"]["speed"] == "px/frame"
    assert gt.track(image, 4.9, spacing=image.spacing, max_gap=0).track.max() == 4
    assert gt.track(image, 5, spacing=image.spacing, max_gap=0).track.max() == 2


def test_the_assignment_beats_taking_the_nearest():
    tracks = gt.track(discs([(30, 10, 2), (30, 22, 2)], [(30, 30, 2), (30, 18, 2)]), 10)
    assert tracks.track.tolist() == [1, 2, 2, 1]


@pytest.mark.parametrize(("missed", "max_gap"), [*itertools.product([1, 2], [0, 1, 2])])
def test_missed_frames_do_not_break_a_track(missed, max_gap):
    frames = [[] if 1 < t <= 1 + missed else [(30, 5 + 14 * t, 3)] for t in range(6)]
    tracks = gt.track(discs(*frames), 15, max_gap=max_gap)
    assert tracks.track.max() == (1 if missed <= max_gap else 2)
    assert tracks.speed.isna().sum() == tracks.track.max()
    np.testing.assert_allclose(tracks.speed.dropna(), 14)
    assert tracks.attrs["lengths"] == {"t": 6}


def test_a_missing_object_does_not_turn_into_a_neighbour_that_comes_back():
    one, other = (30, 30, 3), (30, 44, 3)
    tracks = gt.track(discs([one, other], [one], [other], [one, other]))
    assert tracks.track.tolist() == [1, 2, 1, 2, 1, 2]


@pytest.mark.parametrize("daughters", [[(30, 33, 5), (30, 48, 5)], [(30, 40, 3), (39, 40, 3)]])
def test_a_division_ends_a_track_and_begins_two(daughters):
    tracks = gt.track(discs([(30, 40, 5)], [(30, 40, 5)], daughters, daughters))
    assert tracks.track.tolist() == [1, 1, 2, 3, 2, 3]
    assert tracks.parent_track.tolist() == [0, 0, 1, 1, 1, 1]
    assert tracks.speed.isna().tolist() == [True, False, True, True, False, False]


@pytest.mark.parametrize("later", [[(30, 41, 5), (30, 54, 5)], [(30, 35, 5), (30, 46, 1)]])
def test_a_newcomer_or_a_speck_is_no_daughter(later):
    tracks = gt.track(discs([(30, 40, 5)], later))
    assert (tracks.track.tolist(), tracks.parent_track.max()) == ([1, 1, 2], 0)


@pytest.mark.parametrize("axes", ["CTYX", "TCYX", "YXTC"])
def test_channels_are_tracked_apart(axes):
    still = discs(*[[(30, 40, 3)]] * 3).data
    labels = np.stack([still, still]).transpose(["CTYX".index(letter) for letter in axes])
    tracks = gt.track(labels, axes=axes, max_gap=5)
    assert sorted(map(tuple, tracks[["c", "track"]].to_numpy())) == [(0, 1)] * 3 + [(1, 2)] * 3


def wandering_points(frames, count, side, seed=0):
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, side, (count, 2)) + rng.normal(0, 0.15, (frames, count, 2)).cumsum(0)
    times = np.repeat(np.arange(frames), count)
    return _linking.Objects(times, places.reshape(-1, 2), np.ones_like(times))


@pytest.mark.parametrize("in_regions", [False, True])
def test_crowded_frames_get_the_least_total_cost(in_regions, monkeypatch):
    if in_regions:
        monkeypatch.setattr(_linking, "_BATCH", 50)
        monkeypatch.setattr(_linking, "_LARGEST_WHOLE_FRAME", 50)
    objects = wandering_points(3, 400, 22)
    before, mothers = _linking.link(objects, 0, SILENT)
    assert mothers.max() == -1
    for t in (1, 2):
        earlier, later = objects.places.reshape(3, 400, 2)[t - 1 : t + 1]
        costs = ((later[:, None] - earlier) ** 2).sum(axis=2)
        expected = linear_sum_assignment(np.where(costs <= 1, costs, 2.1))[1]
        np.testing.assert_array_equal(before[objects.times == t], expected + 400 * (t - 1))


@pytest.mark.parametrize("shape", [(0, 4, 5), (3, 4, 5), (3, 0, 5)])
def test_no_objects_give_the_columns(shape):
    tracks = gt.track(np.zeros(shape, np.int32), axes="TYX")
    pd.testing.assert_frame_equal(tracks, gt.track(discs([(9, 9, 2)])).iloc[:0])


def test_any_distance_works():
    labels = discs([(5, 5, 2), (50, 70, 2)], [(50, 60, 2), (5, 15, 2)])
    assert gt.track(labels, 1e300).track.tolist() == [1, 2, 2, 1]
    assert gt.track(labels, 1e-300).track.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("name", ["track", "correct_drift", "correct_bleaching"])
def test_a_stack_without_time_is_told_how_to_name_it(name):
    with pytest.raises(ValueError, match=r"must have a T axis.*are ZYX.*axes='TYX'"):
        getattr(gt, name)(np.zeros((4, 5, 6), np.uint8))
    with pytest.raises(ValueError, match=r"are ZCYX.*axes='TCYX'"):
        getattr(gt, name)(np.zeros((4, 2, 5, 6), np.uint8), axes="ZCYX")
    with pytest.raises(ValueError, match="several frames"):
        getattr(gt, name)(np.zeros((5, 6), np.uint8))


def test_real_nuclei_make_long_tracks():
    image = gt.as_image(gt.read(real_image("nuclei_timelapse_tyx.tif")).data, axes="TYX")
    labels = gt.split_touching(gt.threshold(gt.gaussian_blur(image, 1.5)), 5)
    tracks = gt.track(gt.filter_labels(labels, min_size=40))
    assert not tracks.duplicated(["t", "track"]).any()
    assert tracks.groupby("track").label.transform("size").median() >= 20
    assert (tracks.query("parent_track > 0").groupby("parent_track").track.nunique() == 2).all()
    assert tracks.parent_track.any()
