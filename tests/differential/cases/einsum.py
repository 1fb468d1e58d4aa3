"""Einsum."""

import string

import numpy as np

from tests.differential.api import COMPLEX, FLOATS, case, cases, const

DTYPES = [*FLOATS, "int32", "int64", *COMPLEX]
# The projections and the attention of transformers.
LAYERS = ["abc,cde->abde", "abcd,cde->abe", "aecd,abcd->acbe", "acbe,aecd->abcd", "abc,dce->adbe"]
LAYERS += ["bhqd,bhkd->bhqk", "bhqk,bhkd->bqhd", "dc,abc->abd", "bhd,bkhd->bhk", "abc,abd->cd"]


def operands(g, shapes):
    """Sums of these are exact even in 16 bits, where TensorFlow rounds after every step."""
    limit = 1 if g.dtype in ("float16", "bfloat16") else 3
    values = [g.small(shape, low=-limit, high=limit) for shape in shapes]
    return [const(x) if g.flip(0.3) else x for x in values]


def random_equation(g):
    labels = g.choice("abc", "ijKLm")
    sizes = {label: g.choice(1, 2, 2, 3, 4) if g.flip(0.98) else 0 for label in labels}
    batches = [[size % 3 + 1 for size in g.shape(max_rank=2)]] * 2
    batches = [[g.choice(size, 1) for size in batch[g.int(0, 1) :]] for batch in batches]
    subscripts, shapes = [], []
    for batch in batches[: g.choice(1, 2, 2, 2)]:
        own = list(g.rng.choice(list(labels), g.int(0, 3), replace=g.flip(0.3)))
        shape = [sizes[label] for label in own]
        if g.flip(0.3):
            at = g.int(0, len(own))
            own[at:at], shape[at:at] = ["..."], batch
        subscripts.append(own)
        shapes.append(shape)
    used = sorted({label for own in subscripts for label in own})
    result = [label for label in used if label == "..." or g.flip(0.6)]
    if result and result[-1] != "..." and g.flip(0.15):
        result.append(result[-1])
    inputs = ",".join(map("".join, subscripts))
    return f"{inputs}->{''.join(result[i] for i in g.permutation(len(result)))}", shapes


@cases("Einsum", dtypes=DTYPES)
def any_equation(g):
    for _ in range(4):
        equation, shapes = random_equation(g)
        yield case(operands(g, shapes), equation=equation, tol=1e-6)


@cases("Einsum", dtypes=["float32", "float32", "float64", "int32"])
def layers(g):
    for _ in range(2):
        equation = g.choice(*LAYERS)
        sizes = {label: g.choice(1, 2, 3, 8, 17) for label in string.ascii_lowercase}
        shapes = [[sizes[label] for label in own] for own in equation.split("->")[0].split(",")]
        yield case(operands(g, shapes), equation=equation, tol=1e-6)


@cases("Einsum")
def special_or_invalid(g):
    x, y = g.small([2, 3]), g.small([3, 2])
    x[0, 1] = g.choice(np.nan, np.inf)
    yield case([x, y], equation=g.choice("ij,jk->ki", "ij,ji->i"), tol=1e-6)
    wrong = ["ij,jk", "ij->i", "ij,ik->jk", "ii,jk->k", "ijk,jk->i", "...j,jk->k", "...,...->..."]
    yield case([x, y], equation=g.choice(*wrong))
