"""Fourier transforms."""

import numpy as np

from tests.differential.api import COMPLEX, case, cases, const

REAL_OF = {"complex64": "float32", "complex128": "float64"}


def in_all_ranks(*ops):
    return [op + suffix for op in ops for suffix in ("", "2D", "3D")]


def rank_of(g):
    return {"2D": 2, "3D": 3}.get(g.op[-2:], 1)


def tol(g):
    return 1e-5 if g.dtype == "complex64" else 1e-13


def lengths_of(g):
    """One of them may have a large prime factor."""
    lengths = g.ints(rank_of(g), 1, 9)
    if g.flip():
        lengths[g.axis(lengths)] = g.choice(16, 31, 37, 60, 74, 101, 148, 256, 1009)
    return lengths


def batch(g):
    return g.shape(max_rank=2, max_size=3, long=False)


@cases(*in_all_ranks("FFT", "IFFT"), dtypes=COMPLEX)
def complex_transform(g):
    yield case(g.finite(batch(g) + lengths_of(g)), tol=tol(g))
    if g.flip(0.2):
        yield case(g.finite(g.choice([2] * (rank_of(g) - 1), [2, 2, 0])))
    if g.flip(0.2):
        x = g.finite([2, *lengths_of(g)])
        x.flat[0] = complex(np.nan, np.nan)
        yield case(x, tol=tol(g))


@cases(*in_all_ranks("RFFT", "IRFFT"), dtypes=COMPLEX)
def real_transform(g):
    """TensorFlow aborts on a length of 0, and is undefined on an empty axis that is padded."""
    lengths, real = lengths_of(g), REAL_OF[g.dtype]
    is_inverse = g.op.startswith("I")
    needed = [*lengths[:-1], lengths[-1] // 2 + 1] if is_inverse else lengths
    dtype, attrs = (g.dtype, {"Treal": real}) if is_inverse else (real, {"Tcomplex": g.dtype})
    x = g.finite(batch(g) + [size + g.choice(0, 0, 1, 3) for size in needed], dtype)
    yield case(x, const(lengths), tol=tol(g), **attrs)
    if g.flip(0.3):
        wrong = g.choice([*lengths, 1], [*lengths[:-1], -1], [2 * size + 8 for size in lengths])
        yield case(x, const(wrong), **attrs)
