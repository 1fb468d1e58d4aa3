"""Says how a result differs from TensorFlow's."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np
import tensorflow as tf

from tests.differential.draw import COMPLEX, FLOATS

# Both sides may be several ulp off in 32 and 64 bits, and one rounding step in 16.
DEFAULT_ULPS = {"float16": 2, "bfloat16": 2}
WIDE_ULPS = 16
PREAMBLE = "Graph execution error:"


@dataclass
class Refusal:
    """The result of a run that failed."""

    code: str
    message: str

    @staticmethod
    def of(error):
        return Refusal(
            type(error).__name__.removesuffix("Error"), error.message.removeprefix(PREAMBLE)
        )

    def __str__(self):
        return f"{self.code} ({' '.join(self.message.split())[:300]})"


def wrong_floats(ours, theirs, tol):
    limits = ml_dtypes.finfo(theirs.dtype)
    ulps = DEFAULT_ULPS.get(theirs.dtype.name, WIDE_ULPS) * float(limits.eps)
    is_complex = theirs.dtype.name in COMPLEX
    ours, theirs = (x.astype(np.complex128 if is_complex else np.float64) for x in (ours, theirs))
    if tol == 0:
        return wrong_bits(ours.real, theirs.real) | wrong_bits(ours.imag, theirs.imag)
    finite = np.isfinite(theirs)
    if tol is None:
        allowed = ulps * np.abs(theirs)
    else:
        allowed = max(tol, ulps) * (np.abs(theirs) + np.abs(theirs[finite]).max(initial=0))
    close = np.abs(ours - theirs) <= allowed + float(limits.tiny)
    # Which part of a complex result is NaN and which is infinite depends on the formula.
    wrong_special = np.isfinite(ours) if is_complex else wrong_bits(ours, theirs)
    return np.where(finite, ~close, wrong_special)


def wrong_bits(ours, theirs):
    same = (ours == theirs) & (np.signbit(ours) == np.signbit(theirs))
    return ~(same | (np.isnan(ours) & np.isnan(theirs)))


def array_difference(ours, theirs, tol):
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return f"is {ours.dtype}{list(ours.shape)}, not {theirs.dtype}{list(theirs.shape)}"
    is_float = theirs.dtype.name in FLOATS + COMPLEX
    wrong = np.asarray(wrong_floats(ours, theirs, tol) if is_float else ours != theirs)
    if not wrong.any():
        return None
    at = tuple(np.argwhere(wrong)[0].tolist())
    return f"has {ours[at]!r}, not {theirs[at]!r}, at {list(at)} ({wrong.sum()} of {wrong.size})"


def as_arrays(result, view):
    values = (value for value in tf.nest.flatten(result) if value is not None)  # Not the targets.
    arrays = [np.asarray(x, object if isinstance(x, bytes) else None) for x in values]
    return [np.asarray(x) for x in view(arrays)] if view else arrays


def difference(ours, theirs, case):
    """None if two results of one step agree. Each is a Refusal or what Session.run gave."""
    if isinstance(theirs, Refusal):
        if not isinstance(ours, Refusal):
            return f"succeeds, but TensorFlow fails with {theirs}"
        return None if ours.code == theirs.code else f"fails with {ours}, not {theirs}"
    if isinstance(ours, Refusal):
        return f"fails with {ours}"
    pairs = zip(as_arrays(ours, case.view), as_arrays(theirs, case.view), strict=True)
    for index, pair in enumerate(pairs):
        if problem := array_difference(*pair, case.tol):
            return f"result {index} {problem}"
    return None
