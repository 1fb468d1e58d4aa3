"""A write that fails or is killed half way leaves what was there before.

A cap on the size of files stands in for both: past it, a write fails as on a full disk if SIGXFSZ
is ignored, and the process dies on the spot if it is not.
"""

import re
import signal
import subprocess

import numpy as np
import pytest
import tensorflow as tf
from client import tf1
from serving import save

WEIGHTS = np.random.default_rng(0).random((200, 200), np.float32)

killed_or_not = pytest.mark.parametrize("is_killed", [False, True], ids=["full disk", "killed"])


def with_small_files(command, is_killed):
    trap = "" if is_killed else "trap '' XFSZ;"
    return ["bash", "-c", f'{trap} ulimit -c 0 -f 64; exec "$@"', "-", *command]


def contents(folder, with_drafts):
    files = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {
        name: path.read_bytes()
        for name, path in files.items()
        if with_drafts or not name.parts[0].startswith(".graphopt-")
    }


def check_interrupted(command, folder, is_killed):
    before = contents(folder, with_drafts=True)
    result = subprocess.run(
        with_small_files(command, is_killed), cwd=folder, stderr=subprocess.PIPE, text=True
    )
    assert result.returncode == (-signal.SIGXFSZ if is_killed else 1)
    assert is_killed or re.search(r"out.*File too large", result.stderr), result.stderr
    assert contents(folder, with_drafts=not is_killed) == before


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    def signatures(module):
        module.w = tf.Variable(WEIGHTS)
        return {"serving_default": (lambda x: {"y": x * module.w}, tf.TensorSpec([], name="x"))}

    return save(tmp_path_factory.mktemp("model"), signatures)


@killed_or_not
@pytest.mark.parametrize(
    "words",
    [
        ["optimize", "--output=out"],
        ["optimize", "--output=out.pb"],
        ["optimize", "--output=out.pbtxt", "--report=out.html"],
        ["run", "--feed=x=x.npy", "--fetch=y=out.npy"],
    ],
    ids=" ".join,
)
def test_outputs(binary, model, tmp_path, words, is_killed):
    np.save(tmp_path / "x.npy", np.float32(2))
    command = [binary, *words, model]
    subprocess.run(command, cwd=tmp_path, check=True)
    check_interrupted(command, tmp_path, is_killed)


@killed_or_not
def test_checkpoints(binary, tmp_path, is_killed):
    prefix = str(tmp_path / "out")
    with tf1.Graph().as_default() as graph, tf1.Session() as session:
        weights = tf1.Variable(WEIGHTS, name="w")
        saver = tf1.train.Saver(filename=prefix)
        session.run(weights.assign(-WEIGHTS))
        saver.save(session, prefix, write_meta_graph=False)
    (tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    steps = [f"--init={weights.initializer.name}", f"--fetch={saver.saver_def.save_tensor_name}"]
    check_interrupted([binary, "run", "graph.pb", "--file-root=.", *steps], tmp_path, is_killed)
    assert np.array_equal(tf.train.load_variable(prefix, "w"), -WEIGHTS)
