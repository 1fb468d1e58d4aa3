"""Runs the GPU tests and the workloads: on the test device, and on hardware if there is any."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.bench.__main__ import WORKLOADS, load_workload
from tools.dev.relocate import copy_program

TESTS = Path("bazel-bin/tests/gpu/gpu_test")
BUNDLE = "graphopt-gpu-check"
MOST_BUNDLE_BYTES = 50 << 20
DISTINCT_WEIGHTS = 4099  # A prime, so that rows of a matrix differ.
LAUNCHER = """#!/bin/sh
# Takes GoogleTest's flags, such as --gtest_filter='Hardware*'.
here=$(dirname "$(readlink -f "$0")")
exec "$here/bin/gpu_test" "$here/workloads" "$@"
"""


def copy_with_repeating_weights(source: Path, target: Path) -> None:
    """Random weights would not compress. The tests compare with the CPU, so any will do."""
    import numpy as np
    import tensorflow as tf

    case = load_workload(source.name)
    target.mkdir(parents=True)
    for name in ["case.json", *case.feeds.values()]:
        shutil.copy(source / name, target)
    for name in case.feeds.values():
        feed = np.load(target / name)
        if feed.dtype.kind == "f":
            np.save(target / name, np.resize(feed.ravel()[:DISTINCT_WEIGHTS], feed.shape))
    graph = tf.compat.v1.GraphDef.FromString(case.model.read_bytes())
    for node in graph.node:
        if node.op == "Const" and node.attr["dtype"].type == tf.float32:
            tensor = node.attr["value"].tensor
            weights = np.frombuffer(tensor.tensor_content, np.float32)
            tensor.tensor_content = np.resize(weights[:DISTINCT_WEIGHTS], weights.size).tobytes()
    (target / case.model.name).write_bytes(graph.SerializeToString())


def write_bundle(archive: Path) -> int:
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        folder = Path(scratch, BUNDLE)
        copy_program(TESTS, folder)
        (folder / "run").write_text(LAUNCHER)
        (folder / "run").chmod(0o755)
        for name in WORKLOADS:
            copy_with_repeating_weights(load_workload(name).folder, folder / "workloads" / name)
        draft = Path(shutil.make_archive(str(folder), "xztar", scratch, BUNDLE))
        size = draft.stat().st_size
        if size >= MOST_BUNDLE_BYTES:
            print(f"error: the archive has {size} bytes, over 50 MiB", file=sys.stderr)
            return 1
        draft.replace(archive)
    print(f"Wrote {archive} ({size / (1 << 20):.1f} MiB). Unpack it, and start {BUNDLE}/run.")
    return 0


def run_tests(flags: list[str]) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        for name in WORKLOADS:
            Path(scratch, name).symlink_to(load_workload(name).folder)
        return subprocess.call([TESTS, scratch, *flags])


def main() -> int:
    parser = argparse.ArgumentParser(
        "./dev gpu-check", description=__doc__, epilog="Other flags go to GoogleTest."
    )
    parser.add_argument(
        "--bundle",
        nargs="?",
        const=f"{BUNDLE}.tar.xz",
        type=Path,
        metavar="FILE",
        help="instead write an archive that does this elsewhere (default %(const)s)",
    )
    arguments, flags = parser.parse_known_args()
    if subprocess.call(["./dev", "bazel", "build", "//tests/gpu:gpu_test"], stdout=sys.stderr) != 0:
        return 1
    return write_bundle(arguments.bundle) if arguments.bundle else run_tests(flags)


if __name__ == "__main__":
    sys.exit(main())
