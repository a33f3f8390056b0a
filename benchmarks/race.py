"""Race napari-gpu-tools against whichever peers are installed.

Each row has two figures. Resident: device array to device array, synchronised. Host: NumPy array
to a fresh NumPy array. Our result is checked before it is timed.
"""

import argparse
import json
import math
import platform
import re
import sys
import traceback
import warnings
from pathlib import Path

import numpy as np
import peers
from floors import ceilings, floor_ms
from report import fastest_peer
from timing import kernel_times, median_ms
from workloads import all_workloads

import napari_gpu_tools as gt


def time_library(library, workload, inputs, host_to_beat=math.inf):
    """Milliseconds under the keys "resident" and "host", as far as the library has them."""
    call, host_call = (workload.calls.get(library.calls + suffix) for suffix in ("", " host"))
    space, times = library.namespace, {}
    library.activate()
    if library.upload is None or library.calls == "ours":
        host_call = host_call or call
    if call and library.upload:
        resident = [library.upload(array) for array in inputs]
        times["resident"] = median_ms(lambda: call(space, *resident), library.synchronize)
        resident.clear()

    def round_trip():
        if host_call:
            return host_call(space, *inputs)
        result = call(space, *map(library.upload, inputs))
        return library.download(result) if hasattr(result, "dtype") else result

    # A host time is never less than the resident one, so a slow peer need not be timed twice.
    if (call or host_call) and times.get("resident", 0) < host_to_beat:
        is_warm = "resident" in times and library.calls != "ours" and not host_call
        times["host"] = median_ms(round_trip, is_warm=is_warm)
    library.release()
    return times


def run_row(workload, rivals, rates, options):
    inputs = workload.image()
    inputs = inputs if isinstance(inputs, tuple) else (inputs,)
    row = {"name": workload.name, "shape": inputs[0].shape, "targets": workload.targets}
    if workload.latency:
        with workload.latency(*inputs) as (step, baseline):
            ours = {"resident": median_ms(baseline, gt.synchronize), "host": median_ms(step)}
        return row | {"latency": True, "times": {"ours": ours}}
    result = workload.calls["ours"](gt, *inputs)
    row["floor_ms"] = floor_ms(workload.name, inputs, result, *rates)
    if not options.no_check:
        workload.check(*inputs, result)
    del result
    if options.kernels:
        resident = [gt.to_device(array) for array in inputs]
        with kernel_times() as (spent, launches):
            workload.calls["ours"](gt, *resident)
        print("   ", ", ".join(f"{k} {launches[k]}× {ms:.2f}" for k, ms in spent.most_common()))
        del resident
    row["times"] = {"ours": time_library(peers.ours(), workload, inputs)}
    for rival in rivals:
        try:
            best_host = 0 if options.resident else (fastest_peer(row, "host") or [math.inf])[0]
            if times := time_library(rival, workload, inputs, best_host):
                row["times"][rival.name] = times
        except Exception as error:  # one peer's failure should not end the race
            print(f"    {rival.name} failed: {error!r:.200}")
            row.setdefault("failed", []).append(rival.name)
    return row


def describe(row):
    parts = []
    for figure, ms in row["times"]["ours"].items():
        best = fastest_peer(row, figure)
        against = f" ({best[1]} {best[0]:.2f}, {best[0] / ms:.1f}×)" if best else ""
        target = row["targets"][figure == "host"]
        missed = f", short of {target:g}×" if best and best[0] / ms < target else ""
        parts.append(f"{figure} {ms:.2f} ms{against}{missed}")
    return f"{row['name']}: {', '.join(parts)}"


def save(results, path):
    """Rows that the file has from the same device and versions stay, unless they were run again."""
    earlier = json.loads(path.read_text()) if path.exists() else {}
    is_alike = all(earlier.get(key) == results[key] for key in ("device", "driver", "versions"))
    rows = {row["name"]: row for row in (earlier["rows"] if is_alike else []) + results["rows"]}
    path.write_text(json.dumps(results | {"rows": list(rows.values())}, indent=1) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the rows' names")
    parser.add_argument(
        "--peers",
        nargs="*",
        choices=peers.PEERS,
        help="default: all, but on a GPU without SciPy, which takes many minutes at those sizes",
    )
    parser.add_argument("--resident", action="store_true", help="leave out the peers' host times")
    parser.add_argument("--kernels", action="store_true", help="show the time of each kernel")
    parser.add_argument("--no-check", action="store_true", help="while tuning; cannot be saved")
    parser.add_argument("--save", type=Path, help="a JSON file to put these rows in")
    options = parser.parse_args()
    if options.no_check and options.save:
        parser.error("only checked results can be saved")

    device = gt.get_device()
    print(f"Device: {device.name} ({device.kind}, {device.platform})")
    default_peers = [name for name in peers.PEERS if name != "scipy" or device.kind != "gpu"]
    rivals = list(peers.installed(default_peers if options.peers is None else options.peers))
    warnings.simplefilter("ignore")  # some peers warn at every call
    rates = ceilings()
    results = {
        "device": device.name,
        "driver": device.handle.driver_version,
        "versions": {"Python": platform.python_version(), "NumPy": np.__version__}
        | {library.name: library.version for library in [peers.ours(), *rivals]},
        "copy_bytes_per_second": rates[0],
        "rows": [],
    }
    failures = 0
    for workload in all_workloads():
        if re.search(options.only, workload.name, re.IGNORECASE):
            try:
                results["rows"].append(run_row(workload, rivals, rates, options))
                print(describe(results["rows"][-1]), flush=True)
            except Exception:
                failures += 1
                print(f"{workload.name}: FAILED\n{traceback.format_exc(limit=-2)}", flush=True)
            if options.save:
                save(results, options.save)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
