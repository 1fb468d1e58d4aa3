"""Writes a workload, whose weights are seeded random numbers.

`python -m tools.bench.workloads NAME FOLDER` writes a Case of what the function NAME returns.
"""

import json
import sys
from pathlib import Path

import numpy as np

from tools.bench import inference, other_kinds, training
from tools.bench.arithmetic import count_operations
from tools.bench.building import Workload
from tools.bench.case import MOVED
from tools.bench.stock import open_session, run_to_check


def write(work: Workload, folder: Path) -> None:
    def save(stem: str, tensors: dict[str, np.ndarray]) -> dict[str, str]:
        files = {name: f"{stem}{i}.npy" for i, name in enumerate(tensors)}
        for name, file in files.items():
            np.save(folder / file, tensors[name])
        return files

    fetches = [*work.fetches, MOVED] if work.init else work.fetches
    with open_session(work.graph_def, optimize=False) as session:
        results = run_to_check(session, fetches, work.feeds, work.init)
    operations = count_operations(work)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "graph.pb").write_bytes(work.graph_def.SerializeToString())
    files = {
        "feeds": save("in", work.feeds),
        "fetches": save("out", dict(zip(fetches, results, strict=True))),
    }
    settings = {"rtol": work.rtol, "atol": work.atol, "init": work.init, "operations": operations}
    (folder / "case.json").write_text(json.dumps(files | settings))


if __name__ == "__main__":
    name, folder = sys.argv[1:]
    define = (vars(inference) | vars(training) | vars(other_kinds))[name]
    write(define(), Path(folder))
