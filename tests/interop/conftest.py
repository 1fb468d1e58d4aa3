import os
import subprocess

import pytest
import tensorflow as tf


@pytest.fixture
def binary():
    return os.environ["GRAPHOPT"]


@pytest.fixture
def serve_flags():
    return []


@pytest.fixture
def target(binary, serve_flags):
    command = [binary, "serve", "--listen=127.0.0.1:0", *serve_flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            line = server.stdout.readline()
            assert line.startswith("listening on ")
            yield "grpc://" + line.split()[-1]
        finally:
            server.terminate()
    assert server.returncode == 0


@pytest.fixture(autouse=True)
def graph():
    with tf.Graph().as_default() as fresh:
        yield fresh
