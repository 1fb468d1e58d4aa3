"""Does one job with a peer and prints its figures as JSON: `worker JOB CASE_FOLDER [ARGUMENT]`.

A process of its own gives each peer its own environment variables and peak memory.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from tools.bench import openvino_peer
from tools.bench.case import Case


def time_step(run: Callable[[], object], first_seconds: float, seconds: float) -> dict[str, float]:
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < 10 or time.perf_counter() < deadline:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return {"median_us": statistics.median(times) * 1e6, "first_result_us": first_seconds * 1e6}


def do_job(job: str, folder: str, argument: str = "") -> dict[str, float]:
    case = Case.load(Path(folder))
    if job == "openvino":
        return time_step(*openvino_peer.open_step(case), float(argument))

    from tools.bench import stock  # Late, to keep TensorFlow out of OpenVINO's memory.

    if job == "grappler":
        return stock.time_grappler(case)
    if job == "check":
        return stock.check_graph(case, Path(argument))
    return time_step(*stock.open_step(case), float(argument))


if __name__ == "__main__":
    print(json.dumps(do_job(*sys.argv[1:])))
