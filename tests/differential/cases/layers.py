"""Reductions, norms, matrix products, and two-dimensional convolutions and pools."""

import numpy as np

from tests.differential.api import (
    FLOATS,
    NUMBERS,
    REALS,
    array,
    case,
    cases,
    const,
    raw,
    tf,
)


def reduction_arguments(g, shape):
    axes = g.axes(shape) if g.flip(0.9) else [len(shape)]
    scalar = len(axes) == 1 and g.flip()
    return const(axes[0] if scalar else axes, g.index_dtype())


@cases("Sum", "Mean", "Prod", "EuclideanNorm", dtypes=NUMBERS)
def accumulate(g):
    # TensorFlow accumulates narrow dtypes in themselves, so the sums must stay small.
    is_wide = g.dtype in ("float32", "float64", "int32", "int64")
    shape = g.shape() if is_wide else g.shape(max_size=3, long=False)
    limit = 3 if is_wide and g.op != "Prod" else 1
    x = g.small(shape, low=-limit, high=limit)
    if g.dtype in FLOATS and x.size and g.flip(0.3):
        x.flat[g.int(0, x.size - 1)] = g.choice(np.nan, np.inf, -np.inf)
    yield case(x, reduction_arguments(g, shape), keep_dims=g.flip())


@cases("Max", "Min", dtypes=REALS)
@cases("All", "Any", dtypes=["bool"])
def extremes(g):
    shape = g.shape()
    yield case(g.tensor(shape), reduction_arguments(g, shape), keep_dims=g.flip())


@cases("ArgMax", "ArgMin", dtypes=[*REALS, "bool"])
def arg_extremes(g):
    shape = g.shape(min_rank=1)
    axis = const(g.axis(shape) if g.flip(0.9) else 4, g.index_dtype())
    yield case(g.small(shape), axis, output_type=g.index_dtype())


@cases("Softmax", "LogSoftmax", dtypes=FLOATS)
def softmax(g):
    tol = 1e-14 if g.dtype in FLOATS[:2] else 0.02
    yield case(g.finite(g.shape(), low=-5, high=5), tol=tol)
    special = [[0, -np.inf, 1], [np.nan, 0, 1], [np.inf, 0, 1], [-np.inf] * 3, [900, 901, -900]]
    if g.flip(0.3):
        yield case(array(special, g.dtype), tol=tol)


@cases("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3", dtypes=FLOATS)
def batch_norm(g):
    formats = ["NHWC", "NCHW"] + ["NDHWC", "NCDHW"] * (g.op == "FusedBatchNormV3")
    data_format, is_training = g.choice(*formats), g.flip()
    shape = g.shape(rank=len(data_format), max_size=4, empty=False)
    channels = shape[data_format.index("C")]
    scale, offset, mean = (g.finite([channels], "float32") for _ in range(3))
    variance = g.finite([channels + (not is_training and g.flip(0.15))], "float32", low=0.1)
    yield case(
        *(g.finite(shape), scale, offset, mean, variance),
        epsilon=g.choice(0.001, 0.1),
        exponential_avg_factor=g.choice(1.0, 0.25),
        data_format=data_format,
        is_training=is_training,
        outputs=[0, 1, 2, 3, 4] if is_training else [0, 1, 2],
        tol=2e-5,
    )


def factors(g, batches, transposes):
    rows, inner, columns = g.shape(rank=3)
    shapes = [rows, inner], [inner + g.flip(0.1), columns]
    parts = zip(batches, shapes, transposes, strict=True)
    values = [
        g.small(batch + shape[:: -1 if flag else 1], low=-1, high=2) for batch, shape, flag in parts
    ]
    if g.dtype in FLOATS and values[0].size and g.flip(0.2):
        values[0].flat[0] = g.choice(np.nan, np.inf)
    return values


@cases("MatMul", dtypes=NUMBERS)
def matmul(g):
    a, b = g.flip(), g.flip()
    yield case(*factors(g, ([], []), (a, b)), transpose_a=a, transpose_b=b)


@cases("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", dtypes=NUMBERS)
def batch_matmul(g):
    a, b = g.flip(), g.flip()
    batches = [[min(size, 3) for size in shape] for shape in g.broadcast_shapes(2)]
    if g.op == "BatchMatMul" and g.flip(0.9):
        batches[1] = batches[0]
    attrs = {"Tout": g.dtype} if g.op == "BatchMatMulV3" else {}
    yield case(*factors(g, batches, (a, b)), adj_x=a, adj_y=b, **attrs)


@cases("BatchMatMulV3", dtypes=["int32", "bfloat16"])
def mixed_batch_matmul(g):
    wide = [g.dtype] * (g.dtype == "bfloat16")
    a, b = g.choice("int8", "uint8"), g.choice(*(wide or ["int8", "uint8"]))
    limit = 3 if wide else 127  # Sums of bfloat16 must stay exact.
    rows, inner, columns = g.shape(rank=3, long=False)
    a, b = (a, b) if g.flip() else (b, a)
    x, y = g.small([2, rows, inner], a, -limit, limit), g.small([columns, inner], b, -limit, limit)
    yield case(x, y, adj_y=True, Tout=g.dtype)


def spatial(values):
    return [1, *values, 1]


def window_case(g, image, *others, **attrs):
    """At times in NCHW, which TensorFlow has no CPU kernels for, so that it runs NHWC."""
    if g.flip(0.7):
        return case(image, *others, **attrs)
    order = [0, 3, 1, 2]
    first = {name: [x[i] for i in order] for name, x in attrs.items() if np.size(x) == 4}
    if margins := attrs.get("explicit_paddings"):
        first["explicit_paddings"] = np.reshape(margins, [4, 2])[order].ravel().tolist()

    def reference(x, *rest):
        names = {"MaxPool": ["input"], "AvgPool": ["value"]}.get(g.op, ["input", "filter"])
        inputs = dict(zip(names, [tf.transpose(x, [0, 2, 3, 1]), *rest], strict=True))
        return tf.transpose(getattr(raw, g.op)(**inputs, **attrs), order)

    attrs_first = attrs | first | {"data_format": "NCHW", "reference": reference}
    return case(image.transpose(order), *others, **attrs_first)


def padding(g, window, explicit=True):
    if explicit and g.flip(0.25):
        margins = [g.int(0, size - 1) for size in window for _ in range(2)]
        return {"padding": "EXPLICIT", "explicit_paddings": [0, 0, *margins, 0, 0]}
    return {"padding": g.choice("SAME", "VALID")}


@cases("Conv2D", dtypes=[*FLOATS, "int32"])
def convolution(g):
    groups, depth, window = g.choice(1, 1, 1, 2), g.choice(1, 3, 8), g.ints(2, 1, 3)
    image = g.small([g.int(1, 2), *g.ints(2, 5, 9), groups * depth], low=-1, high=1)
    weights = g.small([*window, depth, groups * g.choice(1, 5, 16)], low=-1, high=2)
    steps = g.choice(
        {"strides": g.ints(2, 1, 3)}, {"strides": [1, 1], "dilations": g.ints(2, 1, 2)}
    )
    attrs = {name: spatial(values) for name, values in steps.items()}
    yield window_case(g, image, weights, **attrs, **padding(g, window))
    if g.flip(0.2):
        image, weights = g.choice(([0, 4, 4, 2], 2), ([1, 4, 4, 3], 2), ([4, 4, 2], 2))
        yield case(g.small(image), g.small([1, 1, weights, 2]), strides=[1] * 4, padding="SAME")


@cases("DepthwiseConv2dNative", dtypes=FLOATS)
def depthwise_convolution(g):
    depth, window = g.choice(1, 3, 16), g.ints(2, 1, 3)
    image = g.small([g.int(0, 2), *g.ints(2, 3, 9), depth])
    weights = g.small([*window, depth + g.flip(0.1), g.int(1, 3)])
    yield window_case(g, image, weights, strides=spatial([g.int(1, 3)] * 2), **padding(g, window))


@cases("MaxPool", "AvgPool", dtypes=REALS)
def pool(g):
    window = g.ints(2, 1, 3)
    image = g.small([g.int(1, 2), *g.ints(2, 3, 9), g.choice(1, 3, 19)], low=-9, high=9)
    attrs = padding(g, window, explicit=g.op == "MaxPool")
    yield window_case(g, image, ksize=spatial(window), strides=spatial(g.ints(2, 1, 3)), **attrs)
