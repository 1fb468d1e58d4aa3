"""Starts servers of models, and calls them with TF Serving's own client and with curl."""

import contextlib
import json
import os
import socket
import subprocess
import threading
import time
from pathlib import Path

import grpc
import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow_serving.apis import (
    get_model_status_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
)

TIMEOUT = 60
NO_PROXY = [("grpc.enable_http_proxy", 0)]


def program(name):
    return Path(os.environ["GRAPHOPT_CLIENTS"]) / "bin" / name


def curl(url, body=None, *flags):
    """Returns the HTTP status, or 0 if there was no answer, and the body."""
    command = [program("curl"), "-s", "--noproxy", "*", "-m", str(TIMEOUT), "-w", "%{http_code}"]
    if body is not None:
        command += ["--data-binary", "@-"]
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
    output = subprocess.run([*command, *flags, url], input=body, capture_output=True).stdout
    return int(output[-3:]), output[:-3].decode()


def spec(name="default", signature="", version=None, label=None):
    choice = {} if version is None else {"version": {"value": version}}
    return {"name": name, "signature_name": signature, "version_label": label, **choice}


def predict_request(inputs, only=(), **which):
    tensors = {key: tf.make_tensor_proto(value) for key, value in inputs.items()}
    return predict_pb2.PredictRequest(model_spec=spec(**which), inputs=tensors, output_filter=only)


class Client:
    def __init__(self, address, http_address):
        self.address, self.http_address, self.http = address, http_address, "http://" + http_address
        self.channel = grpc.insecure_channel(address, NO_PROXY)
        self.prediction = prediction_service_pb2_grpc.PredictionServiceStub(self.channel)
        self.models = model_service_pb2_grpc.ModelServiceStub(self.channel)

    def predict(self, inputs, timeout=TIMEOUT, **options):
        response = self.prediction.Predict(predict_request(inputs, **options), timeout)
        return {key: tf.make_ndarray(value) for key, value in response.outputs.items()}

    def statuses(self, **which):
        request = get_model_status_pb2.GetModelStatusRequest(model_spec=spec(**which))
        return {s.version: s for s in self.models.GetModelStatus(request).model_version_status}

    def available(self, **which):
        return sorted(n for n, s in self.statuses(**which).items() if s.state == s.AVAILABLE)

    def rest(self, path, body=None, *flags):
        code, text = curl(f"{self.http}/v1/models/{path}", body, *flags)
        return code, json.loads(text)

    def http_socket(self):
        return socket.create_connection(self.http_address.split(":"))

    def metric(self, name):
        lines = curl(self.http + "/metrics")[1].splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


class Server(Client):
    def __init__(self, process):
        self.process = process
        super().__init__(*(process.stdout.readline().split()[-1] for _ in range(2)))


@contextlib.contextmanager
def serve(*flags):
    command = [os.environ["GRAPHOPT"], "serve", "--listen=127.0.0.1:0", "--http-listen=127.0.0.1:0"]
    with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE, text=True) as process:
        try:
            server = Server(process)
            with server.channel:
                yield server
        finally:
            process.terminate()
    assert process.returncode == 0


def refusal_to_start(*flags):
    command = [os.environ["GRAPHOPT"], "serve", "--listen=127.0.0.1:0", *flags]
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert result.returncode in (1, 2) and not result.stdout
    return result.stderr


def failure(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except grpc.RpcError as error:
        return f"{error.code().name}: {error.details()}"
    raise AssertionError("the call succeeded")


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextlib.contextmanager
def load(*calls):
    """Repeats each call on a thread of its own. None may fail. Gives the list of their results."""
    results, errors, stop = [], [], threading.Event()

    def repeat(call):
        try:
            while not stop.is_set():
                results.append(call())
        except Exception as error:
            errors.append(error)

    threads = [threading.Thread(target=repeat, args=[call]) for call in calls]
    for thread in threads:
        thread.start()
    try:
        yield results
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert not errors, errors


def save(folder, make_signatures):
    """`make_signatures` gets a module to keep variables in, and gives {key: (function, *specs)}."""
    with context.eager_mode():
        module = tf.Module()
        signatures = {
            key: tf.function(function).get_concrete_function(*specs)
            for key, (function, *specs) in make_signatures(module).items()
        }
        tf.saved_model.save(module, folder, signatures)
    return folder


def save_scaler(folder, factor):
    def signatures(module):
        module.w = tf.Variable(np.eye(4, dtype=np.float32) * factor)
        x = tf.TensorSpec([None, 4], name="x")
        return {"serving_default": (lambda x: {"y": tf.nn.relu(x @ module.w + 1.0) - 1.0}, x)}

    return save(folder, signatures)


def save_spinner(folder):
    """Its loop takes so many turns as it is told."""

    def spin(n):
        step = lambda i, x: (i + 1, tf.sin(x))  # noqa: E731
        turns = tf.while_loop(lambda i, _: i < tf.reduce_max(n), step, (np.int64(0), 1.0))[0]
        return {"n": turns + 0 * n}

    return save(folder, lambda _: {"serving_default": (spin, tf.TensorSpec([None], tf.int64, "n"))})


def stock(folder, key, inputs):
    with context.eager_mode():
        model = tf.saved_model.load(folder)
        outputs = model.signatures[key](**{k: tf.constant(v) for k, v in inputs.items()})
        return {name: value.numpy() for name, value in outputs.items()}
