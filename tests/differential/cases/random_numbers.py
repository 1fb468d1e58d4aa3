"""Seeded and stateless random ops, which must give TensorFlow's streams."""

from tests.differential.api import ALL, FLOATS, add_op, array, case, cases, const, graph

INDICES = ["int32", "int64"]


def result_shape(g):
    """At times large enough for several threads."""
    return const(g.shape() if g.flip(0.9) else [30_011], g.index_dtype())


def integer_range(g):
    limit = g.choice(5, 2**31 - 1, 2**31 - 1 if g.dtype == "int32" else 2**63 - 1)
    low, high = g.int(-limit, 0), g.int(1, limit)
    if g.flip(0.1):
        low, high = high, low
    return [array(low, g.dtype), array(high, g.dtype)]


def stream_case(g, *inputs, **attrs):
    """Runs the op again and again, and beside a twin, which has a stream of its own."""
    seeds = {"seed": g.int(-(2**40), 2**40), "seed2": g.int(1, 2**62)}

    def build(feed):
        first, twin = (add_op(g.op, *map(feed, inputs), **seeds, **attrs) for _ in range(2))
        return [first, first, first + twin]

    return graph(build)


@cases("RandomUniform", "RandomStandardNormal", "TruncatedNormal", dtypes=FLOATS)
def floats(g):
    yield stream_case(g, result_shape(g).value, dtype=g.dtype)
    yield case(array([2, -1], "int32"), dtype=g.dtype)


@cases("RandomUniformInt", dtypes=INDICES)
def integers(g):
    yield stream_case(g, result_shape(g).value, *integer_range(g))


@cases("RandomShuffle", dtypes=ALL)
def shuffle(g):
    yield stream_case(g, g.tensor())


@cases("Multinomial", dtypes=FLOATS)
def multinomial(g):
    # For more work than this, TensorFlow's numbers depend on its threads.
    logits = g.tensor([g.int(0, 3), g.int(0, 6)])
    yield stream_case(g, logits, array(g.int(-1, 7), "int32"), output_dtype=g.index_dtype())


def source(g):
    """The inputs that say which numbers to draw."""
    if not g.op.endswith("V2"):
        return [g.tensor([2 if g.flip(0.9) else 3], g.index_dtype())]
    algorithm = array(g.choice(1, 1, 1, 3, 3, 2), "int32")
    return [g.tensor([1], "uint64"), g.tensor([2], "uint64"), algorithm]


def filled_shape(g):
    """graphopt does not look at the algorithm or the range if there is nothing to draw."""
    return const(g.shape(empty=False) if g.flip(0.9) else [30_011], g.index_dtype())


def both_versions(*ops):
    return [op + version for op in ops for version in ("", "V2")]


@cases(
    *both_versions("StatelessRandomUniform", "StatelessRandomNormal", "StatelessTruncatedNormal"),
    dtypes=FLOATS,
)
def stateless_floats(g):
    shape = filled_shape(g) if g.op.endswith("V2") else result_shape(g)
    yield case(shape, *source(g), dtype=g.dtype)


@cases(*both_versions("StatelessRandomUniformInt"), dtypes=INDICES)
def stateless_integers(g):
    yield case(filled_shape(g), *source(g), *integer_range(g))


@cases(*both_versions("StatelessRandomUniformFullInt"), dtypes=[*INDICES, "uint32", "uint64"])
def stateless_bits(g):
    yield case(filled_shape(g), *source(g), dtype=g.dtype)


@cases("StatelessShuffle", dtypes=ALL)
def stateless_shuffle(g):
    key, counter = g.tensor([1], "uint64"), g.tensor([2], "uint64")
    yield case(g.tensor(), key, counter, array(g.choice(1, 3), "int32"), tol=0)


@cases("StatelessMultinomial", dtypes=FLOATS)
def stateless_multinomial(g):
    logits, samples = g.tensor([g.int(0, 3), g.int(0, 6)]), const(g.int(-1, 7))
    yield case(logits, samples, g.tensor([2], g.index_dtype()), output_dtype=g.index_dtype())


@cases("StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg")
def key_and_counter(g):
    yield case(*source(g))


@cases("StatelessRandomGetAlg")
def algorithm(_):
    yield case()
