"""Arithmetic, comparisons, logic, activations and casts."""

import numpy as np

from tests.differential.api import (
    ALL,
    COMPLEX,
    FLOATS,
    INTEGERS,
    NUMBERS,
    UNSIGNED,
    array,
    case,
    cases,
    raw,
)

INEXACT = FLOATS + COMPLEX


def pair(g):
    x, y = g.broadcast_shapes(2)
    return g.tensor(x), g.tensor(y)


def without(values, unwanted, replacement=1):
    return np.where(unwanted, np.array(replacement).astype(values.dtype), values)


def mismatched(g):
    """At times, a case whose shapes do not broadcast."""
    if g.flip(0.15):
        yield case(g.small([2], low=1), g.small([3], low=1))


@cases("Neg", "Abs", "Floor", "Ceil", "Square", "IsNan", "IsInf", "IsFinite", dtypes=NUMBERS)
def exact_unary(g):
    yield case(g.tensor(), tol=0)


# The sign of a zero result depends on the element's position in TensorFlow.
@cases("Sign", "Rint", "Relu", "Relu6", dtypes=NUMBERS)
@cases("Round", dtypes=FLOATS)  # It turns every integer into 0 there.
@cases("Sqrt", "Rsqrt", "Exp", "Expm1", "Log", dtypes=INEXACT)
@cases("Reciprocal", "Inv", "Log1p", dtypes=FLOATS)
@cases("Tanh", "Atan", "Erf", "Softsign", dtypes=INEXACT)
def unary(g):
    yield case(g.tensor())


@cases("Reciprocal", "Inv", dtypes=COMPLEX)
def complex_reciprocal(g):
    x = g.tensor()
    yield case(without(x, np.isinf(x)))  # TensorFlow's vector code makes NaN of those, not 0.


# Near their zeros these have a small absolute error, and a large relative one.
@cases("Sin", "Cos", "Sigmoid", "Erfc", dtypes=INEXACT)
@cases("Log1p", dtypes=COMPLEX)
def bounded(g):
    x = g.tensor()
    yield case(np.append(x, array([1], g.dtype)), tol=1e-14)


@cases("Tan", "Softplus", "Elu", "Selu", dtypes=INEXACT)
def unbounded(g):
    yield case(np.append(g.finite(low=-1.4, high=1.4), array([1], g.dtype)), tol=1e-14)
    yield case(array([np.nan, np.inf, -np.inf, 0, 30, -30, 100], g.dtype), tol=1e-14)


@cases("LeakyRelu", dtypes=FLOATS)
def leaky_relu(g):
    yield case(g.tensor(), alpha=g.choice(0.2, 0.0, 1.0, 3.0, -0.5))


@cases("Invert", "PopulationCount", dtypes=INTEGERS)
@cases("LogicalNot", dtypes=["bool"])
def complement(g):
    yield case(g.tensor())


@cases("Add", "AddV2", "Sub", "Mul", "Less", "LessEqual", "Greater", "GreaterEqual", dtypes=ALL)
@cases("BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift", dtypes=INTEGERS)
@cases("LogicalAnd", "LogicalOr", dtypes=["bool"])
@cases("Equal", "NotEqual", dtypes=ALL)
def exact_binary(g):
    yield case(*pair(g), tol=0)
    yield from mismatched(g)


@cases("Maximum", "Minimum", "SquaredDifference", "MulNoNan", "DivNoNan", "Atan2", dtypes=NUMBERS)
def binary(g):
    yield case(*pair(g))
    yield from mismatched(g)


@cases(
    "Div", "RealDiv", "FloorDiv", "TruncateDiv", "Mod", "FloorMod", "TruncateMod", dtypes=NUMBERS
)
def division(g):
    x, y = pair(g)
    if g.dtype in INTEGERS:
        y = without(y, (y == 0) | (y == -1))  # The least integer over -1 can trap in TensorFlow.
        if g.flip(0.3):
            yield case(g.small([3]), array([1, 0, 2], g.dtype))
    yield case(x, y)
    yield from mismatched(g)


@cases("Pow", dtypes=NUMBERS)
def power(g):
    x, y = g.broadcast_shapes(2)
    if g.dtype in INEXACT:
        yield case(g.tensor(x), g.tensor(y))
        yield case(g.tensor(x), array(g.choice(0, 1, 2, 3, 4, -1, 0.5, -0.5), g.dtype))
    else:
        yield case(g.small(x, low=-9, high=9), g.small(y, low=0, high=12))
        yield case(g.small([2]), array([1, -1], g.dtype))


@cases("AccumulateNV2", dtypes=NUMBERS)
def accumulate_n(g):
    shape = g.shape()
    terms = [g.small(shape) for _ in range(g.int(1, 4))]
    yield case(terms, shape=shape, reference=lambda terms: raw.AddN(inputs=terms))


@cases("AddN", dtypes=NUMBERS)
def add_n(g):
    shape = g.shape()
    yield case([g.small(shape) for _ in range(g.choice(1, 2, 3, 9))])
    yield case([g.tensor(shape), g.tensor(shape if g.flip(0.8) else [*shape, 2])])


@cases("Cast", dtypes=[*NUMBERS, "bool"])
def cast(g):
    for target in (g.choice(*INEXACT), g.choice(*INTEGERS, "bool")):
        x = g.tensor()
        if g.dtype in INEXACT and target in INTEGERS:  # Undefined for values that do not fit.
            x = g.finite(low=0 if target in UNSIGNED else -120, high=120)
        yield case(x, DstT=target, tol=0)


@cases("ClipByValue", dtypes=NUMBERS)
def clip(g):
    shape = g.shape()
    low, high = g.choice([], shape), g.choice([], shape)
    yield case(g.tensor(shape), g.small(low, high=1), g.small(high, low=1))
    if g.flip(0.2):
        yield case(g.small([2, 3]), g.small([3]), g.small([]))


@cases("Select", dtypes=ALL)
def select(g):
    shape = g.shape()
    condition = g.choice([], shape, shape, shape[:1], [7, 7])
    yield case(g.tensor(condition, "bool"), g.tensor(shape), g.tensor(shape), tol=0)


@cases("SelectV2", dtypes=ALL)
def select_v2(g):
    condition, x, y = g.broadcast_shapes(3)
    yield case(g.tensor(condition, "bool"), g.tensor(x), g.tensor(y), tol=0)
    if g.flip(0.2):
        yield case(g.tensor([2], "bool"), g.tensor([3]), g.tensor([3]))


@cases("BiasAdd", "BiasAddV1", dtypes=NUMBERS)
def bias_add(g):
    shape = g.shape(min_rank=2, max_rank=5)
    attrs = {"data_format": g.choice("NHWC", "NCHW")} if g.op == "BiasAdd" else {}
    channels = shape[1 if attrs.get("data_format") == "NCHW" else -1]
    yield case(g.tensor(shape), g.tensor([channels + g.flip(0.1)]), tol=0, **attrs)
