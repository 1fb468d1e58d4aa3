"""Loops and updates that are compiled with the rest of a step, and those that cannot be."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from client import connect, executed, traced, unoptimized

tf1 = tf.compat.v1
rng = np.random.default_rng(0)


def noise(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def check(target, fetches, feeds):
    """Returns the ops that ran."""
    init = tf1.global_variables_initializer()
    with tf1.Session(config=unoptimized()) as reference, connect(target) as session:
        reference.run(init)
        session.run(init)
        for feed in feeds:
            results, metadata = traced(session, fetches, feed)
            for got, want in zip(results, reference.run(fetches, feed), strict=True):
                np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5)
    return executed(metadata)


def recurrence(x, w, u):
    def step(state, item):
        return tf.tanh(item @ w + state @ u)

    return tf.scan(step, x, tf.zeros([tf.shape(x)[1], 8]))


def test_a_recurrence_and_its_gradient_are_one_cluster_for_each_length(target):
    x = tf1.placeholder(tf.float32, [None, None, 5])
    w, u = tf.Variable(noise(5, 8)), tf.constant(noise(8, 8) / 3)
    states = recurrence(x, w, u)
    fetches = [states, *tf.gradients(tf.reduce_sum(states**2), [x, w, u])]
    ops = check(target, fetches, [{x: noise(length, 3, 5)} for length in (1, 6, 20)])
    assert ops.count("_XlaRun") == 1
    assert not {"While", "StatelessWhile"} & set(ops)


def test_a_fed_count_and_a_branch_on_the_counter_are_unrolled(target):
    x, count = tf1.placeholder(tf.float32, [4]), tf1.placeholder(tf.int32, [])

    def body(i, y):
        return i + 1, tf.cond(tf.equal(i % 2, 0), lambda: y * 1.5, lambda: y - x)

    result = tf.while_loop(lambda i, _: i < count, body, [0, x])
    ops = check(target, result, [{x: noise(4), count: n} for n in (0, 3, 8, 3)])
    assert not {"While", "StatelessWhile"} & set(ops)


def test_a_loop_that_ends_on_its_data_runs_step_by_step(target):
    x = tf1.placeholder(tf.float32, [4])
    result = tf.while_loop(lambda y: tf.reduce_sum(y) < 100, lambda y: [y * 2 + 1], [x])
    ops = check(target, result, [{x: np.float32([n] * 4)} for n in (0, 7, 30)])
    assert {"While", "StatelessWhile"} & set(ops)


def test_a_long_loop_is_not_unrolled(target):
    x = tf1.placeholder(tf.float32, [])
    result = tf.while_loop(lambda i, _: i < 20000, lambda i, y: (i + 1, y + x), [0, x])
    assert {"While", "StatelessWhile"} & set(check(target, result, [{x: 1}]))


def test_a_loop_sees_each_update_of_its_variable(target):
    v = tf.Variable(np.float32([1, 2]))
    first = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y + v), [0, tf.zeros(2)])[1]
    with tf.control_dependencies([first]):
        update = v.assign_add(first)
    with tf.control_dependencies([update]):
        second = tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y * v), [0, first])[1]
    check(target, [first, second], [{}] * 3)


def test_an_error_in_an_unrolled_body_is_the_plain_one(target):
    ids = tf1.placeholder(tf.int32, [3])

    def body(i, total):
        return i + 1, total + tf.gather([1.0, 2.0], ids[i], name="lookup")

    result = tf.while_loop(lambda i, _: i < 3, body, [0, 0.0])[1]
    with connect(target) as session:
        assert traced(session, result, {ids: [0, 1, 1]})[0] == 5
        with pytest.raises(tf.errors.InvalidArgumentError, match="lookup"):
            traced(session, result, {ids: [0, 2, 1]})


def after(previous, make):
    with tf.control_dependencies([previous]):
        return make()


def test_an_optimizer_spelt_in_assignments_joins_the_cluster(target):
    x = tf1.placeholder(tf.float32, [None, 5])
    weights = [tf.Variable(noise(5, 8)), tf.Variable(noise(8))]
    count = tf.Variable(np.int64(0))
    loss = tf.reduce_mean(tf.tanh(x @ weights[0] + weights[1]) ** 2)
    rate = 0.1 / tf.cast(count.assign_add(1), tf.float32)
    results = [loss]
    for weight, gradient in zip(weights, tf.gradients(loss, weights), strict=True):
        velocity = tf.Variable(tf.zeros(weight.shape))
        speed = velocity.assign(0.9 * velocity + gradient)
        results.append(after(loss, lambda w=weight, s=speed: w.assign_sub(rate * s)))
    ops = check(target, results, [{x: noise(size, 5)} for size in (3, 3, 4, 5, 6, 7, 3)])
    assert set(ops) == {"VarHandleOp", "_XlaCompile", "_XlaRun"}


def counting(first, second, x):
    step = tf.exp(x * 0.0) * tf.cos(x - x)
    update = first.assign_add(step, read_value=False)
    for variable in (second, first, second):
        update = after(update, lambda v=variable: v.assign_add(step, read_value=False))
    return after(update, first.read_value)


def test_concurrent_steps_lose_no_update(target):
    a, b, x = tf.Variable(0.0), tf.Variable(0.0), tf1.placeholder(tf.float32, [])
    steps = [counting(a, b, x), counting(b, a, x)]
    with connect(target) as session, ThreadPoolExecutor(8) as threads:
        session.run(tf1.global_variables_initializer())
        for step in steps:
            assert "AssignAddVariableOp" not in executed(traced(session, step, {x: 1})[1])
        list(threads.map(lambda n: session.run(steps[n % 2], {x: 1}), range(998)))
        assert session.run([a, b]) == [2000, 2000]


def test_a_step_that_fails_midway_makes_its_earlier_updates_once(target):
    v, x = tf.Variable(0.0), tf1.placeholder(tf.float32, [])
    index = tf1.placeholder(tf.int32, [])
    picked = tf.gather(tf.stack([counting(v, v, x), x]), index)
    last = v.assign(picked * 100)
    with connect(target) as session:
        session.run(v.initializer)
        assert traced(session, last, {x: 1, index: 0})[0] == 400
        with pytest.raises(tf.errors.InvalidArgumentError):
            traced(session, last, {x: 1, index: 2})
        assert session.run(v) == 404


def test_two_handles_of_one_variable_see_each_other(target):
    v = tf.Variable(0.0, name="v")
    handle = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[], shared_name="v")
    x = tf1.placeholder(tf.float32, [])
    first = counting(v, v, x)
    update = tf.raw_ops.AssignAddVariableOp(resource=handle, value=first)
    check(target, [after(update, v.read_value)], [{x: 1}] * 3)


def test_an_assignment_may_change_the_shape(target):
    v = tf.Variable(np.float32([1]), shape=[None])
    x = tf1.placeholder(tf.float32, [])
    longer = v.assign(tf.concat([v, [counting(tf.Variable(0.0), tf.Variable(1.0), x)]], 0))
    check(target, [longer], [{x: 1}] * 3)
