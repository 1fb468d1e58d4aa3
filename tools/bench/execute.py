"""Times a steady step, the first result and peak memory, for graphopt and each peer."""

import statistics
import tempfile
from pathlib import Path

import numpy as np

from tools.bench.case import Case
from tools.bench.measure import EngineError, Figures, measure, measure_worker
from tools.bench.report import GRAPHOPT, Settings, attempt, cell, print_table

PEAK = "bazel-bin/tools/bench/peak"
XLA_FLAGS = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit --tf_xla_enable_lazy_compilation=false"
PEERS: dict[str, dict[str, str]] = {
    "tf": {},
    "tf+onednn": {"TF_ENABLE_ONEDNN_OPTS": "1"},
    "tf+xla": {"TF_XLA_FLAGS": XLA_FLAGS},
    "openvino": {},
}

# Title, key of the figure, format and scale.
TABLES = [
    ("Steady step, median (ms)", "median_us", ".3f", 1e-3),
    ("From opening the model to the first result (ms)", "first_result_us", ".0f", 1e-3),
    ("Peak memory of the process (MiB)", "peak_mib", ".0f", 1.0),
]

# One workload's figures by engine; None where the engine failed.
Results = dict[str, Figures | None]


def time_peer(peer: str, case: Case, settings: Settings) -> Figures:
    job = "openvino" if peer == "openvino" else "tensorflow"
    return measure_worker(job, case.folder, settings.seconds, env=PEERS[peer])


def bench_graphopt(case: Case, flags: list[str]) -> Figures:
    """Starts with an empty cache."""
    command = [GRAPHOPT, "bench", str(case.model), "--json", *flags]
    command += [f"--feed={name}={case.folder / file}" for name, file in case.feeds.items()]
    command += [f"--init={case.init}"] if case.init else []
    with tempfile.TemporaryDirectory() as cache:
        return measure(command, {"XDG_CACHE_HOME": cache})


def bench_and_check(case: Case, flags: list[str]) -> Figures:
    """Raises unless the last timed step was right."""
    with tempfile.TemporaryDirectory() as scratch:
        outputs = {name: Path(scratch) / file for name, file in case.fetches.items()}
        fetches = [f"--fetch={name}={file}" for name, file in outputs.items()]
        figures = bench_graphopt(case, flags + fetches)
        try:
            case.check(np.load(file) for file in outputs.values())
        except (OSError, ValueError) as error:
            raise EngineError(error) from error
    return figures


def time_graphopt(case: Case, settings: Settings) -> Figures:
    """Training gives other results at each step, so a short run of its own checks it."""
    flags = [f"--seconds={settings.seconds}", *settings.flags]
    if not case.init:
        return bench_and_check(case, flags)
    bench_and_check(case, [*flags, "--seconds=0"])
    return bench_graphopt(case, flags + [f"--fetch={name}" for name in case.timed_fetches])


def time_engines(case: Case, settings: Settings) -> Results:
    results: Results = dict.fromkeys(settings.peers)
    for peer in settings.peers:
        if not (peer == "openvino" and case.init):  # It does not train.
            results[peer] = attempt(f"{case.name}: {peer}", time_peer, peer, case, settings)
    if settings.with_graphopt:
        results["graphopt"] = attempt(f"{case.name}: graphopt", time_graphopt, case, settings)
    if figures := results.get("graphopt"):
        peak = measure([PEAK])["flops"]  # Just now, as a shared machine's speed drifts.
        figures["share_of_peak"] = case.operations / (figures["median_us"] * 1e-6) / peak
    return results


def lead(results: Results, key: str) -> float | None:
    """The best peer's figure as a multiple of graphopt's: above 1, graphopt is ahead."""
    ours = results.get("graphopt")
    peers = [figures[key] for name, figures in results.items() if figures and name != "graphopt"]
    return min(peers) / ours[key] if ours and peers else None


def print_tables(workloads: dict[str, Results]) -> None:
    engines = list(next(iter(workloads.values())))
    for title, key, spec, scale in TABLES:
        header = ["Workload", *engines]
        rows = [
            [name, *(cell(results[engine], key, spec, scale) for engine in engines)]
            for name, results in workloads.items()
        ]
        if "graphopt" in engines:
            leads = [lead(results, key) for results in workloads.values()]
            header.append("Best peer / graphopt")
            for row, ratio in zip(rows, leads, strict=True):
                row.append(f"{ratio:.2f}" if ratio else "")
            if key == "median_us":
                header.append("Share of peak")
                for row, results in zip(rows, workloads.values(), strict=True):
                    row.append(cell(results["graphopt"], "share_of_peak", ".0%"))
            if len(leads) > 1 and all(leads):
                mean = statistics.geometric_mean(filter(None, leads))
                last = ["Geometric mean", *[""] * len(engines), f"{mean:.2f}"]
                rows.append(last + [""] * (len(header) - len(last)))
        print_table(title, header, rows)


def compare(cases: list[Case], settings: Settings) -> bool:
    """Prints the tables. Returns whether graphopt gave all figures; a peer need not."""
    workloads = {case.name: time_engines(case, settings) for case in cases}
    print_tables(workloads)
    return all(results.get("graphopt", True) for results in workloads.values())
