"""Fake quantization, and its gradient ops."""

import numpy as np

from tests.differential.api import FLOATS, add_op, array, case, cases, tf


def limits(g, shape):
    """A minimum and a maximum, which need not enclose 0."""
    low = g.finite(shape, low=-3, high=1)
    return low, array(low + g.finite(shape, low=0.1, high=4), g.dtype)


def values(g, shape):
    """Whole eighths hit limits, and fall halfway between levels."""
    return g.tensor(shape) if g.flip(0.7) else array(g.small(shape, low=-30, high=30) / 8, g.dtype)


def fake_quant_operands(g, shape):
    return [g.small(shape), values(g, shape)] if g.op.endswith("Gradient") else [values(g, shape)]


def fake_quant_attrs(g):
    bits = g.choice(1, 17) if g.flip(0.05) else g.choice(2, 4, 8, 16)
    return {"num_bits": bits, "narrow_range": g.flip()}


@cases("FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxArgsGradient")
def fake_quant_by_attrs(g):
    low, high = g.choice(limits(g, []), limits(g, []), (-6, 6), (0, 3.75), (-1, 0), (1, 1))
    attrs = {"min": float(low), "max": float(high), **fake_quant_attrs(g)}
    yield case(*fake_quant_operands(g, g.shape()), **attrs)
    if g.op.endswith("Gradient") and g.flip(0.1):
        yield case(g.small([2]), g.small([3]))


@cases(
    "FakeQuantWithMinMaxVars",
    "FakeQuantWithMinMaxVarsGradient",
    "FakeQuantWithMinMaxVarsPerChannel",
    "FakeQuantWithMinMaxVarsPerChannelGradient",
)
def fake_quant_by_inputs(g):
    per_channel = "PerChannel" in g.op
    shape = g.shape(min_rank=1, empty=False) if per_channel else g.shape()
    channels = shape[-1:] if per_channel else []
    is_set = g.rng.random(channels) < 0.85
    low, high = (array(np.where(is_set, x, 0), g.dtype) for x in limits(g, channels))
    operands = fake_quant_operands(g, shape)
    yield case(*operands, low, high, **fake_quant_attrs(g))
    if g.flip(0.1):
        yield case(*operands, np.tile(low, 2), np.tile(high, 2))


def quantized_axis(g, min_rank=0):
    """A shape, an axis of it or -1 for none, and the shape of the limits."""
    shape = g.shape(min_rank, empty=False)
    axis = g.int(0, len(shape) - 1) if shape and g.flip() else -1
    return shape, axis, [shape[axis]] if axis >= 0 else []


@cases(
    "QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4", dtypes=FLOATS
)
def quantize_and_dequantize(g):
    is_v3 = g.op.endswith("V3")
    shape, axis, channels = quantized_axis(
        g, min_rank=int(is_v3)
    )  # TensorFlow's V3 takes no scalar.
    attrs = {name: g.flip() for name in ("signed_input", "range_given", "narrow_range")}
    attrs["axis"] = axis
    operands = [values(g, shape) if attrs["range_given"] else g.finite(shape), *limits(g, channels)]
    if axis == -1 and g.flip(0.1):
        operands[1:] = operands[:0:-1]  # Invalid if the range is given.
    bits = g.choice(0, 63) if g.flip(0.05) else g.choice(2, 4, 8, 12)
    if is_v3:
        operands.append(bits)
    else:
        attrs |= {"num_bits": bits, "round_mode": g.choice("HALF_TO_EVEN", "HALF_UP")}

    needs_v3 = axis >= 0 and attrs["range_given"] and not is_v3
    if needs_v3:
        attrs["round_mode"] = "HALF_TO_EVEN"  # That of V3.

    def reference(*tensors):
        """TensorFlow would round to 16 bits at each step, and only its V3 takes limit vectors."""
        wide = [tf.cast(x, "float32") if x.dtype.size == 2 else x for x in tensors]
        if needs_v3:
            shared = {k: v for k, v in attrs.items() if k not in ("num_bits", "round_mode")}
            return tf.cast(add_op("QuantizeAndDequantizeV3", *wide, bits, **shared)[0], g.dtype)
        return tf.cast(add_op(g.op, *wide, **attrs)[0], g.dtype)

    yield case(*operands, reference=reference, **attrs)


@cases("QuantizeAndDequantizeV4Grad", dtypes=FLOATS)
def quantize_and_dequantize_gradient(g):
    shape, axis, channels = quantized_axis(g)
    yield case(g.small(shape), values(g, shape), *limits(g, channels), axis=axis)
    if g.flip(0.1):
        yield case(g.small([2]), g.small([3]), *limits(g, []))
