import dataclasses
import os
from collections import Counter

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.execution.interop import cluster
from napari_gpu_tools.execution.tiling import read_ahead
from support import assert_close, assert_same, blobs, memory_limit, noise
from support.cases import all_cases

da = pytest.importorskip("dask.array")
IMAGE = np.stack([blobs((12, 40, 50), seed) * (seed + 1) for seed in range(2)])
CHUNKS = (1, 5, 16, 33)


def chain(image):
    mask = gt.threshold(gt.gaussian_blur(gt.as_image(image, axes="TZYX"), 1))
    return gt.label(mask).data


@pytest.fixture(params=["runs", "blocks", "streamed"])
def frame_route(request, monkeypatch):
    if request.param == "blocks":
        monkeypatch.setattr("napari_gpu_tools.execution.interop.dask_graph.RUN_VOXELS", 0)
    if request.param == "streamed":
        monkeypatch.setattr("napari_gpu_tools.execution.interop.dask_graph.LARGEST_HELD_FRAME", 0)
        monkeypatch.setattr(
            "napari_gpu_tools.execution.interop.dask_graph.STREAMED_BLOCK_VOXELS", 8000
        )


@pytest.mark.parametrize("case", [case for case in all_cases() if case.has_input], ids=str)
def test_every_operation_gives_the_same_values(case):
    image = case.image()
    expected = case(image)
    result = case(da.from_array(image, [(n // 3, n - n // 3) for n in image.shape]))
    if case.makes_pixels:
        assert (type(result), result.shape, result.dtype) == (
            da.Array,
            expected.shape,
            expected.dtype,
        )
    if case.tiled_tolerance:
        assert_close(result, expected, case.tiled_tolerance)
    else:
        assert_same(result, expected)


@pytest.mark.usefixtures("frame_route")
def test_nothing_is_read_until_it_is_asked_for():
    frames_read = set()

    def noted(block, block_id):
        frames_read.add(block_id[0])
        return block

    lazy = chain(da.from_array(IMAGE, CHUNKS).map_blocks(noted, meta=IMAGE[:0]))
    assert not frames_read
    assert_same(lazy[1, 3], chain(IMAGE)[1, 3])
    assert frames_read == {1}
    assert_same(lazy, chain(IMAGE))


@pytest.mark.usefixtures("frame_route", "clean_device")
def test_blocks_larger_than_the_device_are_tiled():
    expected = chain(IMAGE)
    with memory_limit(250_000):
        assert_same(chain(da.from_array(IMAGE, (2, 12, 40, 30))), expected)


def test_dask_streams_into_out():
    out = np.empty(IMAGE.shape, np.int32)
    mask = gt.threshold(da.from_array(IMAGE, CHUNKS), axes="TZYX")
    assert gt.label(mask, axes="TZYX", out=out) is out
    assert_same(out, gt.label(mask.compute(), axes="TZYX"))


def counted(image, chunks):
    """A dask array, and how often each of its chunks has been read."""
    reads = Counter()

    def noted(block, block_id):
        reads[block_id] += 1
        return block

    return da.from_array(image, chunks).map_blocks(noted, meta=image[:0]), reads


@pytest.fixture(params=["one window", "many windows"])
def windows(request, monkeypatch):
    if request.param == "many windows":
        monkeypatch.setattr(read_ahead, "FIRST_WINDOW_BYTES", 20_000)
        monkeypatch.setattr(read_ahead, "MOST_WINDOW_BYTES", 150_000)


@pytest.mark.usefixtures("windows")
@pytest.mark.parametrize(("axes", "chunks"), [("TYX", (30, 20, 50)), ("YXT", (20, 40, 25))])
def test_a_chunk_of_many_frames_is_not_read_for_each(axes, chunks):
    image = blobs((90, 40, 50))
    lazy, reads = counted(image, chunks)
    result = gt.rotate(lazy, 0, axes=axes, out=np.empty(image.shape, np.float32))
    assert_same(result, gt.rotate(image, 0, axes=axes))
    assert max(reads.values()) <= 2


@pytest.mark.usefixtures("windows", "clean_device")
def test_a_chunk_of_many_tiles_is_not_read_for_each():
    image = blobs((600, 300))
    lazy, reads = counted(image, (100, 150))
    with memory_limit(50_000):
        result = gt.gaussian_blur(lazy, out=np.empty(image.shape, np.float32))
    assert_same(result, gt.gaussian_blur(image))
    assert max(reads.values()) <= 4


@pytest.mark.usefixtures("clean_device")
def test_measuring_lazy_labels_runs_their_graph_once():
    image = blobs((200, 200)).astype(np.float32)
    lazy, reads = counted(image, 50)
    with memory_limit(200_000):
        table = gt.measure(gt.label(gt.threshold(lazy)), lazy)
    assert table.equals(gt.measure(gt.label(gt.threshold(image)), image))
    assert max(reads.values()) == 2  # as the labels, and as the intensity


def test_a_zarr_chunk_of_many_frames_is_not_read_for_each(monkeypatch):
    zarr = pytest.importorskip("zarr")
    stored, reads = zarr.create_array({}, data=IMAGE[0], chunks=(6, 20, 50)), []
    read = zarr.Array.__getitem__
    monkeypatch.setattr(zarr.Array, "__getitem__", lambda *a: (reads.append(1), read(*a))[1])
    assert_same(gt.rotate(stored, 0, axes="TYX"), gt.rotate(IMAGE[0], 0, axes="TYX"))
    assert len(reads) == 1


@pytest.mark.parametrize("shape", [(1, 3), (4, 5), (2, 2, 3)])
@pytest.mark.parametrize(
    "name", ["distance_transform", "label", "fill_holes", "split_touching", "integral_image"]
)
def test_chunks_of_one_pixel(shape, name):
    for seed in range(2):
        mask, function = noise(shape, bool, seed), getattr(gt, name)
        assert_same(function(da.from_array(mask, 1)), function(mask))


def test_an_enlarged_lazy_image_has_few_blocks_of_modest_size():
    for chunks in (2, -1):
        result = gt.rescale(da.ones((8, 8, 8), chunks=chunks), 400)
        assert result.npartitions < 2000
        assert np.prod(result.chunksize) <= 2**27


def test_too_many_lazy_blocks_are_refused_by_name(monkeypatch):
    monkeypatch.setattr("napari_gpu_tools.execution.interop.dask_graph.MOST_LAZY_BLOCKS", 99)
    for axes in ("YX", "TX"):
        with pytest.raises(ValueError, match=r"at most 99 chunks.*Rechunk image"):
            gt.gaussian_blur(da.ones((100, 3), chunks=1), axes=axes)


def test_xarray_over_dask_stays_lazy():
    xarray = pytest.importorskip("xarray")
    result = gt.threshold(xarray.DataArray(da.from_array(IMAGE, CHUNKS), dims=list("tzyx")))
    assert isinstance(result.data, da.Array)
    assert_same(result, gt.threshold(IMAGE, axes="TZYX"))


def test_workers_take_the_cards_in_turn(device, monkeypatch, tmp_path):
    cards = [dataclasses.replace(device, id=n, kind="gpu", shares_host_memory=False) for n in "AB"]
    chosen, slots = [], []
    monkeypatch.delenv("NAPARI_GPU_TOOLS_DEVICE", raising=False)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path)
    stand_ins = {"is_worker": lambda: True, "has_device": lambda: False, "_slot": None}
    stand_ins |= {"list_devices": lambda: cards, "select_device": lambda d: chosen.append(d.id)}
    for name, value in stand_ins.items():
        monkeypatch.setattr(cluster, name, value)
    for worker in range(4):
        if worker == 3:
            slots[0].release()  # the first has died
        cluster.claim_device()
        slots.append(cluster._slot)
    assert chosen == ["A", "B", "A", "A"]
    for slot in slots:
        slot.release()


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with (
        distributed.LocalCluster(n_workers=2, processes=True, **options) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.usefixtures("frame_route")
def test_on_a_cluster(client):
    lazy = da.from_array(IMAGE, CHUNKS)
    for image in (lazy, client.persist(lazy)):
        assert_same(client.compute(chain(image)).result(timeout=300), chain(IMAGE))


@pytest.mark.parametrize("frame_route", ["blocks"], indirect=True)
def test_every_worker_of_a_cluster_takes_blocks(client, frame_route):
    assert_same(
        client.compute(chain(da.from_array(IMAGE, CHUNKS))).result(timeout=300), chain(IMAGE)
    )
    built = client.run(lambda: gt.usage().programs_built)
    assert len(built) == 2
    assert min(built.values()) > 0


@pytest.mark.parametrize("frame_route", ["blocks"], indirect=True)
def test_a_worker_is_killed_in_mid_run(client, frame_route, tmp_path):
    def die_once(block, block_id):
        if block_id == (1, 1, 1, 0):
            try:
                (tmp_path / "died").touch(exist_ok=False)
            except FileExistsError:
                return block
            os._exit(1)
        return block

    mask = gt.threshold(da.from_array(IMAGE, CHUNKS), axes="TZYX")
    labels = gt.label(mask.map_blocks(die_once, meta=mask._meta), axes="TZYX")
    assert_same(client.compute(labels).result(timeout=300), gt.label(mask.compute(), axes="TZYX"))
    assert (tmp_path / "died").exists()
