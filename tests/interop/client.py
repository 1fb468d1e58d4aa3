"""Configures and traces sessions of stock TensorFlow."""

import tensorflow as tf

tf1 = tf.compat.v1


def connect(target, config=None):
    """Without a timeout, the client would wait for ever on a server that has crashed."""
    config = config or tf1.ConfigProto()
    config.operation_timeout_in_ms = 60_000
    config.rpc_options.disable_session_connection_sharing = True  # See docs/server.md.
    return tf1.Session(target, config=config)


def no_clusters():
    config = tf1.ConfigProto()
    config.graph_options.optimizer_options.global_jit_level = tf1.OptimizerOptions.OFF
    return config


def unoptimized():
    config = tf1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf1.OptimizerOptions.L0
    return config


def traced(session, fetches, feeds):
    options = tf1.RunOptions(trace_level=tf1.RunOptions.FULL_TRACE, output_partition_graphs=True)
    metadata = tf1.RunMetadata()
    return session.run(fetches, feeds, options, metadata), metadata


def executed(metadata):
    (device,) = metadata.step_stats.dev_stats
    return [step.timeline_label.split(" = ")[1].split("(")[0] for step in device.node_stats]


def nodes(metadata):
    (partition,) = metadata.partition_graphs
    return list(partition.node)
