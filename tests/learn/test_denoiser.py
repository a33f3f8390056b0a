from unittest import mock

import numpy as np
import pytest
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.learn import train_denoiser as training
from support import assert_close, assert_same, blobs, how_tos, memory_limit
from support.models import random_denoiser
from support.networks import in_torch


def discs(shape, seed=0):
    """Lumps with sharp edges, from 2 to 30 photons, and a photograph of them."""
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.standard_normal(shape), 5)
    clean = 2 + 28 * ndimage.gaussian_filter((field > field.std() / 2) * 1.0, 0.8)
    return clean, random.poisson(clean).astype(np.uint16)


def decibels_over_the_best_gaussian(denoised, noisy, clean):
    blurs = [ndimage.gaussian_filter(noisy * 1.0, sigma) for sigma in np.arange(0.4, 3, 0.1)]
    best = min(np.mean((blur - clean) ** 2) for blur in blurs)
    return 10 * np.log10(best / np.mean((np.asarray(denoised) - clean) ** 2))


def test_the_how_to_beats_the_best_gaussian(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_BATCH_VOXELS", 2**12)  # an eighth of the work
    (clean, noisy), (_, other) = discs((192, 192)), discs((64, 80), seed=1)
    gt.write(tmp_path / "noisy.tif", noisy)
    gt.write(tmp_path / "noisy2.tif", other)
    names = how_tos.run_blocks(how_tos.blocks("how-to/denoise.md", "python"), tmp_path)
    denoised = np.asarray(gt.read(tmp_path / "denoised.tif"))
    assert decibels_over_the_best_gaussian(denoised, noisy, clean) > 0.5
    assert denoised.mean() == pytest.approx(noisy.mean(), rel=0.01)
    written = gt.read(tmp_path / "results/noisy2-denoised.ome.tif")
    assert_same(written, gt.denoise(other, names["model"]))


@pytest.mark.parametrize("shape", [(21, 30), (5, 9, 12)])
def test_it_is_the_mean_of_the_network_on_four_turns(shape):
    torch = pytest.importorskip("torch")
    # With one level there is no pooling, whose grid would turn with the image.
    model, image = random_denoiser("ZYX"[-len(shape) :], widths=[3]), blobs(shape)
    net = model._design.network(model._weights[0])
    tensors = {p: torch.tensor(np.asarray(p.value, float)) for p in net.parameters()}
    x = torch.tensor((image[None, None] - 500.0) / 400)
    turns = [in_torch(net, x.rot90(n, (-2, -1)), tensors).rot90(-n, (-2, -1)) for n in range(4)]
    assert_close(gt.denoise(image, model), sum(turns)[0, 0] / 4 * 400 + 500)


@pytest.mark.parametrize(("axes", "shape"), [("YX", (301, 330)), ("ZYX", (30, 61, 70))])
def test_tiles_give_the_same_bits(axes, shape, clean_device):
    model = random_denoiser(axes, widths=[2, 3, 2][: 5 - len(shape)], channel_count=2)
    image = blobs((*shape, 2))
    whole = gt.denoise(image, model, axes=f"{axes}C")
    with memory_limit(gt.usage().peak // 4):
        assert_same(gt.denoise(image, model, axes=f"{axes}C"), whole)


def test_each_channel_is_learnt_and_denoised_by_itself():
    first, second = discs((2, 20, 24))[1], discs((2, 20, 24), 1)[1] * 100 + 5000
    image = gt.Image(np.stack([first, second], -1), "TYXC", 0.5, unit="µm", channels=["a", "b"])
    model = gt.train_denoiser(image, steps=3)
    assert (model.axes, model.channels, model.spacing) == ("YX", ("a", "b"), (0.5, 0.5))
    result = gt.denoise(image, model)
    assert (result.axes, result.channels, result.spacing) == ("TYXC", ("a", "b"), (0.5, 0.5))
    for at, channel in enumerate([first, second]):
        own = gt.train_denoiser(list(channel), steps=3)
        assert_same(result.data[..., at], gt.denoise(channel, own, axes="TYX"))


def test_a_volume_is_learnt_in_3d():
    clean, noisy = discs((8, 20, 20))
    with mock.patch.object(training, "_MOST_BATCH", 1):
        model = gt.train_denoiser(noisy, steps=200)
    assert model.axes == "ZYX"
    assert np.std(gt.denoise(noisy, model) - clean) < np.std(noisy - clean) / 1.3
    assert gt.train_denoiser(noisy[:1], steps=1).axes == "YX"


def test_a_training_repeats_reports_stops_and_allocates_only_at_first():
    noisy, reports = discs((16, 20))[1], []

    def report(step, loss, model):
        reports.append((step, loss, model, gt.usage()))
        return step == 60

    stopped = gt.train_denoiser(noisy, callback=report)
    steps, losses, models, usages = zip(*reports, strict=True)
    assert (steps, models[-1]) == ((20, 40, 60), stopped)
    assert 1.2 > losses[0] > losses[-1] > 0
    assert len({(usage.programs_built, usage.buffers_allocated) for usage in usages}) == 1
    first, again, other = (gt.train_denoiser(noisy, steps=5, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert gt.train_denoiser(gt.to_device(noisy.astype(">f8")), steps=5, seed=1) == first


def test_hidden_pixels_show_a_neighbour():
    ramp = np.arange(70 * 90, dtype=np.float32).reshape(1, 70, 90)
    trainer = training._Trainer(ramp, seed=0)
    shown, wanted = (np.asarray(x) * trainer.deviation + trainer.mean for x in trainer.batch(1))
    hidden = ~np.isnan(wanted)
    assert hidden.mean() == pytest.approx(training._HIDDEN_SHARE, rel=0.1)
    places = [np.divmod(np.round(values[hidden]), 90) for values in (shown, wanted)]
    offsets = set(map(tuple, np.subtract(*places).T.tolist()))
    assert offsets == {(y, x) for y in range(-2, 3) for x in range(-2, 3)} - {(0, 0)}


def test_of_a_huge_lazy_image_only_some_blocks_are_read():
    da, reads = pytest.importorskip("dask.array"), []
    frames = da.ones((3000, 512, 512), chunks=(1, 512, 512), dtype=np.uint8)
    frames = frames.map_blocks(lambda block: reads.append(1) or block, meta=frames._meta)
    with mock.patch.object(training, "_MOST_VOXELS", 2**20):
        model = gt.train_denoiser(frames, axes="TYX", steps=1)
    assert len(reads) == 4
    assert_close(gt.denoise(np.ones((9, 9)), model), np.ones((9, 9)), 0.01)


def test_a_loss_that_turns_nan_is_an_error():
    with mock.patch.object(training, "_RATE", 1e30), pytest.raises(ValueError, match="diverged"):
        gt.train_denoiser(discs((16, 20))[1], steps=20)


def test_a_cancelled_training_holds_no_memory(clean_device):
    def cancel(fraction):
        if fraction > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as kept:
        gt.train_denoiser(discs((16, 20))[1], progress=cancel)
    assert gt.usage().in_use == 0, kept


@pytest.mark.parametrize(
    ("image", "options", "words"),
    [
        (np.pad([[np.nan]], 9), {}, "holds NaN"),
        (np.ones((3, 5)), {}, r"at least 64 pixels to learn from, not \(3, 5\)"),
        (np.ones((0, 50)), {}, "must not be empty"),
        ([], {}, "empty list"),
        (np.ones((9, 9), complex), {}, "complex"),
        (np.ones((2, 2, 9, 9)), {}, "axes is required"),
        ([np.ones((9, 9)), np.ones((3, 9, 9))], {}, r"image\[1\] must .* axes, YX, not ZYX"),
        (np.ones((9, 9)), {"steps": 0}, "steps must be a whole number from 1"),
        (np.ones((9, 9)), {"seed": "a"}, "seed must be a whole number"),
        (np.ones((9, 9)), {"callback": 3}, "callback must be a callable"),
    ],
)
def test_bad_input_is_named(image, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        gt.train_denoiser(image, **options)
