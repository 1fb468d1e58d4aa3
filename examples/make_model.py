"""Writes model.pb and image.npy beside this file: ./dev python examples/make_model.py

The model is a small image classifier with seeded, untrained weights. It is written the way
frameworks export graphs, with the slack that an optimizer is there to remove.
"""

from pathlib import Path

import numpy as np
import tensorflow as tf

SIDE = 64
CHANNELS = (16, 24, 32)
CLASSES = 4

random = np.random.default_rng(0)


def frozen(name: str, values: np.ndarray) -> tf.Tensor:
    """What freezing leaves of a variable."""
    return tf.identity(tf.constant(values, tf.float32, name=name), name=f"{name}/read")


def normalize(image: tf.Tensor) -> tf.Tensor:
    with tf.name_scope("normalize"):
        scale = tf.constant(2.0) / tf.constant(255.0)
        return tf.cast(image, tf.float32) * scale - 1.0


def conv_block(x: tf.Tensor, channels: int, name: str) -> tf.Tensor:
    with tf.name_scope(name):
        depth = x.shape[-1]
        kernel = random.normal(0, (2 / (9 * depth)) ** 0.5, (3, 3, depth, channels))
        x = tf.nn.conv2d(x, frozen("kernel", kernel), strides=1, padding="SAME")
        x, _, _ = tf.compat.v1.nn.fused_batch_norm(
            x,
            scale=frozen("gamma", random.uniform(0.5, 1.5, channels)),
            offset=frozen("beta", random.normal(0, 0.1, channels)),
            mean=frozen("mean", random.normal(0, 0.1, channels)),
            variance=frozen("variance", random.uniform(0.5, 1.5, channels)),
            is_training=False,
        )
        return tf.nn.max_pool2d(tf.nn.relu(x), ksize=2, strides=2, padding="VALID")


@tf.function(autograph=False)
def gelu(x: tf.Tensor) -> tf.Tensor:
    return 0.5 * x * (1 + tf.tanh(0.7978846 * (x + 0.044715 * x * x * x)))


def classify(x: tf.Tensor) -> tf.Tensor:
    with tf.name_scope("head"):
        features = tf.reduce_mean(gelu(x), axis=[1, 2])
        weights = frozen("weights", random.normal(0, 0.1, (CLASSES, features.shape[-1])))
        bias = frozen("bias", random.normal(0, 0.1, CLASSES))
        return tf.nn.bias_add(tf.matmul(features, tf.transpose(weights)), bias)


def main() -> None:
    with tf.Graph().as_default() as graph:
        x = normalize(tf.compat.v1.placeholder(tf.uint8, (None, SIDE, SIDE, 3), name="image"))
        for index, channels in enumerate(CHANNELS, start=1):
            x = conv_block(x, channels, f"block{index}")
        tf.nn.softmax(classify(x), name="scores")
    folder = Path(__file__).parent
    (folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString(deterministic=True))
    np.save(folder / "image.npy", random.integers(0, 256, (1, SIDE, SIDE, 3), np.uint8))


if __name__ == "__main__":
    main()
