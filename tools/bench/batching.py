"""Predict with one row a request, on a perceptron of four 2048-wide layers."""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from tools.bench.perceptron import check, connect, request_for, save_perceptron
from tools.bench.report import print_table
from tools.bench.serving import SERVE, serving

CLIENTS = 16
WIDTH = 2048


def drive(target: str, x: np.ndarray, expected: np.ndarray, seconds: float) -> list[float]:
    """One client, which sends its next request when it has an answer. Returns the latencies."""
    predict, request = connect(target), request_for(x)
    first = predict(request)
    times = [time.perf_counter()]
    while times[-1] < times[0] + seconds:
        last = predict(request)
        times.append(time.perf_counter())
    check(first, expected)
    check(last, expected)
    return np.diff(times).tolist()


def measure(command: list[str], rows: np.ndarray, expected: np.ndarray) -> list[float]:
    """Requests a second, and the median and the 99th percentile in milliseconds."""
    with serving(command) as (target, _), ThreadPoolExecutor(CLIENTS) as pool:
        for seconds in (2.0, 8.0):  # The first round only warms up.
            runs = [
                pool.submit(drive, target, *pair, seconds)
                for pair in zip(rows, expected, strict=True)
            ]
            latencies = [run.result() for run in runs]
    rate = sum(len(own) / sum(own) for own in latencies)
    return [rate, *np.percentile(np.concatenate(latencies), [50, 99]) * 1e3]


def main(base: Path) -> None:
    rows = np.random.default_rng(0).normal(size=(CLIENTS, 1, WIDTH)).astype(np.float32)
    expected = save_perceptron(base / "1", WIDTH, 4)(rows[:, 0])[:, None]
    ours = [*SERVE, f"--model_base_path={base}"]
    servers = {
        "TensorFlow behind gRPC": [
            sys.executable,
            "-m",
            "tools.bench.stock_predictor",
            f"{base}/1",
        ],
        "graphopt": ours,
        "graphopt --enable_batching": [*ours, "--enable_batching"],
    }
    figures = {name: measure(command, rows, expected) for name, command in servers.items()}
    print_table(
        f"Predict from {CLIENTS} clients, one row each",
        ["Server", "Requests/s", "Over graphopt", "Median (ms)", "99th percentile (ms)"],
        [
            [
                name,
                f"{rate:.0f}",
                f"{rate / figures['graphopt'][0]:.2f}",
                f"{median:.1f}",
                f"{tail:.1f}",
            ]
            for name, (rate, median, tail) in figures.items()
        ],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
