"""Counts the arithmetic that a step asks for, from a trace of unoptimized TensorFlow."""

import math

import tensorflow as tf

from tools.bench.building import Workload
from tools.bench.stock import open_session

tf1 = tf.compat.v1
Shape = list[int]


def multiply_adds(op: str, inputs: list[Shape], result: Shape) -> int:
    """Of a product or a channels-last convolution in its direct form; 0 for other ops."""
    if op in ("MatMul", "BatchMatMul", "BatchMatMulV2"):
        return math.prod(result) * math.prod(inputs[0][-2:]) // result[-2]
    if op in ("Conv2D", "DepthwiseConv2dNative"):
        pixels, weights = result[:-1], inputs[1]
    elif op == "Conv2DBackpropInput":
        pixels, weights = inputs[2][:-1], inputs[1]
    elif op == "Conv2DBackpropFilter":
        pixels, weights = inputs[2][:-1], result
    else:
        return 0
    return math.prod(pixels) * math.prod(weights)


def trace_step(work: Workload) -> tf.compat.v1.RunMetadata:
    graph_def = tf1.GraphDef()
    graph_def.CopyFrom(work.graph_def)
    for node in graph_def.node:
        if node.op in ("While", "StatelessWhile"):  # Only then is its body traced.
            node.attr["_lower_using_switch_merge"].b = True
    metadata = tf1.RunMetadata()
    options = tf1.RunOptions(trace_level=tf1.RunOptions.FULL_TRACE, output_partition_graphs=True)
    with open_session(graph_def, optimize=False) as session:
        session.run(work.init or [])
        session.run(work.fetches, work.feeds, options, metadata)
    return metadata


def count_operations(work: Workload) -> int:
    """A multiply-add counts as two."""
    metadata = trace_step(work)
    steps = [step for device in metadata.step_stats.dev_stats for step in device.node_stats]
    shapes = {
        f"{step.node_name}:{output.slot}": [d.size for d in output.tensor_description.shape.dim]
        for step in steps
        for output in step.output
    }
    nodes = {node.name: node for graph in metadata.partition_graphs for node in graph.node}
    for node in nodes.values():
        if node.op == "Const":
            shapes[f"{node.name}:0"] = [d.size for d in node.attr["value"].tensor.tensor_shape.dim]
    total = 0
    for node in (nodes[step.node_name] for step in steps if step.node_name in nodes):
        inputs = [shapes.get(name if ":" in name else f"{name}:0", []) for name in node.input]
        total += 2 * multiply_adds(node.op, inputs, shapes.get(f"{node.name}:0", []))
    return total
