"""The workloads that are a frozen model."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf
import tf_keras
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tools.bench.building import Workload, normal, rng


def frozen(model: Callable[..., tf.Tensor], *inputs: np.ndarray) -> Workload:
    """Traces `model` with an unknown batch size and turns its variables into constants."""
    specs = [tf.TensorSpec((None, *x.shape[1:]), x.dtype, f"in{i}") for i, x in enumerate(inputs)]
    traced = tf.function(model, autograph=False).get_concrete_function(*specs)
    function = convert_variables_to_constants_v2(traced, lower_control_flow=False)
    feeds = {spec.name + ":0": x for spec, x in zip(specs, inputs, strict=True)}
    return Workload(function.graph.as_graph_def(), feeds, [function.outputs[0].name])


def dense(x: tf.Tensor, width: int) -> tf.Tensor:
    weights = normal(x.shape[-1], width, scale=x.shape[-1] ** -0.5)
    product = tf.matmul(x, weights) if x.shape.rank == 2 else tf.tensordot(x, weights, 1)
    return tf.nn.bias_add(product, normal(width, scale=0.1))


def layer_norm(x: tf.Tensor) -> tf.Tensor:
    mean, variance = tf.nn.moments(x, [-1], keepdims=True)
    width = x.shape[-1]
    return tf.nn.batch_normalization(
        x, mean, variance, normal(width, scale=0.1), 1 + normal(width, scale=0.1), 1e-6
    )


def keras_classifier(name: str, size: int = 224) -> Workload:
    """A Keras model whose batch-norm statistics fit its random weights, so signal survives."""
    tf_keras.utils.set_random_seed(0)
    model = getattr(tf_keras.applications, name)(
        weights=None, input_shape=(size, size, 3), classifier_activation=None
    )
    for layer in model.layers:
        if isinstance(layer, tf_keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(normal(4, size, size, 3), training=True)
    result = frozen(lambda x: model(x, training=False), normal(1, size, size, 3))
    result.atol = 2e-3
    return result


def mlp_batch1() -> Workload:
    """A small multilayer perceptron on one row: per-step overhead."""

    def model(x: tf.Tensor) -> tf.Tensor:
        for _ in range(4):
            x = tf.nn.relu(dense(x, 128))
        return tf.nn.softmax(dense(x, 10))

    return frozen(model, normal(1, 64))


def ranker() -> Workload:
    """26 embedding tables, pairwise interactions and a perceptron on 64 candidates."""

    def model(ids: tf.Tensor, numbers: tf.Tensor) -> tf.Tensor:
        bottom = tf.nn.relu(dense(tf.nn.relu(dense(tf.math.log1p(tf.abs(numbers)), 64)), 16))
        tables = [normal(5000, 16, scale=0.3) for _ in range(26)]
        fields = tf.stack([bottom] + [tf.gather(t, ids[:, i]) for i, t in enumerate(tables)], 1)
        pairs = tf.reshape(tf.matmul(fields, fields, transpose_b=True), [-1, 27 * 27])
        x = tf.nn.relu(dense(tf.concat([bottom, pairs], 1), 256))
        return tf.sigmoid(dense(tf.nn.relu(dense(x, 64)), 1))

    return frozen(model, rng.integers(0, 5000, (64, 26)), normal(64, 13))


def lstm_loop() -> Workload:
    """A Keras LSTM of 128 units over 100 time steps: a while loop over tensor lists."""
    tf_keras.utils.set_random_seed(0)
    layer = tf_keras.layers.RNN(tf_keras.layers.LSTMCell(128), return_sequences=True)
    layer.build((None, 100, 40))
    return frozen(lambda x: layer(x), normal(4, 100, 40))


def pointwise() -> Workload:
    """Layer norm, GELU and softmax over 2048 x 1024 floats: bound by memory traffic."""

    def model(x: tf.Tensor, residual: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(tf.nn.gelu(layer_norm(x + residual), approximate=True) * 2.0)

    result = frozen(model, normal(2048, 1024), normal(2048, 1024))
    result.atol = 1e-7
    return result


def bert_mini() -> Workload:
    """A transformer encoder: 4 layers, width 256, 4 heads, 128 tokens."""

    def heads(x: tf.Tensor) -> tf.Tensor:
        return tf.transpose(tf.reshape(dense(x, 256), [-1, 128, 4, 64]), [0, 2, 1, 3])

    def model(tokens: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        x = layer_norm(tf.gather(normal(8000, 256), tokens) + normal(128, 256))
        for _ in range(4):
            scores = tf.matmul(heads(x), heads(x), transpose_b=True) / 8.0
            weights = tf.nn.softmax(scores + (1.0 - mask[:, None, None, :]) * -10000.0)
            context = tf.reshape(tf.transpose(weights @ heads(x), [0, 2, 1, 3]), [-1, 128, 256])
            x = layer_norm(x + dense(context, 256))
            x = layer_norm(x + dense(tf.nn.gelu(dense(x, 1024)), 256))
        return x

    mask = (np.arange(128) < 100).astype(np.float32)[None]
    return frozen(model, rng.integers(0, 8000, (1, 128), np.int32), mask)


def mobilenet_v2() -> Workload:
    """MobileNetV2 on one 224 x 224 image."""
    return keras_classifier("MobileNetV2")


def resnet50() -> Workload:
    """ResNet-50 on one 224 x 224 image."""
    return keras_classifier("ResNet50")
