"""Ops on ragged tensors."""

import numpy as np

from tests.differential.api import ALL, NUMBERS, array, case, cases, const, graph, tf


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


def ragged(g, levels):
    """Nested row splits of one dtype, and the values."""
    count, dtype, splits = g.int(0, 4), g.index_dtype(), []
    for _ in range(levels):
        splits.append(array(np.cumsum([0, *g.ints(count, 0, 3)]), dtype))
        count = int(splits[-1][-1])
    return splits, g.tensor([count, *g.shape(max_rank=2, max_size=3, long=False)])


@cases("RaggedTensorToTensor", dtypes=ALL)
def to_tensor(g):
    splits, values = ragged(g, g.int(1, 3))
    item, types, partitions = values.shape[1:], [], []
    for level in splits:
        by_ids = g.flip(0.4)
        if by_ids and not types:
            types.append("FIRST_DIM_SIZE")
            partitions.append(array(len(level) - 1, level.dtype))
        types.append("VALUE_ROWIDS" if by_ids else "ROW_SPLITS")
        ids = np.repeat(np.arange(len(level) - 1, dtype=level.dtype), np.diff(level))
        partitions.append(ids if by_ids else level)
    sizes = [g.choice(-1, g.int(0, 4)) for _ in range(len(splits) + 1)]
    sizes += [g.choice(-1, size) for size in item]
    shape = const(g.choice(-1, sizes, sizes), g.index_dtype())
    fill = g.tensor(g.choice([], [g.choice(1, size) for size in item]))
    yield case(shape, values, fill, partitions, row_partition_types=types)
    if g.flip(0.3):
        shape, fill = g.choice((const([*sizes, 1]), fill), (shape, g.tensor([7, *item])))
        yield case(shape, values, fill, partitions, row_partition_types=types)


@cases("RaggedTensorToSparse", dtypes=ALL)
def to_sparse(g):
    yield case(*ragged(g, g.int(1, 3)))
    if g.flip(0.3):
        yield case([array(g.choice([], [1, 3], [0, 2], [0, 4]), "int64")], g.tensor([3]))


@cases("RaggedGather", dtypes=ALL)
def gather(g):
    splits, values = ragged(g, g.int(1, 3))
    shape = g.shape(min_rank=int(len(splits) == 1), max_rank=3, max_size=3, long=False)
    indices = g.indices(shape, len(splits[0]) - 1 + g.flip(0.1))
    yield case(splits, values, indices, OUTPUT_RAGGED_RANK=len(splits) + len(shape) - 1)
    if g.flip(0.2):
        splits = [array(g.choice([-1, 3], [0, 2, 1], [0, 4]), "int64")]
        yield case(splits, g.tensor([3]), array([0], "int32"), OUTPUT_RAGGED_RANK=1)


@cases("RaggedFillEmptyRows", dtypes=ALL)
def fill_empty_rows(g):
    rows, count = g.int(1, 6), g.int(0, 6)
    ids = np.sort(g.indices([count], rows + g.flip(0.1), "int64"))
    yield case(ids, g.tensor([count]), const(rows, "int64"), g.tensor([]))


@cases("RaggedFillEmptyRowsGrad", "SparseFillEmptyRowsGrad", dtypes=NUMBERS)
def fill_empty_rows_gradient(g):
    count = g.int(1, 8)
    places = g.permutation(count + g.flip(0.1))[: g.int(0, count)]
    yield case(array(places, "int64"), g.small([count]))


@cases("RaggedTensorToVariant", dtypes=["float32", "int64", "string"])
def variants(g):
    splits, values = ragged(g, g.int(1, 3))
    batched = g.flip()

    def build(feed):
        fed = tf.RaggedTensor.from_nested_row_splits(
            feed(values), [*map(feed, splits)], validate=False
        )
        back = tf.RaggedTensor._from_variant(
            fed._to_variant(batched), g.dtype, len(splits), row_splits_dtype=fed.row_splits.dtype
        )
        twice = tf.map_fn(lambda row: tf.concat([row, row], 0), fed)
        return [[each.flat_values, *each.nested_row_splits] for each in (back, twice)]

    yield graph(build, "RaggedTensorFromVariant")
