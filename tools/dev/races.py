"""Runs a test under ThreadSanitizer, and fails it for each report that is about graphopt's code.

The prebuilt gRPC hands data between threads in ways that the sanitizer cannot see, which draws
thousands of false reports. A suppression would match every frame of a stack, and so hide the real
races in our handlers too. Here only the code that made the two accesses decides.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

REPORT = re.compile(r"^WARNING: ThreadSanitizer.*?^SUMMARY[^\n]*", re.DOTALL | re.MULTILINE)
FRAME = re.compile(r"^ +#\d+ .* (?P<source>\S+) \((?P<module>\S+)\+0x", re.MULTILINE)
GRPC = re.compile(r"grpcpp/|\.grpc\.pb\.|libgrpc|libgpr")


def is_ours(access: str) -> bool:
    """Containers, messages and the runtime act for their caller, so their frames are passed."""
    for frame in FRAME.finditer(access):
        if GRPC.search(frame["source"] + frame["module"]):
            return False
        if not frame["source"].startswith(("/", ".", "<", "bazel-out/")):
            return True
    return False


def counts(report: str) -> bool:
    if not report.startswith("WARNING: ThreadSanitizer: data race") or not GRPC.search(report):
        return True
    return all(map(is_ours, report.split("\n\n")[:2]))


def main(command: list[str]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        # Each process that the test starts writes a log of its own.
        options = f"exitcode=0 log_path='{folder}/log'"
        status = subprocess.call(command, env=os.environ | {"TSAN_OPTIONS": options})
        logs = "".join(log.read_text(errors="replace") for log in Path(folder).iterdir())
    # What is left is the sanitizer's own trouble, or a crash, after which it also exits with 0.
    others = re.findall(r"^.*(?:ERROR|FATAL|CHECK failed).*$", logs, re.MULTILINE)
    reports = REPORT.findall(logs)
    faults = [*filter(counts, reports), *others]
    print(*faults, f"{len(faults)} faults, from {len(reports)} reports", sep="\n\n")
    return 1 if status != 0 or faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
