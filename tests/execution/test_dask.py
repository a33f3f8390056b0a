import dataclasses
import os

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.execution.interop import cluster
from support import assert_close, assert_same, blobs, memory_limit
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
