"""Race napari-gpu-tools against whichever peers are installed.

Each row has two figures. Resident: device array to device array, synchronised. Host: NumPy array
to NumPy array. Our result is checked before it is timed.
"""

import argparse
import json
import math
import multiprocessing
import platform
import re
import sys
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np
import peers
from floors import ceilings, floor_ms
from report import JOB, MAIN_ROWS, fastest_peer
from timing import kernel_times, median_ms, time_limit
from workloads import by_name

import napari_gpu_tools as gt


def inputs_of(workload):
    inputs = workload.image()
    return inputs if isinstance(inputs, tuple) else (inputs,)


@cache
def rivals(names):
    warnings.simplefilter("ignore")  # some peers warn at every call
    return list(peers.installed(names))


def check(name):
    """None if our result for this row is right, and else the reason."""
    workload = by_name()[name]
    try:
        if workload.check:
            inputs = inputs_of(workload)
            for _ in range(3):  # a repeated call, which is what is timed, takes a way of its own
                result = workload.calls["ours"](gt, *inputs)
            workload.check(*inputs, result)
    except Exception:
        return traceback.format_exc(limit=-2)
    finally:
        gt.release_memory()
    return None


def compile_peers(peer_names, seconds, name):
    """Call each peer once, so that its kernels are in its cache on disk."""
    workload = by_name()[name]
    for rival in rivals(peer_names):
        if rival.upload and (call := workload.calls.get(rival.calls)):
            inputs = inputs_of(workload)
            with suppress(Exception), time_limit(seconds):
                rival.activate()
                call(rival.namespace, *map(rival.upload, inputs))
            rival.release()


def prepare(names, options):
    """Each row's reason to fail, if any. Nothing is timed until these processes have ended."""
    if options.no_check:
        return dict.fromkeys(names)
    if options.processes == 1:
        return dict(zip(names, map(check, names), strict=True))
    with ProcessPoolExecutor(options.processes, multiprocessing.get_context("spawn")) as pool:
        pool.map(partial(compile_peers, options.peers, 5 * options.limit), names)
        return dict(zip(names, pool.map(check, names), strict=True))


def time_library(library, workload, inputs, host_to_beat=math.inf):
    """Milliseconds under the keys "resident" and "host", as far as the library has them."""
    call, host_call = (workload.calls.get(library.calls + suffix) for suffix in ("", " host"))
    space, times = library.namespace, {}
    if not (call or host_call):
        return times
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
    if times.get("resident", -1) < host_to_beat:
        is_warm = "resident" in times and library.calls != "ours" and not host_call
        times["host"] = median_ms(round_trip, is_warm=is_warm)
    return times


def keeping_results(workload, inputs):
    """Our host time in a loop that keeps each result, and so gets fresh memory for the next."""
    call, kept = workload.calls.get("ours host", workload.calls["ours"]), []
    gt.release_memory()
    return median_ms(lambda: kept.append(call(gt, *inputs)), enough_seconds=0.1)


def run_row(workload, rates, options):
    inputs = inputs_of(workload)
    row = {"name": workload.name, "shape": inputs[0].shape, "targets": workload.targets}
    if workload.latency:
        with workload.latency(*inputs) as (step, baseline):
            ours = {"resident": median_ms(baseline, gt.synchronize), "host": median_ms(step)}
        return row | {"latency": True, "times": {"ours": ours}}
    row["floor_ms"] = floor_ms(workload.name, inputs, workload.calls["ours"](gt, *inputs), *rates)
    if options.kernels:
        resident = [gt.to_device(array) for array in inputs]
        with kernel_times() as (spent, launches):
            workload.calls["ours"](gt, *resident)
        print("   ", ", ".join(f"{k} {launches[k]}× {ms:.2f}" for k, ms in spent.most_common()))
        del resident
    row["times"] = {"ours": time_library(peers.ours(), workload, inputs)}
    if workload.name.startswith(MAIN_ROWS):
        row["kept_ms"] = keeping_results(workload, inputs)
    gt.release_memory()
    # A GPU peer's host time is mostly its transfers, which these rows show well enough.
    wants_host = workload.name.startswith((*MAIN_ROWS, JOB)) and not options.resident
    for rival in rivals(options.peers):
        best_host = (fastest_peer(row, "host") or [math.inf])[0] if wants_host else 0
        try:
            with time_limit(options.limit):
                if times := time_library(rival, workload, inputs, best_host):
                    row["times"][rival.name] = times
        except TimeoutError:
            print(f"    {rival.name} took over {options.limit:g} s")
            row.setdefault("too_slow", []).append(rival.name)
        except Exception as error:  # one peer's failure should not end the race
            print(f"    {rival.name} failed: {error!r:.200}")
            row.setdefault("failed", []).append(rival.name)
        rival.synchronize()
        rival.release()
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
    parser.add_argument("--limit", type=float, default=120, help="seconds for a peer on one row")
    parser.add_argument(
        "--processes", type=int, default=1, help="that check our results and compile, beforehand"
    )
    parser.add_argument("--kernels", action="store_true", help="show the time of each kernel")
    parser.add_argument("--no-check", action="store_true", help="while tuning; cannot be saved")
    parser.add_argument("--save", type=Path, help="a JSON file to put these rows in")
    options = parser.parse_args()
    if options.no_check and options.save:
        parser.error("only checked results can be saved")

    device = gt.get_device()
    print(f"Device: {device.name} ({device.kind}, {device.platform})")
    default_peers = [name for name in peers.PEERS if name != "scipy" or device.kind != "gpu"]
    options.peers = tuple(default_peers if options.peers is None else options.peers)
    names = [name for name in by_name() if re.search(options.only, name, re.IGNORECASE)]
    names.sort(key=lambda name: not name.startswith((*MAIN_ROWS, JOB)))
    reasons, libraries = prepare(names, options), [peers.ours(), *rivals(options.peers)]
    rates = ceilings()
    results = {
        "device": device.name,
        "driver": device.handle.driver_version,
        "versions": {"Python": platform.python_version(), "NumPy": np.__version__}
        | {library.name: library.version for library in libraries},
        "limit_s": options.limit,
        "copy_bytes_per_second": rates[0],
        "rows": [],
    }
    for name in names:
        if not reasons[name]:
            try:
                results["rows"].append(run_row(by_name()[name], rates, options))
            except Exception:
                reasons[name] = traceback.format_exc(limit=-2)
        failure = reasons[name] and f"{name}: FAILED\n{reasons[name]}"
        print(failure or describe(results["rows"][-1]), flush=True)
        if options.save:
            save(results, options.save)
    return int(any(reasons.values()))


if __name__ == "__main__":
    sys.exit(main())
