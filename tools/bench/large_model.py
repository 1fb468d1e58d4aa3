"""Peak memory in optimizing and serving a SavedModel of 3 GB. It needs 6 GB of temporary files."""

import tempfile
from pathlib import Path

import numpy as np

from tools.bench.measure import peak_bytes, peak_bytes_of_command
from tools.bench.perceptron import check, connect, request_for, save_perceptron
from tools.bench.report import GRAPHOPT, print_table
from tools.bench.serving import SERVE, serving

WIDTH, DEPTH = 8192, 12


def optimize(source: Path, result: Path) -> int:
    return peak_bytes_of_command([GRAPHOPT, "optimize", str(source), f"--output={result}"])


def serve(base: Path, x: np.ndarray, expected: np.ndarray) -> int:
    """Each size comes often enough to be compiled."""
    with serving([*SERVE, f"--model_base_path={base}", "--enable_batching"]) as (target, process):
        predict = connect(target)
        for rows in [1, 2, 5, len(x)] * 4:
            check(predict(request_for(x[:rows])), expected[:rows])
        return peak_bytes(process)


def main(scratch: Path) -> None:
    source, result = scratch / "source/1", scratch / "result/1"
    result.parent.mkdir()
    x = np.random.default_rng(0).normal(size=(32, WIDTH)).astype(np.float32)
    expected = save_perceptron(source, WIDTH, DEPTH)(x)
    size = sum(file.stat().st_size for file in source.rglob("*"))
    peaks = {
        "optimize": optimize(source, result),
        "serve the original": serve(source.parent, x, expected),
        "serve the optimized": serve(result.parent, x, expected),
    }
    print_table(
        f"A SavedModel of {size / 1e9:.2f} GB",
        ["Job", "Peak memory (GB)", "Over its size"],
        [[job, f"{peak / 1e9:.2f}", f"{peak / size:.2f}"] for job, peak in peaks.items()],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
