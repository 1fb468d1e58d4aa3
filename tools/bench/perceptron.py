"""A SavedModel of dense layers, and Predict calls on it."""

from collections.abc import Callable
from pathlib import Path

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse

PREDICT = "/tensorflow.serving.PredictionService/Predict"


def save_perceptron(folder: Path, width: int, depth: int) -> Callable[[np.ndarray], np.ndarray]:
    """Returns stock TensorFlow's form of it."""
    tf.random.set_seed(0)
    module = tf.Module()
    scale = (2 / width) ** 0.5
    module.layers = [
        (tf.Variable(tf.random.normal([width, width], 0, scale)), tf.Variable(tf.ones(width) / 9))
        for _ in range(depth)
    ]

    def predict(x: tf.Tensor) -> dict[str, tf.Tensor]:
        for weights, bias in module.layers:
            x = tf.nn.relu(tf.nn.bias_add(x @ weights, bias))
        return {"y": x}

    signature = tf.function(predict).get_concrete_function(tf.TensorSpec([None, width], name="x"))
    tf.saved_model.save(module, folder, signature)
    return lambda x: predict(x)["y"].numpy()


def connect(target: str) -> Callable[[bytes], bytes]:
    """Calls take and give serialized messages, so that the client needs little of the processor."""
    channel = grpc.insecure_channel(target.removeprefix("grpc://"), [("grpc.enable_http_proxy", 0)])
    return channel.unary_unary(PREDICT)


def request_for(x: np.ndarray) -> bytes:
    inputs = {"x": tf.make_tensor_proto(x)}
    return PredictRequest(model_spec={"name": "default"}, inputs=inputs).SerializeToString()


def check(response: bytes, expected: np.ndarray) -> None:
    y = tf.make_ndarray(PredictResponse.FromString(response).outputs["y"])
    np.testing.assert_allclose(y, expected, rtol=1e-3, atol=1e-4 * np.abs(expected).max())
