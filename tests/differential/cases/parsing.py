"""Ops that parse tf.Example and tf.SequenceExample records, and raw bytes."""

import math

import numpy as np

from tests.differential.api import ALL, array, case, cases, const, tf

KINDS = {"float32": "float_list", "int64": "int64_list", "string": "bytes_list"}
SLIP = 0.01  # The chance of each mistake in a record.


def strings(values):
    return np.array(values, object)


def fill(g, feature, dtype, count):
    if g.flip(SLIP):
        dtype, count = g.choice(*KINDS), count + g.flip()
    values = getattr(feature, KINDS[dtype])
    values.SetInParent()
    values.value.extend(g.tensor([count], dtype).tolist())


class Schema:
    """The features that a case asks for in one part of its records."""

    def __init__(self, g, ragged, any_length=False):
        def keys(kind, most):
            return {f"{kind}{i}": g.choice(*KINDS) for i in range(g.int(0, most))}

        self.g, self.shapes, self.defaults = g, {}, {}
        self.sparse, self.dense = keys("sparse", 2), keys("dense", 3)
        self.ragged = keys("ragged", 2 * ragged)
        self.splits = [g.index_dtype() for _ in self.ragged]
        if not self.sparse:
            self.dense["last"] = g.choice(*KINDS)
        for key, dtype in self.dense.items():
            shape = g.shape(max_rank=2, max_size=3, empty=False, long=False)
            is_open = any_length and g.flip(0.3)
            self.shapes[key] = [None, *shape] if is_open else shape
            default = [] if is_open else g.choice(shape, shape, [0])
            self.defaults[key] = g.tensor([5] if g.flip(SLIP) else default, dtype)
        self.optional = [key for key in self.dense if g.flip()]

    def count(self, key):
        return math.prod(self.g.int(0, 3) if n is None else n for n in self.shapes.get(key, [None]))

    def present(self, may_lack):
        features = self.sparse | self.dense | self.ragged | {"unused": "int64"}
        return [x for x in features.items() if not self.g.flip(0.3 if may_lack(x[0]) else SLIP)]

    def write(self, feature, key, dtype):
        feature.SetInParent()
        if not self.g.flip(3 * SLIP if key in self.dense else 0.1):  # Otherwise it has no kind.
            fill(self.g, feature, dtype, self.count(key))

    def write_features(self, features):
        for key, dtype in self.present(lambda key: np.size(self.defaults.get(key, 0)) > 0):
            self.write(features.feature[key], key, dtype)

    def write_lists(self, lists):
        for key, dtype in self.present(lambda key: key in self.optional or key not in self.dense):
            steps = lists.feature_list[key].feature
            for _ in range(self.g.int(0, 3)):
                self.write(steps.add(), key, dtype)

    def attrs(self, prefix, ragged=False):
        attrs = {"sparse_types": [*self.sparse.values()], "dense_shapes": [*self.shapes.values()]}
        if prefix == "feature_list_":
            attrs["dense_types"] = [*self.dense.values()]
        if ragged:
            attrs["ragged_value_types"] = [*self.ragged.values()]
            attrs["ragged_split_types"] = self.splits
        return {prefix + name: value for name, value in attrs.items()}

    def key_vectors(self):
        return [strings([*keys]) for keys in (self.sparse, self.dense, self.ragged)]


def records(g, make):
    """Serialized records and their names: scalars or vectors, as the op takes them."""
    is_single = "Single" in g.op or (g.op.endswith("V2") and g.flip(0.3))
    is_sequence = "Sequence" in g.op  # Of those, TensorFlow refuses most empty batches.
    shape = [] if is_single else [g.int(int(is_sequence), 4)]
    serialized = [make().SerializeToString() for _ in range(math.prod(shape))]
    # Of two joined records the second one's keys win. TensorFlow's parser of a single Example
    # differs from its others there, if the second feature has no kind.
    if serialized and not is_single and g.flip(0.1):
        serialized[0] += make().SerializeToString()
    if serialized and not is_sequence and g.flip(0.05):
        serialized[-1] = b"\x0a\x7fshort"
    names = g.tensor(g.choice(shape, [0]), "string")
    return strings(serialized).reshape(shape), np.full(names.shape, b"name", object)


@cases("ParseExample", "ParseExampleV2", "ParseSingleExample")
def examples(g):
    is_v2 = g.op.endswith("V2")
    schema = Schema(g, ragged=is_v2, any_length=True)

    def make():
        example = tf.train.Example()
        schema.write_features(example.features)
        return example

    serialized, names = records(g, make)
    defaults, attrs = [*schema.defaults.values()], schema.attrs("", is_v2)
    sparse, dense = [*schema.sparse], [*schema.dense]
    if g.op == "ParseExample":
        yield case(serialized, names, sparse, dense, defaults, **attrs)
    elif is_v2:
        keys = schema.key_vectors()
        yield case(serialized, names, *keys, defaults, num_sparse=len(sparse), **attrs)
    else:
        attrs |= {"num_sparse": len(sparse), "sparse_keys": sparse, "dense_keys": dense}
        yield case(serialized, defaults, **attrs)


def defined_results(context, lists):
    """For a single record, TensorFlow leaves the splits of records unwritten."""
    flags = [True] * (3 * len(context.sparse) + len(context.dense) + len(context.ragged))
    flags += [False] * len(context.ragged)
    flags += [True] * (3 * len(lists.sparse) + 2 * len(lists.dense) + len(lists.ragged))
    flags += [False] * len(lists.ragged) + [True] * len(lists.ragged)
    return np.flatnonzero(flags).tolist()


@cases("ParseSequenceExample", "ParseSequenceExampleV2", "ParseSingleSequenceExample")
def sequences(g):
    is_v2 = g.op.endswith("V2")
    context, lists = Schema(g, ragged=is_v2), Schema(g, ragged=is_v2)

    def make():
        sequence = tf.train.SequenceExample()
        context.write_features(sequence.context)
        lists.write_lists(sequence.feature_lists)
        return sequence

    serialized, names = records(g, make)
    defaults = [*context.defaults.values()]
    attrs = context.attrs("context_", is_v2) | lists.attrs("feature_list_", is_v2)
    keys = {
        "context_sparse": [*context.sparse],
        "context_dense": [*context.dense],
        "feature_list_sparse": [*lists.sparse],
        "feature_list_dense": [*lists.dense],
    }
    counts = {f"N{name}": len(value) for name, value in keys.items()}
    if "Single" in g.op:
        yield case(serialized, strings(lists.optional), *keys.values(), defaults, b"name", **attrs)
    elif is_v2:
        del counts["Ncontext_dense"]
        optional = array([key in lists.optional for key in lists.dense], "bool")
        inputs = [serialized, names, *context.key_vectors(), *lists.key_vectors(), optional]
        outputs = defined_results(context, lists) if serialized.ndim == 0 else None
        yield case(*inputs, defaults, outputs=outputs, **attrs, **counts)
    else:
        attrs |= {f"{name}_keys": value for name, value in keys.items()}
        attrs["feature_list_dense_missing_assumed_empty"] = lists.optional
        yield case(serialized, names, defaults, **attrs, **counts)


@cases("DecodeRaw", "DecodePaddedRaw", dtypes=ALL[:-1])
def raw_bytes(g):
    shape, width, is_padded = g.shape(max_rank=2, long=False), g.int(0, 4), "Padded" in g.op
    widths = [g.int(0, 5) if is_padded or g.flip(0.03) else width for _ in range(math.prod(shape))]
    rows = strings([g.small([count]).tobytes() for count in widths]).reshape(shape)
    length = [const(width * array(0, g.dtype).itemsize + g.flip(0.1))] if is_padded else []
    yield case(rows, *length, out_type=g.dtype, little_endian=g.flip(), tol=0)
    if g.dtype != "bool" and not is_padded and g.flip(0.2):
        yield case(b"odd", out_type=g.dtype)
