"""Stock TensorFlow, as reference and as peer."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions
from tensorflow.python.grappler import tf_optimizer

from tools.bench.case import CHECKED_TRAINING_STEPS, Case


def read_graph(path: Path) -> tf.compat.v1.GraphDef:
    return tf.compat.v1.GraphDef.FromString(path.read_bytes())


def count_nodes(graph_def: tf.compat.v1.GraphDef) -> int:
    return len(graph_def.node) + sum(len(f.node_def) for f in graph_def.library.function)


def open_session(graph_def: tf.compat.v1.GraphDef, *, optimize: bool) -> tf.compat.v1.Session:
    """Without `optimize`, gives the results that count as right."""
    config = tf.compat.v1.ConfigProto()
    if not optimize:
        options = config.graph_options
        options.rewrite_options.disable_meta_optimizer = True
        options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
        # TensorFlow's call kernel runs Grappler on a function's body whatever the session says.
        options.optimizer_options.do_function_inlining = True
    with tf.Graph().as_default() as graph:
        tf.compat.v1.import_graph_def(graph_def, name="")
    return tf.compat.v1.Session(graph=graph, config=config)


def run_to_check(
    session: tf.compat.v1.Session,
    fetches: list[str],
    feeds: dict[str, np.ndarray],
    init: str | None,
) -> list[np.ndarray]:
    """The results that a Case holds: of one step, or of the last of a few training steps."""
    if init:
        session.run(init)
        for _ in range(CHECKED_TRAINING_STEPS - 1):
            session.run(fetches, feeds)
    return session.run(fetches, feeds)


def open_step(case: Case) -> tuple[Callable[[], object], float]:
    """Returns the step, in the form with least overhead, and the seconds to its first result."""
    values = list(case.inputs().values())
    start = time.perf_counter()
    session = open_session(read_graph(case.model), optimize=True)
    if case.init:
        session.run(case.init)
    options = CallableOptions(feed=case.feeds, fetch=case.timed_fetches)
    run = session._make_callable_from_options(options)
    run(*values)
    return lambda: run(*values), time.perf_counter() - start


def time_grappler(case: Case) -> dict[str, float]:
    original = read_graph(case.model)
    meta = tf.compat.v1.MetaGraphDef(graph_def=original)
    meta.collection_def["train_op"].node_list.value.extend(filter(None, [*case.fetches, case.init]))
    config = tf.compat.v1.ConfigProto()
    rewrites = config.graph_options.rewrite_options
    rewrites.remapping = rewrites.OFF  # Both sides write standard ops only.
    times: list[float] = []
    while len(times) < 5 and sum(times) < 3:
        start = time.perf_counter()
        optimized = tf_optimizer.OptimizeGraph(config, meta)
        times.append(time.perf_counter() - start)
    return {"before": count_nodes(original), "nodes": count_nodes(optimized), "seconds": min(times)}


def check_graph(case: Case, path: Path) -> dict[str, float]:
    """Raises unless the graph at `path` gives the case's results."""
    graph_def = read_graph(path)
    with open_session(graph_def, optimize=False) as session:
        case.check(run_to_check(session, list(case.fetches), case.inputs(), case.init))
    return {"nodes": count_nodes(graph_def)}
