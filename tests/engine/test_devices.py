import dataclasses
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.engine import diagnose
from napari_gpu_tools.engine.device import devices, diagnosis, probe
from support import assert_same, blobs, noise, run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="about Linux's drivers")


def test_importing_opens_nothing_heavy():
    heavy = "pyopencl napari qtpy dask pandas torch skimage scipy zarr tifffile xarray"
    run = run_python(f"import sys; print(set({heavy.split()}) & set(sys.modules))")
    assert run.stdout == "set()\n"


def test_selection_by_device_index_id_or_name(device):
    for which in (device, gt.list_devices().index(device), device.id, device.name[1:].upper()):
        assert gt.select_device(which) == gt.get_device() == device
    assert device.memory > 0


@pytest.mark.parametrize("which", [99, -1, "no such card", ""])
def test_an_unknown_device_lists_the_known_ones(which, device):
    with pytest.raises(ValueError, match="matches no device") as error:
        gt.select_device(which)
    assert device.name in str(error.value)


def test_a_card_beats_an_integrated_gpu_and_a_cpu(device):
    def fake(kind, memory, shares):
        return dataclasses.replace(device, kind=kind, memory=memory, shares_host_memory=shares)

    card = fake("gpu", 4, False)
    assert devices.best_device([fake("cpu", 64, True), fake("gpu", 16, True), card]) is card


def test_the_environment_names_the_device():
    run = run_python("gt.get_device()", NAPARI_GPU_TOOLS_DEVICE="no such card")
    assert "NAPARI_GPU_TOOLS_DEVICE='no such card' matches no device" in run.stderr


def test_falling_back_to_a_cpu_is_not_silent():
    run = run_python("print(gt.get_device().kind)", NAPARI_GPU_TOOLS_DEVICE=None)
    assert ("OpenCL finds no GPU" in run.stderr) == (run.stdout != "gpu\n")


def test_device_a_b_a(device, monkeypatch):
    twin = dataclasses.replace(device, id="twin")
    known = (*gt.list_devices(), twin)
    monkeypatch.setattr(devices, "_discover", lambda: known)
    image = noise((20, 30))
    on_first, expected = gt.to_device(image), gt.gaussian_blur(image)
    try:
        gt.select_device("twin")
        assert_same(gt.gaussian_blur(image), expected)
        assert_same(gt.gaussian_blur(on_first), expected)
        on_twin = gt.to_device(on_first)
        assert on_twin.runtime.device == twin
    finally:
        gt.select_device(device)
    assert_same(gt.gaussian_blur(on_twin, out=gt.to_device(image)), expected)
    assert_same(gt.gaussian_blur(image), expected)


def test_eight_threads_work_as_if_in_turn():
    image = blobs((9, 40, 50))

    def chain(sigma):
        blurred = gt.gaussian_blur(image, sigma)
        if sigma > 2.5:
            gt.release_memory()
        return blurred, gt.label(gt.threshold(blurred))

    sigmas = np.linspace(0.5, 3, 64)
    expected = list(map(chain, sigmas))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as threads:
            results = list(threads.map(chain, sigmas))
    finally:
        sys.setswitchinterval(interval)
    assert_same(results, expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_use_after_a_fork_fails_promptly():
    run = run_python("""
        import os, signal
        resident = gt.to_device(np.ones(4))
        if os.fork() == 0:
            signal.alarm(20)
            for use in (lambda: gt.gaussian_blur(np.ones(4)), lambda: np.asarray(resident)):
                try:
                    use()
                except gt.DeviceError as error:
                    print(error, flush=True)
            os._exit(0)
        os.wait()
        print(np.asarray(gt.gaussian_blur(resident, 0)))
    """)
    assert run.stdout.count("was forked") == 2
    assert run.stdout.endswith("[1. 1. 1. 1.]\n")


def test_without_a_platform_the_error_names_the_fix():
    run = run_python("""
        import pyopencl
        def no_platforms():
            raise pyopencl.LogicError("PLATFORM_NOT_FOUND_KHR")
        pyopencl.get_platforms = no_platforms
        print(gt.list_devices())
        gt.gaussian_blur(np.ones(4))
    """)
    assert run.stdout == "[]\n"
    assert "DeviceError: OpenCL finds no device.\n" in run.stderr
    assert "nstall" in run.stderr


@linux_only
@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"dev/nvidiactl": ""}, "echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd"),
        ({"dev/nvidiactl": "", "etc/OpenCL/vendors/n.icd": "libnvidia-opencl.so.1"}, "nvidia-smi"),
        ({"dev/dxg": ""}, "WSL"),
        (
            {"sys/bus/pci/devices/0/vendor": "0x8086", "sys/bus/pci/devices/0/class": "0x030000"},
            "intel-opencl-icd",
        ),
        ({}, "passed through"),
    ],
)
def test_advice_on_linux(tmp_path, monkeypatch, files, advice):
    monkeypatch.setattr("ctypes.util.find_library", lambda name: None)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert advice in diagnose([], tmp_path)


@pytest.mark.parametrize(("system", "advice"), [("win32", "Windows Update"), ("darwin", "macOS")])
def test_advice_elsewhere(monkeypatch, system, advice):
    monkeypatch.setattr(diagnosis.sys, "platform", system)
    assert advice in diagnose([])


def test_a_pocl_that_would_abort_is_reported(device, monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path)
    monkeypatch.setattr(probe, "_TRIAL", "raise SystemExit('ld: not found')")
    pocl = dataclasses.replace(device, platform="Portable Computing Language")
    with pytest.raises(gt.DeviceError, match=r"(?s)binutils.*ld: not found"):
        probe.check_can_launch(pocl)
