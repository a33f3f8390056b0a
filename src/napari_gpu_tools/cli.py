"""The command `napari-gpu-tools`."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from ._version import __version__
from .batch.command import REFUSED, add_arguments, run_command
from .engine import CpuDeviceWarning, DeviceError, diagnose, format_bytes, get_device, list_devices
from .workflow.recording.recipe_file import load_recipe


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="napari-gpu-tools", description="GPU image processing.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("devices", help="list the OpenCL devices, and say why a GPU is missing")
    run = commands.add_parser("run", help="run a saved workflow on many images")
    run.add_argument("workflow", type=Path, help="a .json file saved by the macro recorder")
    add_arguments(run)
    options = parser.parse_args(argv)
    return _show_devices() if options.command == "devices" else _run_workflow(options)


def _run_workflow(options: argparse.Namespace) -> int:
    try:
        recipe = load_recipe(options.workflow)
        if not recipe.needed().calls:
            raise ValueError(f"{options.workflow} saves no result")
    except (OSError, ValueError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return REFUSED
    return run_command(recipe, options)


def _show_devices() -> int:
    """Succeeds if there is a device to work on."""
    devices, default, problem = [], None, ""
    try:
        devices = list_devices()
        with warnings.catch_warnings(action="ignore", category=CpuDeviceWarning):
            default = get_device() if devices else None
    except (DeviceError, ValueError) as error:
        problem = str(error)
    for index, device in enumerate(devices):
        mark = "  (default)" if device == default else ""
        memory = format_bytes(device.memory)
        print(f"{index}  {device.kind:<3}  {memory:>9}  {device.name} [{device.platform}]{mark}")
    if advice := diagnose(devices):
        print(f"\n{advice}" if devices else advice)
    if problem:
        print(problem, file=sys.stderr)
    return int(default is None)


if __name__ == "__main__":
    sys.exit(main())
