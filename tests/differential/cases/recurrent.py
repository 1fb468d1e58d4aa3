"""LSTM and GRU cells, and their gradients."""

import numpy as np

from tests.differential.api import case, cases

TOLERANCE = {"float16": 2e-2, "float32": 1e-5}


def sizes(g):
    """The batch, the inputs and the cells."""
    return g.int(1, 4), g.choice(1, 3, 10), g.choice(1, 5, 19)


def tensors(g, shapes):
    return [g.finite(shape, low=-1, high=1) for shape in shapes]


def joined(results):
    """The terms of a short result can cancel, so its error is measured against all results."""
    return [np.concatenate([x.ravel() for x in results]), *(np.array(x.shape) for x in results)]


def lstm_shapes(g, time):
    """Those of x, cs_prev, h_prev, w, the peepholes and b, and that of a result."""
    batch, inputs, cells = sizes(g)
    weights = [inputs + cells + g.flip(0.1), 4 * cells]  # At times invalid.
    shapes = [[*time, batch, inputs], *[[batch, cells]] * 2, weights, *[[cells]] * 3, [4 * cells]]
    return shapes, [*time, batch, cells]


def lstm_attrs(g):
    attrs = {"use_peephole": g.flip(), "tol": TOLERANCE[g.dtype]}
    if "Grad" in g.op:
        attrs["view"] = joined
    else:
        attrs["cell_clip"] = g.choice(-1.0, 0.0, 0.5, 3.0)
        if not g.op.endswith("V2"):
            attrs["forget_bias"] = g.choice(1.0, 0.25)
    return attrs


@cases("LSTMBlockCell", "LSTMBlockCellGrad", dtypes=TOLERANCE)
def lstm_cell(g):
    shapes, result = lstm_shapes(g, [])
    yield case(*tensors(g, shapes + [result] * 8 * ("Grad" in g.op)), **lstm_attrs(g))


@cases("BlockLSTM", "BlockLSTMV2", "BlockLSTMGrad", "BlockLSTMGradV2", dtypes=TOLERANCE)
def lstm_over_time(g):
    steps, is_gradient = g.int(1, 5), "Grad" in g.op
    length = g.choice(steps, g.int(0, steps))
    shapes, result = lstm_shapes(g, [steps])
    # Beyond `length`, TensorFlow defines only cs and h.
    outputs = None if is_gradient or length == steps else [1, 6]
    operands = tensors(g, shapes + [result] * 9 * is_gradient)
    yield case(np.int64(length), *operands, outputs=outputs, **lstm_attrs(g))


@cases("GRUBlockCell", "GRUBlockCellGrad")
def gru_cell(g):
    batch, inputs, cells = sizes(g)
    weights = [[inputs + cells, 2 * cells], [inputs + cells, cells]]
    biases = [[2 * cells], [cells + g.flip(0.1)]]  # At times invalid.
    shapes = [[batch, inputs], [batch, cells], *weights, *biases]
    shapes += [[batch, cells]] * 4 * ("Grad" in g.op)
    yield case(*tensors(g, shapes), tol=TOLERANCE[g.dtype], view=joined)
