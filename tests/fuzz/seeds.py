"""Valid inputs for each fuzzer to start from."""

import contextlib
import io
import itertools
import json
import tempfile
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf
from google.protobuf import text_format
from google.protobuf.internal.decoder import _DecodeVarint

from tests.differential import harness, op_cases
from tests.differential.__main__ import load_generators
from tests.differential.api import OpCase, as_array, raw
from tests.differential.draw import ALL, Draw

CALLS_OF_EACH_GENERATOR = 3


def arrays():
    return (Draw("", dtype, [n]).tensor() for dtype in ALL for n in range(3))


def graph_of(case):
    """A case of the differential test, with constants in place of its placeholders."""

    def constant(value, shape=None):
        return tf.constant(as_array(value), name="Placeholder")

    with tf.Graph().as_default() as graph:
        if not isinstance(case, OpCase):
            case.build(constant)
            return graph.as_graph_def()
        feeds = op_cases.build_unchecked(case).feeds
    with tf.Graph().as_default() as constants:
        for placeholder, value in feeds.items():
            tf.constant(value, placeholder.dtype, name=placeholder.op.name)
    definition = graph.as_graph_def()
    by_name = {node.name: node for node in constants.as_graph_def().node}
    for node in definition.node:
        node.CopyFrom(by_name.get(node.name, node))
    return definition


def differential_graphs(calls):
    for generator in load_generators([]):
        for cases in itertools.islice(harness.calls(generator, 0), calls):
            for case in cases:
                with contextlib.suppress(TypeError, ValueError):  # TensorFlow refuses it.
                    yield graph_of(case)


def kernels():
    return (graph.SerializeToString() for graph in differential_graphs(CALLS_OF_EACH_GENERATOR))


def graphs():
    for number, graph in enumerate(differential_graphs(1)):
        if len(graph.node) > 5 or number % 10 == 0:
            yield graph.SerializeToString()
            yield text_format.MessageToString(graph, as_one_line=True).encode()


def tensors():
    yield from (b"f32[2,2] [[1, nan], [-inf, 4e-3]]", b'string[1] ["a\\n"]', b"c64[3] (1, 2)")
    for array in arrays():
        yield tf.make_tensor_proto(array).SerializeToString()
        if array.size:
            yield tf.make_tensor_proto(array.flat[:1], shape=[2, 3]).SerializeToString()


def npy():
    for array in arrays():
        plain = array.astype("S") if array.dtype == object else array
        for form in plain, np.asfortranarray(plain), plain.astype(plain.dtype.newbyteorder()):
            np.save(file := io.BytesIO(), form)
            yield file.getvalue()


def checkpoints():
    with tempfile.TemporaryDirectory() as folder:
        for array in arrays():
            rows = np.stack([array, array])
            sizes, rest = " ".join(map(str, rows.shape)), ":-" * array.ndim
            try:
                raw.SaveV2(
                    prefix=f"{folder}/c",
                    tensor_names=["whole", "sliced", "sliced"],
                    shape_and_slices=["", f"{sizes} 0,1{rest}", f"{sizes} 1,1{rest}"],
                    tensors=[array, rows[:1], rows[1:]],
                )
            except tf.errors.OpError:
                continue
            index = Path(folder, "c.index").read_bytes()
            block_end, _ = _DecodeVarint(index[-48:], 0)  # The footer's first number.
            shard = Path(folder, "c.data-00000-of-00001").read_bytes()
            yield from (index, index[: block_end - 4] + b"<shard>" + shard)


def golden():
    return (path.read_bytes() for path in Path("tests/golden").rglob("*.golden"))


def rest():
    values = [[[1, -2], [3, 4]], [1.5, float("nan")], [True], ["\u00e9", {"b64": "aGk="}]]
    for dtype, x in itertools.product(range(24), values):
        rows = [{"x": x, "y_bytes": {"b64": "aGk="}}] * 2
        yield bytes([dtype]) + json.dumps({"inputs": x, "signature_name": "s"}).encode()
        yield bytes([dtype + 32]) + json.dumps({"instances": rows}).encode()
        yield bytes([dtype]) + json.dumps({"context": {"c": x}, "examples": rows}).encode()
