"""Ops that describe, make, move or pick elements and do no arithmetic on them."""

import math

import numpy as np

from tests.differential.api import ALL, FLOATS, NUMBERS, array, case, cases, const, tf


def index(g, values):
    return const(values, g.index_dtype())


def moved(*inputs, **attrs):
    return case(*inputs, tol=0, **attrs)


def spoiled(g, values):
    """At times with one element off, which tends to make the arguments invalid."""
    values = list(values)
    if values and g.flip(0.15):
        values[g.axis(values)] += g.choice(-7, -1, 1, 7)
    return values


@cases("Shape", "Size", "ShapeN", "Rank", dtypes=ALL)
def shapes(g):
    attrs = {} if g.op == "Rank" else {"out_type": g.index_dtype()}
    yield case([g.tensor(), g.tensor()] if g.op == "ShapeN" else g.tensor(), **attrs)


@cases("BroadcastArgs", "BroadcastGradientArgs", dtypes=["int32", "int64"])
def broadcast_args(g):
    x, y = g.broadcast_shapes(2) if g.flip(0.85) else ([2, 3], [4])
    yield case(const(x, g.dtype), const(y, g.dtype))


@cases("ConcatOffset", dtypes=["int32", "int64"])
def concat_offset(g):
    axis, shapes = joinable_shapes(g)
    yield case(const(axis), [const(shape, g.dtype) for shape in shapes])


@cases("InvertPermutation", dtypes=["int32", "int64"])
def invert_permutation(g):
    yield case(array(spoiled(g, g.permutation(g.int(0, 6))), g.dtype))


@cases("Reshape", dtypes=ALL)
def reshape(g):
    shape = g.shape()
    sizes = [shape[i] for i in g.permutation(len(shape))]
    sizes = g.choice(sizes, [*sizes, 1], [math.prod(sizes[:2]), *sizes[2:]])
    if sizes and g.flip(0.4):
        sizes[g.axis(sizes)] = -1
    yield moved(g.tensor(shape), index(g, spoiled(g, sizes)))


@cases("ExpandDims", dtypes=ALL)
def expand_dims(g):
    shape = g.shape()
    yield moved(g.tensor(shape), index(g, g.int(-len(shape) - 2, len(shape))))


@cases("Squeeze", dtypes=ALL)
def squeeze(g):
    shape = g.shape(max_size=2)
    axes = [axis for axis in g.axes(shape) if shape[axis] == 1 or g.flip(0.1)]
    yield moved(g.tensor(shape), squeeze_dims=axes)


@cases("EnsureShape", dtypes=ALL)
def ensure_shape(g):
    shape = g.shape()
    declared = [g.choice(None, size, size, size + g.flip(0.3)) for size in shape]
    yield moved(g.tensor(shape), shape=g.choice(declared, declared, None, [*declared, 1]))


@cases("Bitcast", dtypes=NUMBERS)
def bitcast(g):
    target = g.choice("int8", "uint16", "int32", "uint64", "float32", "complex128")
    ratio = array(0, target).itemsize // array(0, g.dtype).itemsize
    last = [ratio + g.flip(0.1)] if ratio > 1 else []
    yield moved(g.tensor(g.shape() + last), type=target)


@cases("Fill", dtypes=ALL)
def fill(g):
    yield moved(index(g, spoiled(g, g.shape())), g.tensor([] if g.flip(0.9) else [2]))


@cases("Empty", dtypes=ALL)
def empty(g):
    yield moved(const(spoiled(g, g.shape())), dtype=g.dtype, init=True)


@cases("ZerosLike", "OnesLike", "DeepCopy", "GuaranteeConst", dtypes=ALL)
def fill_like(g):
    yield moved(g.tensor())


@cases("Range", dtypes=[*FLOATS, "int32", "int64"])
def range_(g):
    start, limit = g.small([], low=-9, high=9), g.small([], low=-9, high=9)
    steps = (1, 2, 3, 0, -1) if g.dtype not in FLOATS else (1, 0.25, 2.5, 0, -1)
    delta = array(g.choice(*steps) * (1 if limit >= start else -1), g.dtype)
    yield case(const(start), const(limit), const(delta))


@cases("OneHot", dtypes=ALL)
def one_hot(g):
    shape, depth = g.shape(max_rank=3), g.int(0, 5) if g.flip(0.9) else -1
    indices = g.small(shape, g.choice("int32", "int64", "uint8", "int8"), -1, 6)
    yield moved(indices, const(depth), g.tensor([]), g.tensor([]), axis=g.int(-1, len(shape)))


@cases("Transpose", "ConjugateTranspose", dtypes=ALL)
def transpose(g):
    shape = g.shape(max_rank=6, max_size=4)
    order = g.permutation(len(shape))
    if len(shape) > 1 and g.flip(0.15):
        order = g.choice(order[1:], [order[1], *order[1:]], [9, *order[1:]])
    yield case(g.tensor(shape), index(g, order))


@cases("ReverseV2", dtypes=ALL)
def reverse(g):
    shape = g.shape(min_rank=1)
    yield moved(g.tensor(shape), index(g, spoiled(g, g.axes(shape))))


@cases("Tile", dtypes=ALL)
def tile(g):
    shape = g.shape(max_size=3)
    multiples = [g.choice(1, 1, 2, 2, 3, 0) for _ in shape]
    yield moved(g.tensor(shape), index(g, spoiled(g, multiples)))


@cases("TileGrad", dtypes=["float32", "float64", "int32", "int64", "complex64"])
def tile_grad(g):
    shape = g.shape(max_rank=3, max_size=3)
    multiples = g.ints(len(shape), 1, 3)
    split = [size for pair in zip(multiples, shape, strict=True) for size in pair]

    def summed(x, _):
        return tf.reduce_sum(tf.reshape(x, split), list(range(0, len(split), 2)))

    tiled = [size * count for size, count in zip(shape, multiples, strict=True)]
    yield case(g.small(tiled), const(multiples), reference=summed)


@cases("BroadcastTo", dtypes=ALL)
def broadcast_to(g):
    x, y = g.broadcast_shapes(2)
    yield moved(g.tensor(x), index(g, np.broadcast_shapes(x, y) if g.flip(0.8) else y))


@cases("Pad", "PadV2", dtypes=ALL)
def pad(g):
    shape = g.shape()
    paddings = np.reshape(spoiled(g, g.ints(2 * len(shape), 0, 2)), [-1, 2])
    value = [g.tensor([])] if g.op == "PadV2" else []
    yield moved(g.tensor(shape), index(g, paddings), *value)


@cases("MirrorPad", dtypes=ALL)
def mirror_pad(g):
    shape, mode = g.shape(empty=False), g.choice("REFLECT", "SYMMETRIC")
    paddings = [g.int(0, size - (mode == "REFLECT")) for size in shape for _ in range(2)]
    yield moved(g.tensor(shape), index(g, np.reshape(spoiled(g, paddings), [-1, 2])), mode=mode)


def joinable_shapes(g):
    shape = g.shape(min_rank=1)
    axis, shapes = g.axis(shape), [list(shape) for _ in range(g.int(2, 4))]
    for one in shapes:
        one[axis] = g.int(0, 4)
    if g.flip(0.15):
        shapes[-1][g.axis(shape)] += 1
    return axis, shapes


@cases("Concat", "ConcatV2", dtypes=ALL)
def concat(g):
    axis, shapes = joinable_shapes(g)
    values, axis = [g.tensor(shape) for shape in shapes], axis if g.flip(0.9) else 5
    yield moved(const(axis), values) if g.op == "Concat" else moved(values, index(g, axis))


@cases("Pack", dtypes=ALL)
def pack(g):
    shape = g.shape(max_rank=3)
    values = [g.tensor(shape if g.flip(0.95) else [9]) for _ in range(g.int(1, 4))]
    yield moved(values, axis=g.int(-len(shape) - 1, len(shape) + 1))


@cases("ParallelConcat", dtypes=ALL)
def parallel_concat(g):
    row, count = g.shape(max_rank=3), g.int(1, 4)
    values = [g.tensor([1, *row]) for _ in range(count)]
    yield moved(values, shape=[count, *row], reference=lambda rows: tf.concat(rows, 0))


@cases("Unpack", dtypes=ALL)
def unpack(g):
    shape = g.shape(min_rank=1, long=False)
    axis = g.axis(shape)
    yield moved(g.tensor(shape), num=max(shape[axis], 1) + g.flip(0.1), axis=axis)


@cases("Split", dtypes=ALL)
def split(g):
    shape, count = g.shape(min_rank=1), g.int(1, 3)
    axis = g.axis(shape)
    shape[axis] = shape[axis] * count + g.flip(0.1)
    yield moved(const(axis if g.flip(0.9) else 4), g.tensor(shape), num_split=count)


@cases("SplitV", dtypes=ALL)
def split_v(g):
    shape, sizes = g.shape(min_rank=1), g.ints(g.int(1, 4), 0, 4)
    axis = g.axis(shape)
    shape[axis] = sum(sizes) + g.flip(0.1)
    if g.flip():
        sizes[g.axis(sizes)] = -1
    yield moved(g.tensor(shape), index(g, sizes), const(axis), num_split=len(sizes))


@cases("Slice", dtypes=ALL)
def slice_(g):
    shape, dtype = g.shape(), g.index_dtype()
    begin = [g.int(0, size) // 2 for size in shape]
    sizes = [g.choice(-1, g.int(0, size - at)) for size, at in zip(shape, begin, strict=True)]
    yield moved(g.tensor(shape), const(spoiled(g, begin), dtype), const(spoiled(g, sizes), dtype))


def strided_subscript(g, shape):
    """A NumPy subscript, and the same as the op's begin, end and strides, and its masks."""
    subscript = [
        g.int(-size, size - 1)
        if size and g.flip(0.25)
        else slice(
            g.choice(None, g.int(-6, 3)), g.choice(None, g.int(-3, 6)), g.choice(1, 1, 2, -1)
        )
        for size in shape
    ]
    if g.flip(0.4):
        first = g.int(0, len(shape))
        subscript[first : g.int(first, len(shape))] = [...]
    if g.flip(0.3):
        subscript.insert(g.int(0, len(subscript)), None)
    tests = {
        "begin_mask": lambda item: isinstance(item, slice) and item.start is None,
        "end_mask": lambda item: isinstance(item, slice) and item.stop is None,
        "ellipsis_mask": lambda item: item is ...,
        "new_axis_mask": lambda item: item is None,
        "shrink_axis_mask": lambda item: isinstance(item, int),
    }
    masks = {name: sum(f(x) << i for i, x in enumerate(subscript)) for name, f in tests.items()}
    return tuple(subscript), np.reshape([bounds(item) for item in subscript], [-1, 3]).T, masks


def bounds(item):
    if isinstance(item, slice):
        return item.start or 0, item.stop or 0, item.step
    return (item, item + 1, 1) if isinstance(item, int) else (0, 0, 1)


@cases("StridedSlice", "StridedSliceGrad", "TensorStridedSliceUpdate", dtypes=ALL)
def strided_slice(g):
    shape, dtype = g.shape(min_rank=1), g.index_dtype()
    subscript, (begin, end, strides), masks = strided_subscript(g, shape)
    if g.op == "StridedSlice":
        begin, strides = spoiled(g, begin), spoiled(g, strides)
    arguments = [const(values, dtype) for values in (begin, end, strides)]
    part = [] if g.op == "StridedSlice" else [g.tensor(np.empty(shape)[subscript].shape)]
    whole = const(shape, dtype) if g.op == "StridedSliceGrad" else g.tensor(shape)
    yield moved(whole, *arguments, *part, **masks)


@cases("Gather", dtypes=ALL)
def gather(g):
    shape = g.shape(min_rank=1, empty=False)
    yield moved(g.tensor(shape), g.indices(g.shape(max_rank=2), shape[0] + g.flip(0.15)))


@cases("GatherV2", dtypes=ALL)
def gather_v2(g):
    shape = g.shape(min_rank=1, empty=False)
    axis = g.axis(shape)
    batch = g.int(0, axis % len(shape))
    index_shape = shape[:batch] + g.shape(max_rank=2, long=False)
    dtype = g.choice("int32", "int64", "int16")
    indices = g.indices(index_shape, shape[axis] + g.flip(0.15), dtype)
    yield moved(g.tensor(shape), indices, index(g, axis), batch_dims=batch)


@cases("SpaceToDepth", "DepthToSpace", dtypes=ALL)
def depth_blocks(g):
    block, (batch, height, width, depth) = g.int(2, 3), g.shape(rank=4, max_size=3)
    if g.op == "SpaceToDepth":
        shape = [batch, height * block + g.flip(0.1), width * block, depth]
    else:
        shape = [batch, height, width, depth * block * block + g.flip(0.1)]
    yield moved(g.tensor(shape), block_size=block)


@cases("SpaceToBatchND", "BatchToSpaceND", dtypes=NUMBERS)
def batch_blocks(g):
    blocks, batch, rest = g.ints(g.int(1, 3), 1, 3), g.int(1, 2), g.shape(max_rank=2, long=False)
    counts, margins = g.ints(len(blocks), 3, 4), g.small([len(blocks), 2], "int32", 0, 1)
    if g.op == "SpaceToBatchND":
        shape = [batch, *(np.multiply(blocks, counts) - margins.sum(axis=1)), *rest]
    else:
        shape = [batch * math.prod(blocks), *counts, *rest]
    shape[g.int(0, 1)] += g.flip(0.15)
    yield moved(g.tensor(shape), index(g, blocks), index(g, margins))
