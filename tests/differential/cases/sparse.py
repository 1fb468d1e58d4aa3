"""Ops on sparse tensors."""

import math

import numpy as np

from tests.differential.api import ALL, NUMBERS, REALS, array, case, cases, const


def longs(values):
    return array(values, "int64")


def dense_shape(g, min_rank=1):
    return g.shape(min_rank=min_rank, max_rank=3, long=False)


def sparse(g, shape, ordered=True, values=None):
    """Indices, none of which repeats, values and the shape."""
    size = math.prod(shape)
    flat = longs(g.permutation(size)[: g.int(0, 12)])
    indices = np.stack(np.unravel_index(np.sort(flat) if ordered else flat, shape), axis=1)
    return longs(indices), (values or g.tensor)([len(flat)]), const(shape, "int64")


@cases("SparseFillEmptyRows", dtypes=ALL)
def fill_empty_rows(g):
    indices, values, shape = sparse(g, dense_shape(g), ordered=g.flip())
    yield case(indices, values, shape, g.tensor([]))
    if g.flip(0.3):
        row, rows, count = g.choice((3, 3, 1), (-1, 3, 1), (0, 0, 1), (0, 3, 2))
        yield case(longs([[row, 0]]), g.tensor([count]), longs([rows, 2]), g.tensor([]))


@cases("SparseReshape")
def reshape(g):
    shape = dense_shape(g)
    indices, _, old = sparse(g, shape, ordered=False)
    cut = g.int(0, len(shape))
    new = g.choice(shape[::-1], [math.prod(shape[:cut]), 1, math.prod(shape[cut:])], shape)
    new = [-1 if g.flip(0.25) else size for size in new]
    yield case(indices, old, const(new, "int64"))
    if g.flip(0.3):
        yield case(indices, old, longs(g.choice([7, -1], [-2, 1], [0, -1], [2**40, 2**40])))
        yield case(longs([[2**30, 5]]), longs([2**31, 2**31]), longs([-1, 8]))


@cases("SparseReorder", dtypes=ALL)
def reorder(g):
    yield case(*sparse(g, dense_shape(g), ordered=g.flip(0.2)))


@cases("SparseConcat", dtypes=ALL)
def concat(g):
    shape, parts = dense_shape(g), []
    axis = g.axis(shape)
    for _ in range(g.int(2, 4)):
        shape[g.axis(shape) if g.flip(0.05) else axis] = g.int(1, 4)
        parts.append(sparse(g, shape))
    yield case(*zip(*parts, strict=True), concat_dim=axis)


@cases("SparseSlice", dtypes=ALL)
def slices(g):
    shape = dense_shape(g)
    start, size = g.ints(len(shape), 0, 2), g.ints(len(shape) + g.flip(0.1), 0, 6)
    yield case(*sparse(g, shape, ordered=g.flip()), longs(start), longs(size))


@cases("SparseSplit", dtypes=ALL)
def split(g):
    shape = dense_shape(g)
    yield case(longs(g.axis(shape)), *sparse(g, shape), num_split=g.int(1, 3))


@cases("SparseTensorDenseMatMul", dtypes=NUMBERS)
def product(g):
    rows, inner, columns = g.shape(rank=3)
    adjoint_a, adjoint_b = g.flip(), g.flip()
    a = [inner, rows] if adjoint_a else [rows, inner]
    inner += g.flip(0.1)
    b = g.small([columns, inner] if adjoint_b else [inner, columns])
    indices, values, shape = sparse(g, a, ordered=False, values=g.small)
    indices = array(indices + 3 * g.flip(0.1), g.index_dtype())
    yield case(indices, values, shape, b, adjoint_a=adjoint_a, adjoint_b=adjoint_b)


@cases("SparseTensorDenseAdd", dtypes=NUMBERS)
def add(g):
    shape, dtype = dense_shape(g), g.index_dtype()
    indices, values, _ = sparse(g, shape, ordered=False, values=g.small)
    dense = g.small([size + g.flip(0.05) for size in shape])
    yield case(array(indices + g.flip(0.1), dtype), values, const(shape, dtype), dense)


@cases("SparseReduceSum", "SparseReduceSumSparse", dtypes=NUMBERS)
@cases("SparseReduceMax", "SparseReduceMaxSparse", dtypes=REALS)
def reduce(g):
    shape = dense_shape(g)
    axes = [len(shape)] if g.flip(0.1) else g.choice(g.axis(shape), g.axes(shape), g.axes(shape))
    yield case(*sparse(g, shape, g.flip(), g.small), const(axes), keep_dims=g.flip())


@cases("SparseCross", "SparseCrossV2", "SparseCrossHashed")
def cross(g):
    def values(shape):
        return g.tensor(shape, g.choice("int64", "string"))

    rows = g.int(1, 3)
    columns = [sparse(g, [rows, 3], values=values) for _ in range(g.int(0, 2))]
    dense = [values([rows + g.flip(0.05), g.int(1, 2)]) for _ in range(g.int(not columns, 2))]
    inputs = [*([column[part] for column in columns] for part in range(3)), dense]
    buckets, hashed = g.choice(0, 1000), g.flip()
    if g.op == "SparseCrossV2":
        yield case(*inputs, g.tensor([], "string"))
    elif g.op == "SparseCrossHashed":
        # TensorFlow crashes on a strong hash of dense integers.
        strong = g.flip() and all(column.dtype == object for column in dense)
        yield case(*inputs, longs(buckets), np.bool_(strong), g.tensor([2], "int64"))
    else:
        dtype = "int64" if hashed else "string"
        all_strings = all(column.dtype == object for column in inputs[1] + dense)
        attrs = {"hashed_output": hashed, "num_buckets": buckets, "hash_key": g.int(0, 2**40)}
        yield case(
            *inputs, out_type=dtype, internal_type="string" if all_strings else "int64", **attrs
        )


@cases("SparseAdd", dtypes=NUMBERS)
@cases("SparseSparseMaximum", "SparseSparseMinimum", dtypes=REALS)
def join(g):
    shape = dense_shape(g)
    other = [size + g.flip(0.05) for size in shape]
    operands = [*sparse(g, shape, values=g.small), *sparse(g, other, values=g.small)]
    if g.op == "SparseAdd":
        operands.append(np.real(array(g.int(0, 3), g.dtype)))
    yield case(*operands)


@cases("SparseDenseCwiseAdd", "SparseDenseCwiseMul", "SparseDenseCwiseDiv", dtypes=REALS)
def with_dense(g):
    shape = dense_shape(g)
    own = [g.choice(1, size, size) for size in shape][g.int(0, len(shape)) :]
    dense = g.small([2, *shape] if g.flip(0.1) else own, low=1)
    yield case(*sparse(g, shape, g.flip(), g.small), dense)


@cases("SparseSoftmax", dtypes=["float16", "float32", "float64"])
def softmax(g):
    yield case(*sparse(g, dense_shape(g), g.flip(), g.finite), tol=2e-3)


def weights(g, shape):
    return g.small(g.choice(shape, [0]))


def splits_and_count(g, rows):
    splits = longs(np.cumsum([0, *g.ints(rows, 0, 3)]))
    return splits, int(splits[-1])


@cases("SparseBincount", "RaggedBincount", dtypes=["int32", "int64", "float32", "float64"])
def bincount(g):
    dtype = g.index_dtype()
    if g.op == "RaggedBincount":
        splits, count = splits_and_count(g, g.int(1, 4))
        operands = [splits, g.indices([count], 6, dtype)]
    else:
        shape = g.shape(min_rank=1, max_rank=2, empty=False, long=False)
        operands = sparse(g, shape, values=lambda size: g.indices(size, 6, dtype))
    size = const(g.int(1, 7), dtype)
    yield case(*operands, size, weights(g, operands[1].shape), binary_output=g.flip())


@cases(
    "DenseCountSparseOutput",
    "SparseCountSparseOutput",
    "RaggedCountSparseOutput",
    dtypes=["int32", "int64", "float32", "float64"],
)
def count_sparsely(g):
    shape = g.shape(min_rank=1, max_rank=2, empty=False, long=False)
    if g.op.startswith("Dense"):
        operands = [values := g.indices(shape, 6)]
    elif g.op.startswith("Sparse"):
        operands = sparse(g, shape, values=lambda size: g.indices(size, 6))
        values = operands[1]
    else:
        splits, count = splits_and_count(g, g.int(1, 4))
        operands = [splits, values := g.indices([count], 6)]
    lengths = {"minlength": g.choice(-1, 2, 9), "maxlength": g.choice(-1, -1, 4)}
    yield case(*operands, weights(g, values.shape), binary_output=g.flip(), **lengths)


@cases(
    "DenseToDenseSetOperation",
    "DenseToSparseSetOperation",
    "SparseToSparseSetOperation",
    "SetSize",
    dtypes=["int8", "uint16", "int32", "int64", "string"],
)
def sets(g):
    def values(shape):
        words = np.array([b"", b"a", b"b", b"\xff"], object)
        return words[g.indices(shape, 4)] if g.dtype == "string" else g.small(shape, low=0)

    def operand(form):
        shape = [*groups, g.int(1, 4)]
        return [values(shape)] if form == "Dense" else sparse(g, shape, values=values)

    groups = g.shape(min_rank=1, max_rank=2, empty=False, long=False)
    if g.op == "SetSize":
        yield case(*operand("Sparse"))
    else:
        first, second = map(operand, g.op.removesuffix("SetOperation").split("To"))
        yield case(*first, *second, set_operation=g.choice("a-b", "b-a", "intersection", "union"))


@cases("RaggedCross")
def ragged_cross(g):
    def values(shape):
        return g.tensor(shape, g.choice("int64", "string"))

    rows, hashed = g.int(1, 3), g.flip()
    order = "".join(g.choice("R", "R", "S", "D") for _ in range(g.int(1, 3)))
    splits = [splits_and_count(g, rows) for _ in range(order.count("R"))]
    columns = [sparse(g, [rows, 3], values=values) for _ in range(order.count("S"))]
    yield case(
        [values([count]) for _, count in splits],
        [own for own, _ in splits],
        *([column[part] for column in columns] for part in range(3)),
        [values([rows, g.int(1, 2)]) for _ in range(order.count("D"))],
        input_order=order,
        hashed_output=hashed,
        num_buckets=g.choice(0, 1000),
        hash_key=g.int(0, 2**40),
        out_values_type="int64" if hashed else "string",
        out_row_splits_type="int64",
    )
