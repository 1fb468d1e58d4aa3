"""Seeded shapes and tensors for the generators of cases."""

import itertools

import numpy as np
import tensorflow as tf

FLOATS = ["float32", "float64", "float16", "bfloat16"]
COMPLEX = ["complex64", "complex128"]
SIGNED = ["int32", "int64", "int8", "int16"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
INTEGERS = SIGNED + UNSIGNED
REALS = FLOATS + INTEGERS
NUMBERS = REALS + COMPLEX
ALL = [*NUMBERS, "bool", "string"]

SPECIAL_FLOATS = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5]
WORDS = [b"", b"a", b"b", b"ab", b"B", b"\x00\xc3\xa9", b"longer than a string holds in itself"]
_names = itertools.count()


def array(values, dtype):
    return np.asarray(values).astype(tf.as_dtype(dtype).as_numpy_dtype)


class Draw:
    def __init__(self, op, dtype, seed):
        self.op, self.dtype, self.rng = op, dtype, np.random.default_rng(seed)

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def ints(self, count, low, high):
        return [self.int(low, high) for _ in range(count)]

    def flip(self, p=0.5):
        return bool(self.rng.random() < p)

    def choice(self, *options):
        return options[self.int(0, len(options) - 1)]

    def permutation(self, n):
        return self.rng.permutation(n).tolist()

    def index_dtype(self):
        return self.choice("int32", "int64")

    def name(self):
        return f"name{next(_names)}"

    def shape(self, min_rank=0, max_rank=4, max_size=5, empty=True, long=True, rank=None):
        shape = self.ints(self.int(min_rank, max_rank) if rank is None else rank, 1, max_size)
        if shape and long and self.flip(0.25):  # Fills vector registers, and leaves a tail.
            shape[self.axis(shape)] = self.int(16, 70)
        if shape and empty and self.flip(0.1):
            shape[self.axis(shape)] = 0
        return shape

    def broadcast_shapes(self, count):
        full = self.shape()

        def part():
            tail = full[self.int(0, len(full)) :]
            return [1 if self.flip(0.3) else size for size in tail]

        return [list(full) if self.flip(0.4) else part() for _ in range(count)]

    def axis(self, shape):
        return self.int(-len(shape), len(shape) - 1)

    def axes(self, shape):
        chosen = self.permutation(len(shape))[: self.int(0, len(shape))]
        return [axis - len(shape) * self.flip(0.3) for axis in chosen]

    def indices(self, shape, limit, dtype=None):
        return array(self.rng.integers(0, max(limit, 1), shape), dtype or self.index_dtype())

    def small(self, shape=None, dtype=None, low=-3, high=3):
        return self._fill(shape, dtype, self._whole, low, high)

    def finite(self, shape=None, dtype=None, low=-2, high=2):
        whole = (dtype or self.dtype) in INTEGERS
        return self._fill(shape, dtype, self._whole if whole else self.rng.uniform, low, high)

    def tensor(self, shape=None, dtype=None):
        shape, dtype = self.shape() if shape is None else shape, dtype or self.dtype
        if dtype in COMPLEX:
            result = np.empty(shape, dtype)
            result.real, result.imag = self.tensor(shape, "float32"), self.tensor(shape, "float32")
            return result
        if dtype in FLOATS:
            scale = 10.0 ** self.rng.choice([-3, -1, 0, 0, 0, 1, 2], shape)
            usual, special = self.rng.normal(size=shape) * scale, np.array(SPECIAL_FLOATS)
        elif dtype in INTEGERS:
            limits = np.iinfo(dtype)
            usual = self.small(shape, dtype, -100, 100)
            special = np.array([limits.min, limits.max, 0, 1, limits.max // 3], dtype)
        else:
            return self.small(shape, dtype)
        is_special = self.rng.random(shape) < self.choice(0, 0.05, 0.3)
        return array(np.where(is_special, self.rng.choice(special, shape), usual), dtype)

    def _whole(self, low, high, shape):
        return self.rng.integers(int(np.ceil(low)), int(high) + 1, shape)

    def _fill(self, shape, dtype, sample, low, high):
        shape, dtype = self.shape() if shape is None else shape, dtype or self.dtype
        if dtype == "string":
            chosen = self.rng.integers(0, len(WORDS), shape)
            return np.array(WORDS, object)[chosen.ravel()].reshape(shape)
        if dtype == "bool":
            return np.asarray(self.rng.random(shape) < 0.5)
        values = sample(max(low, 0) if dtype in UNSIGNED else low, high, shape)
        return array(values + 1j * sample(low, high, shape) if dtype in COMPLEX else values, dtype)
