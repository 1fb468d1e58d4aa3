"""Functions, their gradients and their compilation, as a stock TensorFlow client sees them."""

import os
import subprocess

import numpy as np
import pytest
import tensorflow as tf
from client import connect, executed, no_clusters, nodes, traced, unoptimized
from tensorflow.python.framework import function

tf1 = tf.compat.v1
FIVE = np.float32([1, 2, 3, 4, 5])


def config_for(auto_cluster):
    return tf1.ConfigProto() if auto_cluster else no_clusters()


def gradient_of_log(target, compiled):
    @function.Defun(compiled=compiled)
    def forward(x):
        return tf.math.log(x)

    x = tf1.placeholder(tf.float32)
    (dx,) = tf.gradients(forward(x), [x], 1.0)
    config = tf1.ConfigProto()
    rewrites = config.graph_options.rewrite_options
    rewrites.disable_model_pruning = True
    rewrites.arithmetic_optimization = rewrites.OFF
    rewrites.dependency_optimization = rewrites.OFF
    rewrites.function_optimization = rewrites.OFF
    config.graph_options.optimizer_options.do_function_inlining = True
    with connect(target, config) as session:
        value, metadata = traced(session, dx, {x: 100.0})
    np.testing.assert_allclose(value, 0.01, rtol=1e-6)
    return executed(metadata)


def test_gradient_of_a_function_is_inlined_and_its_forward_pass_pruned(target):
    ops = gradient_of_log(target, compiled=False)
    assert {"Reciprocal", "Mul"} <= set(ops)
    assert not {"Log", "_XlaCompile", "_XlaRun"} & set(ops)


def test_gradient_of_a_compiled_function_is_one_cluster(target):
    ops = gradient_of_log(target, compiled=True)
    assert ops.count("_XlaCompile") == ops.count("_XlaRun") == 1
    assert not {"Log", "Reciprocal", "Mul"} & set(ops)


def test_server_differentiates_a_classifier_with_unknown_shapes(target):
    def loss(x, w, b):
        hidden = tf.nn.relu(tf.raw_ops.MatMul(a=x, b=w) - b)
        logits = tf.math.divide_no_nan(tf.math.log1p(hidden), -hidden)
        labels = [0, 2, 1, 1]
        return tf.raw_ops.SparseSoftmaxCrossEntropyWithLogits(features=logits, labels=labels)[0]

    inputs = [tf1.placeholder(tf.float32) for _ in range(3)]
    on_server = tf.gradients(function.Defun()(loss)(*inputs), inputs)
    on_client = tf.gradients(loss(*inputs), inputs)
    rng = np.random.default_rng(0)
    values = [rng.standard_normal(shape) for shape in [(4, 5), (5, 3), (3,)]]
    feeds = dict(zip(inputs, values, strict=True))
    with tf1.Session(config=unoptimized()) as reference, connect(target) as session:
        results = session.run(on_server, feeds), reference.run(on_client, feeds)
    for got, want in zip(*results, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("noinline", [False, True])
def test_gradients_nest_and_use_the_gradient_function_of_a_callee(target, noinline):
    @function.Defun(tf.float32, tf.float32)
    def not_the_true_gradient(x, dy):
        return dy * x * x

    @function.Defun(tf.float32, grad_func=not_the_true_gradient, noinline=noinline)
    def inner(x):
        return x + 1.0

    @function.Defun(tf.float32, noinline=noinline)
    def outer(x):
        return 2.0 * inner(x) + tf.sin(x)

    @function.Defun(tf.float32)
    def slope(x):
        return tf.gradients(outer(x), [x])[0]

    x = tf1.placeholder(tf.float32)
    first = slope(x)
    with connect(target) as session:
        got = session.run([first, tf.gradients(first, [x])[0]], {x: FIVE})
    want = [2 * FIVE**2 + np.cos(FIVE), 4 * FIVE - np.sin(FIVE)]
    np.testing.assert_allclose(got, want, rtol=1e-5)


def test_an_op_with_no_gradient_is_named(target):
    @function.Defun(tf.float32)
    def guarded(x):
        return tf.raw_ops.PreventGradient(input=x)

    x = tf1.placeholder(tf.float32)
    with (
        connect(target) as session,
        pytest.raises(tf.errors.NotFoundError, match="PreventGradient has no gradient"),
    ):
        session.run(tf.gradients(guarded(x), [x]), {x: 1.0})


def test_update_by_a_zero_gradient_is_removed(target):
    x = tf.Variable(np.float32([[1, 2], [3, 4]]), name="x")
    y = tf.Variable(np.float32([[5, 6], [7, 8]]), name="y")

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(x * tf.zeros_like(x) + y)
        for variable, gradient in zip((x, y), tape.gradient(loss, [x, y]), strict=True):
            variable.assign_add(gradient)
        return x + y

    total, init = step(), tf1.global_variables_initializer()
    with connect(target, no_clusters()) as session:
        session.run(init)
        value, metadata = traced(session, total, {})
    np.testing.assert_array_equal(value, [[7, 9], [11, 13]])
    (update,) = [node for node in nodes(metadata) if node.op == "AssignAddVariableOp"]
    assert update.input[0] == "y"
    assert len(nodes(metadata)) <= 11


@pytest.mark.parametrize("auto_cluster", [True, False])
def test_inlined_calls_keep_the_order_of_effects_and_leave_nothing_idle(target, auto_cluster):
    v = tf.Variable(FIVE)

    @tf.function
    def scale(by):
        before = v.read_value()
        v.assign(tf.reshape(before * by, [5]))
        v.assign_sub(tf.zeros([5]))
        return before

    @tf.function
    def twice(by):
        first = scale(by)
        v.assign_add(tf.ones([5]))
        return tf.stack([first, scale(by), v.read_value()])

    by = tf1.placeholder(tf.float32, [])
    with connect(target, config_for(auto_cluster)) as session:
        session.run(v.initializer)
        value, metadata = traced(session, twice(by), {by: 2.0})
    np.testing.assert_array_equal(value, [FIVE, 2 * FIVE + 1, 4 * FIVE + 2])
    idle = {"Identity", "IdentityN", "NoOp", "Reshape", "AssignSubVariableOp"}
    assert not idle & {node.op for node in nodes(metadata)}


@pytest.mark.parametrize("auto_cluster", [True, False])
def test_auto_clustering_around_a_must_compile_function(target, auto_cluster):
    inner = tf.function(lambda b, c: b + c * b, jit_compile=True)
    outer = tf.function(lambda a, b, c: a * inner(b, c) + c, jit_compile=False)
    inputs = [tf1.placeholder(tf.float32, [5]) for _ in range(3)]
    with connect(target, config_for(auto_cluster)) as session:
        value, metadata = traced(session, outer(*inputs), dict.fromkeys(inputs, FIVE))
    np.testing.assert_allclose(value, FIVE * (FIVE + FIVE * FIVE) + FIVE)
    assert ("_XlaRun" in [node.op for node in nodes(metadata)]) == auto_cluster
    assert ("Mul" in executed(metadata)) != auto_cluster


@pytest.mark.parametrize("auto_cluster", [True, False])
def test_a_must_compile_function_may_loop_and_update_but_not_use_strings(target, auto_cluster):
    v = tf.Variable(1.0)

    @tf.function(jit_compile=True, autograph=False)
    def grow(x):
        tf.strings.as_string(x)  # Nothing needs it.
        return v.assign_add(tf.while_loop(lambda y: y < 10.0, lambda y: [y * 2.0], [x])[0])

    spell = tf.function(lambda x: tf.strings.as_string(x))
    refused = tf.function(lambda x: spell(x + 1.0), jit_compile=True)
    x = tf1.placeholder(tf.float32, [])
    with connect(target, config_for(auto_cluster)) as session:
        session.run(v.initializer)
        assert session.run(grow(x), {x: 3.0}) == 13.0
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"must be compiled.*AsString"):
            session.run(refused(x), {x: 3.0})


def test_stock_tensorflow_runs_an_optimized_gradient(tmp_path):
    @function.Defun(tf.float32, tf.float32)
    def loss(x, w):
        return tf.reduce_mean(tf.tanh(tf.gather(x, [2, 0], axis=1) * w), axis=-1)

    x, w = tf1.placeholder(tf.float32, name="x"), tf.constant([0.5, -2.0])
    dx = tf.identity(tf.gradients(loss(x, w), [x])[0], name="dx")
    model, output = tmp_path / "model.pb", tmp_path / "output.pb"
    model.write_bytes(dx.graph.as_graph_def().SerializeToString())
    flags = [f"--output={output}", "--feed=x", "--fetch=dx"]
    subprocess.run([os.environ["GRAPHOPT"], "optimize", model, *flags], check=True)
    optimized = tf1.GraphDef.FromString(output.read_bytes())
    assert "SymbolicGradient" not in {node.op for node in optimized.node}
    (got,) = tf1.import_graph_def(optimized, {"x:0": tf.zeros([1, 3])}, ["dx:0"])
    with tf1.Session() as session:
        np.testing.assert_allclose(session.run(got), [[-1, 0, 0.25]])
