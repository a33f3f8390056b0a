"""Operations that read tables: filter_by, measurement_map, relate, join and summarize."""

import io

import numpy as np
import pandas as pd
import pytest
from skimage.measure import label, regionprops_table
from skimage.util import map_array

import napari_gpu_tools as gt
from support import assert_same, blobs, memory_limit


def frames(count=4, shape=(40, 50)):
    """Labels and their image, with an empty frame."""
    image = np.stack([blobs(shape, seed) for seed in range(count)])
    labels = np.stack([label(frame > 900) for frame in image]).astype(np.int32)
    labels[1] = 0
    axes = "T" + "ZYX"[-len(shape) :]
    return gt.as_image(labels, axes=axes), gt.as_image(image, axes=axes)


def through_csv(table):
    return pd.read_csv(io.StringIO(table.to_csv(index=False)))


def spots_in(labels, count=300):
    rng, columns = np.random.default_rng(1), {}
    for letter, length in zip(labels.axes.lower(), labels.shape, strict=True):
        is_looped = letter in "tc"
        places = rng.integers(0, length, count) if is_looped else rng.uniform(-2, length + 2, count)
        columns[letter if is_looped else f"centroid_{letter}"] = places
    return pd.DataFrame(columns).sort_values("t", ignore_index=True)


@pytest.mark.parametrize("shape", [(41, 51), (7, 21, 23)])
@pytest.mark.parametrize("arrange", [lambda t: t, through_csv, lambda t: t.sample(frac=1)])
def test_each_frames_objects_get_their_own_values(shape, arrange):
    labels, image = frames(shape=shape)
    table = arrange(gt.measure(labels, image))
    painted = gt.measurement_map(labels, table, "intensity_mean").data
    kept = gt.filter_by(labels, table, "size", low=2, high=40).data
    for t, (ids, values) in enumerate(zip(labels.data, image.data, strict=True)):
        found = regionprops_table(ids, values, ("label", "area", "intensity_mean"))
        means = found["intensity_mean"].astype(np.float32)
        assert_same(painted[t], map_array(ids, found["label"].astype(ids.dtype), means))
        wanted = found["label"][(found["area"] >= 2) & (found["area"] <= 40)]
        assert_same(kept[t], ids * np.isin(ids, wanted))
    assert 0 < np.count_nonzero(kept) < np.count_nonzero(labels.data)


@pytest.mark.parametrize(
    ("dtype", "ids"),
    [
        ("u1", [1, 200, 255]),
        ("i2", [-5, 3, 32767]),
        ("u4", [1, 2**24 + 1, 2**32 - 1]),
        ("i8", [-(2**40), 2**53 + 1, 2**53 + 2]),
        ("f4", [0.5, 3, -7]),
    ],
)
def test_ids_of_any_dtype_are_exact(dtype, ids):
    labels = np.array([0, *ids, *ids[::-1]], dtype)
    table = pd.DataFrame({"label": np.array(ids[::2], dtype), "value": [10, 30]})
    assert_same(
        gt.measurement_map(labels, table, "value"),
        np.array([0, 10, np.nan, 30, 30, np.nan, 10], np.float32),
    )
    assert_same(gt.filter_by(labels, table, "value", low=11), labels * (labels == ids[2]))


def test_an_id_that_the_labels_cannot_hold_names_no_object():
    table = pd.DataFrame({"label": [257, 2], "value": [5.0, np.nan]})
    labels = np.array([1, 2], np.uint8)
    assert np.isnan(gt.measurement_map(labels, table, "value")).all()
    assert not gt.filter_by(labels, table, "value").any()
    assert not gt.filter_by(labels, table.iloc[:0], "value").any()


@pytest.mark.parametrize("ids", [[1, 2, 3], [0, 2], [0, 1, 3], [2, 3], [1, 3], []], ids=str)
def test_ids_beside_and_between_those_of_the_table_are_missing(ids):
    labels, table = np.arange(6), pd.DataFrame({"label": ids, "size": np.add(ids, 10)})
    expected = [0, *[n + 10 if n in ids else np.nan for n in range(1, 6)]]
    np.testing.assert_array_equal(gt.measurement_map(labels, table, "size"), expected)
    table.insert(0, "t", 1)
    frames = gt.measurement_map(np.stack([labels] * 3), table, "size", axes="TX")
    np.testing.assert_array_equal(frames, [[0, *[np.nan] * 5], expected, [0, *[np.nan] * 5]])


def test_a_table_without_frames_serves_for_each():
    labels = np.array([[1, 2], [2, 1]])
    table = pd.DataFrame({"label": [1, 2], "is_round": [True, False]})
    assert gt.filter_by(labels, table, "is_round", low=1, axes="TX").tolist() == [[1, 0], [0, 1]]


def test_tables_that_do_not_fit_are_refused():
    labels, _ = frames()
    table, first = gt.measure(labels), gt.select(labels, frame=0)
    refusals = {
        "rows for each position along T": (first, table, "size"),
        "image's 2 positions along T, not of 4": (gt.select(labels, frame=[0, 1]), table, "size"),
        "column must be .*'area'; those are .*'size'": (labels, table, "area"),
        "must have the column 'label'": (labels, gt.summarize(table), "count"),
        "a label has two": (labels, pd.concat([table, table]), "size"),
    }
    for message, arguments in refusals.items():
        with pytest.raises(ValueError, match=message):
            gt.filter_by(*arguments)
    with pytest.raises(ValueError, match="high must be None or at least low"):
        gt.filter_by(labels, table, "size", low=3, high=2)
    assert gt.filter_by(first, table[table["t"] == 0], "size").data.any()


def test_lazy_labels_are_painted_lazily():
    da = pytest.importorskip("dask.array")
    labels, image = frames()
    table = gt.measure(labels, image)
    lazy = gt.measurement_map(da.from_array(labels.data, (1, 16, 32)), table, "size", axes="TYX")
    assert_same(lazy.compute(), gt.measurement_map(labels, table, "size"))


@pytest.mark.parametrize("shape", [(41, 51), (7, 21, 23)])
def test_relate_counts_the_children_of_every_label(shape):
    labels, _ = frames(shape=shape)
    spots = spots_in(labels).assign(name="a, b")
    parents, children = gt.relate(labels, spots)
    pixels = np.floor(spots.iloc[:, :-1].to_numpy() + 0.5).astype(int)
    padded = np.pad(labels.data, [(0, 0)] + [(3, 3)] * len(shape))
    expected = padded[(pixels[:, 0], *(pixels[:, 1:] + 3).T)]
    pd.testing.assert_frame_equal(children, spots.assign(parent=expected.astype(np.int64)))
    objects = gt.measure(labels)[["t", "label"]]
    counts = [((spots["t"] == t) & (expected == n)).sum() for t, n in objects.to_numpy()]
    pd.testing.assert_frame_equal(parents, objects.assign(count=counts))
    assert min(counts) == 0 < max(counts)
    with memory_limit(24_000):
        for tiled, whole in zip(gt.relate(labels, spots), (parents, children), strict=True):
            pd.testing.assert_frame_equal(tiled, whole)


def test_relate_knows_the_steps_of_a_tables_centroids():
    cells, foci = np.repeat([[5, 5, 0, 8]], 4, axis=1), np.zeros((1, 16), int)
    foci[0, [1, 6, 9, 14]] = 1, 2, 3, 4
    in_units = gt.measure(foci, spacing=0.25)
    for objects, spacing in [
        (in_units, None),
        (gt.measure(foci), 3),
        (through_csv(in_units), 0.25),
    ]:
        assert gt.relate(cells, objects, spacing=spacing).children["parent"].tolist() == [
            5,
            5,
            0,
            8,
        ]


def test_labels_without_channels_count_the_spots_of_each():
    cells = gt.as_image(np.array([[1, 1, 2], [3, 0, 0]]), axes="TX")
    foci = np.array([[[1, 2, 0], [0, 0, 1]], [[0, 0, 0], [1, 0, 0]]])
    parents, children = gt.relate(cells, gt.measure(foci, axes="TCX"))
    assert parents.to_dict("list") == {
        "t": [0, 0, 0, 0, 1, 1],
        "c": [0, 0, 1, 1, 0, 1],
        "label": [1, 2, 1, 2, 3, 3],
        "count": [2, 0, 0, 1, 0, 1],
    }
    assert list(children)[:3] == ["t", "c", "label"]
    assert gt.summarize(children)["count"].tolist() == [2, 1, 0, 1]


@pytest.mark.parametrize("ids", [(1, 2), (-4, 2), (2, 3), (0.5, 2)], ids=str)
def test_parents_of_any_ids_get_their_children_and_the_table_is_not_shared(ids):
    labels = np.array([[ids[1], 0, ids[0]], [0, 0, 0], [ids[0], ids[1], ids[1]]])
    points = pd.DataFrame({"centroid_x": [0.0, 2, 1, 2, 2]})
    assert gt.relate(labels, points, axes="TX").parents["count"].tolist() == [3, 1, 1, 4]
    parents, children = gt.relate(labels[0], points)
    assert parents["count"].tolist() == [3, 1]
    assert not np.shares_memory(children["centroid_x"], points["centroid_x"])


def test_relate_with_nothing_on_either_side():
    labels = np.array([[1, 0], [0, 2]])
    nothing, something = gt.measure(0 * labels), gt.measure(labels)
    assert gt.relate(labels, nothing).parents["count"].tolist() == [0, 0]
    parents, children = gt.relate(0 * labels, something.assign(centroid_x=[np.nan, 1]))
    assert (len(parents), children["parent"].tolist()) == (0, [0, 0])
    with pytest.raises(ValueError, match="objects must have the column 'centroid_z'"):
        gt.relate(labels[np.newaxis], something)


def test_join_matches_on_frame_and_label_and_loses_no_object():
    labels, image = frames()
    inner = gt.measure(labels, image, spacing=0.5)
    outer = gt.measure(gt.erode_labels(labels, 1), image).sample(frac=1)
    joined = gt.join(inner, outer, suffix="_core", ratios=True)
    assert len(outer) < len(inner)
    pd.testing.assert_frame_equal(joined[inner.columns], inner)
    by_object = outer.set_index(["t", "label"]).reindex(inner.set_index(["t", "label"]).index)
    assert_same(joined["intensity_mean_core"], by_object["intensity_mean"])
    ratios = inner["intensity_mean"].to_numpy() / by_object["intensity_mean"].to_numpy()
    assert_same(joined["intensity_mean_ratio"], ratios)
    assert joined.attrs["units"]["size_core"] == "px²"
    assert len(gt.join(outer, inner)) == len(inner)
    assert gt.summarize(joined)["count"].tolist() == gt.summarize(inner)["count"].tolist()


def test_a_table_that_lacks_a_key_serves_for_all_its_values():
    table = gt.measure(np.array([[1, 2], [0, 0], [0, 2]]), axes="TX")
    kinds = pd.DataFrame({"label": [1, 2], "kind": ["a", "b"]})
    assert gt.join(table, kinds)["kind"].tolist() == ["a", "b"] * 3
    with_counts = gt.join(gt.summarize(table), table)
    assert with_counts[["t", "label", "count"]].to_numpy().tolist() == [
        [0, 1, 2],
        [0, 2, 2],
        [2, 2, 1],
    ]
    one = gt.measure(np.array([1, 2]))
    assert gt.join(one, gt.summarize(one))["count"].tolist() == [2, 2]


def test_join_refuses_what_it_cannot_match():
    table = gt.measure(np.array([[1, 2], [0, 2]]), axes="TX")
    with pytest.raises(ValueError, match="other must have one row for each t and label"):
        gt.join(table, pd.concat([table, table]))
    with pytest.raises(ValueError, match="two columns named 'size_2'"):
        gt.join(gt.join(table, table), table)
    with pytest.raises(ValueError, match="2 positions along T, not of 3"):
        gt.join(table, gt.measure(np.ones((3, 2), int), axes="TX"))
    with pytest.raises(TypeError, match="table must be a pandas table"):
        gt.join(np.ones(3), table)


def test_summarize_has_a_row_for_every_frame_and_channel():
    labels = np.zeros((3, 2, 4), int)
    labels[0, 1], labels[1, 0] = [1, 2, 2, 2], [0, 5, 5, 5]
    table = gt.measure(gt.as_image(labels, axes="TCX", spacing=2, unit="µm"), spacing=2)
    before, summary = table.copy(), gt.summarize(table)
    assert list(summary) == ["t", "c", "count", "mean_size"]
    assert summary["count"].tolist() == [0, 2, 1, 0, 0, 0]
    assert_same(summary["mean_size"], [np.nan, 4, 6, np.nan, np.nan, np.nan])
    assert summary.attrs["units"]["mean_size"] == "µm"
    pd.testing.assert_frame_equal(table, before)
    assert gt.summarize(gt.measure(np.zeros(3, int)))["count"].tolist() == [0]


def test_summarize_by_track_spans_time_and_by_parent_does_not():
    columns = {"t": [0, 0, 1, 1], "label": [1, 2, 1, 2], "track": [1, 2, 2, 1], "parent": [7] * 4}
    table = pd.DataFrame(columns | {"speed": [np.nan, np.nan, 3, 5], "note": ["x"] * 4})
    assert gt.summarize(table, by="track").to_dict("list") == {
        "track": [1, 2],
        "count": [2, 2],
        "mean_speed": [5, 3],
    }
    assert gt.summarize(table, by="parent").iloc[:, :3].to_numpy().tolist() == [
        [0, 7, 2],
        [1, 7, 2],
    ]
