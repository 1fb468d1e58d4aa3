"""The array ops that gradients, indices, segments, diagonals and sorting need."""

import numpy as np

from tests.differential.api import ALL, FLOATS, NUMBERS, REALS, array, case, cases, const, raw, tf

SUMMED = [*NUMBERS, "bool"]


@cases("BroadcastGradientArgs", dtypes=["int32", "int64"])
def broadcast_gradient_args(g):
    x, y = g.broadcast_shapes(2)
    yield case(const(x, g.dtype), const(y, g.dtype))
    yield case(array(x, g.dtype), array(x, g.dtype))
    yield case(array(g.shape(), g.dtype), array(g.shape(), g.dtype))


@cases("ConcatOffset", dtypes=["int32", "int64"])
def concat_offset(g):
    shape = g.shape(min_rank=1)
    axis = g.axis(shape)
    shapes = [array(shape, g.dtype) for _ in range(g.int(2, 4))]
    for sizes in shapes:
        sizes[axis] = g.int(0, 5)
    yield case(const(axis), [const(sizes) for sizes in shapes])
    yield case(g.int(-5, 5), shapes)


def strided_slice(g, shape):
    """Begin, end and strides, their masks, and the shape of the slice."""
    rows, index = [], []
    masks = dict.fromkeys(["begin_mask", "end_mask", "new_axis_mask", "shrink_axis_mask"], 0)
    for size in shape[: g.int(0, len(shape))]:
        if g.flip(0.2):
            masks["new_axis_mask"] |= 1 << len(rows)
            rows.append((0, 0, 1))
            index.append(None)
        if size and g.flip(0.2):
            masks["shrink_axis_mask"] |= 1 << len(rows)
            index.append(g.int(0, size - 1))
            rows.append((index[-1], index[-1] + 1, 1))
            continue
        begin, end = (None if g.flip(0.6) else g.int(-size, size) for _ in range(2))
        masks["begin_mask"] |= (begin is None) << len(rows)
        masks["end_mask"] |= (end is None) << len(rows)
        rows.append((begin or 0, end or 0, g.choice(1, 1, 2, -1, -2)))
        index.append(slice(begin, end, rows[-1][2]))
    bounds = [const([row[i] for row in rows]) for i in range(3)]
    return bounds, masks, list(np.empty(shape)[tuple(index)].shape)


@cases("StridedSliceGrad", dtypes=ALL)
def strided_slice_grad(g):
    shape = g.shape(min_rank=1)
    bounds, masks, sliced = strided_slice(g, shape)
    yield case(const(shape), *bounds, g.tensor(sliced), **masks)
    if g.flip(0.2):
        yield case(const(shape), *bounds, g.tensor([*sliced, 2]), **masks)


@cases("TensorStridedSliceUpdate", dtypes=ALL)
def strided_slice_update(g):
    shape = g.shape(min_rank=1)
    bounds, masks, sliced = strided_slice(g, shape)
    if g.flip():
        sliced = [1 if g.flip(0.3) else size for size in sliced[g.int(0, len(sliced)) :]]
    yield case(g.tensor(shape), *bounds, g.tensor(sliced), **masks)


@cases("DynamicStitch", "ParallelDynamicStitch", dtypes=ALL)
def stitch(g):
    order = array(g.permutation(g.int(1, 6) * 2), "int32")
    cut = g.int(0, len(order) // 2) * 2
    indices = [order[:cut].reshape(-1, 2), order[cut:]]
    if g.op == "DynamicStitch":
        indices.append(order[0])
    row = g.shape(max_rank=2)
    yield case([const(i) for i in indices], [g.tensor([*i.shape, *row]) for i in indices])
    if g.flip(0.2):
        yield case([order], [g.tensor([len(order) + 1])])


@cases(*(f"UnsortedSegment{fold}" for fold in ["Sum", "Prod", "Max", "Min"]), dtypes=NUMBERS)
def unsorted_segments(g):
    ids, segments = g.shape(max_rank=2, long=False), g.int(1, 7)
    data = g.small(ids + g.shape(max_rank=2), low=-2, high=2)
    yield case(data, g.indices(ids, segments + 1) - 1, const(segments, g.index_dtype()))
    if g.flip(0.2):
        yield case(g.small([2]), array([0, 2], "int32"), const(g.choice(2, -1)))


@cases("SegmentSum", "SegmentMean", "SegmentProd", "SegmentMax", "SegmentMin", dtypes=NUMBERS)
def sorted_segments(g):
    count = g.int(0, 8)
    data = g.small([count, *g.shape(max_rank=2)], low=-2, high=2)
    yield case(data, np.sort(g.indices([count], 6)))
    if g.flip(0.2):
        yield case(g.small([3]), array(g.choice([0, 2, 1], [-1, 0, 0], [0, 1]), "int32"))


@cases(*(f"Segment{fold}V2" for fold in ["Sum", "Prod", "Max", "Min"]), dtypes=REALS)
def counted_segments(g):
    count, segments = g.int(0, 8), g.int(1, 7)
    data = g.small([count, *g.shape(max_rank=2)], low=-2, high=2)

    def unsorted(data, ids, segments):
        fold = getattr(raw, "Unsorted" + g.op.removesuffix("V2"))
        return fold(data=data, segment_ids=ids, num_segments=segments)

    ids = np.sort(g.indices([count], segments + g.flip(0.1)))
    yield case(data, ids, const(segments, g.index_dtype()), reference=unsorted)


SPARSE_FOLDS = [f"SparseSegment{fold}" for fold in ["Sum", "Mean", "SqrtN"]]


@cases(
    *(op + form for op in SPARSE_FOLDS for form in ["", "WithNumSegments", "Grad", "GradV2"]),
    dtypes=REALS,
)
def sparse_segments(g):
    is_gradient = "Grad" in g.op  # With no indices, TensorFlow leaves that unwritten.
    rows, segments, count = g.int(1, 5), g.int(1, 5), g.int(int(is_gradient), 7)
    indices = g.indices([count], rows + g.flip(0.1))
    ids = np.sort(g.indices([count + g.flip(0.05)], segments + g.flip(0.1)))
    data = g.small([segments if is_gradient else rows, *g.shape(max_rank=2, empty=False)])
    first_size = [] if g.op in SPARSE_FOLDS else [const(rows if is_gradient else segments)]
    yield case(data, indices, ids, *first_size, tol=1e-14)


@cases("DynamicPartition", dtypes=ALL)
def partition(g):
    ids, parts = g.shape(max_rank=2), g.int(1, 4)
    data = g.tensor(ids + g.shape(max_rank=2, empty=False))
    yield case(data, g.indices(ids, parts + g.flip(0.1), "int32"), num_partitions=parts)


@cases("ConjugateTranspose", dtypes=ALL)
def conjugate_transpose(g):
    shape = g.shape(min_rank=2)
    yield case(g.tensor(shape), const(g.permutation(len(shape)), g.index_dtype()))


@cases("EuclideanNorm", dtypes=NUMBERS)
def euclidean_norm(g):
    shape = g.shape(max_rank=3, max_size=3, long=g.dtype == "float32")
    yield case(g.small(shape, low=-2, high=2), const(g.axes(shape)), keep_dims=g.flip())


def index_tuples(g, shape, outside=False):
    """Indices into `shape`, and the shape of the slices that they name."""
    batch, parts = g.shape(min_rank=1, max_rank=2, long=False), g.int(1, len(shape))
    dtype = g.index_dtype()
    columns = [g.indices(batch, size + outside, dtype) for size in shape[:parts]]
    return np.stack(columns, -1), batch + shape[parts:]


@cases("GatherNd", dtypes=ALL)
def gather_nd(g):
    shape = g.shape(min_rank=1)
    indices, _ = index_tuples(g, shape, g.flip(0.3))
    yield case(g.tensor(shape), indices, bad_indices_policy=g.choice("", "IGNORE"))
    if g.flip(0.3):
        yield case(g.tensor(shape), g.indices([g.choice(0, 1, 5)], 1))


@cases("ScatterNd", dtypes=SUMMED)
def scatter_nd(g):
    shape = g.shape(min_rank=1)
    indices, updates = index_tuples(g, shape, g.flip(0.3))
    whole = const(shape, indices.dtype.name)
    yield case(indices, g.small(updates), whole, bad_indices_policy=g.choice("", "IGNORE"))


@cases(*(f"TensorScatter{op}" for op in ["Update", "Add", "Sub", "Min", "Max"]), dtypes=ALL)
@cases("ScatterNdNonAliasingAdd", dtypes=SUMMED)
def tensor_scatter(g):
    shape = g.shape(min_rank=1)
    indices, updates = index_tuples(g, shape, g.flip(0.2))
    yield case(g.small(shape), indices, g.small(updates + [2] * g.flip(0.1)))


@cases("InplaceUpdate", dtypes=ALL)
@cases("InplaceAdd", "InplaceSub", dtypes=NUMBERS)
def inplace(g):
    shape, count = g.shape(min_rank=1), g.int(0, 4)

    def on_a_copy(x, i, v):  # TensorFlow would write to the array that is fed.
        return getattr(raw, g.op)(x=raw.DeepCopy(x=x), i=i, v=v)

    rows = g.small([count + g.flip(0.1), *shape[1:]])
    yield case(g.small(shape), g.small([count], "int32", -7, 7), rows, reference=on_a_copy)


@cases("SparseToDense", dtypes=ALL)
def sparse_to_dense(g):
    shape, dtype = g.shape(min_rank=1, max_rank=3, empty=False), g.index_dtype()
    indices = array(np.argwhere(g.small(shape, "bool")), dtype)
    if g.flip(0.3):
        indices = g.choice(indices[::-1], indices + 1)
    values = g.tensor(g.choice([], [len(indices)]))
    yield case(indices, const(shape, dtype), values, g.tensor([]), validate_indices=g.flip())


@cases("Bincount", dtypes=NUMBERS)
def bincount(g):
    shape = g.shape(max_rank=2, long=False)
    values = g.indices(shape, 8, "int32") - np.int32(g.flip(0.1))
    yield case(values, const(g.int(1, 9)), g.small(g.choice(shape, [0])))


@cases("DenseBincount", dtypes=REALS)
def dense_bincount(g):
    shape, dtype = g.shape(min_rank=1, max_rank=2, long=False), g.index_dtype()
    values = g.small(shape, dtype, -g.flip(0.1), 7)
    weights = g.small(g.choice(shape, shape, [0], [9]))
    yield case(values, const(g.int(1, 9), dtype), weights, binary_output=g.flip(0.3))


@cases("HistogramFixedWidth", dtypes=REALS)
def histogram(g):
    values = g.choice(g.finite(low=-9, high=9), g.small(low=-9, high=9), g.tensor())
    limits = array([g.int(0, 2), g.int(2, 8)], g.dtype)
    yield case(values, limits, const(g.int(0, 9)), dtype=g.index_dtype())


@cases("Bucketize", dtypes=REALS)
def bucketize(g):
    boundaries = [x / 2 for x in g.ints(g.int(0, 6), -5, 5)]
    values = g.choice(g.small, g.tensor)()
    yield case(values, boundaries=sorted(boundaries) if g.flip(0.9) else boundaries)


@cases("UnravelIndex", dtypes=["int32", "int64"])
def unravel_index(g):
    dims = g.shape(min_rank=1)
    indices = g.small(
        g.shape(max_rank=1), low=-g.flip(0.2), high=np.prod(dims) - g.flip(0.8) * all(dims)
    )
    yield case(indices, array(dims, g.dtype))


@cases("Cross", dtypes=REALS)
def cross(g):
    shape = [*g.shape(max_rank=2), 3 + g.flip(0.1)]
    yield case(g.small(shape), g.small(shape + [1] * g.flip(0.1)))


@cases("ReverseSequence", dtypes=ALL)
def reverse_sequence(g):
    shape = g.shape(min_rank=2, empty=False)
    batch, steps = g.permutation(len(shape))[:2]
    lengths = g.indices([shape[batch]], shape[steps] + 1 + g.flip(0.1))
    yield case(g.tensor(shape), lengths, batch_dim=batch, seq_dim=steps)


@cases("Reverse", dtypes=ALL)
def reverse(g):
    shape = g.shape()
    yield case(g.tensor(shape), g.small([len(shape) + g.flip(0.1)], "bool"))


@cases("Roll", dtypes=ALL)
def roll(g):
    shape, count = g.shape(min_rank=1, empty=False), g.choice([], [1], [3])
    axes = g.small(count, "int32", -len(shape), len(shape) - g.flip(0.9))
    yield case(g.tensor(shape), g.small(count, g.index_dtype(), -9, 9), const(axes))


@cases("MirrorPadGrad", dtypes=NUMBERS)
def mirror_pad_grad(g):
    shape, mode = g.shape(min_rank=1, empty=False), g.choice("REFLECT", "SYMMETRIC")
    margins = [g.ints(2, 0, min(size - (mode == "REFLECT" and g.flip(0.9)), 3)) for size in shape]
    padded = [size + sum(pair) for size, pair in zip(shape, margins, strict=True)]
    yield case(g.small(padded), const(margins, g.index_dtype()), mode=mode)


@cases("SpaceToBatch", "BatchToSpace", dtypes=REALS)
def square_blocks(g):
    block, margins = g.int(2, 3), [g.ints(2, 0, 1), g.ints(2, 0, 1)]
    batch, height, width, depth = g.ints(4, 1, 3)
    if g.op == "SpaceToBatch":
        height, width = height * block - sum(margins[0]), width * block - sum(margins[1])
    else:
        batch *= block * block
    shape = [batch + g.flip(0.1), height + g.flip(0.1), width, depth]
    yield case(g.tensor(shape), const(margins), block_size=block)


@cases("LinSpace", dtypes=FLOATS)
def lin_space(g):
    # The error is absolute: TensorFlow can add a multiple of the step without rounding it.
    yield case(g.finite([]), g.finite([]), const(g.int(0, 20), g.index_dtype()), tol=1e-14)


@cases("Diag", "DiagPart", dtypes=NUMBERS)
def diag(g):
    shape = g.shape(min_rank=1, max_rank=2, long=False)
    yield case(g.tensor(shape if g.op == "Diag" or g.flip(0.1) else shape * 2))


def band(g):
    """The shape of some matrices, that of a band of them, and the inputs and attrs that name it."""
    batch, rows, columns = g.shape(max_rank=2, long=False), g.int(1, 5), g.int(1, 5)
    if not g.op.endswith(("V2", "V3")):
        return [*batch, rows, columns], [*batch, min(rows, columns)], [], {}
    lower, upper = sorted(g.ints(2, 1 - rows, columns - 1))
    length = min(rows + min(upper, 0), columns - max(lower, 0))
    packed = [*batch, length] if lower == upper else [*batch, upper - lower + 1, length]
    k = const(lower if lower == upper and g.flip() else [lower, upper + g.flip(0.1)])
    align = "_".join(g.choice("LEFT", "RIGHT") for _ in range(2))
    return [*batch, rows, columns], packed, [k], {"align": align} if "V3" in g.op else {}


@cases("MatrixDiag", "MatrixDiagV2", "MatrixDiagV3", dtypes=ALL)
def matrix_diag(g):
    shape, packed, k, attrs = band(g)
    sizes = [const(g.choice(size, size, -1)) for size in shape[-2:]]
    yield case(g.tensor(packed), *([*k, *sizes, g.tensor([])] if k else []), **attrs)


@cases("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3", dtypes=ALL)
def matrix_diag_part(g):
    shape, _, k, attrs = band(g)
    yield case(g.tensor(shape), *([*k, g.tensor([])] if k else []), **attrs)


@cases("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3", dtypes=ALL)
def matrix_set_diag(g):
    shape, packed, k, attrs = band(g)
    yield case(g.tensor(shape), g.tensor(packed), *k, **attrs)


@cases("MatrixBandPart", dtypes=ALL)
def band_part(g):
    shape, dtype = g.shape(min_rank=2, empty=False), g.index_dtype()
    yield case(g.tensor(shape), g.small([], dtype, -1, 3), g.small([], dtype, -1, 3))


@cases("Cumsum", "Cumprod", dtypes=NUMBERS)
def scans(g):
    shape = g.shape(min_rank=1, long=g.op == "Cumsum")
    axis = const(g.axis(shape) + g.flip(0.1), g.index_dtype())
    yield case(g.small(shape), axis, exclusive=g.flip(), reverse=g.flip())


@cases("CumulativeLogsumexp", dtypes=FLOATS)
def log_scan(g):
    shape = g.shape(min_rank=1, long=g.dtype in FLOATS[:2])
    x = g.finite(shape, low=-9, high=9)
    if x.size and g.flip(0.3):
        x.flat[g.int(0, x.size - 1)] = g.choice(-np.inf, 900)
    tol = {"float16": 4e-3, "bfloat16": 3e-2}.get(g.dtype, 1e-14)
    axis = const(g.axis(shape) + g.flip(0.1), g.index_dtype())
    yield case(x, axis, exclusive=g.flip(), reverse=g.flip(), tol=tol)


def without_nan(values):
    return np.where(values != values, np.zeros_like(values), values)


@cases("TopKV2", dtypes=REALS)
def top_k(g):
    shape = g.shape(min_rank=1, max_rank=3)
    values, k = without_nan(g.choice(g.small, g.tensor)(shape)), g.int(0, shape[-1] + 1)
    yield case(values, const(k), index_type=g.choice("int16", "int32", "int64"))


@cases("TopK", dtypes=REALS)
def top_k_by_attr(g):
    shape = g.shape(min_rank=1, max_rank=3)
    k = g.int(0, shape[-1] + 1)
    yield case(g.small(shape), k=k, reference=lambda x: list(raw.TopKV2(input=x, k=k)))


@cases("ApproxTopK", dtypes=["float16", "bfloat16", "float32"])
def approx_top_k(g):
    shape = g.shape(min_rank=1, max_rank=3, empty=False, long=False)
    axis, aggregates = g.axis(shape), g.flip(0.6)
    if g.dtype == "float32" and not aggregates:
        shape[axis] = g.int(100, 5000)
    values = array(np.argsort(g.rng.random(shape), axis), g.dtype)  # Ties come in any order.
    attrs = {"k": g.int(1, min(shape[axis], 20)), "reduction_dimension": axis, "is_max_k": g.flip()}
    attrs |= {"aggregate_to_topk": aggregates, "recall_target": g.choice(0.5, 0.95)}

    def compiled(x):  # Only XLA has a kernel.
        top = tf.function(lambda x: list(raw.ApproxTopK(input=x, **attrs)), jit_compile=True)
        return top(tf.ensure_shape(x, shape))

    yield case(values, reference=compiled, tol=0, **attrs)


@cases("NthElement", dtypes=REALS)
def nth_element(g):
    shape = g.shape(min_rank=1, max_rank=3)
    values = without_nan(g.choice(g.small, g.tensor)(shape))
    yield case(values, const(g.int(-g.flip(0.1), shape[-1])), reverse=g.flip())


@cases("InTopK", "InTopKV2", dtypes=["int32", "int64"])
def in_top_k(g):
    rows, classes, k = g.int(0, 9), g.int(1, 6), g.int(0, 4)
    predictions = g.choice(g.small, g.tensor)([rows, classes], "float32")
    targets = g.small([rows + g.flip(0.1)], low=-1, high=classes)
    if g.op == "InTopK":
        yield case(predictions, targets, k=k)
    else:
        yield case(predictions, targets, array(k, g.dtype))


@cases("UpperBound", "LowerBound", dtypes=REALS)
def bounds(g):
    rows = g.int(1, 3)
    ordered = array(np.sort(g.small([rows, g.int(0, 9)]).astype("float64")), g.dtype)
    values = g.choice(g.small, g.tensor)([rows + g.flip(0.1), g.int(0, 9)])
    yield case(ordered, values, out_type=g.index_dtype())


@cases("Where", dtypes=SUMMED)
def where(g):
    yield case(g.choice(g.small, g.tensor)(g.shape(min_rank=1)))


@cases("Unique", "UniqueWithCounts", dtypes=ALL)
def unique(g):
    shape = [g.int(0, 40)] + [2] * g.flip(0.1)
    yield case(g.choice(g.small, g.tensor)(shape), out_idx=g.index_dtype())


@cases("UniqueV2", "UniqueWithCountsV2", dtypes=ALL)
def unique_slices(g):
    shape = g.shape(min_rank=1, max_rank=3, max_size=3)
    axis = const([g.axis(shape)] if g.flip(0.8) else [], g.index_dtype())
    yield case(g.small(shape, low=0, high=1), axis, out_idx=g.index_dtype())


@cases("ListDiff", dtypes=ALL)
def list_diff(g):
    yield case(g.small([g.int(0, 12)]), g.small([g.int(0, 4)]), out_idx=g.index_dtype())
