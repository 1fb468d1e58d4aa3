"""Partial runs, with the results of a whole run in stock TensorFlow as the reference."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from client import connect, tf1, unoptimized


@pytest.fixture(params=["tf1", "tf2"])
def control_flow(request):
    if request.param == "tf1":
        tf1.disable_control_flow_v2()
    yield
    tf1.enable_control_flow_v2()


def scalars(count):
    return [tf1.placeholder(tf.float32, []) for _ in range(count)]


def in_steps(session, steps, targets=()):
    """Each step is a list of fetches and a dict of feeds. Returns all the results."""
    fetches = [fetch for step, _ in steps for fetch in step]
    handle = session.partial_run_setup([*fetches, *targets], [x for _, step in steps for x in step])
    return [result for step in steps for result in session.partial_run(handle, *step)]


def check_against_stock(target, runs):
    with tf1.Session(config=unoptimized()) as stock:
        wanted = [
            stock.run(
                [y for ys, _ in steps for y in ys], {x: v for _, f in steps for x, v in f.items()}
            )
            for steps in runs
        ]
    for config in (None, unoptimized()):
        with connect(target, config) as session:
            for steps, want in zip(runs, wanted, strict=True):
                np.testing.assert_allclose(in_steps(session, steps), want, rtol=1e-5)


def test_refusals_are_those_of_stock(target):
    a, b, other = scalars(3)
    first, second, undeclared = a * 2.0, a + b, -a
    for session in (tf1.Session(), connect(target)):
        with session:
            handle = session.partial_run_setup([first, second], [a, b])
            assert session.partial_run(handle, first, {a: 1.0}) == 2.0
            for fetch, feeds, message in [
                (second, {}, "can't be computed from the feeds"),
                (second, {a: 1.0, b: 1.0}, "has already been fed"),
                (first, {}, "has already been fetched"),
                (undeclared, {}, "was not specified in partial_run_setup"),
                (second, {other: 1.0}, "was not specified in partial_run_setup"),
            ]:
                with pytest.raises(tf.errors.InvalidArgumentError, match=message):
                    session.partial_run(handle, fetch, feeds)
            assert session.partial_run(handle, second, {b: 5.0}) == 6.0
            with pytest.raises(tf.errors.InvalidArgumentError):
                session.partial_run(handle, second)


def test_a_random_node_runs_once_for_each_handle(target):
    (x,) = scalars(1)
    noise = tf.random.uniform([])
    steps = [([noise + 0.0], {}), ([noise * x], {x: 2.0}), ([noise], {})]
    with connect(target) as session:
        first, second = in_steps(session, steps), in_steps(session, steps)
    assert first == [first[0], first[0] * 2, first[0]]
    assert first != second


@pytest.mark.parametrize("use_resource", [False, True])
def test_updates_and_targets_run_once(target, use_resource):
    a, b, c = scalars(3)
    total = tf1.Variable(0.0, use_resource=use_resource)
    added = tf1.assign_add(total, a)
    with tf.control_dependencies([added]):
        first, last = a * 1.0, c * 1.0
        # A reference that an earlier step gave must still reach the variable.
        again = tf1.assign_add(total if use_resource else added, b)
    with connect(target) as session:
        session.run(total.initializer)
        handle = session.partial_run_setup([first, last, tf.group(again)], [a, b, c])
        session.partial_run(handle, first, {a: 1.0})
        assert session.run(total) == 1.0
        session.partial_run(handle, [], {b: 10.0})
        assert session.run(total) == 11.0
        assert session.partial_run(handle, last, {c: 7.0}) == 7.0
        assert session.run(total) == 11.0


@pytest.mark.usefixtures("control_flow")
def test_a_later_step_differentiates_a_branch(target):
    x, weight = scalars(2)
    y = tf.cond(x > 0, lambda: tf.exp(x * x), lambda: tf.cond(x < -1, lambda: x**3, lambda: 2 * x))
    (slope,) = tf.gradients(y, x, weight)
    check_against_stock(target, [[([y], {x: v}), ([slope], {weight: 3.0})] for v in (1, -0.5, -2)])


@pytest.mark.usefixtures("control_flow")
def test_a_later_step_differentiates_a_loop(target):
    x, weight = scalars(2)

    def forward():
        states = tf.scan(lambda state, item: tf.sin(state * x + item), tf.range(4.0), x)
        return tf.reduce_sum(states)

    y = tf.cond(x > 0, forward, lambda: -x)
    (slope,) = tf.gradients(y, x, weight)
    check_against_stock(target, [[([y], {x: v}), ([slope], {weight: 3.0})] for v in (0.5, -1, 2)])


@pytest.mark.usefixtures("control_flow")
def test_a_loop_runs_once_whichever_result_comes_first(target):
    turns = tf1.Variable(0, use_resource=True)

    def body(i, power):
        with tf.control_dependencies([turns.assign_add(1)]):
            return i + 1, power * 2

    count, power = tf.while_loop(lambda i, _: i < 5, body, [0, 1])
    with connect(target) as session:
        for first, second in itertools.permutations([(count, 5), (power, 32)]):
            session.run(turns.initializer)
            assert in_steps(session, [([first[0]], {}), ([second[0]], {})]) == [first[1], second[1]]
            assert session.run(turns) == 5


def test_deadness_reaches_later_steps_through_references_and_control_edges(target):
    taken, (x,) = tf1.placeholder(tf.bool, []), scalars(1)
    total = tf1.Variable(0.0, use_resource=False)
    gated = tf.raw_ops.RefSwitch(data=total._ref(), pred=taken)[1]
    no, yes = (tf.identity(side) for side in tf.raw_ops.Switch(data=taken, pred=taken))
    with tf.control_dependencies([tf.raw_ops.RefIdentity(input=gated)]):
        yes = tf.identity(yes)
    first = tf.raw_ops.Merge(inputs=[no, yes]).output
    with tf.control_dependencies([no]):
        skipped = -x
    second = tf.raw_ops.Merge(inputs=[skipped, tf1.assign_add(gated, x) + 0.0]).output
    with connect(target) as session:
        session.run(total.initializer)
        for choice, result, after in [(False, -3.0, 0.0), (True, 3.0, 3.0)]:
            steps = [([first], {taken: choice}), ([second], {x: 3.0})]
            assert in_steps(session, steps) == [choice, result]
            assert session.run(total) == after
        with pytest.raises(tf.errors.InvalidArgumentError, match="branch was not taken"):
            in_steps(session, [([first], {taken: True}), ([no], {})])


def test_handles_do_not_disturb_each_other(target):
    feeds = scalars(4)
    sums = list(itertools.accumulate(feeds, lambda total, x: total * 2.0 + x, initial=1.0))[1:]
    with connect(target) as session, ThreadPoolExecutor(4) as threads:

        def run(value):
            return in_steps(session, [([y], {x: value}) for x, y in zip(feeds, sums, strict=True)])

        for value, results in enumerate(threads.map(run, range(20))):
            assert results == [2**n + (2**n - 1) * value for n in range(1, 5)]
