from unittest import mock

import numpy as np
import pytest
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.execution.tiling import planning
from napari_gpu_tools.ops.time.correct_drift import CorrectDrift
from support import ODD_SHAPES, assert_close, assert_same, memory_limit, noise, real_image
from support.drift import filmed, photons, scene, shifts_of, wandering

DRIFT = wandering(12, (3, 3))
CLEAN = filmed(scene((200, 220)), DRIFT, (100, 121))
FRAMES = photons(CLEAN, 200)


def assert_recovered(frames, drift, within=0.1, **options):
    options = {"axes": "T" + "ZYX"[-drift.shape[1] :]} | options
    shifts = gt.correct_drift(frames, **options).shifts
    np.testing.assert_allclose(shifts_of(shifts), -drift, rtol=0, atol=within)


@pytest.mark.parametrize(
    ("shape", "shift"),
    [((300,), [-31.3]), ((90, 131), [27.4, -40.7]), ((9, 60, 70), [1.3, -4.5, 6.2])],
)
def test_register_finds_the_shift_and_applies_it_as_scipy_does(shape, shift):
    sample = scene([2 * n + 10 for n in shape], size=1.5)
    reference, moving = filmed(sample, np.outer([0, -1], shift), shape) * 1000
    moved, shifts = gt.register(moving, 0.3 * reference + 5000)
    (applied,) = shifts_of(shifts)
    np.testing.assert_allclose(applied, shift, atol=0.05)
    assert list(shifts) == [*[f"shift_{a}" for a in "zyx"[-len(shape) :]], "correlation"]
    is_covered = ndimage.shift(np.ones(shape), applied, order=0, mode="grid-constant")
    assert_close(moved, ndimage.shift(moving, applied, order=1, mode="nearest") * is_covered)


def test_one_reference_or_one_for_each_frame():
    shifts = gt.register(FRAMES, FRAMES[0], axes="TYX").shifts
    np.testing.assert_allclose(shifts_of(shifts), -DRIFT, atol=0.1)
    shifts = gt.register(FRAMES[1:], FRAMES[:-1], axes="TYX").shifts
    np.testing.assert_allclose(shifts_of(shifts), -np.diff(DRIFT, axis=0), atol=0.1)
    assert shifts.t.tolist() == list(range(11))


def test_shifts_are_in_the_units_of_spacing():
    image = gt.Image(FRAMES, "TYX", (0.5, 0.25), unit="µm")
    plain, scaled = gt.correct_drift(image), gt.correct_drift(image, spacing=image.spacing)
    assert_same(shifts_of(scaled.shifts), shifts_of(plain.shifts) * image.spacing)
    assert_same(scaled.image, plain.image)
    assert [one.shifts.attrs["units"]["shift_x"] for one in (plain, scaled)] == ["px", "µm"]


def test_drift_under_noise_shading_bleaching_and_nan():
    assert_recovered(photons(CLEAN, 30), DRIFT, 0.2)
    y, x = np.ogrid[:100, :121]
    assert_recovered(photons((CLEAN + 1) * np.exp(-(y**2 + x**2) / 3e4), 200), DRIFT)
    assert_recovered(photons(CLEAN * 0.85 ** np.arange(12)[:, None, None], 400), DRIFT)
    holed = FRAMES.astype(np.float32) + 1e6
    holed[:, :9], holed[:, 50, 60] = np.nan, np.inf
    assert_recovered(holed, DRIFT)


def test_errors_do_not_add_up_along_a_series():
    drift = wandering(300, (0.3, 0.3)) + np.arange(300)[:, None] * [0.03, -0.3]
    assert_recovered(photons(filmed(scene((120, 280)), drift, (64, 64)), 200), drift, 0.2)


def test_a_sample_that_changes_completely_is_followed():
    drift, lives = wandering(24, (1, 1)), np.random.default_rng(0).uniform(-6, 30, (160, 160))
    is_spot = noise((160, 160), seed=1) < 25
    samples = [
        ndimage.gaussian_filter(is_spot * (abs(lives - t) < 6) * 9.0, 1.5) for t in range(24)
    ]
    frames = np.concatenate(
        [filmed(one, [at], (128, 128)) for one, at in zip(samples, drift, strict=True)]
    )
    assert_recovered(photons(frames, 400), drift, 0.2)


@pytest.mark.parametrize("dark", [[4], [4, 5, 6], [11]])
def test_a_dark_frame_costs_the_others_nothing(dark):
    frames, lit = FRAMES.copy(), np.delete(np.arange(12), dark)
    frames[dark] = photons(CLEAN[dark], 0)
    shifts = gt.correct_drift(frames, axes="TYX").shifts
    expected = [np.interp(np.arange(12), lit, -along[lit]) for along in DRIFT.T]
    np.testing.assert_allclose(shifts_of(shifts).T, expected, atol=0.1)
    assert shifts.correlation[dark].max() < 0.3 < 0.9 < shifts.correlation[lit].min()


def test_a_series_that_begins_in_the_dark_or_shows_only_noise():
    frames = np.concatenate([FRAMES[:1] * 0, FRAMES])
    assert_recovered(frames, np.vstack([[0, 0], DRIFT]))
    assert_recovered(photons(CLEAN, 0), DRIFT * 0, 0)


@pytest.mark.parametrize("axes", ["TCYX", "CTYX", "TYXS"])
def test_all_channels_move_alike(axes):
    data = np.stack([FRAMES, FRAMES[:1].repeat(12, 0) // 20], axes.replace("S", "C").index("C"))
    moved, shifts = gt.correct_drift(data, axes=axes)
    assert list(shifts) == ["t", "shift_y", "shift_x", "correlation"]
    np.testing.assert_allclose(shifts_of(shifts), -DRIFT, atol=0.1)
    faint = (np.take(a, 1, axes.replace("S", "C").index("C"))[5] for a in (data, moved))
    expected = ndimage.shift(next(faint).astype(float), shifts_of(shifts)[5], order=1)
    assert_close(next(faint)[20:-20, 20:-20], expected[20:-20, 20:-20])


def test_the_chosen_channel_decides():
    data = np.stack([FRAMES, FRAMES[:1].repeat(12, 0)], 1)
    image = gt.Image(data, "TCYX", channels=["cells", "dust"])
    assert_recovered(image, DRIFT, channel="cells", axes=None)
    assert_recovered(image, DRIFT * 0, 0, channel=1, axes=None)
    shifts = gt.register(image, gt.select(image, frame=0), channel="cells").shifts
    np.testing.assert_allclose(shifts_of(shifts), -DRIFT, atol=0.1)
    with pytest.raises(ValueError, match="'cells', 'dust'"):
        gt.correct_drift(image, channel="GFP")
    with pytest.raises(TypeError, match="one channel"):
        gt.correct_drift(image, channel=[0, 1])


def test_labels_move_by_whole_pixels_and_keep_their_ids():
    labels = np.where(CLEAN > 0.2, 2**53 + 1, 0)
    moved, shifts = gt.correct_drift(labels, axes="TYX", order=0, cval=7)
    applied = shifts_of(shifts)
    assert_same(applied, applied.round())
    np.testing.assert_allclose(applied, -DRIFT, atol=0.6)
    for result, frame, shift in zip(moved, labels, applied.astype(int), strict=True):
        assert_same(
            result, np.roll(np.pad(frame, 30, constant_values=7), shift, (0, 1))[30:-30, 30:-30]
        )


@pytest.mark.parametrize("shape", [*ODD_SHAPES, (0, 5), (4, 4), (2, 30, 3)])
def test_equal_frames_of_any_shape_stay_as_they_are(shape):
    frames = np.stack([noise(shape)] * 3)
    frames[:, ..., 3:4] = np.nan
    moved, shifts = gt.correct_drift(frames, axes="T" + "ZYX"[-len(shape) :])
    assert_same(moved, frames)
    assert_same(shifts_of(shifts), np.zeros((3, len(shape))))


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("shape", [(700, 800), (24, 150, 160)])
def test_frames_larger_than_the_memory(shape):
    drift = np.outer([0, 1], [1.4, -25.3, 31.6][-len(shape) :])
    sample = np.kron(scene([n // 2 + 40 for n in shape], size=1), np.ones((2,) * len(shape)))
    corners = [(40 - at).round().astype(int) for at in drift]
    frames = np.stack([sample[*map(slice, at, at + shape)] for at in corners]).astype(np.float32)
    axes = "T" + "ZYX"[-len(shape) :]
    with memory_limit(frames[0].nbytes // 5):
        moved, shifts = gt.correct_drift(frames, axes=axes)
    np.testing.assert_allclose(shifts_of(shifts), -drift.round(), atol=0.02)
    assert_close(moved, gt.correct_drift(frames, axes=axes).image, 0.02)


def test_runs_have_no_say_in_the_shifts(monkeypatch):
    drift = np.arange(20)[:, None] * [0.7, -3.1]
    frames = photons(filmed(scene((120, 200)), drift, (64, 64)), 50)
    expected = gt.correct_drift(frames, axes="TYX")
    for kind in planning.MOST_RUN_VOXELS:
        monkeypatch.setitem(planning.MOST_RUN_VOXELS, kind, 3 * 64 * 64)
    for result, whole in zip(gt.correct_drift(frames, axes="TYX"), expected, strict=True):
        assert_same(result, whole)


def test_the_shifts_are_found_once_and_a_lazy_frame_reads_only_itself():
    da, reads = pytest.importorskip("dask.array"), []

    def noted(block, block_id):
        reads.append(block_id[0])
        return block

    lazy = da.from_array(FRAMES, (1, -1, -1)).map_blocks(noted, meta=FRAMES[:0])
    with mock.patch.object(
        CorrectDrift, "estimate", autospec=True, side_effect=CorrectDrift.estimate
    ) as estimate:
        moved = gt.correct_drift(lazy, axes="TYX").image
        reads.clear()
        frame = moved[7].compute()
    assert (estimate.call_count, reads) == (1, [7])
    assert_same(frame, gt.correct_drift(FRAMES, axes="TYX").image[7])


@pytest.mark.parametrize(
    ("name", "index", "shape"),
    [
        ("bbbc022_cyx.tif", 0, (200, 400)),
        ("bbbc022_cyx.tif", 1, (200, 400)),
        ("nuclei_timelapse_tyx.tif", 20, (90, 90)),
        ("spots_zcyx.tif", np.s_[:, 0], (11, 64, 64)),
    ],
)
def test_known_drift_of_real_images(name, index, shape):
    sample = np.asarray(gt.read(real_image(name)))[index]
    drift = wandering(6, np.array(shape) / 25)
    assert_recovered(photons(filmed(sample / sample.max(), drift, shape), 300), drift, 0.2)
