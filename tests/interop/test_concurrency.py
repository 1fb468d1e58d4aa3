"""The server's threads: many steps at once, and long ones beside short ones."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import tensorflow as tf
from client import connect

tf1 = tf.compat.v1


def test_many_clients_get_their_own_answers(target):
    x = tf1.placeholder(tf.float32, [])
    y = x * 2.0
    with connect(target) as session, ThreadPoolExecutor(24) as threads:
        answers = list(threads.map(lambda n: session.run(y, {x: n}), range(2000)))
    assert answers == list(range(0, 4000, 2))


def test_a_step_that_proves_long_lets_others_through(target):
    """The loop ends only once another step has run."""
    stop, started = tf.Variable(False), tf.Variable(False)

    def spin(count):
        with tf.control_dependencies([started.assign(True)]):
            return [count + 1]

    loop = tf.while_loop(lambda _: tf.logical_not(stop.read_value()), spin, [0.0])
    has_started, end = started.read_value(), stop.assign(True)
    with connect(target) as session, ThreadPoolExecutor(1) as thread:
        session.run(tf1.global_variables_initializer())
        for _ in range(50):  # After short steps, the thread that polls runs the next one itself.
            session.run(has_started)
        spinning = thread.submit(session.run, loop)
        while not session.run(has_started):
            time.sleep(0.01)
        session.run(end)
        assert spinning.result()[0] > 0


def test_a_server_outlives_steps_that_time_out(target):
    x = tf1.placeholder(tf.float32, [])
    endless = tf.while_loop(lambda y: y > 0, lambda y: [y + 0.0 * y], [x])
    with connect(target) as session:
        for _ in range(3):
            with pytest.raises(tf.errors.DeadlineExceededError):
                session.run(endless, {x: 1}, tf1.RunOptions(timeout_in_ms=100))
        assert session.run(endless, {x: -1}) == [-1]
