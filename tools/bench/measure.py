"""Runs a command that prints figures as JSON, and adds its peak memory to them.

Linux starts a child's peak at its parent's, so the command is launched from this small script.
"""

import json
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path

Figures = dict[str, float]

LIMIT_SECONDS = 90
TENSORFLOW_DEFAULTS = {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0"}


class EngineError(Exception):
    """An engine failed or gave a wrong result."""


def run(command: list[str], env: dict[str, str] | None = None) -> str:
    """Returns what the command printed."""
    full_env = os.environ | TENSORFLOW_DEFAULTS | (env or {})
    result = subprocess.run(command, env=full_env, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        last_line = result.stderr.strip().rpartition("\n")[2]
        raise EngineError(last_line or f"exit status {result.returncode}")
    return result.stdout


def measure(command: list[str], env: dict[str, str] | None = None) -> Figures:
    return json.loads(run([sys.executable, "-I", __file__, *command], env))


def measure_worker(*arguments: object, env: dict[str, str] | None = None) -> Figures:
    return measure([sys.executable, "-m", "tools.bench.worker", *map(str, arguments)], env)


def peak_bytes(process: int) -> int:
    """Not from wait4, whose figure starts at that of the parent. 0 once the process has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def peak_bytes_of_command(command: list[str]) -> int:
    """For a command that prints no figures."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, peak_bytes(process.pid))
            time.sleep(0.002)
    if process.returncode != 0:
        raise EngineError(f"exit status {process.returncode}")
    return peak


def main(command: list[str]) -> int:
    result = subprocess.run(command, stdout=subprocess.PIPE, timeout=LIMIT_SECONDS, check=False)
    if result.returncode == 0:
        peak_kib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        print(json.dumps(json.loads(result.stdout) | {"peak_mib": peak_kib / 1024}))
    return result.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
