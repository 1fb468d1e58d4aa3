"""A write that fails or is killed half way leaves what was there before.

A cap on the size of files stands in for both: past it, a write fails as on a full disk if SIGXFSZ
is ignored, and the process dies on the spot if it is not.
"""

import contextlib
import signal
import subprocess

import numpy as np
import pytest
import tensorflow as tf
from client import connect, tf1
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
        ["run", "--feed=x=f32[] 2", "--fetch=y=out.npy"],
    ],
    ids=" ".join,
)
def test_outputs(binary, model, tmp_path, words, is_killed):
    command = [binary, *words, model]
    subprocess.run(command, cwd=tmp_path, check=True)
    before = contents(tmp_path, with_drafts=True)
    result = subprocess.run(
        with_small_files(command, is_killed), cwd=tmp_path, stderr=subprocess.PIPE, text=True
    )
    assert result.returncode == (-signal.SIGXFSZ if is_killed else 1)
    assert is_killed or "cannot write out" in result.stderr
    assert before and contents(tmp_path, with_drafts=not is_killed) == before


@killed_or_not
def test_checkpoints(binary, tmp_path, is_killed):
    weights = tf1.Variable(WEIGHTS, name="w")
    saver, prefix = tf1.train.Saver(), str(tmp_path / "checkpoint")
    with tf1.Session() as session:
        session.run(weights.assign(-WEIGHTS))
        saver.save(session, prefix, write_meta_graph=False)
    before = contents(tmp_path, with_drafts=True)
    command = [binary, "serve", "--listen=127.0.0.1:0", f"--file-root={tmp_path}"]
    with subprocess.Popen(with_small_files(command, is_killed), stdout=subprocess.PIPE) as server:
        try:
            session = connect("grpc://" + server.stdout.readline().decode().split()[-1])
            session.run(weights.initializer)
            with pytest.raises(tf.errors.OpError, match=None if is_killed else "cannot write"):
                saver.save(session, prefix, write_meta_graph=False)
            with contextlib.suppress(tf.errors.OpError):
                session.close()
        finally:
            server.terminate()
    assert server.returncode == (-signal.SIGXFSZ if is_killed else 0)
    assert contents(tmp_path, with_drafts=not is_killed) == before
    assert np.array_equal(tf.train.load_variable(prefix, "w"), -WEIGHTS)
