"""Stock TensorFlow as a client of `graphopt serve` and as a reader of what graphopt writes."""

import json
import os
import subprocess
import threading

import numpy as np
import pytest
import tensorflow as tf
from client import connect, executed, no_clusters, nodes, traced, unoptimized
from google.protobuf import text_format
from tensorflow.core.protobuf import config_pb2
from tensorflow.python.client import timeline

tf1 = tf.compat.v1
GRAPHOPT = os.environ["GRAPHOPT"]
DTYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?", "c8", "c16", "S"]


def sample(dtype):
    return np.array([[0, 1, 2], [3, 40, 0]]).astype(dtype)


def slow_chain(x):
    """Minutes of products in small steps, once x is fed a large matrix."""
    for _ in range(2000):
        x = tf.raw_ops.MatMul(a=x, b=x)
    return x


@pytest.mark.parametrize("service", ["", "tensorflow.MasterService", "graphopt.v1.Graphopt"])
def test_grpcurl_finds_the_health_service_by_reflection(target, service):
    grpcurl = os.path.join(os.environ["GRAPHOPT_TOOLCHAIN"], "bin/grpcurl")
    request, address = json.dumps({"service": service}), target.removeprefix("grpc://")
    command = [grpcurl, "-plaintext", "-d", request, address, "grpc.health.v1.Health/Check"]
    assert json.loads(subprocess.check_output(command)) == {"status": "SERVING"}


def test_every_dtype_crosses_the_wire_as_feed_and_as_constant(target):
    arrays = [sample(dtype) for dtype in [*DTYPES, tf.bfloat16.as_numpy_dtype]]
    arrays += [np.zeros((0, 3), np.float32), np.array(7), np.array([b"long enough" * 9, b""])]
    feeds = {tf1.placeholder(tf.as_dtype(array.dtype)): array for array in arrays}
    fetches = [[tf.identity(x), tf.constant(array)] for x, array in feeds.items()]
    with connect(target) as session:
        for results, array in zip(session.run(fetches, feeds), arrays, strict=True):
            for result in results:
                np.testing.assert_array_equal(result, array)
                assert result.dtype == (object if array.dtype.kind == "S" else array.dtype)


def test_graph_grows_and_session_survives_errors(target):
    with connect(target) as session:
        assert [device.device_type for device in session.list_devices()] == ["CPU"]
        x = tf1.placeholder(tf.float32, name="pixels")
        assert session.run(tf.function(lambda v: v * 2.0)(x), {x: 3.0}) == 6.0
        with pytest.raises(tf.errors.InvalidArgumentError, match="pixels") as failure:
            session.run(x + 1.0)
        assert failure.value.op is x.op
        big = np.ones(1 << 22, np.float32)
        np.testing.assert_array_equal(session.run(x - 1.0, {x: big}), big - 1)


def test_an_intermediate_tensor_can_be_fed(target):
    middle = tf.constant(2.0) * 3.0
    y = middle + 1.0
    with connect(target) as session:
        assert [session.run(y), session.run(y, {middle: 1.0})] == [7.0, 2.0]


def test_a_callable_takes_positional_feeds(target):
    x = tf1.placeholder(tf.float32, [])
    y = x * x
    with connect(target) as session:
        options = config_pb2.CallableOptions(feed=[x.name], fetch=[y.name])
        square = session._make_callable_from_options(options)
        assert square(np.array(3, np.float32)) == [9.0]
        del square


def test_a_callable_connects_tensors_and_names_devices(target):
    x, a, b = (tf1.placeholder(tf.float32, []) for _ in range(3))
    doubled, y = x * 2.0, a + b * 10.0
    options = config_pb2.CallableOptions(feed=[x.name], fetch=[y.name])
    options.tensor_connection.add(from_tensor=doubled.name, to_tensor=a.name)
    options.tensor_connection.add(from_tensor=a.name, to_tensor=b.name)
    with connect(target) as session:
        cpu = session.list_devices()[0].name
        options.feed_devices[x.name] = options.fetch_devices[y.name] = cpu
        assert session._make_callable_from_options(options)(np.array(3, np.float32)) == [66.0]
        assert session.run(y, {a: 1.0, b: 2.0}) == 21.0


def test_reset_closes_sessions(target):
    one = tf.constant(1.0)
    session = connect(target)
    assert session.run(one) == 1.0
    tf1.Session.reset(target, config=tf1.ConfigProto(operation_timeout_in_ms=60_000))
    with pytest.raises(tf.errors.AbortedError):
        session.run(one)


def test_a_missing_device_needs_soft_placement(target):
    x = tf1.placeholder(tf.float32, [])
    with tf.device("/gpu:7"):
        y = -x
    with connect(target) as session, pytest.raises(tf.errors.InvalidArgumentError):
        session.run(x + 1.0, {x: 1.0})
    pruned = tf1.ConfigProto(graph_options=tf1.GraphOptions(place_pruned_graph=True))
    with connect(target, pruned) as session:
        assert session.run(x + 1.0, {x: 1.0}) == 2.0
        with pytest.raises(tf.errors.InvalidArgumentError):
            session.run(y, {x: 1.0})
    with connect(target, tf1.ConfigProto(allow_soft_placement=True)) as session:
        assert session.run(y, {x: 1.0}) == -1.0


def test_a_deadline_or_a_close_ends_a_step(target):
    x = tf1.placeholder(tf.float32, [None, None])
    y, large = slow_chain(x), np.zeros((1500, 1500), np.float32)
    session = connect(target, unoptimized())
    with pytest.raises(tf.errors.DeadlineExceededError):
        session.run(y, {x: large}, tf1.RunOptions(timeout_in_ms=200))
    assert session.run(y, {x: [[1.0]]}) == 1.0

    closer = threading.Timer(0.5, session.close)
    closer.start()
    # On a slow machine the close may overtake the step.
    with pytest.raises((tf.errors.CancelledError, tf.errors.AbortedError)):
        session.run(y, {x: large})
    closer.join()


def test_config_decides_what_runs(target):
    x = tf1.placeholder(tf.float32, [1000])
    y = tf.tanh(tf.exp(tf.abs(x) * (tf.constant(1.0) + 1.0)))
    ops = []
    for config in (unoptimized(), no_clusters(), tf1.ConfigProto()):
        with connect(target, config) as session:
            value, metadata = traced(session, y, {x: np.zeros(1000)})
        np.testing.assert_allclose(value, np.tanh(1), rtol=1e-6)
        ops.append(sorted(executed(metadata)))
    assert ops[0] == ["Abs", "AddV2", "Exp", "Mul", "Tanh"]
    assert ops[1] == ["Abs", "Exp", "Mul", "Tanh"]
    assert ops[2] == ["_XlaCompile", "_XlaRun"]
    chrome_trace = timeline.Timeline(metadata.step_stats).generate_chrome_trace_format()
    assert '"name": "_XlaRun"' in chrome_trace


def test_collected_graph_carries_devices(target):
    x = tf1.placeholder(tf.float32, [])
    with tf.device("CPU:0"):
        y = tf.function(lambda x: x + 1.0)(x)
    with connect(target) as session:
        value, metadata = traced(session, y, {x: 1.0})
    assert value == 2.0
    assert {node.device[-5:] for node in nodes(metadata)} == {"CPU:0"}


def test_argument_shapes_let_a_transpose_fold_into_matmul(target):
    @tf.function(input_signature=[tf.TensorSpec(None), tf.TensorSpec(None)])
    def project(x, y):
        return tf.raw_ops.MatMul(a=x, b=tf.reshape(tf.transpose(y, [1, 0]), [384, 1536]))

    x, y = tf1.placeholder(tf.float32, [1, 384]), tf1.placeholder(tf.float32, [1536, 384])
    rng = np.random.default_rng(0)
    a, b = rng.random((1, 384), np.float32), rng.random((1536, 384), np.float32)
    with connect(target, no_clusters()) as session:
        value, metadata = traced(session, project(x, y), {x: a, y: b})
    np.testing.assert_allclose(value, a @ b.T, rtol=1e-4)
    (product,) = [node for node in nodes(metadata) if node.op == "MatMul"]
    assert product.attr["transpose_b"].b
    assert "ArithmeticOptimizer/FoldTransposeIntoMatMul_" in product.name
    assert len(nodes(metadata)) == 4  # Two feeds, the product, one fetch.


@pytest.mark.parametrize("name", ["out.pb", "out.pbtxt"])
@pytest.mark.parametrize("flags", [[], ["--clusters"]])
def test_tensorflow_runs_what_optimize_wrote(graph, tmp_path, name, flags):
    rng = np.random.default_rng(0)
    x = tf1.placeholder(tf.float32, [None, 4, 4, 32], name="x")
    weights, stats = rng.random((3, 3, 32, 8), np.float32), rng.random((4, 8), np.float32)
    conv = tf.nn.conv2d(x, weights, 1, "SAME")
    normal, _, _ = tf1.nn.fused_batch_norm(conv, *stats, is_training=False)
    scaled = tf.function(lambda v: tf.nn.relu(v) * tf.fill([4, 4, 8], 0.5))(normal)
    tf.identity(tf.cond(tf.reduce_sum(x) > 0, lambda: scaled + 1.0, lambda: -scaled), name="y")
    source, output = tmp_path / "in.pb", tmp_path / name
    source.write_bytes(graph.as_graph_def().SerializeToString())

    command = [GRAPHOPT, "optimize", source, f"--output={output}", "--fetch=y", *flags]
    subprocess.run(command, check=True)

    if output.suffix == ".pbtxt":
        optimized = text_format.Parse(output.read_text(), tf1.GraphDef())
    else:
        optimized = tf1.GraphDef.FromString(output.read_bytes())
    assert not [node for node in optimized.node if "BatchNorm" in node.op]
    (again,) = tf1.import_graph_def(optimized, {"x": x}, ["y:0"])
    with tf1.Session(config=unoptimized()) as session:
        got, want = session.run([again, "y:0"], {x: rng.random((2, 4, 4, 32))})
    np.testing.assert_allclose(got, want, rtol=1e-4)


def test_numpy_files_go_in_and_come_out(graph, tmp_path):
    arrays = [sample(dtype) for dtype in [*DTYPES, ">f8"]] + [sample("i4").T, np.float32(1)]
    command = [GRAPHOPT, "run", str(tmp_path / "graph.pb")]
    for i, array in enumerate(arrays):
        np.save(tmp_path / f"x{i}.npy", array)
        x = tf1.placeholder(tf.as_dtype(array.dtype.newbyteorder("=")), name=f"x{i}")
        tf.identity(x, name=f"y{i}")
        command += [f"--feed=x{i}={tmp_path}/x{i}.npy", f"--fetch=y{i}={tmp_path}/y{i}.npy"]
    (tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())

    subprocess.run(command, check=True)

    for i, array in enumerate(arrays):
        result = np.load(tmp_path / f"y{i}.npy")
        np.testing.assert_array_equal(result, array)
        assert (result.shape, result.dtype.kind) == (array.shape, array.dtype.kind)


def test_variables_belong_to_the_server_until_a_reset(target):
    counter = tf1.Variable(5, name="counter")
    with connect(target) as session:
        session.run(counter.initializer)
    with connect(target) as session:
        assert session.run(counter) == 5
    isolated = connect(target, tf1.ConfigProto(isolate_session_state=True))
    with isolated, pytest.raises(tf.errors.FailedPreconditionError, match="counter"):
        isolated.run(counter)
    tf1.Session.reset(target, config=tf1.ConfigProto(operation_timeout_in_ms=60_000))
    with connect(target) as session, pytest.raises(tf.errors.FailedPreconditionError):
        session.run(counter)


def test_an_endless_loop_stops_at_its_deadline(target):
    x = tf1.placeholder(tf.float32, [])
    (endless,) = tf.while_loop(lambda v: v < 2.0, lambda v: [tf.sin(v)], [x])
    with connect(target) as session:
        with pytest.raises(tf.errors.DeadlineExceededError):
            session.run(endless, {x: 1.0}, tf1.RunOptions(timeout_in_ms=300))
        assert session.run(endless, {x: 3.0}) == 3.0
