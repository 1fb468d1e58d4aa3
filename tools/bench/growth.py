"""How the optimizer's time and memory grow from a graph to one of ten times the nodes."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.core.framework.types_pb2 import DT_BOOL, DT_FLOAT

from tools.bench.measure import peak_bytes_of_command
from tools.bench.report import GRAPHOPT, print_table

SIZES = (100_000, 1_000_000)


class Builder:
    """Writes nodes straight into a GraphDef, as TensorFlow takes minutes to build a million."""

    def __init__(self) -> None:
        self.graph = GraphDef()
        self.x = self.add("Placeholder", dtype=DT_FLOAT)

    def __len__(self) -> int:
        return len(self.graph.node)

    def add(self, op: str, *inputs: str, dtype: int | None = None) -> str:
        node = self.graph.node.add(name=f"n{len(self)}", op=op, input=inputs)
        node.attr["T" if dtype is None else "dtype"].type = dtype or DT_FLOAT
        if op in ("AddN", "Merge"):
            node.attr["N"].i = len(inputs)
        return node.name

    def constant(self, value: float | bool) -> str:
        dtype, field = (DT_BOOL, "bool_val") if isinstance(value, bool) else (DT_FLOAT, "float_val")
        name = self.add("Const", dtype=dtype)
        tensor = self.graph.node[-1].attr["value"].tensor
        tensor.dtype = dtype
        getattr(tensor, field).append(value)
        return name

    def layer(self, x: str) -> str:
        """Has work for folding, merging and removing nodes."""
        scale = self.add("Sqrt", self.constant(float(len(self))))
        first, second = (self.add("Mul", self.add("Identity", x), scale) for _ in range(2))
        return self.add("Tanh", self.add("AddV2", first, second))


def deep(builder: Builder, size: int) -> str:
    x = builder.x
    while len(builder) < size:
        x = builder.layer(x)
    return x


def wide(builder: Builder, size: int) -> str:
    ends = []
    while len(builder) < size:
        ends.append(builder.layer(builder.x))
    return builder.add("AddN", *ends)


def dead_branch(builder: Builder, size: int) -> str:
    """A TF1 cond on a constant, whose many results come from one chain."""
    switch = builder.add("Switch", builder.layer(builder.x), builder.constant(True))
    dead, live, ends = switch, switch + ":1", []
    while len(builder) < size:
        dead, live = builder.add("Tanh", dead), builder.add("Sin", live)
        ends.append(builder.add("Merge", dead, live))
    return builder.add("AddN", *ends)


def run_once(command: list[str]) -> tuple[float, int]:
    start = time.perf_counter()
    peak = peak_bytes_of_command(command)
    return time.perf_counter() - start, peak


def optimize(build: Callable[[Builder, int], str], size: int, scratch: Path) -> tuple[float, int]:
    """Returns the command's seconds and peak bytes, in the fastest of three runs."""
    builder = Builder()
    fetch = build(builder, size)
    source = scratch / "graph.pb"
    source.write_bytes(builder.graph.SerializeToString())
    command = [GRAPHOPT, "optimize", str(source), f"--fetch={fetch}", f"--output={scratch}/out.pb"]
    return min(run_once(command) for _ in range(3))


def main(scratch: Path) -> None:
    rows = []
    for build in deep, wide, dead_branch:
        print(build.__name__, file=sys.stderr)
        (seconds, peak), (more_seconds, more_peak) = (optimize(build, n, scratch) for n in SIZES)
        figures = more_seconds, more_seconds / seconds, more_peak / 1e9, more_peak / peak
        rows.append([build.__name__, *(f"{figure:.1f}" for figure in figures)])
    growth = f"Over {SIZES[0]:,}"
    print_table(f"Optimizing {SIZES[1]:,} nodes", ["Graph", "Seconds", growth, "GB", growth], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
