"""Past each limit comes a refusal that names its flag, and the server lives on.

Each server has caps on its memory and processor time. With -s, pytest shows how long refusals took.
"""

import contextlib
import resource
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from client import connect, tf1, unoptimized
from serving import curl, failure, save_spinner, serve, wait_until


@pytest.fixture(scope="module")
def spinner(tmp_path_factory):
    return f"--model_base_path={save_spinner(tmp_path_factory.mktemp('base') / '1').parent}"


@contextlib.contextmanager
def capped(*flags):
    with serve("--threads=2", *flags) as server:
        for kind, cap in (resource.RLIMIT_DATA, 1 << 30), (resource.RLIMIT_CPU, 20):
            resource.prlimit(server.process.pid, kind, (cap, cap))
        yield server


@contextlib.contextmanager
def timed(what):
    start = time.monotonic()
    yield
    print(f"{what}: refused in {time.monotonic() - start:.3f} s")


def huge_tensor(n):
    return tf.fill([n * 10**4, 10**4], 1.0)


def long_chain(n):
    return tf.add_n([n + i for i in range(100)])


def growing_list(n):
    grow = lambda i, items: (i + 1, items.write(i, tf.fill([n * 1000], i)))  # noqa: E731
    items = tf.TensorArray(tf.int32, 0, dynamic_size=True)
    return tf.while_loop(lambda i, _: i >= 0, grow, (0, items))[1].size()


def nested_loops(n, depth=3):
    body = lambda i: [i + (nested_loops(i, depth - 1) if depth else 1)]  # noqa: E731
    return tf1.while_loop(lambda i: i < 200, body, [n])


@pytest.mark.parametrize(
    ("flag", "build"),
    [
        (f"--max-tensor-bytes={16 << 30}", huge_tensor),
        ("--max-nodes=100", long_chain),
        ("--max-step-bytes=50000000", growing_list),
        ("--max-loop-depth=2", nested_loops),
        ("--max-call-depth=2", nested_loops),
    ],
)
def test_a_graph_past_a_limit(flag, build, request):
    if "loop" in flag:  # A While of TensorFlow 2 counts as a call.
        tf1.disable_control_flow_v2()
        request.addfinalizer(tf1.enable_control_flow_v2)
    n = tf1.placeholder(tf.int32, [])
    result, name = build(n), flag.split("=")[0]
    with capped(flag) as server, connect("grpc://" + server.address, unoptimized()) as session:
        with timed(name), pytest.raises(tf.errors.ResourceExhaustedError, match=name):
            session.run(result, {n: 100})
        assert curl(server.http + "/readyz")[0] == 200


@pytest.mark.parametrize(
    "repeat",
    [
        lambda text, zeros: tf.fill(tf.shape(zeros), text),
        lambda text, zeros: tf.tile([text], tf.shape(zeros)),
        lambda text, zeros: tf.gather([text, ""], zeros),
        lambda text, zeros: tf.where(zeros > 0, "", text),
        lambda text, zeros: tf.as_string(zeros) + text,
        lambda text, zeros: tf.one_hot(zeros, 1, text, ""),
        lambda text, zeros: tf.sparse.to_dense(
            tf.SparseTensor([[0]], [""], tf.shape(zeros, tf.int64)), text
        ),
    ],
)
def test_a_long_string_that_is_repeated(repeat):
    text, zeros = tf1.placeholder(tf.string, []), tf1.placeholder(tf.int32, [None])
    result = repeat(text, zeros)
    with (
        capped("--max-tensor-bytes=50000000") as server,
        connect("grpc://" + server.address) as session,
    ):
        with timed("text"), pytest.raises(tf.errors.ResourceExhaustedError, match="the text"):
            session.run(result, {text: "a" * 10**6, zeros: np.zeros(10**5)})
        assert session.run(result, {text: "a", zeros: [0, 0]}).flat[1].endswith(b"a")


def test_sessions():
    one = tf.constant(1)
    with capped("--max-sessions=1", "--max-idle-seconds=2") as server:
        first, second = (connect("grpc://" + server.address) for _ in range(2))
        first.run(one)
        with timed("sessions"), pytest.raises(tf.errors.ResourceExhaustedError, match="--max-sess"):
            second.run(one)

        def second_runs():
            with contextlib.suppress(tf.errors.ResourceExhaustedError):
                return second.run(one)

        wait_until(second_runs)
        second.close()
        with timed("idle"), pytest.raises(tf.errors.AbortedError, match="--max-idle-sec"):
            first.run(one)
        with contextlib.suppress(tf.errors.AbortedError):
            first.close()


def test_request_bytes(spinner):
    with capped(spinner, "--max-request-bytes=1000") as server:
        with timed("a gRPC request"):
            refusal = failure(server.predict, {"n": np.ones(1000, np.int64)})
        assert refusal.startswith("RESOURCE_EXHAUSTED") and "1000" in refusal
        for flags in ([], ["-H", "Transfer-Encoding: chunked"]):
            with timed("an HTTP body"):
                code, body = server.rest("default:predict", {"instances": [1] * 1000}, *flags)
            assert code == 413 and "--max-request-bytes" in body["error"]
        assert server.predict({"n": np.array([3])})["n"] == 3


def test_a_short_body_with_very_many_values(spinner):
    with capped(spinner, "--max-request-bytes=3000000") as server:
        with timed("JSON values"):
            code, body = server.rest("default:predict", {"instances": [0] * 900_000})
        assert code == 429 and "--max-request-bytes" in body["error"]


def test_overload_is_refused_and_not_queued(spinner):
    with capped(spinner, "--max-concurrent-calls=1") as server, ThreadPoolExecutor() as pool:
        pool.submit(server.predict, {"n": np.array([2**62])})
        wait_until(lambda: server.metric("graphopt_running_calls") == 1)
        with timed("calls"):
            assert "--max-concurrent-calls" in failure(server.predict, {"n": np.array([1])})
        assert server.rest("default:predict", {"instances": [1]})[0] == 429
        assert server.available() == [1]
        server.channel.close()


def test_http_connections():
    with capped("--max-http-connections=1") as server:
        with server.http_socket(), timed("connections"):
            assert curl(server.http + "/healthz")[0] == 0
        wait_until(lambda: curl(server.http + "/healthz")[0] == 200)
