"""The workloads that are a training step."""

import math
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tools.bench.building import Workload, normal, rng

tf1 = tf.compat.v1


def training(
    build: Callable[[], Callable[..., tf.Tensor]], *inputs: np.ndarray, rtol: float
) -> Workload:
    """Wraps a whole step (forward, backward, update) in one function call."""
    with tf.Graph().as_default() as graph:
        step = tf.function(build(), autograph=False)
        holders = [tf1.placeholder(x.dtype, x.shape, f"in{i}") for i, x in enumerate(inputs)]
        loss = step(*holders)
        tf.identity(loss, "loss")
        init = tf1.global_variables_initializer().name
        with tf.control_dependencies([loss]):
            changes = [v.read_value() - v.initial_value for v in tf1.global_variables()]
        tf.stack([tf.norm(tf.cast(change, tf.float32)) for change in changes], name="moved")
    feeds = {holder.name: x for holder, x in zip(holders, inputs, strict=True)}
    return Workload(graph.as_graph_def(), feeds, ["loss:0"], rtol, init=init)


def adam(variables: list[tf.Variable], rate: float) -> Callable[[list[tf.Tensor]], object]:
    optimizer = tf1.train.AdamOptimizer(rate)
    return lambda gradients: optimizer.apply_gradients(zip(gradients, variables, strict=True))


class LeapfrogNet:
    """Gives the scale, translation and transformation of one L2HMC half step."""

    def __init__(self, dim: int, hidden: int = 10) -> None:
        sizes = [(dim, hidden), (dim, hidden), (2, hidden), (hidden, hidden)] + [(hidden, dim)] * 3
        self.weights = [tf.Variable(normal(m, n, scale=0.1)) for m, n in sizes]
        self.biases = [tf.Variable(np.zeros(n, np.float32)) for _, n in sizes]
        self.gains = [tf.Variable(np.zeros((1, dim), np.float32)) for _ in range(2)]

    def layer(self, index: int, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.bias_add(x @ self.weights[index], self.biases[index])

    def __call__(
        self, a: tf.Tensor, b: tf.Tensor, time: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        h = tf.nn.relu(self.layer(0, a) + self.layer(1, b) + self.layer(2, time))
        h = tf.nn.relu(self.layer(3, h))
        scale = tf.tanh(self.layer(4, h)) * tf.exp(self.gains[0])
        return scale, self.layer(5, h), tf.tanh(self.layer(6, h)) * tf.exp(self.gains[1])


class Dynamics:
    """The learned sampler of Levy, Hoffman and Sohl-Dickstein (2018) on a correlated Gaussian."""

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.position_net, self.momentum_net = LeapfrogNet(2), LeapfrogNet(2)
        self.eps = tf.Variable(0.1)
        self.precision = np.linalg.inv([[50.05, -49.95], [-49.95, 50.05]]).astype(np.float32)

    def potential(self, x: tf.Tensor) -> tf.Tensor:
        return 0.5 * tf.reduce_sum((x @ self.precision) * x, 1)

    def kick(
        self, x: tf.Tensor, v: tf.Tensor, time: tf.Tensor, forward: bool
    ) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(x)
            energy = self.potential(x)
        force = tape.gradient(energy, x)
        scale, shift, transform = self.momentum_net(x, force, time)
        scale *= (0.5 if forward else -0.5) * self.eps
        push = 0.5 * self.eps * (tf.exp(transform * self.eps) * force - shift)
        v = v * tf.exp(scale) - push if forward else tf.exp(scale) * (v + push)
        return v, tf.reduce_sum(scale, 1)

    def drift(
        self, x: tf.Tensor, v: tf.Tensor, time: tf.Tensor, kept: np.ndarray, forward: bool
    ) -> tuple[tf.Tensor, tf.Tensor]:
        scale, shift, transform = self.position_net(v, kept * x, time)
        scale *= self.eps if forward else -self.eps
        push = self.eps * (tf.exp(transform * self.eps) * v + shift)
        moved = x * tf.exp(scale) + push if forward else tf.exp(scale) * (x - push)
        return kept * x + (1 - kept) * moved, tf.reduce_sum((1 - kept) * scale, 1)

    def trajectory(self, x: tf.Tensor, v: tf.Tensor, forward: bool) -> tuple[tf.Tensor, tf.Tensor]:
        log_ratio = self.potential(x) + 0.5 * tf.reduce_sum(v**2, 1)
        for i in range(self.steps) if forward else reversed(range(self.steps)):
            angle = 2 * math.pi * i / self.steps
            time = tf.tile([[math.cos(angle), math.sin(angle)]], [tf.shape(x)[0], 1])
            kept = np.float32([[1, 0]] if (i % 2 == 0) == forward else [[0, 1]])
            v, first = self.kick(x, v, time, forward)
            x, second = self.drift(x, v, time, kept, forward)
            x, third = self.drift(x, v, time, 1 - kept, forward)
            v, fourth = self.kick(x, v, time, forward)
            log_ratio += first + second + third + fourth
        log_ratio -= self.potential(x) + 0.5 * tf.reduce_sum(v**2, 1)
        accept = tf.exp(tf.minimum(log_ratio, 0.0))
        return x, tf.where(tf.math.is_finite(accept), accept, tf.zeros_like(accept))

    def propose(self, x: tf.Tensor, v: tf.Tensor, coin: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        (ahead, p_ahead), (back, p_back) = self.trajectory(x, v, True), self.trajectory(x, v, False)
        heads = tf.cast(coin > 0, tf.float32)
        proposal = heads[:, None] * ahead + (1 - heads[:, None]) * back
        return proposal, heads * p_ahead + (1 - heads) * p_back


def l2hmc_train() -> Workload:
    """L2HMC, 200 samples, 10 leapfrog steps: forward, backward and Adam in one function."""

    def build() -> Callable[..., tf.Tensor]:
        dynamics = Dynamics(steps=10)
        variables = tf1.trainable_variables()
        update = adam(variables, 3e-4)

        def step(starts: tf.Tensor, momenta: tf.Tensor, coins: tf.Tensor) -> tf.Tensor:
            with tf.GradientTape() as tape:
                loss = 0.0
                for x, v, coin in zip(*map(tf.unstack, (starts, momenta, coins)), strict=True):
                    proposal, accept = dynamics.propose(x, v, coin)
                    jump = tf.reduce_sum((x - proposal) ** 2, 1) * accept + 1e-4
                    loss += tf.reduce_mean(0.1 / jump - jump / 0.1)
            update(tape.gradient(loss, variables))
            return loss

        return step

    return training(build, normal(2, 200, 2), normal(2, 200, 2), normal(2, 200), rtol=1e-3)


def seq2seq_mixed_train() -> Workload:
    """Encoder-decoder step: float16 weights, float32 masters and regularizer, scaled loss."""
    vocabulary, width, length, loss_scale, decay = 1000, 128, 24, 128.0, 1e-4

    def build() -> Callable[..., tf.Tensor]:
        shapes = [(vocabulary, width)] * 2 + [(width, width)] * 6 + [(width, vocabulary)]
        values = [normal(*shape, scale=width**-0.5) for shape in shapes]
        halves = [tf.Variable(value.astype(np.float16)) for value in values]
        masters = [tf.Variable(value) for value in values]
        update = adam(masters, 1e-3)

        def attend(query: tf.Tensor, memory: tf.Tensor, w: list[tf.Variable]) -> tf.Tensor:
            scores = tf.matmul(query @ w[0], memory @ w[1], transpose_b=True)
            return query + tf.nn.relu(tf.nn.softmax(scores) @ memory @ w[2])

        def step(source: tf.Tensor, previous: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
            with tf.GradientTape() as tape:
                embedded = tf.gather(halves[0], source)
                encoded = attend(embedded, embedded, halves[2:5])
                decoded = attend(tf.gather(halves[1], previous), encoded, halves[5:8])
                logits = tf.cast(decoded @ halves[8], tf.float32)
                loss = tf.reduce_mean(
                    tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
                )
                scaled = loss * loss_scale
            gradients = [
                tf.cast(tf.convert_to_tensor(gradient), tf.float32) / loss_scale + decay * master
                for gradient, master in zip(tape.gradient(scaled, halves), masters, strict=True)
            ]

            def apply() -> tf.Tensor:
                update(gradients)
                for half, master in zip(halves, masters, strict=True):
                    half.assign(tf.saturate_cast(master, tf.float16))
                return tf.constant(True)

            finite = tf.reduce_all([tf.reduce_all(tf.math.is_finite(g)) for g in gradients])
            tf.cond(finite, apply, lambda: tf.constant(False))
            return loss

        return step

    tokens = rng.integers(0, vocabulary, (3, 16, length), np.int32)
    return training(build, *tokens, rtol=5e-3)
