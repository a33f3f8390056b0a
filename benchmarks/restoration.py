"""Error against a known truth, with time: our deconvolution and denoising beside the peers'.

    python benchmarks/restoration.py --save benchmarks/results/restoration.json
    python benchmarks/restoration.py --render

Each library runs in a process of its own, so that one which fails or hangs costs only its rows.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import peers
from scipy import fft, ndimage, signal
from timing import median_ms

import napari_gpu_tools as gt
from napari_gpu_tools.engine.programs import program

HERE = Path(__file__).parent
PAGE, RESULTS = HERE.parent / "docs/deconvolution.md", HERE / "results/restoration.json"
STACK, PLANE, MARGIN = (40, 192, 192), (512, 512), 7
PHOTONS = {"deconvolve": (5, 50, 1000), "denoise": (30,)}
COUNTS = sorted({round(1.2**n) for n in range(30)})  # up to 198
NAMES = {"scipy": "scikit-image", "cucim": "cuCIM", "cle-opencl": "pyclesperanto"}


def specimen(shape, rng):
    """Mottled nuclei with bright foci, on a dim ground. They go on past the edges."""

    def field(sigma):
        noise = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), sigma)
        return noise / noise.std()

    inside = ndimage.gaussian_filter((field(8) > 0.4).astype(np.float32), 0.8)
    foci = ndimage.gaussian_filter((rng.random(shape) < 5e-4).astype(np.float32), 1.3)
    return 0.05 + inside * (np.exp(0.2 * field(2)) + 2 * foci / foci.max())


def write_inputs(folder):
    """For each task and peak: the image in photons, and its truth."""
    rng = np.random.default_rng(7)
    z, y, x = np.ogrid[-7:8, -6:7, -6:7]
    psf = np.exp(-((z / 2.2) ** 2 + (y / 1.5) ** 2 + (x / 1.5) ** 2) / 2)
    psf = (psf / psf.sum()).astype(np.float32)
    stack, plane = specimen(np.add(STACK, psf.shape) - 1, rng), specimen(PLANE, rng)
    pairs = {
        "deconvolve": (signal.fftconvolve(stack, psf, "valid"), stack[7:-7, 6:-6, 6:-6]),
        "denoise": (plane, plane),
    }
    np.save(folder / "psf.npy", psf)
    for task, (seen, truth) in pairs.items():
        for peak in PHOTONS[task]:
            pair = [rng.poisson(seen * (peak / seen.max())), truth * (peak / seen.max())]
            np.save(folder / f"{task}{peak}.npy", np.array(pair, np.float32))


class Trial:
    def __init__(self, folder, task, peak):
        self.task, self.peak, self.psf = task, peak, np.load(folder / "psf.npy")
        self.image, self.truth = np.load(folder / f"{task}{peak}.npy")

    def error(self, result, margin=MARGIN):
        inside = tuple(slice(margin, n - margin) for n in self.truth.shape)
        misfit, truth = (np.asarray(result) - self.truth)[inside], self.truth[inside]
        return math.sqrt(np.square(misfit).sum(dtype=float) / np.square(truth).sum(dtype=float))

    def best(self, call, values):
        """The value with the least error. They are tried in order, until it rises."""
        errors = []
        for value in values:
            errors.append(self.error(call(value)))
            if errors[-1] > min(errors):
                break
        return values[int(np.nanargmin(errors))]

    def best_count(self, **options):
        errors = {}

        def note(done, estimate, _):
            if done in COUNTS:
                errors[done] = self.error(estimate)
            return done > 1.5 * min(errors, key=errors.get) + 2

        gt.richardson_lucy(self.image, self.psf, COUNTS[-1], callback=note, **options)
        return min(errors, key=errors.get)

    def report(self, method, setting, call, is_timed=True):
        """From NumPy to NumPy. The first call is the warm-up, unless it takes over a second."""
        started = time.perf_counter()
        result = call()
        ms = (time.perf_counter() - started) * 1000
        if is_timed and (ms < 1000 or not method.startswith("scikit")):
            ms = median_ms(call, is_warm=True, enough_seconds=0.05)
        row = {"task": self.task, "photons": self.peak, "method": method, "setting": setting}
        row |= {"error": self.error(result), "with_edges": self.error(result, 0)}
        say("rows", row | {"ms": ms if is_timed else None})


def say(key, value):
    print(f"\n@{json.dumps([key, value])}", flush=True)


def first_call(psf):
    """With empty compiler caches, on a device that is open, as overhead.py times it."""
    build, builds = program._build, []

    def timed(runtime, family, text):
        begun = time.perf_counter() - started
        built = build(runtime, family, text)
        builds.append([family, round(begun, 3), round(time.perf_counter() - started, 3)])
        return built

    image = gt.to_device(np.ones((16, 64, 64), np.float32))
    program._build, started = timed, time.perf_counter()
    gt.richardson_lucy(image, psf, 20)
    gt.synchronize()
    say("first_call", {"seconds": time.perf_counter() - started, "builds": builds})
    program._build = build


def run_ours(trials):
    say("device", gt.get_device().name)
    first_call(trials[0].psf)
    for trial in trials:
        trial.report("the image", "", lambda trial=trial: trial.image, is_timed=False)
        if trial.task == "denoise":
            call = partial(gt.non_local_means, trial.image, noise="shot")
            trial.report("`non_local_means`", '`noise="shot"`', call)
            continue
        # With dark edges our iterations are scikit-image's, so this spares it a long search.
        say("dark_counts", {trial.peak: trial.best_count(edges="zero")})
        deconvolve = partial(gt.richardson_lucy, trial.image, trial.psf)
        for name, label in (("matched", ""), ("wiener-butterworth", ", Wiener-Butterworth")):
            chosen = gt.choose_iterations(trial.image, trial.psf, back_projector=name)
            call = partial(deconvolve, "auto", back_projector=name)
            trial.report(f"`richardson_lucy`{label}", f'`"auto"`: {chosen}', call)
        count = trial.best_count()
        trial.report("`richardson_lucy`", f"best: {count}", partial(deconvolve, count))


def run_peer(name, trial, dark_counts):
    peer, image, title = peers.PEERS[name](), trial.image, NAMES[name]
    say("versions", {title: peer.version.split()[-1]})
    upload, space = peer.upload or np.asarray, peer.namespace

    # pyclesperanto takes a PSF's centre to lie one voxel further on, and would shift the result.
    psf = np.pad(trial.psf, [(2, 0)] * 3) if name.startswith("cle") else trial.psf

    def deconvolve(count):
        given = (upload(image), upload(psf))
        if name.startswith("cle"):
            return peer.download(space.fft.deconvolve(*given, iteration=count))
        return peer.download(space.skimage.restoration.richardson_lucy(*given, count, clip=False))

    if trial.task == "deconvolve":
        count = dark_counts[str(trial.peak)]
        if name.startswith("cle"):  # whose edges are its own
            count = trial.best(deconvolve, [n for n in COUNTS if n >= 0.75 * count])
        trial.report(title, f"best: {count}", partial(deconvolve, count))
    elif name == "scipy":  # the others have no non-local means
        noise = float(np.sqrt(trial.truth.mean()))
        means = partial(space.skimage.restoration.denoise_nl_means, image, 5, 11, sigma=noise)
        h = trial.best(means, [noise * share for share in (0.4, 0.6, 0.8, 1, 1.3, 1.6)])
        trial.report(f"{title}, non-local means", f"best h: {h:.2g}", partial(means, h))
        blur = partial(space.skimage.filters.gaussian, image, mode="reflect")
        sigma = trial.best(blur, np.arange(0.6, 4, 0.1))
        trial.report(f"{title}, Gaussian", f"best sigma: {sigma:.2g}", partial(blur, sigma))


def work(folder, name, chosen, dark_counts):
    trials = [Trial(Path(folder), *one) for one in chosen]
    if name == "ours":
        run_ours(trials)
        return
    with fft.set_workers(max(os.cpu_count() // 4, 1)):
        for trial in trials:
            run_peer(name, trial, dark_counts)


def in_process(results, folder, name, chosen, limit, **environment):
    """Add what a library reports to `results`, and why it stopped if it did not finish."""
    task = json.dumps([str(folder), name, chosen, results["dark_counts"]])
    command = [sys.executable, "-W", "ignore", __file__, "--work", task]
    started, variables = time.perf_counter(), os.environ | environment
    try:
        done = subprocess.run(command, env=variables, capture_output=True, timeout=limit)
        output, last_lines = done.stdout, done.stderr.decode(errors="replace").splitlines()[-2:]
        failure = done.returncode and " ".join([f"status {done.returncode}:", *last_lines])
    except subprocess.TimeoutExpired as error:
        output, failure = error.stdout or b"", f"it took over {limit:g} s"
    for key, value in map(json.loads, re.findall(rb"^@(.*)\n", output, re.MULTILINE)):
        if key == "rows":
            results[key].append(value)
        else:
            results[key] = results[key] | value if key in results else value
    if failure:
        results["failures"][NAMES.get(name, name)] = failure
    print(f"{name}: {time.perf_counter() - started:.1f} s. {failure or ''}", flush=True)


def measure(names, limit):
    results = {"rows": [], "versions": {}, "dark_counts": {}, "failures": {}}
    everything = [(task, peak) for task, peaks in PHOTONS.items() for peak in peaks]
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(len(everything)) as threads:
        write_inputs(folder := Path(name))
        caches = dict.fromkeys(["CUDA_CACHE_PATH", "POCL_CACHE_DIR", "XDG_CACHE_HOME"], name)
        in_process(results, folder, "ours", everything, 2 * limit, **caches)
        # With cores to spare, the CPU's rows run beside the GPU's.
        start = threads.submit if os.cpu_count() >= 16 else lambda call, *more: call(*more)
        for one in everything * ("scipy" in names):
            start(in_process, results, folder, "scipy", [one], 2 * limit)
        for peer in [peer for peer in names if peer != "scipy"]:
            in_process(results, folder, peer, everything[:-1], limit)
    return results


def table(results):
    lines = ["| task, peak photons | method | setting | error, % | with edges, % | ms |"]
    lines.append("|---|---|---|--:|--:|--:|")
    order = ["the image", "`", *NAMES.values()]

    def place(row):
        rank = next(at for at, start in enumerate(order) if row["method"].startswith(start))
        return row["task"], row["photons"], rank

    for row in sorted(results["rows"], key=place):
        cells = [f"{row['task']}, {row['photons']}" * (row["ms"] is None), row["method"]]
        cells += [row["setting"], f"{100 * row['error']:.1f}", f"{100 * row['with_edges']:.1f}"]
        cells.append("" if row["ms"] is None else f"{row['ms']:,.{int(row['ms'] < 100)}f}")
        lines.append(f"| {' | '.join(cells)} |")
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    notes = [f"Measured on {results['device']}, with {versions}."]
    notes += [f"{name} did not finish there." for name in results["failures"]]
    seconds = results["first_call"]["seconds"]
    notes.append(f"With empty compiler caches, the first `richardson_lucy` took {seconds:.1f} s.")
    return "\n".join([*lines, "", *notes])


def render():
    text = table(json.loads(RESULTS.read_text(encoding="utf-8")))
    before, start, rest = PAGE.read_text(encoding="utf-8").partition("<!-- table -->")
    after = rest[rest.index("<!-- end of table -->") :]
    PAGE.write_text(f"{before}{start}\n\n{text}\n\n{after}", encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--save", type=Path, help="write the results as JSON")
    parser.add_argument("--render", action="store_true", help="only write the manual's table")
    parser.add_argument("--peers", nargs="*", choices=NAMES, default=list(NAMES))
    parser.add_argument("--limit", type=float, default=300, help="the seconds for each peer")
    parser.add_argument("--work", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        work(*json.loads(options.work))
    elif options.render:
        render()
    else:
        results = measure(options.peers, options.limit)
        if options.save:
            options.save.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")
        print(table(results) if "first_call" in results else results["failures"])


if __name__ == "__main__":
    main()
