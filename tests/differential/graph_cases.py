"""Checks a case that builds its own graph and runs several steps."""

import tensorflow.compat.v1 as tf

from tests.differential import sessions
from tests.differential.api import as_array
from tests.differential.compare import Refusal, difference
from tests.differential.server import ServerCrashed
from tests.differential.verdict import (
    AGREED,
    FAILED,
    REFUSED,
    SKIPPED,
    Verdict,
    is_dtype_refused,
)


def ops_in(graph):
    definition = graph.as_graph_def()
    bodies = [definition.node, *(function.node_def for function in definition.library.function)]
    return {node.op for body in bodies for node in body}


def check(case, server):
    graph, feeds = tf.Graph(), {}

    def feed(value, shape=...):
        value = as_array(value)
        placeholder = tf.placeholder(value.dtype, value.shape if shape is ... else shape)
        feeds[placeholder] = value
        return placeholder

    def run_steps(config, server=None):
        with sessions.runner(graph, config, server) as run:
            return [run(step, feeds) for step in steps]

    try:
        with graph.as_default():
            steps = case.build(feed)
    except (TypeError, ValueError) as error:
        return Verdict(SKIPPED if is_dtype_refused(error) else FAILED, f"cannot build: {error}")
    ops = [case.op, *case.covers]
    if absent := set(ops) - ops_in(graph):
        return Verdict(FAILED, f"the graph has no {', '.join(sorted(absent))}")
    expected = run_steps(sessions.REFERENCE)
    if beyond := list(filter(sessions.is_beyond_tensorflow, expected)):
        return Verdict(SKIPPED, str(beyond[0]))
    for mode, config in (("plain", sessions.PLAIN), ("compiled", sessions.COMPILED)):
        try:
            results = run_steps(config, server)
        except ServerCrashed as crash:
            return Verdict(FAILED, f"{mode}: {crash}")
        for step, pair in enumerate(zip(results, expected, strict=True)):
            if problem := difference(*pair, case):
                return Verdict(FAILED, f"{mode}: step {step} {problem}")
    refusals = [str(result) for result in expected if isinstance(result, Refusal)]
    return Verdict(REFUSED if len(refusals) == len(steps) else AGREED, "; ".join(refusals))
