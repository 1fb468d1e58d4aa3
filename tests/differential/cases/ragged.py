"""Ops on ragged tensors."""

import numpy as np

from tests.differential.api import array, case, cases


@cases("RaggedRange", dtypes=["int32", "int64", "float32", "float64"])
def ragged_range(g):
    rows = g.int(0, 5)
    starts, limits, deltas = (g.finite(g.choice([], [rows]), low=-9, high=9) for _ in range(3))
    deltas = array(np.where(np.abs(deltas) < 0.1, 1, deltas), g.dtype)
    yield case(starts, limits, deltas, tol=0, Tsplits=g.index_dtype())
    if g.flip(0.3):
        operands = g.choice(
            (0, [1, 2], [1, 0]), ([0], [1, 2], 1), ([[0]], 1, 1), (0, [2**30] * 3, 1)
        )
        yield case(*(array(x, g.dtype) for x in operands), Tsplits="int32")
