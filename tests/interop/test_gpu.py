"""A stock client against a server whose GPU is the test device."""

import os
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from client import connect, tf1, traced

CPU, GPU = (f"/job:localhost/replica:0/task:0/device:{kind}:0" for kind in ("CPU", "GPU"))
X = np.linspace(-1, 1, 12, dtype=np.float32).reshape(3, 4)


@pytest.fixture
def binary():
    return Path(os.environ["GRAPHOPT"]).parents[1] / "tests/gpu/graphopt_on_test_device"


def ops_by_device(metadata):
    return {
        device.device: [s.timeline_label.split(" = ")[1].split("(")[0] for s in device.node_stats]
        for device in metadata.step_stats.dev_stats
    }


def test_a_session_lists_the_gpus_that_it_may_use(target):
    with connect(target) as session:
        assert [device.name for device in session.list_devices()] == [CPU, GPU]
    with connect(target, tf1.ConfigProto(device_count={"GPU": 0})) as session:
        assert [device.name for device in session.list_devices()] == [CPU]


def test_each_device_has_its_steps(target):
    x = tf1.placeholder(tf.float32, X.shape)
    with tf.device("/cpu:0"):
        size = tf.abs(x)
    with tf.device("/gpu:0"):
        root = tf.sqrt(size)
    with connect(target) as session:
        result, metadata = traced(session, root, {x: X})
    np.testing.assert_array_equal(result, np.sqrt(abs(X)))
    assert ops_by_device(metadata) == {
        CPU: ["Abs"],
        GPU: ["_CopyFromHostToGpu", "Sqrt", "_CopyFromGpuToHost"],
    }


def test_a_loop_that_data_ends_copies_only_its_conditions(target):
    x = tf1.placeholder(tf.float32, X.shape)
    count, grown = tf.while_loop(
        lambda _, y: tf.reduce_max(y) < 5, lambda i, y: (i + 1, y * 2), (0, tf.tanh(x))
    )
    result = tf.cond(tf.reduce_min(grown) < 0, lambda: -grown, lambda: grown * grown)
    with connect(target) as session:
        (rounds, value), metadata = traced(session, (count, result), {x: X})
    assert rounds == 3
    np.testing.assert_allclose(value, -8 * np.tanh(X), rtol=1e-6)
    on_gpu = ops_by_device(metadata)[GPU]
    assert on_gpu.count("_CopyFromHostToGpu") == 1
    assert on_gpu.count("_CopyFromGpuToHost") == (rounds + 1) + 1 + 1


def test_a_branch_keeps_what_its_gradient_needs_on_the_gpu(target):
    x = tf1.placeholder(tf.float32, X.shape)
    y = tf.cond(tf.reduce_max(x) > 0, lambda: tf.tanh(tf.tanh(x)), lambda: x)
    (gradient,) = tf.gradients(y, x)
    with connect(target) as session, tf1.Session() as stock:
        result, metadata = traced(session, gradient, {x: X})
        np.testing.assert_allclose(result, stock.run(gradient, {x: X}), rtol=1e-5)
    assert ops_by_device(metadata)[GPU].count("_CopyFromGpuToHost") == 2  # A condition, the fetch.


def test_a_loop_leaves_a_pinned_table_on_the_host(target):
    with tf.device("/cpu:0"):
        table = tf.Variable(X)

    def add_row(i, total):
        return i + 1, total + tf.gather(table, i)

    _, total = tf.while_loop(lambda i, _: i < 3, add_row, (0, tf.zeros(4)))
    with connect(target) as session:
        session.run(table.initializer)
        result, metadata = traced(session, total, {})
    np.testing.assert_allclose(result, X.sum(0), atol=1e-6)
    assert ops_by_device(metadata)[CPU].count("ResourceGather") == 3


@pytest.mark.parametrize("use_resource", [True, False])
@pytest.mark.parametrize(
    "optimizer",
    [
        lambda: tf1.train.MomentumOptimizer(0.1, 0.9, use_nesterov=True),
        lambda: tf1.train.AdamOptimizer(0.1),
        lambda: tf1.train.AdagradOptimizer(0.1),
        lambda: tf1.train.RMSPropOptimizer(0.1, momentum=0.5, centered=True),
    ],
)
def test_training_keeps_its_variables_on_the_gpu(target, optimizer, use_resource):
    x = tf1.placeholder(tf.float32, X.shape)
    weights = tf1.Variable(X.T, use_resource=use_resource)
    step = optimizer().minimize(tf.reduce_sum(tf.square(x @ weights - 1)))
    results = []
    for session in (tf1.Session(), connect(target)):
        with session:
            session.run(tf1.global_variables_initializer())
            for _ in range(3):
                _, metadata = traced(session, step, {x: X})
            results.append(session.run(weights))
    np.testing.assert_allclose(results[1], results[0], rtol=1e-5, atol=1e-6)
    copies = [op for op in ops_by_device(metadata)[GPU] if op.startswith("_Copy")]
    assert copies == ["_CopyFromHostToGpu"]
