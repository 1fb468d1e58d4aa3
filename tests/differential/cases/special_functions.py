"""Gamma, Bessel and other special functions, and the ops that test or print values."""

import numpy as np

from tests.differential.api import ALL, FLOATS, array, case, cases, graph, raw

WIDE = FLOATS[:2]
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, 1.0, -1.0, 2.0, -2.0, 0.5]
BESSEL = [f"Bessel{kind}{order}" for kind in "IJKY" for order in "01"]
SCALED_BESSEL = [f"Bessel{kind}{order}e" for kind in "IK" for order in "01"]


def close(g, *inputs):
    """Near a zero of the function the error is absolute, so there is a result of some size."""
    return case(*inputs, tol={"float32": 1e-5, "float64": 1e-13}.get(g.dtype, 2e-3))


def spread(g, low, high):
    return np.append(g.finite(low=low, high=high), array([0.75], g.dtype))


@cases("Lgamma", "Digamma", *BESSEL, *SCALED_BESSEL, dtypes=FLOATS)
@cases("Dawsn", "Expint", "FresnelCos", "FresnelSin", "Spence", dtypes=WIDE)
def unary(g):
    limit = g.choice(1, 4, 10, 60)
    yield close(g, spread(g, g.choice(0, -limit), limit))
    if g.flip(0.3):
        yield close(g, array(SPECIAL, g.dtype))


@cases("Erfinv", "Ndtri", dtypes=FLOATS)
def inverses(g):
    yield close(g, spread(g, -1.1, 1.1))
    if g.flip(0.3):
        yield close(g, array(SPECIAL, g.dtype))


def special_pairs(g):
    if g.flip(0.3):
        yield close(g, array(SPECIAL, g.dtype)[:, None], array(SPECIAL, g.dtype))
    if g.flip(0.1):
        yield case(g.finite([2]), g.finite([3]))


@cases("Igamma", "Igammac", "IgammaGradA", "RandomGammaGrad", dtypes=FLOATS)
def incomplete_gamma(g):
    a, x = g.broadcast_shapes(2)
    yield close(g, g.finite(a, low=-0.5, high=9), g.finite(x, low=-0.5, high=9))
    yield from special_pairs(g)


@cases("Zeta", "Polygamma", dtypes=WIDE)
def zeta(g):
    power, start = g.broadcast_shapes(2)
    yield close(g, g.small(power, low=-1, high=5), g.finite(start, low=-3, high=9))
    yield close(g, g.finite(power, low=0.5, high=5), g.finite(start, low=-1, high=9))
    if g.dtype == "float64" and g.flip(0.3):  # In f32, TensorFlow ends these sums too early.
        yield close(g, array([[2], [3]], g.dtype), array([-1200.25, -3000.75], g.dtype))
    yield from special_pairs(g)


@cases("Betainc", dtypes=WIDE)
def betainc(g):
    shape = g.shape()
    a, b, x = (g.choice(shape, shape, [], shape if g.flip(0.8) else [7]) for _ in range(3))
    weights = (g.finite(sizes, low=-0.3, high=9) for sizes in (a, b))
    yield close(g, *weights, g.finite(x, low=-0.1, high=1.1))


@cases("NextAfter", dtypes=WIDE)
def next_after(g):
    x, y = g.broadcast_shapes(2)
    yield case(g.tensor(x), g.tensor(y), tol=0)


@cases("ApproximateEqual", dtypes=FLOATS)
def approximate_equal(g):
    shape = g.shape()
    draw = g.choice(g.small, g.tensor)
    yield case(draw(shape), draw(shape + [1] * g.flip(0.1)), tolerance=g.choice(1e-5, 1.0, 2.5))


@cases("CheckNumericsV2", dtypes=FLOATS)
def check_numerics(g):
    yield case(g.tensor(), message="checked", tol=0)


@cases("ToBool", dtypes=["float32", "float64", "int32", "int64", "uint8", "bool", "string"])
def to_bool(g):
    yield case(g.small(g.choice([], [], g.shape()), low=-1, high=1))


@cases("Print", dtypes=ALL)
def print_data(g):
    yield case(g.tensor(), [g.tensor(), g.tensor([2], "int32")], first_n=0, tol=0)


@cases("PrintV2", dtypes=["string"])
def print_text(g):
    def build(feed):
        text = feed(np.full(g.choice([], [], [], [2]), b"", object), shape=None)
        return [
            raw.PrintV2(input=text, output_stream=g.choice("stdout", "log(info)", "tape"), end="")
        ]

    yield graph(build)
