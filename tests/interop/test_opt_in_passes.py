"""Stock TensorFlow loads what the opt-in passes write, and switches them on in a session."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from client import connect, executed, no_clusters, nodes, traced
from tensorflow.core.protobuf.rewriter_config_pb2 import RewriterConfig

tf1 = tf.compat.v1
IMAGES = np.random.default_rng(0).normal(size=[2, 8, 8, 8]).astype(np.float32)


def build_classifier() -> None:
    random = np.random.default_rng(1)

    def weights(*sizes: int) -> np.ndarray:
        return (random.normal(size=sizes) / np.sqrt(np.prod(sizes[:-1]))).astype(np.float32)

    x = tf1.placeholder(tf.float32, [None, 8, 8, 8], name="x")
    x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, weights(3, 3, 8, 16), 1, "SAME"), weights(16)))
    x = tf.reshape(tf.nn.max_pool2d(x, 2, 2, "VALID"), [-1, 256])
    x = tf.tanh(tf.matmul(x, weights(256, 64)))
    tf.nn.softmax(tf.matmul(x, weights(64, 16)), name="y")


def run_in_tensorflow(definition: tf1.GraphDef) -> np.ndarray:
    with tf.Graph().as_default(), tf1.Session() as session:
        tf.import_graph_def(definition, name="")
        return session.run("y:0", {"x:0": IMAGES})


def attr_types(definitions: list[tf1.NodeDef], op: str, attr: str) -> set[tf.DType]:
    return {tf.as_dtype(node.attr[attr].type) for node in definitions if node.op == op}


@pytest.mark.parametrize(
    ("flag", "stored", "computed", "tolerance"),
    [
        ("--mixed-precision=float16", tf.float16, tf.float16, 0.01),
        ("--mixed-precision=bfloat16", tf.bfloat16, tf.bfloat16, 0.05),
        ("--weights=int8", tf.int8, tf.float32, 0.05),
        ("--weights=float16", tf.float16, tf.float32, 0.01),
        ("--weights=bfloat16", tf.bfloat16, tf.float32, 0.05),
    ],
)
def test_tensorflow_runs_narrowed_output_with_close_results(
    graph: tf.Graph,
    tmp_path: Path,
    flag: str,
    stored: tf.DType,
    computed: tf.DType,
    tolerance: float,
) -> None:
    build_classifier()
    model, output = tmp_path / "model.pb", tmp_path / "narrow.pb"
    model.write_bytes(graph.as_graph_def().SerializeToString())
    flags = ["--fetch=y", flag, "--verify", f"--output={output}"]
    subprocess.run([os.environ["GRAPHOPT"], "optimize", model, *flags], check=True)

    narrow = tf1.GraphDef.FromString(output.read_bytes())
    assert stored in attr_types(narrow.node, "Const", "dtype")
    assert attr_types(narrow.node, "Conv2D", "T") == {computed}
    assert attr_types(narrow.node, "MatMul", "T") == {computed}
    assert attr_types(narrow.node, "Softmax", "T") == {tf.float32}
    expected = run_in_tensorflow(graph.as_graph_def())
    np.testing.assert_allclose(run_in_tensorflow(narrow), expected, rtol=tolerance)


@pytest.mark.parametrize(
    ("toggle", "setting", "computed"),
    [
        ("auto_mixed_precision", RewriterConfig.DEFAULT, tf.float32),
        ("auto_mixed_precision", RewriterConfig.OFF, tf.float32),
        ("auto_mixed_precision", RewriterConfig.ON, tf.float16),
        ("auto_mixed_precision_cpu", RewriterConfig.ON, tf.float16),
        ("auto_mixed_precision_mkl", RewriterConfig.ON, tf.bfloat16),
        ("auto_mixed_precision_onednn_bfloat16", RewriterConfig.ON, tf.bfloat16),
    ],
)
def test_a_session_asks_for_mixed_precision(
    graph: tf.Graph, target: str, toggle: str, setting: int, computed: tf.DType
) -> None:
    build_classifier()
    config = no_clusters()
    setattr(config.graph_options.rewrite_options, toggle, setting)
    with connect(target, config) as session:
        scores, metadata = traced(session, "y:0", {"x:0": IMAGES})
    assert attr_types(nodes(metadata), "MatMul", "T") == {computed}
    np.testing.assert_allclose(scores, run_in_tensorflow(graph.as_graph_def()), rtol=0.05)


def test_a_session_asks_for_debug_ops_to_be_stripped(target: str) -> None:
    x = tf1.placeholder(tf.float32, [])
    y = tf.negative(tf.debugging.check_numerics(x, "x"))
    config = no_clusters()
    with connect(target, config) as session, pytest.raises(tf.errors.InvalidArgumentError):
        session.run(y, {x: np.inf})
    config.graph_options.rewrite_options.debug_stripper = RewriterConfig.ON
    with connect(target, config) as session:
        value, metadata = traced(session, y, {x: np.inf})
    assert value == -np.inf
    assert executed(metadata) == ["Neg"]
