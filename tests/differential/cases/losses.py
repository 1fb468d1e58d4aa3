"""Losses, and the gradient of a bias."""

from tests.differential.api import FLOATS, NUMBERS, array, case, cases

TOLERANCE = {"float16": 1e-2, "bfloat16": 8e-2, "float32": 2e-6, "float64": 1e-14}


@cases("BiasAddGrad", dtypes=NUMBERS)
def bias_gradient(g):
    shape = g.shape(min_rank=2, max_rank=5, max_size=4)
    yield case(g.small(shape, low=-1, high=1), data_format=g.choice("NHWC", "NCHW"))
    if g.flip(0.2):
        yield case(g.small([3]))


@cases("L2Loss", dtypes=FLOATS)
def l2_loss(g):
    is_narrow = g.dtype.endswith("16")  # TensorFlow rounds each step of such a sum.
    yield case(g.finite(g.shape(max_rank=2 if is_narrow else 4)), tol=TOLERANCE[g.dtype])


@cases("SoftmaxCrossEntropyWithLogits", dtypes=FLOATS)
def cross_entropy(g):
    rows, classes = shape = g.shape(rank=2, empty=False)
    other = g.choice([1, classes], [rows, 1], [classes], [], [1, 1])
    logits, labels = g.choice((shape, shape), (shape, other), (other, shape))
    tol = TOLERANCE[g.dtype]
    yield case(g.finite(logits, low=-5, high=5), g.finite(labels, low=0, high=0.5), tol=tol)
    logits, labels = g.choice(([2, 3], [2, 4]), ([3], [3]), ([1, 2, 3], [2, 3]), ([0, 3], [0, 3]))
    yield case(g.finite(logits), g.finite(labels))


@cases("SparseSoftmaxCrossEntropyWithLogits", dtypes=FLOATS)
def sparse_cross_entropy(g):
    rows, classes = shape = g.shape(rank=2)
    logits = g.finite(shape, low=-5, high=5)
    yield case(logits, g.indices([rows], classes), tol=TOLERANCE[g.dtype])
    labels = g.choice([0, 3], [-1, 0], [0], [[0, 1]])
    yield case(g.finite([2, 3]), array(labels, g.index_dtype()))
