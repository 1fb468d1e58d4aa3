"""The ways in which a case is run."""

import contextlib

import tensorflow.compat.v1 as tf
from tensorflow.python.framework import error_interpolation

from tests.differential.compare import Refusal

TIMEOUT_MS = 30_000

# TensorFlow would put a Python stack before each error's message, which takes longer than the run.
error_interpolation.interpolate_graph = lambda message, graph: message


def config(optimize, cluster=False):
    result = tf.ConfigProto(isolate_session_state=True, operation_timeout_in_ms=TIMEOUT_MS)
    # Or TensorFlow's client now and then never connects: see docs/server.md.
    result.rpc_options.disable_session_connection_sharing = True
    options = result.graph_options
    if not cluster:
        options.optimizer_options.global_jit_level = tf.OptimizerOptions.OFF
    if not optimize:
        options.rewrite_options.disable_meta_optimizer = True
        options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    return result


PLAIN = config(optimize=False)
OPTIMIZED = config(optimize=True)
COMPILED = config(optimize=True, cluster=True)
REFERENCE = config(optimize=False)
REFERENCE.graph_options.place_pruned_graph = True  # A missing kernel then fails only its own case.


@contextlib.contextmanager
def runner(graph, session_config, server=None):
    """Gives a Session.run that returns errors. Without a server, TensorFlow itself runs."""
    session = tf.Session(server.target if server else "", graph, session_config)

    def run(fetches, feeds, **options):
        try:
            return session.run(fetches, feeds, **options)
        except tf.errors.OpError as error:
            return Refusal.of(error)
        finally:
            if server:
                server.raise_if_crashed()

    try:
        yield run
    finally:
        with contextlib.suppress(tf.errors.AbortedError):  # A new server does not know it.
            session.close()


def is_beyond_tensorflow(result):
    """Whether TensorFlow lacks the kernel, as opposed to refusing the arguments."""
    return isinstance(result, Refusal) and (
        result.code == "Unimplemented"
        or "No OpKernel was registered" in result.message
        or "No registered '" in result.message
    )
