"""Ops that read CSV records, write image files, and turn tensors into strings and back."""

import math

import numpy as np

from tests.differential.api import ALL, array, case, cases, graph, raw, tf

COLUMNS = ["float32", "float64", "int32", "int64", "string"]


def csv_field(g, dtype, delimiter):
    if g.flip(0.15):
        return g.choice("", "", '""', "NA")
    if g.flip(0.02):
        return g.choice('a"b', '"a', '"a"b', '"', "a\nb", "1.5", "9999999999", delimiter)
    if dtype == "string":
        return g.choice("a", " b c ", f'"x{delimiter}y"', '"say ""hi"""', '"a\nb"', "\nz", "é")
    fractions = ["1.5", "-2e3", "inf", "nan", ".5"] if dtype.startswith("float") else []
    return g.choice(str(g.int(-99, 99)), " 7 ", '"12"', *fractions)


@cases("DecodeCSV", dtypes=COLUMNS)
def decode_csv(g):
    dtypes = [g.dtype] + [g.choice(*COLUMNS) for _ in range(g.int(0, 3))]
    delimiter, shape = g.choice(",", ",", "\t", ";"), g.shape(max_rank=2, max_size=2, long=False)
    records = [
        delimiter.join(csv_field(g, dtype, delimiter) for dtype in dtypes).encode()
        for _ in range(math.prod(shape))
    ]
    selected = sorted(g.permutation(len(dtypes))[: g.int(1, 3)]) if g.flip(0.3) else []
    wanted = [dtypes[i] for i in selected] or dtypes
    defaults = [g.small(g.choice([], [1], [1], [1], [0]), dtype) for dtype in wanted]
    attrs = {"field_delim": delimiter, "use_quote_delim": g.flip(0.85), "select_cols": selected}
    records = np.array(records, object).reshape(shape)
    yield case(records, defaults, na_value=g.choice("NA", "NA", ""), tol=0, **attrs)
    if g.flip(0.1):
        attrs = g.choice({"select_cols": [1, 0]}, {"select_cols": [-1, 0]}, {"field_delim": ""})
        yield case("1,2", [g.small([1])] * 2, **attrs)


def pixels(g, batch, channels):
    shape = [*batch, g.int(1, 40), g.int(1, 40), channels]
    return g.rng.integers(0, np.iinfo(g.dtype).max, shape, g.dtype, endpoint=True)


@cases("EncodePng", dtypes=["uint8", "uint16"])
def encode_png(g):
    def build(feed):
        batch = g.choice([], [], [2], [1, 3])
        images = feed(pixels(g, batch, g.int(1, 4)))
        files = raw.EncodePng(image=images, compression=g.int(-1, 9))
        each = tf.unstack(tf.reshape(files, [math.prod(batch)]))
        return [[tf.shape(files), *(raw.DecodePng(contents=x, dtype=g.dtype) for x in each)]]

    yield graph(build, tol=0)
    if g.flip(0.3):
        yield case(np.zeros(g.choice([2, 2], [2, 2, 5], [2, 2, 0]), g.dtype))


@cases("EncodeJpeg", dtypes=["uint8"])
def encode_jpeg(g):
    def build(feed):
        channels, name = g.choice((1, "grayscale"), (3, "rgb"), (3, "rgb"))
        attrs = {flag: g.flip() for flag in ("progressive", "optimize_size", "chroma_downsampling")}
        attrs |= {"format": g.choice("", name), "quality": g.int(0, 100)}
        attrs |= {"density_unit": g.choice("in", "cm"), "x_density": g.int(1, 600)}
        attrs |= {"xmp_metadata": g.choice("", "<x/>")}
        file = raw.EncodeJpeg(image=feed(pixels(g, [], channels)), **attrs)
        # The densities and the metadata are at the start.
        return [[raw.DecodeJpeg(contents=file), tf.strings.substr(file, 0, 60)]]

    yield graph(build, tol=0)
    if g.flip(0.3):
        yield case(np.zeros(g.choice([2, 2], [2, 2, 2], [2, 2, 4]), g.dtype))
        yield case(
            np.zeros([2, 2, 3], g.dtype), **g.choice({"format": "grayscale"}, {"quality": 101})
        )


@cases("SerializeTensor", dtypes=ALL)
def serialize_tensor(g):
    yield case(g.small())


def serialized(value):
    return tf.make_tensor_proto(value).SerializeToString()


@cases("ParseTensor", dtypes=ALL)
def parse_tensor(g):
    proto = tf.make_tensor_proto(g.small())
    if g.flip(0.2):  # Its one value repeats.
        proto = tf.make_tensor_proto(g.small([]), shape=[2, 3])
    yield case(proto.SerializeToString(), out_type=g.dtype, tol=0)
    if g.flip(0.2):
        other = serialized(g.small([2], "int8" if g.dtype == "int32" else "int32"))
        yield case(
            g.choice(b"", b"\xff", other, other[:-1], array([other], "string")), out_type=g.dtype
        )


def sparse(g, rank):
    shape = g.shape(rank=rank, long=False)
    indices = np.argwhere(g.rng.random(shape) < 0.4)
    return array(indices, "int64"), g.small([len(indices)]), array(shape, "int64")


@cases("SerializeSparse", "SerializeManySparse", dtypes=ALL)
def serialize_sparse(g):
    def build(feed):
        indices, values, shape = sparse(g, g.int(1, 3))
        if g.flip(0.1):
            indices = g.choice(indices[::-1], indices + 2)
        packed = getattr(raw, g.op)(
            sparse_indices=feed(indices),
            sparse_values=feed(values),
            sparse_shape=feed(shape),
            out_type=g.choice(tf.string, tf.variant),
        )
        return [list(raw.DeserializeSparse(serialized_sparse=packed, dtype=g.dtype))]

    yield graph(build, tol=0)
    if g.dtype != "string":  # Strings have two encodings.
        yield case(*sparse(g, g.int(2, 3)))


@cases("DeserializeSparse", "DeserializeManySparse", dtypes=ALL)
def deserialize_sparse(g):
    outer = g.ints(1 if "Many" in g.op else g.int(0, 2), 1, 3)
    rank = g.int(1, 3)
    parts = [serialized(part) for _ in range(math.prod(outer)) for part in sparse(g, rank)]
    if g.flip(0.15):
        wrong = g.choice(b"\xff", serialized(np.zeros([7, 7], "int64")))
        parts[g.int(0, len(parts) - 1)] = wrong
    yield case(np.array(parts, object).reshape([*outer, 3]), dtype=g.dtype, tol=0)
    if g.flip(0.1):
        yield case(np.full(g.choice([0, 3], [1, 2]), b"", object), dtype=g.dtype)
