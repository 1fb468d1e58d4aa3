"""Ops between complex numbers and their parts. Their arithmetic is among the elementwise cases."""

from tests.differential.api import COMPLEX, case, cases

PARTS = {"complex64": "float32", "complex128": "float64"}


@cases("Complex", dtypes=COMPLEX)
def join(g):
    shapes = g.broadcast_shapes(2) if g.flip(0.9) else ([2], [3])
    yield case(*(g.tensor(shape, PARTS[g.dtype]) for shape in shapes), Tout=g.dtype, tol=0)


@cases("Real", "Imag", dtypes=COMPLEX)
def part(g):
    yield case(g.tensor(), Tout=PARTS[g.dtype], tol=0)


@cases("Angle", "ComplexAbs", dtypes=COMPLEX)
def polar(g):
    yield case(g.tensor(), Tout=PARTS[g.dtype])


@cases("Conj", dtypes=COMPLEX)
def conjugate(g):
    yield case(g.tensor(), tol=0)
