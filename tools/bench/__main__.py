"""Times graphopt beside its peers, each in its own process on all cores, and checks its results.

  execute    steady step, time to the first result and peak memory
  optimize   optimizer time and nodes left, beside Grappler
  serve      steps from a stock client: a scalar one, and batches of random sizes
  batching   Predict from 16 clients, with and without batching, beside stock TensorFlow
  large      peak memory in optimizing and serving a SavedModel of 3 GB
  growth     the optimizer's time and memory from 100,000 nodes to a million

By default all modes run, on the nine workloads; `others` stands for the models of other kinds.
Tables go to standard output, as Markdown.
"""

import argparse
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from tools.bench import execute, optimize
from tools.bench.case import Case
from tools.bench.measure import EngineError, run
from tools.bench.report import Settings

WORKLOADS = [
    "mlp_batch1",
    "ranker",
    "lstm_loop",
    "pointwise",
    "bert_mini",
    "mobilenet_v2",
    "resnet50",
    "l2hmc_train",
    "seq2seq_mixed_train",
]
OTHER_KINDS = [
    "gru_text",
    "efficientnet_b0",
    "densenet121",
    "unet",
    "deep_cross",
    "mlp_train",
    "cnn_train",
    "lstm_train",
]


def load_workload(name: str) -> Case:
    """Generates the workload on first use, and again when its definition or TensorFlow changes."""
    stems = "workloads inference training other_kinds building arithmetic case stock"
    files = [*(f"{stem}.py" for stem in stems.split()), "peers.yml"]
    sources = (Path(__file__).with_name(file) for file in files)
    version = hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()[:12]
    folder = Path(os.environ["GRAPHOPT_CACHE"]) / f"workloads-{version}" / name
    if not folder.exists():
        print(f"Generating {folder} (once)", file=sys.stderr)
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / name
            run([sys.executable, "-m", "tools.bench.workloads", name, str(draft)])
            draft.rename(folder)
    return Case.load(folder)


def compare_servers(_cases: list[Case], _settings: Settings) -> bool:
    folder = load_workload("ranker").folder
    print(run([sys.executable, "-m", "tools.bench.serving", str(folder)]), end="")
    return True


def script(module: str) -> Callable[[list[Case], Settings], bool]:
    return lambda _cases, _settings: subprocess.call([sys.executable, "-m", module]) == 0


MODES = {
    "execute": execute.compare,
    "optimize": optimize.compare,
    "serve": compare_servers,
    "batching": script("tools.bench.batching"),
    "large": script("tools.bench.large_model"),
    "growth": script("tools.bench.growth"),
}


def describe_machine() -> str:
    model = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[0]
    return f"Processor: {model}, {len(os.sched_getaffinity(0))} logical cores"


def parse_arguments() -> tuple[list[str], list[str], Settings]:
    """Returns the modes, the workloads and the settings."""
    parser = argparse.ArgumentParser(
        "./dev bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    known_names = [*WORKLOADS, "others", *OTHER_KINDS]
    add("words", nargs="*", metavar="MODE|WORKLOAD", help=f"workloads: {', '.join(known_names)}")
    add("--peers", default="tf,tf+onednn,tf+xla", help="default %(default)s; also openvino")
    add("--peers-only", action="store_true", help="neither build nor time graphopt")
    add("--seconds", type=float, default=3.0, help="how long to time each step; default 3")
    add("--flag", action="append", default=[], help="for `graphopt bench`, as in --flag=--jit=off")
    args = parser.parse_intermixed_args()
    peers = args.peers.split(",")
    for given, known in ((args.words, [*MODES, *known_names]), (peers, list(execute.PEERS))):
        if unknown := [word for word in given if word not in known]:
            parser.error(f"unknown name '{unknown[0]}'; choose from {', '.join(known)}")
    modes = [mode for mode in MODES if mode in args.words] or list(MODES)
    words = args.words + (OTHER_KINDS if "others" in args.words else [])
    names = [name for name in WORKLOADS + OTHER_KINDS if name in words] or WORKLOADS
    if not {"execute", "optimize"} & set(modes):
        names = []
    return modes, names, Settings(peers, not args.peers_only, args.seconds, args.flag)


def main() -> int:
    modes, names, settings = parse_arguments()
    build = ["./dev", "bazel", "build", "//tools:graphopt", "//tools/bench:peak"]
    if settings.with_graphopt and subprocess.call(build, stdout=sys.stderr) != 0:
        return 1
    try:
        cases = [load_workload(name) for name in names]
    except EngineError as error:
        print(f"error: cannot generate the workload: {error}", file=sys.stderr)
        return 1
    print(describe_machine(), flush=True)
    verdicts = [MODES[mode](cases, settings) for mode in modes]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
