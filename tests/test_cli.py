import os
import subprocess
import sys
from dataclasses import replace

import napari_gpu_tools as gt
from napari_gpu_tools import cli


def test_devices_lists_each_device_and_marks_the_default(capsys):
    assert cli.main(["devices"]) == 0
    lines = capsys.readouterr().out.splitlines()
    for index, device in enumerate(gt.list_devices()):
        assert lines[index].split()[:2] == [str(index), device.kind]
        assert device.name in lines[index]
        assert "iB" in lines[index]
        assert lines[index].endswith("(default)") == (device == gt.get_device())


def test_devices_gives_advice_only_where_no_gpu_is_found(capsys, monkeypatch):
    for kind in ("gpu", "cpu"):
        monkeypatch.setattr(cli, "list_devices", lambda k=kind: [replace(gt.get_device(), kind=k)])
        assert cli.main(["devices"]) == 0
        assert ("finds no GPU" in capsys.readouterr().out) == (kind == "cpu")


def test_devices_fails_with_advice_where_there_is_none(capsys, monkeypatch):
    monkeypatch.setattr(cli, "list_devices", list)
    assert cli.main(["devices"]) == 1
    assert "finds no device" in capsys.readouterr().out


def test_devices_names_a_choice_that_matches_nothing():
    done = subprocess.run(
        [sys.executable, "-m", "napari_gpu_tools.cli", "devices"],
        env=os.environ | {"NAPARI_GPU_TOOLS_DEVICE": "no such card"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert gt.get_device().name in done.stdout
    assert "'no such card' matches no device" in done.stderr
