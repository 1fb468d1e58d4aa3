"""Times a stock client's steps against a server: `python -m tools.bench.serving RANKER_FOLDER`."""

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions

from tools.bench.case import Case
from tools.bench.report import GRAPHOPT, print_table
from tools.bench.stock import read_graph

tf1 = tf.compat.v1

STOCK_SERVER = """
import tensorflow as tf
server = tf.distribute.Server.create_local_server()
print(server.target.removeprefix("grpc://"), flush=True)
server.join()
"""
SERVE = [GRAPHOPT, "serve", "--listen=127.0.0.1:0"]


@contextlib.contextmanager
def serving(command: list[str]) -> Iterator[tuple[str, int]]:
    """Gives the target and process of a server whose first line ends in its address."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield "grpc://" + server.stdout.readline().split()[-1], server.pid
        finally:
            server.kill()


def microseconds(step: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    step(*arguments)
    return (time.perf_counter() - start) * 1e6


def scalar_steps(target: str) -> dict[str, Callable[[], object]]:
    with tf.Graph().as_default():
        x = tf1.placeholder(tf.float32, [])
        y = x * 2.0 + 1.0
        session = tf1.Session(target)
    call = session._make_callable_from_options(CallableOptions(feed=[x.name], fetch=[y.name]))
    value = np.array(3, np.float32)
    assert session.run(y, {x: value}) == call(value)[0] == 7
    return {"Session.run": lambda: session.run(y, {x: value}), "A callable": lambda: call(value)}


def compare_scalar_steps() -> None:
    """The servers take turns, so that both meet the same noise."""
    with serving([sys.executable, "-c", STOCK_SERVER]) as stock, serving(SERVE) as ours:
        clients = [scalar_steps(target) for target, _ in (stock, ours)]
        rows = []
        for way in clients[0]:
            times: list[list[float]] = [[], []]
            for _ in range(10):
                for client, own in zip(clients, times, strict=True):
                    own += [microseconds(client[way]) for _ in range(500)]
            theirs, mine = map(statistics.median, times)
            rows.append([way, f"{theirs:.0f}", f"{mine:.0f}", f"{theirs / mine:.2f}"])
        del clients, client  # A session that closes later would wait for its server.
    header = ["Through", "tf.distribute.Server", "graphopt", "Ratio"]
    print_table("A scalar step, median (µs)", header, rows)


def resident_mib(process: int) -> float:
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) / 256


def random_batches(case: Case, flag: str) -> list[str]:
    """Three rounds of 1,000 steps. Gives the memory after each, and the last one's median."""
    rng, inputs = np.random.default_rng(0), case.inputs()
    with tf.Graph().as_default() as graph:
        tf1.import_graph_def(read_graph(case.model), name="")
    memory = []
    with serving([*SERVE, flag]) as (target, process), tf1.Session(target, graph) as session:
        for _ in range(3):
            times = []
            for size in rng.integers(1, 513, 1000):
                feeds = {name: x[np.arange(size) % len(x)] for name, x in inputs.items()}
                times.append(microseconds(session.run, list(case.fetches), feeds))
            memory.append(f"{resident_mib(process):.0f}")
    return [flag, *memory, f"{statistics.median(times):.0f}"]


if __name__ == "__main__":
    compare_scalar_steps()
    case = Case.load(Path(sys.argv[1]))
    print_table(
        f"{case.name} on random batches of 1 to 512",
        ["Server", "MiB after 1,000 steps", "2,000", "3,000", "Median of the last 1,000 (µs)"],
        [random_batches(case, flag) for flag in ("--jit=off", "--jit=auto")],
    )
