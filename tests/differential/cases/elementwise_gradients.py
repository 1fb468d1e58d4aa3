"""The gradient ops of elementwise functions, and functions that gradients are written with."""

from tests.differential.api import COMPLEX, FLOATS, REALS, case, cases

GATES = ("ReluGrad", "Relu6Grad")
ACTIVATIONS = ("LeakyReluGrad", "EluGrad", "SeluGrad", "SoftplusGrad", "SoftsignGrad")
FUNCTIONS = ("TanhGrad", "SigmoidGrad", "ReciprocalGrad", "InvGrad", "SqrtGrad", "RsqrtGrad")
TRIGONOMETRY = ("Asin", "Acos", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh")
ZERO_TIMES = ("Xlogy", "Xlog1py", "Xdivy")


def tolerance(g):
    wide = {"float32": 1e-6, "float64": 1e-14, "complex64": 1e-6, "complex128": 1e-14}
    return (wide | {"float16": 4e-3, "bfloat16": 3e-2})[g.dtype]


@cases(*GATES, dtypes=REALS)
def gates(g):
    shape = g.shape()
    yield case(g.tensor(shape), g.tensor(shape))
    yield case(g.tensor([2]), g.tensor([3]))


@cases(*ACTIVATIONS, *FUNCTIONS, dtypes=FLOATS + COMPLEX)
def gradients(g):
    shape = g.shape()
    yield case(g.finite(shape), g.finite(shape), tol=tolerance(g))


@cases(*TRIGONOMETRY, dtypes=FLOATS + COMPLEX)
def trigonometry(g):
    yield case(g.finite(), tol=tolerance(g))


@cases(*ZERO_TIMES, dtypes=FLOATS + COMPLEX)
def zero_times(g):
    x, y = g.broadcast_shapes(2)
    yield case(g.small(x), g.small(y), tol=tolerance(g))
