"""The gradients of convolutions, pools and batch norms, and fused layers."""

import numpy as np

from tests.differential.api import FLOATS, add_op, case, cases, const, raw, tf

TOLERANCE = {"float16": 1e-2, "bfloat16": 8e-2, "float32": 1e-5, "float64": 1e-13}
NCHW, NHWC = [0, 3, 1, 2], [0, 2, 3, 1]
ACTIVATIONS = ([], ["Relu"], ["Relu6"], ["Elu"], ["LeakyRelu"], ["Tanh"], ["Sigmoid"])


def window(g, size, dilates=False, pads=True):
    """Attrs for a window of `size`, and the heights and widths of an input and of its result."""
    stride = [g.int(1, 3)] * 2 if g.op.startswith("Depthwise") else g.ints(2, 1, 3)
    dilation = g.ints(2, 1, 2) if dilates else [1, 1]
    reach = (np.array(size) - 1) * dilation + 1
    plane = reach + g.ints(2, 0, 6)
    padding = g.choice("SAME", "VALID", "EXPLICIT" if pads else "SAME")
    attrs = {"strides": [1, *stride, 1], "padding": padding}
    if dilates:
        attrs["dilations"] = [1, *dilation, 1]
    margins = np.zeros((2, 2), int)
    if padding == "EXPLICIT":
        margins = np.array([g.ints(2, 0, extent - 1) for extent in size])
        attrs["explicit_paddings"] = [0, 0, *margins.ravel().tolist(), 0, 0]
    slack = plane - 1 if padding == "SAME" else plane + margins.sum(1) - reach
    return attrs, plane.tolist(), (slack // stride + 1).tolist()


def undilated(op, first, second, gradient, dilations, **attrs):
    """TensorFlow has no dilated gradients on a CPU, so the filter gets gaps instead."""
    _, height, width, _ = dilations
    sizes = second if op.endswith("Filter") else tf.shape(second)
    reach = tf.subtract(sizes, 1) * [height, width, 1, 1] + 1
    if op.endswith("Filter"):
        return add_op(op, first, reach, gradient, **attrs)[0][::height, ::width]
    taps = {"begin": [0, 0], "end": reach[:2], "strides": [height, width]}
    spread = raw.StridedSliceGrad(shape=reach, dy=second, **taps)
    return add_op(op, first, spread, gradient, **attrs)[0]


def either_format(g, inputs, images, attrs, tol):
    """A case on NHWC `inputs`, or its NCHW twin. `images` says which are images or their sizes."""

    def in_nhwc(*arguments):
        if "dilations" in attrs:
            return undilated(g.op, *arguments, **attrs)
        return add_op(g.op, *arguments, **attrs)[0]

    if g.flip(0.7):
        marked = [const(x) if isinstance(x, list) else x for x in inputs]
        return case(*marked, tol=tol, reference=in_nhwc, **attrs)

    def reference(*tensors):
        arguments = [
            x if isinstance(x, list) else tf.transpose(tensor, NHWC) if i in images else tensor
            for i, (x, tensor) in enumerate(zip(inputs, tensors, strict=True))
        ]
        result = in_nhwc(*arguments)
        return result if g.op.endswith("Filter") else tf.transpose(result, NCHW)

    def permuted(values):
        return np.reshape(values, (4, -1))[NCHW].ravel().tolist()

    twin_inputs = [
        const(permuted(x) if i in images else x)
        if isinstance(x, list)
        else (x.transpose(NCHW) if i in images else x)
        for i, x in enumerate(inputs)
    ]
    twin_attrs = {k: permuted(v) if isinstance(v, list) else v for k, v in attrs.items()}
    return case(*twin_inputs, tol=tol, reference=reference, data_format="NCHW", **twin_attrs)


@cases(
    "Conv2DBackpropInput",
    "Conv2DBackpropFilter",
    "DepthwiseConv2dNativeBackpropInput",
    "DepthwiseConv2dNativeBackpropFilter",
    dtypes=FLOATS,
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
    yield either_format(g, operands, {0, 2}, attrs, TOLERANCE[g.dtype])
    if g.op == "Conv2DBackpropInput" and "dilations" not in attrs and g.flip(0.3):
        yield case(const(plane), *operands[1:], tol=TOLERANCE[g.dtype], **attrs)


@cases("MaxPoolGrad", "AvgPoolGrad", dtypes=FLOATS)
def pool_gradients(g):
    size, batch, channels = g.ints(2, 1, 3), g.int(1, 3), g.choice(1, 3, 17)
    attrs, plane, result = window(g, size, pads=g.op == "MaxPoolGrad")
    attrs["ksize"] = [1, *size, 1]
    if g.op == "MaxPoolGrad":  # TensorFlow lets some such sizes pass in AvgPoolGrad.
        result[1] += g.flip(0.1)  # Invalid.
    image, gradient = [batch, *plane, channels], g.small([batch, *result, channels])
    operands = [g.small(image), gradient, gradient] if g.op == "MaxPoolGrad" else [image, gradient]
    yield either_format(g, operands, {0, 1, 2}, attrs, TOLERANCE[g.dtype])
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


def unfused(layer, steps, alpha):
    def reference(first, second, arguments, *_):
        result = raw.BiasAdd(value=layer(first, second), bias=arguments[0])
        for step in steps:
            result = add_op(step, result, **({"alpha": alpha} if step == "LeakyRelu" else {}))[0]
        return result

    return reference


@cases("_FusedMatMul", dtypes=FLOATS)
def fused_product(g):
    rows, depth, columns = g.shape(rank=3)
    flips, steps = {"transpose_a": g.flip(), "transpose_b": g.flip()}, g.choice(*ACTIVATIONS)
    a = g.small([depth, rows] if flips["transpose_a"] else [rows, depth])
    b = g.small([columns, depth] if flips["transpose_b"] else [depth, columns], low=-1, high=1)
    reference = unfused(lambda a, b: raw.MatMul(a=a, b=b, **flips), steps, 0.25)
    attrs = {"fused_ops": ["BiasAdd", *steps], "leakyrelu_alpha": 0.25, **flips}
    yield case(a, b, [g.small([columns])], tol=TOLERANCE[g.dtype], reference=reference, **attrs)


@cases("_FusedConv2D", dtypes=FLOATS)
def fused_convolution(g):
    size, inputs, outputs, steps = g.ints(2, 1, 3), g.int(1, 4), g.int(1, 9), g.choice(*ACTIVATIONS)
    attrs, plane, _ = window(g, size)
    operands = [g.small([2, *plane, inputs]), g.small([*size, inputs, outputs], low=-1, high=1)]
    reference = unfused(lambda x, w: raw.Conv2D(input=x, filter=w, **attrs), steps, 0.25)
    fusion = {"fused_ops": ["BiasAdd", *steps], "leakyrelu_alpha": 0.25, "num_args": 1, **attrs}
    tol = TOLERANCE[g.dtype]
    yield case(*operands, [g.small([outputs])], [], tol=tol, reference=reference, **fusion)
