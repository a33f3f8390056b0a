"""What other vendors' drivers do differently, imitated on the device at hand."""

import dataclasses
import sys
from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pytest
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.engine import diagnose, empty, kernels, to_device
from napari_gpu_tools.engine.device import devices, pacing
from napari_gpu_tools.engine.device.runtime import Traits
from support import assert_same, run_python

BLUR = "print(gt.gaussian_blur(np.ones((9, 9))).round(3).min())"


@pytest.mark.skipif(sys.platform != "linux", reason="the caches follow XDG_CACHE_HOME there")
def test_a_cache_folder_that_cannot_be_made_costs_only_a_rebuild(tmp_path):
    (tmp_path / "file").touch()
    run = run_python(BLUR, XDG_CACHE_HOME=str(tmp_path / "file" / "cache"), POCL_CACHE_DIR=None)
    assert run.stdout == "1.0\n", run.stderr


def test_pyopencls_caches_are_never_opened_even_if_it_was_imported_first():
    code = f"""
        import pyopencl.cache, pyopencl.characterize, pyopencl.invoker
        pyopencl.characterize.has_src_build_cache = lambda device: False  # as on Intel and AMD
        pyopencl.cache.create_built_program_from_source_cached = None
        pyopencl.invoker.invoker_cache = None
        {BLUR}
    """
    run = run_python(code, PYOPENCL_NO_CACHE=None)
    assert run.stdout == "1.0\n", run.stderr


def discovered(monkeypatch, **platforms):
    """The devices of a machine whose platforms each have these (name, vendor, memory, type)."""

    def platform(name, found):
        handles = [
            SimpleNamespace(
                name=title, vendor_id=vendor, global_mem_size=size, type=kind, host_unified_memory=0
            )
            for title, vendor, size, kind in found
        ]
        return SimpleNamespace(name=name, get_devices=lambda: handles)

    monkeypatch.setattr(
        cl, "get_platforms", lambda: list(map(platform, platforms, platforms.values()))
    )
    return list(devices._discover.__wrapped__())


def test_an_emulated_twin_is_not_listed_and_other_emulations_rank_last(monkeypatch):
    gpu, cpu = cl.device_type.GPU, cl.device_type.CPU
    emulated = [("Radeon RX 6800", 0x1002, 48, gpu), ("Adreno", 0x5143, 64, gpu)]
    found = discovered(monkeypatch, OpenCLOn12=emulated, AMD=[("gfx1030", 0x1002, 16, gpu)])
    assert [device.name for device in found] == ["Adreno", "gfx1030"]
    assert (devices.best_device(found).name, diagnose(found)) == ("gfx1030", "")

    found = discovered(monkeypatch, OpenCLOn12=emulated, Intel=[("Core", 0x8086, 8, cpu)])
    assert devices.best_device(found).name == "Core"
    assert "only through Microsoft's emulation" in diagnose(found)


def test_an_intel_gpu_is_guessed_to_have_half_the_lanes(device):
    def rate(vendor):
        sizes = {"max_work_group_size": 256, "max_work_item_sizes": [256], "local_mem_size": 1}
        handle = SimpleNamespace(
            vendor_id=vendor,
            extensions="",
            max_compute_units=96,
            native_vector_width_float=1,
            **sizes,
        )
        return Traits.of(dataclasses.replace(device, kind="gpu", handle=handle))

    assert 2 * rate(0x8086).operations_per_second == rate(0x10DE).operations_per_second


class SimulatedDevice:
    """A runtime with a clock of its own, on which a work-group is guessed to take 1 µs."""

    def __init__(self, monkeypatch, slowness, compile_seconds=0.0):
        self.traits = SimpleNamespace(operations_per_second=1e6, compute_units=1)
        self.queued_seconds = self.now = 0.0
        self.slowness, self.delay, self.slices = slowness, compile_seconds, []
        monkeypatch.setattr(pacing, "time", SimpleNamespace(perf_counter=lambda: self.now))
        self.pacer = pacing.Pacer(self)

    def finish(self):
        self.queued_seconds = 0.0

    def launch(self, groups):
        """The seconds of each slice."""
        slices, covered = [], []

        def enqueue(first, count):
            covered.extend(range(first, first + count))
            slices.append(count * 1e-6 * self.slowness + 2e-5)
            self.now, self.delay = self.now + slices[-1] + self.delay, 0

        self.pacer.run(enqueue, groups, groups)
        assert covered == list(range(groups))
        return slices


@pytest.mark.parametrize("slowness", [3, 9, 30, 100])
def test_no_launch_is_long_on_a_device_that_is_slower_than_guessed(monkeypatch, slowness):
    for sizes in ([90_000], [1001, 9000, 90_000], [500, 300_000]):
        device = SimulatedDevice(monkeypatch, slowness)
        longest = max(max(device.launch(groups)) for groups in sizes)
        assert longest < 1.01 * pacing.SLICE_SECONDS


@pytest.mark.parametrize("compile_seconds", [0, 0.05, 0.3])
@pytest.mark.parametrize("groups", [1001, 5000, 10_500, 60_000])
def test_a_fast_device_is_soon_left_alone(monkeypatch, groups, compile_seconds):
    device = SimulatedDevice(monkeypatch, 0.3, compile_seconds)
    assert [len(device.launch(groups)) for _ in range(4)][2:] == [1, 1]


@pytest.mark.parametrize("ulps", [-3, 3])
def test_distances_do_not_rest_on_the_drivers_square_root(device, ulps):
    off = {"sqrt(x)": f"((x) > 0 ? as_float(as_int(rootn(x, 2)) + {ulps}) : 0.0f)"}
    program = kernels("measure/distance", T=np.dtype("u1"), COST=np.dtype("u4"), **off)
    whole = np.arange(4096, dtype=np.uint32) ** 2
    # NVIDIA's other roots are left as they are.
    costs = whole if "NVIDIA" in device.platform else np.arange(2**24, dtype=np.uint32)
    roots = empty(costs.size)
    program.launch(
        "take_roots", costs.size, costs=to_device(costs), count=costs.size, unit=1, distances=roots
    )
    assert_same(roots, np.sqrt(costs.astype(np.float32)))


def test_whole_distances_are_exact():
    mask = np.ones((300, 300), bool)
    mask[0, 0] = False
    expected = ndimage.distance_transform_edt(mask)
    is_whole = expected % 1 == 0
    assert_same(gt.distance_transform(mask)[is_whole], expected[is_whole].astype(np.float32))


def test_a_kernels_own_work_group_limit_is_respected():
    run = run_python("""
        import pyopencl as cl
        from napari_gpu_tools.engine import current_runtime
        from napari_gpu_tools.engine.programs import program
        from support import assert_same, blobs

        def results(image):
            mask = gt.to_device(image) > 500
            return gt.label(mask), gt.label(mask), gt.label(image > 500), gt.project(image, "Y")

        image = blobs((70, 90))
        expected, groups, launch = results(image), set(), program._Kernel.launch
        current_runtime().programs.clear()
        cl.Kernel.get_work_group_info = lambda *args: 48
        program._Kernel.launch = lambda self, *args: (groups.add(self._group), launch(self, *args))
        list(map(assert_same, results(image), expected))
        print(max(groups))
    """)
    assert run.stdout == "32\n", run.stderr
