"""Compares every op of graphopt with stock TensorFlow. See tests/differential/README.md."""

import argparse
import contextlib
import importlib
import os
import subprocess
import sys
import time
from pathlib import Path

FAMILIES = sorted(path.stem for path in (Path(__file__).parent / "cases").glob("*.py"))


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./dev differential", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="OP|FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("--cases", type=int, default=40, help="for each op (default 40)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--binary", default="bazel-bin/tools/graphopt")
    parser.add_argument("--verbose", action="store_true", help="show all failures and refusals")
    arguments = parser.parse_args()
    if arguments.cases < 1 or arguments.seed < 0:
        parser.error("--cases must be positive, and --seed not negative")
    if not os.access(arguments.binary, os.X_OK):
        parser.error(f"{arguments.binary} is not a program: run ./dev build")
    return parser, arguments


def load_generators(names):
    from tests.differential.api import GENERATORS

    families = [name for name in names if name in FAMILIES]
    for family in families if names and families == names else FAMILIES:
        importlib.import_module(f"tests.differential.cases.{family}")
    return [g for g in GENERATORS if not names or g.op in names or g.family in names]


def report(harness, uncovered, seconds):
    from tests.differential.verdict import AGREED, FAILED, REFUSED, SKIPPED

    if harness.failed:
        print("failing ops:", ", ".join(f"{op} ({n})" for op, n in harness.failed.items()))
    if uncovered:
        print("ops without a passing case:", " ".join(uncovered))
    counts = harness.counts
    kinds = ", ".join(f"{counts[kind]} {kind}" for kind in (AGREED, REFUSED, FAILED))
    print(
        f"{len(harness.covered)} ops, {counts.total() - counts[SKIPPED]} cases: {kinds}; "
        f"{counts[SKIPPED]} more that TensorFlow cannot run; {seconds:.0f} s"
    )


def main():
    parser, arguments = parse_arguments()
    # TensorFlow reads these when it is imported, which takes seconds that --help can do without.
    os.environ |= {"TF_ENABLE_ONEDNN_OPTS": "0", "TF_CPP_MIN_LOG_LEVEL": "3"}
    import numpy as np

    from tests.differential.harness import Harness
    from tests.differential.server import Server

    np.seterr(all="ignore")
    generators = load_generators(arguments.names)
    if unknown := set(arguments.names) - {name for g in generators for name in (g.op, g.family)}:
        parser.error(f"no cases for {', '.join(sorted(unknown))}")
    start = time.monotonic()
    with contextlib.closing(Server(arguments.binary)) as server:
        harness = Harness(server, arguments.seed, arguments.cases, arguments.verbose)
        for generator in generators:
            if arguments.verbose:  # The last such line names an op that crashes TensorFlow.
                print(f"-- {generator.op}", flush=True)
            harness.run(generator)
    uncovered = []
    if not arguments.names:
        supported = subprocess.check_output([arguments.binary, "ops"], text=True).split()
        uncovered = [op for op in supported if op not in harness.covered]
    report(harness, uncovered, time.monotonic() - start)
    return 1 if harness.failed or uncovered else 0


if __name__ == "__main__":
    sys.exit(main())
