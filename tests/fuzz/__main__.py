"""Runs coverage-guided fuzzers. Other flags, such as -fork=2, are libFuzzer's."""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TARGETS = ["kernels", "graphs", "checkpoints", "golden", "npy", "rest", "tensors"]
BINARY = "bazel-address-bin/tests/fuzz/fuzz"
LONGEST_INPUT = 1 << 14
# The mask drops what the product logs about bad inputs, which would come to gigabytes.
FLAGS = [f"-max_len={LONGEST_INPUT}", "-timeout=20", "-close_fd_mask=3"]


def corpus_of(target):
    """The seeds, and whatever earlier runs have added."""
    folder = Path(os.environ["GRAPHOPT_CACHE"], "fuzz", target, "corpus")
    if not folder.exists():
        from tests.fuzz import seeds

        inputs = [seed for seed in getattr(seeds, target)() if len(seed) <= LONGEST_INPUT]
        folder.mkdir(parents=True)
        for seed in inputs:
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    return folder


def fuzz(target, corpus, flags):
    log = corpus.with_name("log")
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as output:
        status = subprocess.call(
            [BINARY, f"-artifact_prefix={corpus.parent}/", *flags, corpus],
            env=os.environ | {"GRAPHOPT_FUZZ_TARGET": target, "TMPDIR": scratch},
            stdout=output,
            stderr=output,
        )
    last_line = log.read_text(errors="replace").splitlines()[-1]
    print(f"{target}: {f'A FINDING, see {log}' if status else last_line}", flush=True)
    return status


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--minutes", type=float, default=15, help="for each (default 15)")
    arguments, flags = parser.parse_known_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"there is no target {', '.join(sorted(unknown))}")
    seconds = max(1, round(arguments.minutes * 60))
    flags = [f"-max_total_time={seconds}", *FLAGS, *flags]
    corpora = {target: corpus_of(target) for target in arguments.targets or TARGETS}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        statuses = list(pool.map(lambda target: fuzz(target, corpora[target], flags), corpora))
    return 1 if any(statuses) else 0


if __name__ == "__main__":
    sys.exit(main())
