"""Convolutions and pools beyond the usual two-dimensional ones, and local response norms."""

import numpy as np

from tests.differential.api import FLOATS, REALS, add_op, case, cases, const, tf
from tests.differential.windows import TOLERANCE, either_format, window


def unit_values(g, shape):
    return g.small(shape, low=-1, high=1)


@cases("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2", dtypes=FLOATS)
def volume_convolution(g):
    size, batch, inputs, outputs = g.ints(3, 1, 3), g.int(1, 2), g.choice(1, 3, 8), g.choice(1, 17)
    attrs, volume, result = window(g, size, dilates=g.flip(0.3), pads=False)
    shapes = [[batch, *volume, inputs], [*size, inputs, outputs], [batch, *result, outputs]]
    shapes[2][1] += g.flip(0.1)  # Invalid.
    operands = [unit_values(g, shape) for shape in shapes[: 2 if g.op == "Conv3D" else 3]]
    if g.op.endswith("V2"):
        wanted = int("Filter" in g.op)
        operands[wanted] = shapes[wanted]
    yield either_format(g, operands, {0, 2}, attrs)
    if g.op == "Conv3D" and g.flip(0.1):
        yield case(operands[0], operands[1][0], **attrs)


def as_one_row(attrs):
    """TensorFlow has no one-dimensional Conv on a CPU."""
    planar = {name: [1, *x] if isinstance(x, list) else x for name, x in attrs.items()}

    def reference(x, weights):
        return tf.squeeze(add_op("Conv2D", x[:, None], weights[None], **planar)[0], 1)

    return reference


@cases("Conv", dtypes=[*FLOATS, "int32"])
def convolution_of_any_rank(g):
    rank = g.int(1, 2 if g.dtype == "int32" else 3)
    size, inputs = g.ints(rank, 1, 3), g.choice(1, 3, 8)
    attrs, extent, _ = window(g, size, dilates=rank < 3 and g.flip(0.3), pads=rank == 2)
    weights = unit_values(g, [*size, inputs, g.choice(1, 5)])
    if rank == 1:
        image = unit_values(g, [2, *extent, inputs])
        yield either_format(g, [image, weights], {0}, attrs, as_one_row(attrs))
    elif g.flip(0.3):
        image = unit_values(g, [2, 3, *extent, inputs])
        yield case(image, weights, batch_dims=2, tol=TOLERANCE.get(g.dtype), **attrs)
    else:
        yield either_format(g, [unit_values(g, [2, *extent, inputs]), weights], {0}, attrs)


def pool_window(g, rank):
    """The attrs of a pool, and the shapes of its input and result."""
    size, batch, channels = g.ints(rank, 1, 3), g.int(1, 2), g.choice(1, 3, 17)
    attrs, extent, result = window(g, size, pads=False)
    return attrs | {"ksize": [1, *size, 1]}, [batch, *extent, channels], [batch, *result, channels]


@cases("AvgPool3D", "AvgPool3DGrad", "MaxPool3D", dtypes=["float32", "bfloat16"])
def volume_pool(g):
    attrs, image, result = pool_window(g, 3)
    operands = [image, g.small(result)] if g.op.endswith("Grad") else [g.small(image)]
    yield either_format(g, operands, {0, 1}, attrs)


@cases("MaxPoolV2", "MaxPoolGradV2", "MaxPoolGradGrad", "MaxPoolGradGradV2", dtypes=REALS)
@cases("MaxPool3DGrad", "MaxPool3DGradGrad", dtypes=["float32", "bfloat16"])
def max_pool_variants(g):
    attrs, image, result = pool_window(g, 3 if "3D" in g.op else 2)
    if "GradGrad" in g.op and image == result:  # TensorFlow may clear `grad` before it reads it.
        return
    operands = [g.small(image)]
    if "Grad" in g.op:  # The maxima are at times elements of their windows, and at times not.
        operands += [g.small(result), g.small(image if "GradGrad" in g.op else result)]
    if g.op.endswith("V2"):
        operands += [attrs.pop("ksize"), attrs.pop("strides")]
    yield either_format(g, operands, range(5), attrs)
    if g.op == "MaxPoolV2" and g.flip(0.2):
        size = g.choice([1, 2, 1], [1, 0, 2, 1])
        yield case(operands[0], const(size), const([1, 1, 1, 1]), **attrs)


@cases("MaxPool", "MaxPoolV2", dtypes=REALS)
def pool_of_channels(g):
    run = g.int(2, 4)
    image, size = g.small([*g.ints(3, 1, 3), run * g.int(1, 3)], low=-9, high=9), [1, 1, 1, run]
    if g.op == "MaxPool":
        yield case(image, ksize=size, strides=size, padding="SAME")
    else:
        yield case(image, const(size), const(size), padding="VALID")


@cases("MaxPoolWithArgmax", "MaxPoolGradWithArgmax", dtypes=REALS)
def pool_with_argmax(g):
    attrs, image, result = pool_window(g, 2)
    attrs["include_batch_in_index"] = g.flip()
    if g.op == "MaxPoolWithArgmax":
        yield case(g.small(image), Targmax=g.index_dtype(), **attrs)
        return
    image_size = np.prod(image[1:])
    places = g.indices(result, image_size, "int64")
    if attrs["include_batch_in_index"]:
        places += np.arange(image[0]).reshape(-1, 1, 1, 1) * image_size
    yield case(g.small(image), g.small(result), places, **attrs)


@cases("Dilation2D", "Dilation2DBackpropInput", "Dilation2DBackpropFilter", dtypes=REALS)
def dilation(g):
    size, batch, channels = g.ints(2, 1, 3), g.int(1, 2), g.choice(1, 3, 9)
    attrs, plane, result = window(g, size, dilates=True, pads=False)
    attrs["rates"] = attrs.pop("dilations")
    shapes = [[batch, *plane, channels], [*size, channels + g.flip(0.1)]]
    shapes += [[batch, *result, channels]] * (g.op != "Dilation2D")
    draw = g.small if g.dtype in FLOATS or g.flip() else g.tensor
    yield case(
        *(draw(shape) for shape in shapes[:2]), *(unit_values(g, x) for x in shapes[2:]), **attrs
    )


@cases("LRN", "LRNGrad", dtypes=["float32", "float16"])
def response_norm(g):
    shape = [*g.ints(2 + g.flip(0.9), 1, 3), g.choice(1, 4, 21)]
    attrs = {"depth_radius": g.int(0, 6), "bias": g.choice(1.0, 2.0), "alpha": g.choice(1.0, 0.01)}
    operands = [g.finite(shape) for _ in range(1 if g.op == "LRN" else 3)]
    yield case(*operands, beta=g.choice(0.5, 0.75, 1.0, 0.3), tol=TOLERANCE[g.dtype], **attrs)
