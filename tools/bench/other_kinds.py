"""Models of other kinds than the nine workloads, from Keras. They show what carries over."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf
import tf_keras
from tf_keras import layers

from tools.bench.building import Workload, normal, rng
from tools.bench.inference import dense, frozen, keras_classifier, layer_norm
from tools.bench.training import training


def sequential(*stack: layers.Layer) -> tf_keras.Model:
    tf_keras.utils.set_random_seed(0)
    return tf_keras.Sequential(stack)


def frozen_keras(model: tf_keras.Model, example: np.ndarray) -> Workload:
    model(example)
    return frozen(lambda x: model(x), example)


def classifier_training(
    make: Callable[[], tf_keras.Model], inputs: np.ndarray, labels: np.ndarray
) -> Workload:
    def build() -> Callable[..., tf.Tensor]:
        model = make()
        model.build(inputs.shape)
        optimizer = tf_keras.optimizers.Adam()
        optimizer.build(model.trainable_variables)

        def step(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
            with tf.GradientTape() as tape:
                logits = model(x, training=True)
                loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits))
            optimizer.minimize(loss, model.trainable_variables, tape)
            return loss

        return step

    return training(build, inputs, labels, rtol=5e-3)


def seeded_dense(width: int, activation: str | None = None) -> layers.Layer:
    return layers.Dense(width, activation, kernel_initializer=seeded_weights)


def seeded_weights(shape: tuple[int, ...], dtype: object = None) -> tf.Tensor:
    """A constant, so that every engine starts training from the same values."""
    return tf.constant(normal(*shape, scale=float(np.prod(shape[:-1])) ** -0.5), dtype)


def gru_text() -> Workload:
    """A bidirectional GRU of 64 units over 8 texts of 60 tokens."""
    model = sequential(
        layers.Embedding(5000, 64),
        layers.Bidirectional(layers.GRU(64)),
        layers.Dense(32, "relu"),
        layers.Dense(4, "softmax"),
    )
    return frozen_keras(model, rng.integers(0, 5000, (8, 60), np.int32))


def efficientnet_b0() -> Workload:
    """Swish, squeeze-and-excite and 5 x 5 depthwise filters, on one 224 x 224 image."""
    return keras_classifier("EfficientNetB0")


def densenet121() -> Workload:
    """Concatenations, and norms before the convolutions, on one 128 x 128 image."""
    return keras_classifier("DenseNet121", 128)


def unet() -> Workload:
    """Pooling, transposed convolutions and skip connections on one 128 x 128 image."""

    def block(x: tf.Tensor, width: int) -> tf.Tensor:
        for _ in range(2):
            x = layers.Conv2D(width, 3, padding="same", activation="relu")(x)
        return x

    tf_keras.utils.set_random_seed(0)
    x = image = layers.Input((128, 128, 3))
    skips = []
    for width in (16, 32, 64):
        skips.append(block(x, width))
        x = layers.MaxPool2D()(skips[-1])
    x = block(x, 128)
    for skip in reversed(skips):
        larger = layers.Conv2DTranspose(skip.shape[-1], 2, 2)(x)
        x = block(layers.Concatenate()([larger, skip]), skip.shape[-1])
    model = tf_keras.Model(image, layers.Conv2D(2, 1, activation="softmax")(x))
    return frozen_keras(model, normal(1, 128, 128, 3))


def deep_cross() -> Workload:
    """Bags of embeddings, one-hot fields, a cross network and a perceptron on 256 rows."""

    def model(bags: tf.Tensor, kinds: tf.Tensor, numbers: tf.Tensor) -> tf.Tensor:
        pooled = [tf.reduce_mean(tf.gather(normal(2000, 16), bags[:, i]), 1) for i in range(6)]
        flags = tf.reshape(tf.one_hot(kinds, 8), [-1, 32])
        first = crossed = deep = tf.concat([*pooled, flags, layer_norm(numbers)], 1)
        for _ in range(3):
            crossed = first * dense(crossed, 1) + crossed
        for width in (128, 64):
            deep = tf.nn.silu(dense(deep, width))
        return tf.sigmoid(dense(tf.concat([crossed, deep], 1), 1))

    bags, kinds = rng.integers(0, 2000, (256, 6, 5)), rng.integers(0, 8, (256, 4))
    return frozen(model, bags, kinds, normal(256, 20))


def mlp_train() -> Workload:
    """A perceptron of 784, 256, 128 and 10 units, with Adam, on 64 rows."""

    def make() -> tf_keras.Model:
        return sequential(seeded_dense(256, "relu"), seeded_dense(128, "relu"), seeded_dense(10))

    return classifier_training(make, normal(64, 784), rng.integers(0, 10, 64))


def cnn_train() -> Workload:
    """Three convolutions with batch norm and pooling, with Adam, on 16 images of 32 x 32."""

    def make() -> tf_keras.Model:
        stack = []
        for width in (16, 32, 64):
            stack += [
                layers.Conv2D(
                    width, 3, padding="same", use_bias=False, kernel_initializer=seeded_weights
                ),
                layers.BatchNormalization(),
                layers.ReLU(),
                layers.MaxPool2D(),
            ]
        return sequential(*stack, layers.Flatten(), seeded_dense(10))

    return classifier_training(make, normal(16, 32, 32, 3), rng.integers(0, 10, 16))


def lstm_train() -> Workload:
    """An LSTM of 64 units over 30 steps, through time and with Adam, on 16 sequences."""

    def make() -> tf_keras.Model:
        weights = {"kernel_initializer": seeded_weights, "recurrent_initializer": seeded_weights}
        return sequential(layers.LSTM(64, return_sequences=True, **weights), seeded_dense(50))

    return classifier_training(make, normal(16, 30, 32), rng.integers(0, 50, (16, 30)))
