"""Decoders for connectionist temporal classification."""

from tests.differential.api import array, case, cases


def sequences(g, scores):
    times, batch, classes = g.int(1, 14), g.int(1, 3), g.int(2, 7)
    lengths = g.ints(batch + g.flip(0.04), 0 if g.flip(0.2) else 1, times + g.flip(0.1))
    return scores([times, batch, classes]), array(lengths, "int32")


@cases("CTCGreedyDecoder", dtypes=["float32", "float64"])
def greedy(g):
    scores, lengths = sequences(g, g.choice(g.small, g.finite))
    blank = g.choice(None, g.axis(range(scores.shape[2])))
    yield case(scores, lengths, merge_repeated=g.flip(), blank_index=blank, tol=1e-6)
    if g.flip(0.1):
        yield case(g.small([2, 1, 3]), array([2], "int32"), blank_index=g.choice(-4, 3))


@cases("CTCBeamSearchDecoder", dtypes=["float32", "float64"])
def beam_search(g):
    width = g.choice(1, 2, 3, 5, 10, 100)
    attrs = {"beam_width": width, "top_paths": g.int(1, min(width, 3))}
    yield case(*sequences(g, g.finite), merge_repeated=g.flip(), tol=1e-5, **attrs)
    if g.flip(0.1):
        yield case(g.finite([2, 1, 3]), array([2], "int32"), beam_width=2, top_paths=3)
