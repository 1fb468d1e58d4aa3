"""Loads one server with 32 clients of all kinds, while versions of its model come and go."""

import argparse
import contextlib
import http.client
import itertools
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import grpc
import numpy as np
import tensorflow as tf
from client import connect, tf1
from serving import failure, load, predict_request, save_scaler, save_spinner, serve

IDLE_SECONDS = 30
MOST_GROWTH = 1.1
# It imports only gRPC, so that it starts quickly.
DOOMED_CLIENT = """
import grpc, sys
channel = grpc.insecure_channel(sys.argv[1], [("grpc.enable_http_proxy", 0)])
channel.unary_unary("/tensorflow.MasterService/CreateSession")(b"")
call = channel.unary_unary("/tensorflow.serving.PredictionService/Predict")
pending = call.future(bytes.fromhex(sys.argv[2]))
print(flush=True)
pending.result()
"""
ENDLESS = {"inputs": {"n": np.array([2**62])}, "name": "spinner"}


def rows():
    return np.random.randint(1, 1000, (random.randint(1, 40), 4)).astype(np.float32)


def predict(server):
    x = rows()
    response = server.prediction.Predict(predict_request({"x": x}), 60)
    factor = response.model_spec.version.value % 3
    assert (tf.make_ndarray(response.outputs["y"]) == x * factor).all()


def predict_by_rest(server):
    x = rows()
    with contextlib.closing(http.client.HTTPConnection(server.http_address)) as rest:
        rest.request("POST", "/v1/models/default:predict", json.dumps({"instances": x.tolist()}))
        y = np.array(json.load(rest.getresponse())["predictions"])
    assert any((y == x * factor).all() for factor in range(3))


def run_graph(server):
    """Each graph is new, but the compiler meets only so many shapes."""
    weights = np.random.randint(-3, 4, (4, random.randint(1, 8))).astype(np.float32)
    with tf.Graph().as_default(), connect("grpc://" + server.address) as session:
        x = tf1.placeholder(tf.float32, [None, 4])
        y = tf.abs(tf.nn.relu(x @ weights + 1.0) * 2.0 - 3.0)
        for value in [rows()] * 3 + [rows()]:
            assert (
                session.run(y, {x: value}) == abs(np.maximum(value @ weights + 1, 0) * 2 - 3)
            ).all()
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            session.run(tf.gather(x, tf.cast(y, tf.int32) + 99), {x: rows()})
            raise AssertionError("an index out of range passed")


def send_bad_bytes(server):
    method = random.choice(["graphopt.v1.Graphopt/Optimize", "tensorflow.MasterService/RunStep"])
    with contextlib.suppress(grpc.RpcError):
        server.channel.unary_unary("/" + method)(random.randbytes(random.randint(1, 60)), 60)
    assert failure(server.predict, {"x": np.ones((2, 5), np.float32)}).startswith("INVALID")
    with server.http_socket() as half:
        half.sendall(b"POST /v1/models/default:predict HTTP/1.1\r\nContent-Length: 99\r\n\r\n{")


def pass_deadline(server):
    assert failure(server.predict, timeout=0.05, **ENDLESS).startswith("DEADLINE_EXCEEDED")
    time.sleep(0.5)


def get_killed(server):
    request = predict_request(**ENDLESS).SerializeToString().hex()
    command = [sys.executable, "-c", DOOMED_CLIENT, server.address, request]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as client:
        client.stdout.readline()
        time.sleep(0.1)
        client.kill()
    time.sleep(3)


CLIENTS = {
    predict: 14,
    predict_by_rest: 5,
    run_graph: 6,
    send_bad_bytes: 3,
    pass_deadline: 2,
    get_killed: 2,
}


def soak(folder, seconds):
    scalers = [save_scaler(folder / f"scaler{factor}", factor) for factor in range(3)]
    save_spinner(folder / "spinner/1")
    shutil.copytree(scalers[1], folder / "default/1")
    models = [f'config {{ name: "{n}" base_path: "{folder / n}" }}' for n in ("default", "spinner")]
    (folder / "config").write_text(f"model_config_list {{ {' '.join(models)} }}")
    flags = [f"--model_config_file={folder / 'config'}", f"--max-idle-seconds={IDLE_SECONDS}"]
    memory, end = [], time.monotonic() + seconds
    with serve(*flags, "--enable_batching") as server:
        kinds = Counter(CLIENTS).elements()
        with load(*[lambda kind=kind: kind(server) or kind.__name__ for kind in kinds]) as done:
            for version in itertools.takewhile(
                lambda _: time.monotonic() < end, itertools.count(2)
            ):
                shutil.copytree(scalers[version % 3], folder / f"default/{version}")
                shutil.rmtree(folder / f"default/{version - 3}", ignore_errors=True)
                time.sleep(4)
                memory.append(server.metric("process_resident_memory_bytes") / 2**20)
        loads = server.metric('graphopt_model_loads_total{result="loaded"}')
    quarters = [statistics.median(part) for part in np.array_split(memory, 4)]
    print(f"{dict(Counter(done))}, {loads:.0f} versions loaded, no wrong answer")
    print("Median MiB in each quarter:", ", ".join(f"{size:.0f}" for size in quarters))
    return quarters[3] <= quarters[1] * MOST_GROWTH


if __name__ == "__main__":
    parser = argparse.ArgumentParser("./dev soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(
            0 if soak(Path(scratch), parser.parse_args().minutes * 60) else "error: memory grew"
        )
