"""SavedModels and checkpoints that stock TensorFlow writes, and those of ours that it reads."""

import os
import subprocess

import numpy as np
import pytest
import tensorflow as tf
from client import connect, tf1
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.python.eager import context

X = np.linspace(-1, 1, 6, dtype=np.float32).reshape(2, 3)
WEIGHTS = np.arange(9, dtype=np.float32).reshape(3, 3) / 9


@pytest.fixture
def serve_flags(tmp_path):
    (tmp_path / "root").mkdir()
    return [f"--file-root={tmp_path / 'root'}"]


def graphopt(*words, fails=None):
    result = subprocess.run([os.environ["GRAPHOPT"], *words], capture_output=True, text=True)
    assert result.returncode == (1 if fails else 0), result.stderr
    assert fails is None or fails in result.stderr
    return result.stdout


def run(model, folder, *flags, feed="x", fetch="y", fails=None):
    np.save(folder / "x.npy", X)
    files = [f"--feed={feed}={folder / 'x.npy'}", f"--fetch={fetch}={folder / 'y.npy'}"]
    graphopt("run", model, *files, *flags, fails=fails)
    return fails or np.load(folder / "y.npy")


def ops_of(folder):
    graph = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    return [node.op for node in graph.node]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Module(tf.Module):
    """Its weights are read in a loop and in a branch. Only its counter is written."""

    def __init__(self, note):
        self.weights = tf.Variable(WEIGHTS)
        self.calls = tf.Variable(10)
        self.note = tf.saved_model.Asset(str(note))

    @tf.function(input_signature=[tf.TensorSpec([None, 3], name="x")])
    def predict(self, x):
        y = tf.while_loop(
            lambda i, _: i < tf.shape(x)[0],
            lambda i, y: (i + 1, y @ self.weights + tf.gather(self.weights, i)),
            (0, x),
        )[1]
        return {"y": tf.cond(tf.reduce_max(x) > 0, lambda: y @ self.weights, lambda: y)}

    @tf.function(input_signature=[])
    def count(self):
        return {"calls": self.calls.assign_add(1), "note": tf.io.read_file(self.note)}


EXPECTED = ((X @ WEIGHTS + WEIGHTS[0]) @ WEIGHTS + WEIGHTS[1]) @ WEIGHTS


@pytest.fixture
def model(tmp_path):
    (tmp_path / "note.txt").write_text("hello")
    with context.eager_mode():
        module = Module(tmp_path / "note.txt")
        signatures = {"serving_default": module.predict, "count": module.count}
        tf.saved_model.save(module, tmp_path / "model", signatures)
    return tmp_path / "model"


def test_a_signature_runs_by_its_keys(model, tmp_path):
    np.testing.assert_allclose(run(model, tmp_path), EXPECTED, rtol=1e-5)
    counted = graphopt("run", model, "--signature=count", "--fetch=calls", "--fetch=note")
    assert counted == 'calls = i32[] 11\nnote = string[] "hello"\n'
    run(model, tmp_path, fetch="z", fails="no output of the signature, which has y")
    run(model, tmp_path, "--signature=other", fails="the model has count, serving_default")
    graphopt("run", model, "--fetch=y", fails="have no --feed: x")
    run(model, tmp_path, "--tags=train", fails='only "serve"')


def test_both_of_tensorflows_loaders_take_an_optimized_model(model, tmp_path):
    before, output = contents(model), tmp_path / "optimized"
    for _ in range(2):  # The second replaces the first.
        graphopt("optimize", model, f"--output={output}", "--verify")
    assert contents(model) == before
    assert "agree" in graphopt("compare", model, output)
    assert ops_of(output).count("VarHandleOp") == 2  # The counter, and the asset's path.

    with context.eager_mode():
        loaded = tf.saved_model.load(output)
        result = loaded.signatures["serving_default"](x=tf.constant(X))["y"]
        np.testing.assert_allclose(result, EXPECTED, rtol=1e-5)
        assert [loaded.signatures["count"]()["calls"].numpy() for _ in range(2)] == [11, 12]
    with tf1.Session() as session:
        outputs = (
            tf1.saved_model.load(session, ["serve"], str(output)).signature_def["count"].outputs
        )
        assert session.run([outputs["calls"].name, outputs["note"].name]) == [11, b"hello"]


def test_an_optimized_model_with_state_is_read_and_optimized_again(model, tmp_path):
    for name in ("once", "new/folders/twice"):
        graphopt("optimize", model, f"--output={tmp_path / name}")
        model = tmp_path / name
        assert graphopt("run", model, "--signature=count", "--fetch=calls") == "calls = i32[] 11\n"


def test_a_frozen_graph_has_one_signature_and_no_state(model, tmp_path):
    output = tmp_path / "frozen.pb"
    graphopt("optimize", model, f"--output={output}", "--signature=count", fails="keeps state")
    assert not output.exists()
    graphopt("optimize", model, f"--output={output}")
    tf1.import_graph_def(tf1.GraphDef.FromString(output.read_bytes()), name="")
    signatures = SavedModel.FromString((model / "saved_model.pb").read_bytes()).meta_graphs[0]
    signature = signatures.signature_def["serving_default"]
    with tf1.Session() as session:
        result = session.run(signature.outputs["y"].name, {signature.inputs["x"].name: X})
    np.testing.assert_allclose(result, EXPECTED, rtol=1e-5)


def test_an_output_replaces_nothing_else(model, tmp_path):
    before = contents(tmp_path)
    graphopt("optimize", model, f"--output={model}", fails="would change the input")
    graphopt("optimize", model, f"--output={model / 'inside'}", fails="would change the input")
    graphopt("optimize", model, f"--output={tmp_path / 'note.txt'}/y", fails="cannot write")
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers/thesis").write_text("mine")
    graphopt("optimize", model, f"--output={tmp_path / 'papers'}", fails="not just a SavedModel")
    assert contents(tmp_path) == before | {tmp_path / "papers/thesis": b"mine"}


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("variables.data-00000-of-00001", lambda data: b"?" + data[1:], "checksum is wrong"),
        ("variables.data-00000-of-00001", lambda data: data[:5], "is truncated"),
        ("variables.index", lambda data: data[:9] + b"?" + data[10:], "checksum is wrong"),
        ("variables.index", lambda data: data[:-1], "truncated or damaged"),
    ],
)
def test_a_damaged_checkpoint_is_named(model, tmp_path, name, spoil, cause):
    file = model / "variables" / name
    file.write_bytes(spoil(file.read_bytes()))
    run(model, tmp_path, fails=cause)


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("variables/variables", "part of a checkpoint"),
        ("variables/variables.index", "part of a checkpoint"),
        ("variables/variables.data-00000-of-00001", "part of a checkpoint"),
        ("..", "but holds one; give"),
    ],
)
def test_what_lies_near_a_model_is_told_from_one(model, path, advice):
    graphopt("inspect", model / path, fails=advice)


def test_a_model_may_be_links_into_a_cache_but_not_to_elsewhere(model, tmp_path):
    linked = tmp_path / "linked"
    subprocess.run(["cp", "-rs", model, linked], check=True)
    (linked / "assets").chmod(0o555)
    note = ["--signature=count", "--fetch=note"]
    graphopt("optimize", linked, f"--output={tmp_path / 'copy'}")
    assert "hello" in graphopt("run", linked, *note) and "hello" in graphopt(
        "run", tmp_path / "copy", *note
    )
    assert (tmp_path / "copy/assets").stat().st_mode & 0o200
    (model / "assets/note.txt").unlink()
    (model / "assets/note.txt").symlink_to(tmp_path / "note.txt")
    graphopt("run", model, *note, fails="--file-root")
    graphopt("optimize", model, f"--output={tmp_path / 'copy'}", fails="outside the model")


def test_a_frozen_graph_finds_its_assets(tmp_path):
    (tmp_path / "words.txt").write_text("a\nb\n")
    with context.eager_mode():
        module = tf.Module()
        module.table = tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer(str(tmp_path / "words.txt"), tf.string, -2, tf.int64, -1),
            -1,
        )
        look_up = tf.function(lambda: {"id": module.table[tf.constant("b")]}, input_signature=[])
        tf.saved_model.save(module, tmp_path / "model", look_up)
    assert "--init=NoOp" in graphopt(
        "optimize", tmp_path / "model", f"--output={tmp_path / 'f.pb'}"
    )
    flags = ["--init=NoOp", "--fetch=StatefulPartitionedCall", f"--file-root={tmp_path}"]
    assert graphopt("run", tmp_path / "f.pb", *flags).endswith("i64[] 1\n")


def test_an_asset_cannot_leave_its_model(model, tmp_path):
    saved = SavedModel.FromString((model / "saved_model.pb").read_bytes())
    saved.meta_graphs[0].asset_file_def[0].filename = "../../note.txt"
    (model / "saved_model.pb").write_bytes(saved.SerializeToString())
    run(model, tmp_path, fails="is outside the model")


def partitioned_layer(use_resource=False):
    weights = tf1.get_variable(
        "w",
        WEIGHTS.shape,
        initializer=tf1.random_uniform_initializer(seed=1),
        partitioner=tf1.fixed_size_partitioner(2),
        use_resource=use_resource,
    )
    x = tf1.placeholder(tf.float32, X.shape, name="x")
    return x, tf.matmul(x, weights, name="y")


@pytest.mark.parametrize("use_resource", [True, False])
def test_a_meta_graph_is_frozen_with_its_checkpoint(tmp_path, use_resource):
    x, y = partitioned_layer(use_resource)
    with tf1.Session() as session:
        session.run(tf1.global_variables_initializer())
        prefix = tf1.train.Saver(sharded=True).save(session, str(tmp_path / "model.ckpt"))
        expected = session.run(y, {x: X})
    graphopt("optimize", f"{prefix}.meta", "--fetch=y", f"--output={tmp_path / 'frozen.pb'}")
    for model in (f"{prefix}.meta", tmp_path / "frozen.pb"):
        np.testing.assert_allclose(run(model, tmp_path), expected, rtol=1e-5)


def test_a_saver_moves_state_between_the_server_and_tensorflow(target, tmp_path):
    x, y = partitioned_layer()
    words = tf1.Variable(["ab", "", "xyz"])
    many = [tf1.Variable(i, name=f"{i:0300}") for i in range(900)]  # The index has several blocks.
    saver = tf1.train.Saver(sharded=True)
    with connect(target) as ours, tf1.Session() as stock:
        for first, second in ((ours, stock), (stock, ours)):
            first.run(tf1.global_variables_initializer())
            prefix = saver.save(first, str(tmp_path / "root/model"), write_meta_graph=False)
            saver.restore(second, prefix)
            np.testing.assert_allclose(second.run(y, {x: X}), first.run(y, {x: X}), rtol=1e-5)
            assert list(second.run(words)) == [b"ab", b"", b"xyz"]
            assert second.run(many) == list(range(900))
    assert not list(tmp_path.glob("root/*temp*")) + list(tmp_path.glob("root/.*"))


def test_a_client_reaches_no_file_outside_the_root(target, tmp_path):
    (tmp_path / "outside").write_text("private")
    (tmp_path / "root2").write_text("private")
    (tmp_path / "root/inside").write_text("public")
    (tmp_path / "root/link").symlink_to(tmp_path / "outside")
    (tmp_path / "root/new.index").symlink_to(tmp_path / "made")
    path = tf1.placeholder(tf.string, [])
    read = tf.io.read_file(path)
    write = tf.raw_ops.SaveV2(prefix=path, tensor_names=["a"], shape_and_slices=[""], tensors=[1])
    refused = [(read, name) for name in ("outside", "root2", "root/link", "root/../outside")]
    refused += [(read, "root/absent/../link"), (write, "outside"), (write, "root/new")]
    with connect(target) as session:
        assert session.run(read, {path: str(tmp_path / "root/inside")}) == b"public"
        for op, name in refused:
            with pytest.raises(tf.errors.PermissionDeniedError, match="--file-root"):
                session.run(op, {path: f"{tmp_path}/{name}"})
    assert not (tmp_path / "made").exists()
