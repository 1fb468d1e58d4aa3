"""Peak memory in optimizing and serving a SavedModel of 3 GB. It needs 6 GB of temporary files."""

import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from tools.bench.perceptron import check, connect, request_for, save_perceptron
from tools.bench.report import GRAPHOPT, print_table
from tools.bench.serving import SERVE, serving

WIDTH, DEPTH = 8192, 12


def peak_bytes(process: int) -> int:
    """Not from wait4, whose figure starts at that of the parent. 0 once the process has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def optimize(source: Path, result: Path) -> int:
    peak = 0
    command = [GRAPHOPT, "optimize", str(source), f"--output={result}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, peak_bytes(process.pid))
            time.sleep(0.002)
    assert process.returncode == 0
    return peak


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
