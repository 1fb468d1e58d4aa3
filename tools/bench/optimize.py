"""Times the offline optimizer and counts the nodes that it leaves, beside Grappler."""

import tempfile
import timeit
from pathlib import Path

from tools.bench.case import Case
from tools.bench.measure import Figures, measure_worker, run
from tools.bench.report import GRAPHOPT, Settings, attempt, cell, print_table


def time_graphopt(case: Case) -> Figures:
    """Times the whole command. That counts only if TensorFlow gets the right results from it."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "graph.pb"
        command = [GRAPHOPT, "optimize", str(case.model), f"--output={output}"]
        command += [f"--feed={name}" for name in case.feeds]
        command += [f"--fetch={name}" for name in case.fetches]
        command += [f"--target={case.init}"] if case.init else []
        seconds = min(timeit.repeat(lambda: run(command), repeat=5, number=1))
        return measure_worker("check", case.folder, output) | {"seconds": seconds}


def compare(cases: list[Case], settings: Settings) -> bool:
    """Prints the table. Returns whether every engine gave a figure."""
    engines = ["Grappler", "graphopt"] if settings.with_graphopt else ["Grappler"]
    rows, complete = [], True
    for case in cases:
        results = [attempt(f"{case.name}: Grappler", measure_worker, "grappler", case.folder)]
        if settings.with_graphopt:
            results.append(attempt(f"{case.name}: graphopt optimize", time_graphopt, case))
        complete &= all(results)
        nodes = [cell(figures, "nodes", ".0f") for figures in results]
        times = [cell(figures, "seconds", ".0f", 1e3) for figures in results]
        rows.append([case.name, cell(results[0], "before", ".0f"), *nodes, *times])
    header = ["Workload", "Nodes before"]
    header += [f"{engine} {figure}" for figure in ("nodes", "ms") for engine in engines]
    title = "Offline optimization (only graphopt's time includes process start-up and file I/O)"
    print_table(title, header, rows)
    return complete
