"""Decompositions and solvers."""

import numpy as np

from tests.differential.api import COMPLEX, FLOATS, array, case, cases

DTYPES = [*FLOATS, *COMPLEX]
HALVES = ["float16", "bfloat16"]


def tol(g):
    narrow = {"float16": 2e-2, "bfloat16": 5e-2, "float32": 2e-4, "complex64": 2e-4}
    return narrow.get(g.dtype, 1e-11)


def batch(g):
    return g.shape(max_rank=2, max_size=3, long=False)


def size(g):
    """Eigen works in blocks on the larger ones."""
    return g.choice(0, 1, 2, 3, 3, 4, 5, 7, *([] if g.dtype in HALVES else [20, 70]))


def adjoint(x):
    return np.conj(np.swapaxes(x, -1, -2))


def noise(g, shape):
    return g.finite(shape, "complex128" if g.dtype in COMPLEX else "float64")


def with_spectrum(g, outer, rows, columns, rank=None, symmetric=False):
    """Matrices whose singular values lie apart, between 1 and 3."""
    rank = min(rows, columns) if rank is None else rank
    u = np.linalg.qr(noise(g, [*outer, rows, rank]))[0]
    v = u if symmetric else np.linalg.qr(noise(g, [*outer, columns, rank]))[0]
    return array(u * np.linspace(1, 3, rank) @ adjoint(v), g.dtype)


def regular(g, outer, n):
    return with_spectrum(g, outer, n, n)


def lower_only(g, x):
    """What lies above the diagonal must not be read."""
    return np.tril(x) + np.triu(g.finite(x.shape), 1)


def triangular(g, outer, n):
    return array(noise(g, [*outer, n, n]) / max(n, 1) + 3 * np.eye(n), g.dtype)


def spoilt(g, n=3):
    """A matrix with a zero column, or with NaN."""
    x = regular(g, [], n)
    x[:, 0] = g.choice(0, np.nan)
    return x


def misshapen(g, *others):
    """At times, operands that are no matrices or do not fit."""
    if g.flip(0.2):
        if "Solve" in g.op:
            rhs = g.finite(g.choice([2, 2, 1], [3, 3, 1], [3]))
            yield case(regular(g, [2], 3), rhs, *others)
        else:
            oblong = [] if g.op in ("Qr", "Svd") else [[2, 3], [2, 3, 2]]
            yield case(g.finite(g.choice([], [3], *oblong)))


@cases("MatrixInverse", dtypes=DTYPES)
def inverse(g):
    yield from misshapen(g)
    yield case(regular(g, batch(g), size(g)), adjoint=g.flip(), tol=tol(g))
    if g.flip(0.3):
        yield case(spoilt(g))


@cases("Lu", dtypes=DTYPES)
def lu(g):
    yield from misshapen(g)
    x = regular(g, batch(g), size(g))
    yield case(x, output_idx_type=g.index_dtype(), tol=tol(g))
    if g.flip(0.3):
        yield case(spoilt(g))


@cases("MatrixDeterminant", "LogMatrixDeterminant", dtypes=DTYPES)
def determinant(g):
    yield from misshapen(g)
    yield case(2 * regular(g, batch(g), min(size(g), 20)), tol=tol(g))
    if g.flip(0.3):
        yield case(spoilt(g), tol=tol(g))
    if g.dtype == "float64":
        yield case(np.diag(g.choice([1e200, -1e200, 1e-300], [2, -np.inf])), tol=tol(g))


@cases("Cholesky", dtypes=DTYPES)
def cholesky(g):
    yield from misshapen(g)
    n = size(g)
    yield case(lower_only(g, with_spectrum(g, batch(g), n, n, symmetric=True)), tol=tol(g))
    # Where there is no factor, TensorFlow defines only the lower triangle of a real result.
    if g.dtype not in COMPLEX:
        x = array([np.eye(2), [[1, 2], [g.choice(2, np.nan), 1]]], g.dtype)
        yield case(x, view=lambda results: [np.tril(results[0])])


@cases("CholeskyGrad", dtypes=["float32", "float64"])
def cholesky_gradient(g):
    factor = triangular(g, batch(g), size(g))
    yield case(factor, g.finite(factor.shape), tol=tol(g))
    if g.flip(0.2):
        yield case(g.finite([2, 2]), g.finite(g.choice([3, 3], [1, 2, 2])))


@cases("MatrixSolve", dtypes=DTYPES)
def solve(g):
    yield from misshapen(g)
    outer, n = batch(g), size(g)
    yield case(regular(g, outer, n), g.finite([*outer, n, size(g)]), adjoint=g.flip(), tol=tol(g))
    if g.flip(0.3):
        yield case(spoilt(g), g.finite([3, 2]))


@cases("MatrixTriangularSolve", dtypes=DTYPES)
def triangular_solve(g):
    yield from misshapen(g)
    outer, n = batch(g), size(g)
    left, right = ([g.choice(k, 1) for k in outer[g.int(0, 1) :]] for _ in range(2))
    matrix, rhs = triangular(g, left, n), g.finite([*right, n, size(g)])
    yield case(matrix, rhs, lower=g.flip(), adjoint=g.flip(), tol=tol(g))
    if g.flip(0.3):
        yield case(array([[1, 0], [1, g.choice(0, np.nan)]], g.dtype), g.finite([2, 2]), tol=tol(g))


@cases("MatrixSolveLs", dtypes=DTYPES)
def least_squares(g):
    yield from misshapen(g, np.float64(0))
    outer, rows, columns = batch(g), size(g) or 1, size(g)  # TensorFlow is undefined on no rows.
    matrix, rhs = with_spectrum(g, outer, rows, columns), g.finite([*outer, rows, size(g)])
    yield case(matrix, rhs, np.float64(g.choice(0, 0.5)), fast=g.flip(), tol=tol(g))
    deficient = with_spectrum(g, [], 6, 4)
    deficient[:, 1] = g.choice(0, 1) * deficient[:, 0]
    is_fast = not deficient[:, 1].any() and g.flip()
    penalty = np.float64(g.choice(0, 0, 1, -1))
    yield case(deficient, g.finite([6, 2]), penalty, fast=is_fast, tol=tol(g))


@cases("Qr", dtypes=DTYPES)
def qr(g):
    yield from misshapen(g)
    x = with_spectrum(g, batch(g), size(g), size(g))
    yield case(x, full_matrices=g.flip(), tol=10 * tol(g) if x.size > 400 else tol(g))


def svd_invariants(results):
    """Singular vectors are unique only up to their phases."""
    s, u, v = results
    rank = s.shape[-1]
    product = u[..., :rank] * s[..., None, :] @ adjoint(v[..., :rank])
    return [s, product, adjoint(u) @ u, adjoint(v) @ v]


@cases("Svd", dtypes=DTYPES)
def svd(g):
    yield from misshapen(g)
    x = with_spectrum(g, batch(g), size(g), size(g))
    yield case(x, full_matrices=g.flip(), view=svd_invariants, tol=tol(g))
    yield case(x, compute_uv=False, outputs=[0], tol=tol(g))
    if g.dtype not in COMPLEX and g.flip(0.5):
        yield case(array([[1, 2], [3, g.choice(np.nan, np.inf)]], g.dtype))


def degenerate(g, rows, columns):
    """Sparse, with repeated and vanishing singular values, and at times of an extreme scale."""
    x = g.small([rows, columns], low=-1, high=1)
    x[g.rng.random(x.shape) < g.choice(0.3, 0.8, 1)] = 0
    x[:, g.int(0, columns - 1)] = x[:, 0]
    return x * g.choice(1, 1e200, 1e-200) if g.dtype in ("float64", "complex128") else x


@cases("Svd", dtypes=["float32", "float64", *COMPLEX])
def degenerate_svd(g):
    x = degenerate(g, g.int(1, 12), g.int(1, 12))
    yield case(x, full_matrices=g.flip(), view=svd_invariants, tol=tol(g))


def eigen_invariants(results):
    e, v = results
    return [e, v * e[..., None, :] @ adjoint(v), adjoint(v) @ v]


@cases("SelfAdjointEigV2", dtypes=DTYPES)
def eigenvalues(g):
    yield from misshapen(g)
    n = size(g)
    x = lower_only(g, with_spectrum(g, batch(g), n, n, symmetric=True) - np.eye(n, dtype=g.dtype))
    x = x + 0.25 * np.eye(n, dtype=g.dtype)
    yield case(x, view=eigen_invariants, tol=tol(g))
    yield case(x, compute_v=False, outputs=[0], tol=tol(g))
    if g.flip(0.3):
        yield case(array([[1, 0], [np.nan, 1]], g.dtype))


@cases("SelfAdjointEigV2", dtypes=["float32", "float64", *COMPLEX])
def degenerate_eigenvalues(g):
    n = g.int(1, 12)
    x = degenerate(g, n, n)
    yield case(x + adjoint(x), view=eigen_invariants, tol=tol(g))
