"""Windows and data formats for the cases of convolutions and pools."""

import numpy as np

from tests.differential.api import add_op, case, const, raw, tf

TOLERANCE = {"float16": 1e-2, "bfloat16": 8e-2, "float32": 1e-5, "float64": 1e-13}


def window(g, size, dilates=False, pads=True):
    """Attrs for a window of `size`, and the spatial sizes of an input and of its result."""
    rank = len(size)
    stride = [g.int(1, 3)] * 2 if "Depthwise" in g.op else g.ints(rank, 1, 3)
    if rank == 3:  # With longer strides, TensorFlow's SAME padding becomes negative.
        stride = [min(step, extent + 1) for step, extent in zip(stride, size, strict=True)]
    dilation = g.ints(rank, 1, 2) if dilates else [1] * rank
    reach = (np.array(size) - 1) * dilation + 1
    plane = reach + g.ints(rank, 0, 6 if rank < 3 else 3)
    padding = g.choice("SAME", "VALID", "EXPLICIT" if pads else "SAME")
    attrs = {"strides": [1, *stride, 1], "padding": padding}
    if dilates:
        attrs["dilations"] = [1, *dilation, 1]
    margins = np.zeros((rank, 2), int)
    if padding == "EXPLICIT":
        margins = np.array([g.ints(2, 0, extent - 1) for extent in size])
        attrs["explicit_paddings"] = [0, 0, *margins.ravel().tolist(), 0, 0]
    slack = plane - 1 if padding == "SAME" else plane + margins.sum(1) - reach
    return attrs, plane.tolist(), (slack // stride + 1).tolist()


def undilated(op, first, second, *gradient, dilations, **attrs):
    """TensorFlow dilates few ops on a CPU, so the filter gets gaps instead."""
    steps = dilations[1:-1]
    sizes = second if "Filter" in op else tf.shape(second)
    reach = tf.subtract(sizes, 1) * [*steps, 1, 1] + 1
    taps = {"begin": [0] * len(steps), "end": reach[: len(steps)], "strides": steps}
    if "Filter" in op:
        return raw.StridedSlice(input=add_op(op, first, reach, *gradient, **attrs)[0], **taps)
    spread = raw.StridedSliceGrad(shape=reach, dy=second, **taps)
    return add_op(op, first, spread, *gradient, **attrs)[0]


def either_format(g, inputs, images, attrs, reference=None):
    """A case on `inputs` with their channels last, or its twin with channels first.

    `images` says which inputs are images, or lists with an entry for each axis of one. TensorFlow
    always runs with channels last: the op, or else `reference`.
    """
    tol = TOLERANCE.get(g.dtype)
    rank = len(inputs[0]) if isinstance(inputs[0], list) else inputs[0].ndim
    to_first, to_last = [0, rank - 1, *range(1, rank - 1)], [0, *range(2, rank), 1]

    def channels_last(*arguments):
        if reference:
            return reference(*arguments)
        if "dilations" in attrs:
            return undilated(g.op, *arguments, **attrs)
        return add_op(g.op, *arguments, **attrs)[0]

    def marked(x):
        return const(x) if is_sizes(x) else x

    if g.flip(0.7):
        return case(*map(marked, inputs), tol=tol, reference=channels_last, **attrs)

    def transposed(*tensors):
        pairs = enumerate(zip(inputs, tensors, strict=True))
        arguments = [
            x if is_sizes(x) else tf.transpose(tensor, to_last) if i in images else tensor
            for i, (x, tensor) in pairs
        ]
        result = channels_last(*arguments)
        return result if "Filter" in g.op else tf.transpose(result, to_first)

    def permuted(x):
        if is_sizes(x):
            return np.reshape(x, (rank, -1))[to_first].ravel().tolist()
        return x.transpose(to_first) if isinstance(x, np.ndarray) else x

    twin_inputs = [marked(permuted(x) if i in images else x) for i, x in enumerate(inputs)]
    twin_attrs = {name: permuted(value) for name, value in attrs.items()}
    layout = "CHANNELS_FIRST" if g.op == "Conv" else "NCHW" if rank == 4 else "NCDHW"
    return case(*twin_inputs, tol=tol, reference=transposed, data_format=layout, **twin_attrs)


def is_sizes(value):
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], int)
