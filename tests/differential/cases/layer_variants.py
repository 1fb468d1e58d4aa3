"""The gradients of convolutions, pools and batch norms, and fused layers."""

import numpy as np

from tests.differential.api import FLOATS, REALS, add_op, case, cases, const, raw, tf
from tests.differential.windows import TOLERANCE, either_format, window

# The fused activations that are no ops.
FORMULAS = {
    "GeluExact": lambda x: x * (tf.math.erf(x * 0.5**0.5) + 1) * 0.5,
    "GeluApproximate": lambda x: x * (tf.tanh((x + x**3 * 0.044715) * (2 / np.pi) ** 0.5) + 1) / 2,
    "_MklSwish": lambda x: x * tf.sigmoid(x),
    "_FusedHardSwish": lambda x: x * tf.nn.relu6(x + 3) / 6,
}
ACTIVATIONS = ["Relu", "Relu6", "Elu", "LeakyRelu", "Tanh", "Sigmoid", *FORMULAS]


@cases(
    "Conv2DBackpropInput",
    "Conv2DBackpropFilter",
    "DepthwiseConv2dNativeBackpropInput",
    "DepthwiseConv2dNativeBackpropFilter",
    dtypes=[*FLOATS, "int32"],
)
def convolution_gradients(g):
    is_depthwise = g.op.startswith("Depthwise")
    size, batch = g.ints(2, 1, 3), g.int(1, 3)
    inputs, outputs = g.choice(1, 3, 8, 19), g.choice(1, 2) if is_depthwise else g.choice(1, 5, 16)
    attrs, plane, result = window(g, size, dilates=g.flip(0.3))
    image, kernel = [batch, *plane, inputs], [*size, inputs, outputs]
    result[0] += g.flip(0.1)  # Invalid.
    gradient = g.small([batch, *result, inputs * outputs if is_depthwise else outputs], None, -1, 1)
    if g.op.endswith("Filter"):
        operands = [g.small(image, None, -1, 1), kernel, gradient]
    else:
        operands = [image, g.small(kernel, None, -1, 1), gradient]
    yield either_format(g, operands, {0, 2}, attrs)
    if g.op == "Conv2DBackpropInput" and "dilations" not in attrs and g.flip(0.3):
        yield case(const(plane), *operands[1:], tol=TOLERANCE.get(g.dtype), **attrs)


@cases("MaxPoolGrad", dtypes=REALS)
@cases("AvgPoolGrad", dtypes=FLOATS)
def pool_gradients(g):
    size, batch, channels = g.ints(2, 1, 3), g.int(1, 3), g.choice(1, 3, 17)
    attrs, plane, result = window(g, size, pads=g.op == "MaxPoolGrad")
    attrs["ksize"] = [1, *size, 1]
    if g.flip(0.25):  # Invalid, but AvgPoolGrad lets some such sizes pass.
        result[g.int(0, 1)] += g.choice(-1, 1, 2, 9)
    image, gradient = [batch, *plane, channels], g.small([batch, *result, channels])
    operands = [g.small(image), gradient, gradient] if g.op == "MaxPoolGrad" else [image, gradient]
    yield either_format(g, operands, {0, 1, 2}, attrs)
    if g.op == "AvgPoolGrad" and g.flip(0.1):
        yield case(const(image), gradient[0], **attrs)


@cases("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3", dtypes=FLOATS)
def batch_norm_gradient(g):
    is_v3 = g.op.endswith("V3")
    layout = g.choice("NHWC", "NCHW", *(["NDHWC", "NCDHW"] if is_v3 else []))
    shape = g.shape(rank=len(layout), max_size=4, empty=False)
    channels = [shape[layout.index("C")]]
    scale, mean = g.finite(channels, "float32"), g.finite(channels, "float32")
    variance = g.finite([channels[0] + g.flip(0.1)], "float32", low=0.5)
    inputs = [g.finite(shape), g.finite(shape), scale, mean, variance, *[mean] * is_v3]
    is_training = g.flip()

    def channels_last(dy, x, *vectors):
        order = [layout.index(axis) for axis in layout.replace("C", "") + "C"]
        images = [tf.transpose(image, order) for image in (dy, x)]
        last = "".join(layout[axis] for axis in order)
        dx, *rest = add_op(g.op, *images, *vectors, data_format=last, is_training=False)
        return [tf.transpose(dx, np.argsort(order)), *rest]

    reference = None if is_training else channels_last  # TensorFlow has only that for inference.
    attrs = {"data_format": layout, "is_training": is_training}
    yield case(*inputs, tol=TOLERANCE[g.dtype], reference=reference, **attrs)


@cases("_FusedBatchNormEx", dtypes=["float32", "bfloat16", "float16"])
def fused_batch_norm(g):
    layout, activation = g.choice("NHWC", "NCHW"), g.choice("Identity", "Relu")
    shape = g.shape(rank=4, max_size=4, empty=False)
    vectors = [g.finite([shape[layout.index("C")]], "float32", low=0.5) for _ in range(4)]
    attrs = {"data_format": layout, "is_training": g.flip(), "epsilon": 0.01}

    def reference(x, scale, offset, mean, variance, sides):
        y, *rest = add_op("FusedBatchNormV3", x, scale, offset, mean, variance, **attrs)
        return [add_op(activation, tf.add_n([y, *sides]))[0], *rest]

    sides = [g.finite(shape)] * g.flip()
    checks = {"outputs": [0, 1, 2], "tol": 2 * TOLERANCE[g.dtype], "reference": reference}
    yield case(g.finite(shape), *vectors, sides, activation_mode=activation, **checks, **attrs)


def fusion(g, layer, result, adds):
    """The attrs and arguments of what follows a `layer` with that `result`, and their reference."""
    steps = [g.choice("BiasAdd", "BiasAdd", "FusedBatchNorm"), *["Add"] * adds]
    steps += [g.choice(*ACTIVATIONS)] * g.flip(0.85)
    arguments = [g.small(result[-1:]) for _ in range(1 if steps[0] == "BiasAdd" else 3)]
    arguments += [g.finite(result[-1:], low=1)] * (steps[0] != "BiasAdd") + [g.small(result)] * adds

    def reference(first, second, tensors, *_):
        x = layer(first, second)
        for step in steps:
            if step == "FusedBatchNorm":
                scale, offset, mean, variance = tensors[:4]
                x = (x - mean) * tf.rsqrt(variance + 0.125) * scale + offset
            elif step in ("BiasAdd", "Add"):
                x += tensors[0 if step == "BiasAdd" else -1]
            elif step in FORMULAS:
                x = FORMULAS[step](x)
            else:
                x = add_op(step, x, **({"alpha": 0.25} if step == "LeakyRelu" else {}))[0]
        return x

    return {"fused_ops": steps, "leakyrelu_alpha": 0.25, "epsilon": 0.125}, arguments, reference


def beside_one(results):
    """A Gelu of a negative number is the difference of numbers near 1, and has their error."""
    return [np.append(results[0], np.ones(1, results[0].dtype)), np.array(results[0].shape)]


@cases("_FusedMatMul", dtypes=FLOATS)
def fused_product(g):
    rows, depth, columns = g.shape(rank=3)
    flips = {"transpose_a": g.flip(), "transpose_b": g.flip()}
    a = g.small([depth, rows] if flips["transpose_a"] else [rows, depth])
    b = g.small([columns, depth] if flips["transpose_b"] else [depth, columns], low=-1, high=1)
    attrs, arguments, reference = fusion(
        g, lambda a, b: raw.MatMul(a=a, b=b, **flips), [rows, columns], adds=g.flip(0.3)
    )
    checks = {"tol": TOLERANCE[g.dtype], "reference": reference, "view": beside_one}
    yield case(a, b, arguments, **checks, **attrs, **flips)


@cases("_FusedConv2D", "_FusedConv3D", "_FusedDepthwiseConv2dNative", dtypes=FLOATS)
def fused_convolution(g):
    op, adds = g.op.removeprefix("_Fused"), g.flip(0.3)
    size, inputs, outputs = g.ints(3 if op == "Conv3D" else 2, 1, 3), g.int(1, 4), g.int(1, 9)
    attrs, plane, result = window(g, size, pads=op == "Conv2D")
    shape = [2, *result, outputs * inputs if "Depthwise" in op else outputs]
    steps, arguments, reference = fusion(g, lambda *xs: add_op(op, *xs, **attrs)[0], shape, adds)
    operands = [g.small([2, *plane, inputs]), g.small([*size, inputs, outputs], low=-1, high=1)]
    operands.append(arguments)
    if op == "Conv2D":
        operands.append([])
        steps["num_args"] = len(arguments)
    if adds:
        yield case(*operands, tol=TOLERANCE[g.dtype], reference=reference, **attrs, **steps)
    else:
        yield either_format(g, operands, {0}, attrs | steps, reference)
