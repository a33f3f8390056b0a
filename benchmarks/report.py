"""Writes docs/performance.md and its chart, from performance.md.in and benchmarks/results/."""

import json
import math
import re
import statistics
from html import escape
from pathlib import Path
from string import Template

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
FIGURES = ("resident", "host")
JOB = "job: "
MAIN_ROWS = (
    "Gaussian",
    "mean, radius 2",
    "median, radius 1",
    "median, radius 3",
    "Otsu",
    "erode, box",
    "erode, ball radius 5",
    "label,",
    "affine",
    "non-local",
    "Richardson",
    "blur 2",
)


def fastest_peer(row, figure):
    """(milliseconds, name), or None."""
    times = row["times"].items()
    return min(((t[figure], n) for n, t in times if n != "ours" and figure in t), default=None)


def ratio(row, figure):
    best = fastest_peer(row, figure)
    return best and best[0] / row["times"]["ours"][figure]


def main_rows(results):
    return [row for start in MAIN_ROWS for row in results["rows"] if row["name"].startswith(start)]


def job_rows(results):
    return [row for row in results["rows"] if row["name"].startswith(JOB)]


def geometric_mean(rows, figure):
    return f"{statistics.geometric_mean(filter(None, (ratio(row, figure) for row in rows))):.1f}"


def number(value):
    return f"{value:,.{max(2 - math.floor(math.log10(value)), 0) if value >= 1 else 2}f}"


def table(header, rows):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def against_peers(row, figure):
    """Our time, the fastest peer's, and their ratio."""
    ours = number(row["times"]["ours"][figure])
    if not (best := fastest_peer(row, figure)):
        return [ours, "none", ""]
    return [ours, f"{number(best[0])} {best[1]}", f"{number(ratio(row, figure))}×"]


def floor(row):
    return number(row["floor_ms"]) if row["floor_ms"] >= 0.005 else "under 0.01"


def race_table(rows):
    def cells(row):
        races = [cell for figure in FIGURES for cell in against_peers(row, figure)]
        kept = [number(row["kept_ms"])] if "kept_ms" in row else []
        return [row["name"].removeprefix(JOB), floor(row), *races, *kept]

    header = ["workload", "floor", "resident", "best peer", "ratio", "host", "best peer", "ratio"]
    return table(header + ["kept"] * ("kept_ms" in rows[0]), map(cells, rows))


def resident_table(rows):
    """For rows whose peers are timed on the device alone."""

    def cells(row):
        host = number(row["times"]["ours"]["host"])
        return [row["name"], floor(row), *against_peers(row, "resident"), host]

    return table(["workload", "floor", "resident", "best peer", "ratio", "host"], map(cells, rows))


def kept_mean(rows):
    ratios = [best[0] / row["kept_ms"] for row in rows if (best := fastest_peer(row, "host"))]
    return f"{statistics.geometric_mean(ratios):.1f}"


def cells_table(on_gpu, on_cpu):
    by_name = {row["name"]: row for row in on_gpu}

    def cells(row):
        gpu = by_name[row["name"]]
        times = [gpu["times"]["ours"]["host"], row["times"]["ours"]["host"]]
        resident = against_peers(gpu, "resident")
        return [row["name"], *resident, *map(number, times), f"{ratio(row, 'host'):.1f}×"]

    header = ["workload", "resident", "best peer", "ratio", "host", "CPU, host", "ratio to SciPy"]
    return table(header, map(cells, on_cpu))


def plate_table(*plates):
    def cells(plate, place, name, row):
        return [
            f"{plate['files']} files, {place}",
            name,
            number(row["ms"]),
            number(row["written_mib"]),
        ]

    names = {
        "run_batch": "`run_batch`",
        "run_batch, with results ready": "`run_batch`, files alone",
    }
    rows = [
        cells(plate, place, names.get(name, f"a loop of {name}"), row)
        for plate, place in zip(plates, ("GPU", "CPU"), strict=True)
        for name, row in plate["rows"].items()
    ]
    return table(["plate", "by", "time", "MiB written"], rows)


def small_card_figures(results):
    rows = results["rows"].values()
    spent, once = [sum(row[key] for row in rows) for key in ("s", "once s")]
    return {
        "small_gib": f"{results['bytes'] / 2**30:g}",
        "small_limit": f"{results['limit'] / 2**30:g}",
        "small_s": number(spent),
        "small_once": round(100 * once / spent),
    }


def growth_range(scaling, key):
    """Of the cost of one object or frame, from the middle count to the largest."""
    costs = [row[key] for row in scaling["rows"].values() if row[key][1]]
    growths = [largest / (10 * middle) for _, middle, largest in costs]
    return f"{min(growths):.1f} to {max(growths):.1f}"


def cpu_table(rows):
    def cells(row):
        times = (row["floor_ms"], row["times"]["ours"]["host"], row["times"]["SciPy"]["host"])
        shape, shown = "×".join(map(str, row["shape"])), f"{ratio(row, 'host'):.1f}×"
        # A name may hold the shape that a GPU gets.
        name = re.sub(r", \d+×\d+×\d+", "", row["name"].removeprefix(JOB))
        return [name, shape, *map(number, times), shown]

    return table(["workload", "shape", "floor", "ours", "SciPy", "ratio"], map(cells, rows))


def live_table(rows):
    times = [(row["name"], row["times"]["ours"]) for row in rows if row.get("latency")]
    cells = [[name, number(t["host"]), number(t["resident"])] for name, t in times]
    return table(["workload", "to the visible plane", "its operations alone"], cells)


def frames_table(gpu, cpu):
    def cells(name):
        ratios = [f"{frames / volume:.1f}×" for frames, volume in (gpu[name], cpu[name])]
        return [name, *map(number, gpu[name]), *ratios]

    return table(["workload", "frames", "one volume", "ratio", "ratio on the CPU"], map(cells, gpu))


def learning_table(gpu, cpu):
    rows = [[name, number(ms), number(cpu["ms"][name])] for name, ms in gpu["ms"].items()]
    return table(["workload", f"GPU, {gpu['side']}²", f"CPU, {cpu['side']}²"], rows)


def networks_table(results):
    rows = [[name, *map(number, row.values())] for name, row in results["ms"].items()]
    return table(["workload", *next(iter(results["ms"].values()))], rows)


def scratch_table(scratch):
    def cells(name, found):
        most = [max(v for k, v in found.items() if k.startswith(kind)) for kind in ("2D", "3D")]
        return [name, *[f"{v:.2f}" for v in most]]

    rows = [cells(*row) for row in scratch["copies"].items()]
    return table(["filter", "2048²", "64×256×256"], rows)


def chart(rows):
    """A bar for each ratio, on a logarithmic scale."""
    left, width, pitch, most = 310, 420, 30, 64
    colours = {"resident": "#2a6fb0", "host": "#e08a2c"}
    height = pitch * len(rows) + 60

    def x(value):
        return left + width * math.log(min(max(value, 1), most)) / math.log(most)

    def text(at_x, at_y, words, anchor="start", fill="#222"):
        place = f'x="{at_x:.0f}" y="{at_y}" text-anchor="{anchor}"'
        return f'<text {place} fill="{fill}">{escape(words)}</text>'

    parts = ['<rect width="100%" height="100%" fill="white"/>']
    parts += [text(left + 90 * i, 16, f"■ {f}", fill=colours[f]) for i, f in enumerate(FIGURES)]
    parts.append(text(left - 8, 16, "times as fast as the fastest peer", "end"))
    for tick in (1, 2, 4, 8, 16, 32, 64):
        parts.append(f'<path d="M{x(tick):.0f} 26V{height - 26}" stroke="#ddd"/>')
        parts.append(text(x(tick), height - 10, f"{tick}×", "middle"))
    for index, row in enumerate(rows):
        top = 30 + pitch * index
        parts.append(text(left - 8, top + 16, row["name"], "end"))
        for y, figure in zip((top, top + 12), FIGURES, strict=True):
            if value := ratio(row, figure):
                size = f'width="{x(value) - left:.0f}" height="11"'
                parts.append(f'<rect x="{left}" y="{y}" {size} fill="{colours[figure]}"/>')
                parts.append(text(x(value) + 4, y + 10, f"{value:.1f}"))
    frame = f'viewBox="0 0 {left + width + 40} {height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])


def load(name):
    return json.loads((HERE / "results" / f"{name}.json").read_text(encoding="utf-8"))


def page():
    gpu, cpu, overhead, scratch = map(load, ("gpu", "cpu", "overhead", "scratch"))
    frames, frames_cpu, scaling, networks = map(
        load, ("frames", "frames-cpu", "scaling", "networks")
    )
    cells, cells_cpu = map(load, ("cells", "cells-cpu"))
    main = main_rows(gpu)
    listed = main + job_rows(gpu)
    others = [row for row in gpu["rows"] if row not in listed and not row.get("latency")]
    first_calls = sorted(overhead["first_call_s"].items(), key=lambda pair: -pair[1])
    figures = {
        "main_table": race_table(main),
        "other_table": resident_table(others),
        "kept_mean": kept_mean(main),
        "jobs_table": race_table(job_rows(gpu)),
        "cpu_jobs_table": cpu_table(job_rows(cpu)),
        "plate_table": plate_table(load("plate"), load("plate-cpu")),
        "plate_first": number(load("plate")["rows"]["run_batch"]["first_ms"]),
        "learning_table": learning_table(load("learning"), load("learning-cpu")),
        "learning_device": load("learning")["device"],
        "networks_device": networks["device"],
        "networks_table": networks_table(networks),
        "networks_side": networks["side"],
        "torch": networks["torch"],
        **small_card_figures(load("small-card")),
        "cells_table": cells_table(cells["rows"], cells_cpu["rows"]),
        "time_growth": growth_range(scaling, "ms"),
        "memory_growth": growth_range(scaling, "host MiB"),
        "live_table": live_table(gpu["rows"]),
        "cpu_table": cpu_table(main_rows(cpu)),
        "cpu_mean": geometric_mean(main_rows(cpu), "host"),
        "cpu_least": f"{min(ratio(row, 'host') for row in main_rows(cpu)):.1f}",
        "scratch_table": scratch_table(scratch),
        "frames_table": frames_table(frames["ms"], frames_cpu["ms"]),
        "frames_shape": "×".join(map(str, frames["shape"])),
        "cpu_frames_shape": "×".join(map(str, frames_cpu["shape"])),
        "frames_objects": f"{frames['objects']['TYX']:,}",
        "volume_objects": f"{frames['objects']['ZYX']:,}",
        "import_s": number(overhead["import_s"]),
        "tiny_calls": ", ".join(f"`{k}` {number(v)}" for k, v in overhead["tiny_call_ms"].items()),
        "first_call_median": number(statistics.median(overhead["first_call_s"].values())),
        "first_call_slowest": ", ".join(f"`{k}` {v:.1f} s" for k, v in first_calls[:4]),
        "copy_rate": f"{gpu['copy_bytes_per_second'] / 1e12:.1f}",
        "large": (HERE / "results" / "large.txt").read_text(encoding="utf-8").strip(),
    }
    for prefix, rows in {"": main, "again_": main_rows(load("gpu-again"))}.items():
        figures |= {f"{prefix}{figure}_mean": geometric_mean(rows, figure) for figure in FIGURES}
    for name, results in {"gpu": gpu, "cpu": cpu}.items():
        figures[f"{name}_device"] = results["device"]
        versions = {"driver": results.get("driver")} | results.get("versions", {})
        figures[f"{name}_versions"] = ", ".join(
            f"{k} {v}" for k, v in versions.items() if k != "ours"
        )
    template = Template((HERE / "performance.md.in").read_text(encoding="utf-8"))
    return template.substitute(figures), chart(main)


if __name__ == "__main__":
    for name, content in zip(("performance.md", "images/performance.svg"), page(), strict=True):
        (DOCS / name).write_text(content, encoding="utf-8")
