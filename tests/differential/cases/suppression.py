"""Non-maximum suppression of boxes."""

import numpy as np

from tests.differential.api import array, case, cases, const

DTYPES = ["float32", "float16"]


def boxes(g, shape):
    """Corners on a coarse grid give equal boxes, empty ones, and overlaps at the threshold."""
    corners = g.finite([*shape, 4], low=-0.2, high=1.2)
    return array(np.round(corners * 4) / 4, g.dtype) if g.flip(0.4) else corners


def scores(g, count):
    return g.choice(g.finite, g.small, g.tensor)([count])


def overlap_threshold(g):
    return g.choice(-0.5, 1.5) if g.flip(0.05) else g.choice(0.0, 0.1, 0.25, 0.5, 1.0)


def score_threshold(g):
    return g.choice(-np.inf, -1.0, 0.0, 0.5)


@cases(
    "NonMaxSuppression",
    "NonMaxSuppressionV2",
    "NonMaxSuppressionV3",
    "NonMaxSuppressionV4",
    "NonMaxSuppressionV5",
    dtypes=DTYPES,
)
def suppression(g):
    version = int(g.op[-1]) if g.op[-1].isdigit() else 1
    if version == 1:
        g.dtype = "float32"
    count = g.choice(0, 1, 5, 20, 60)
    settings = [overlap_threshold(g), score_threshold(g), g.choice(0.0, 0.1, 0.5, 2.0)]
    attrs = {"pad_to_max_output_size": g.flip()} if version >= 4 else {}
    if version == 1:
        attrs["iou_threshold"] = settings[0]
    dtype = g.dtype if version == 5 or g.flip() else "float32"
    settings = [array(x, dtype) for x in settings[: {1: 0, 2: 1, 3: 2, 4: 2, 5: 3}[version]]]
    limit = const(g.choice(0, 1, 4, 30))
    yield case(boxes(g, [count]), scores(g, count), limit, *settings, **attrs)
    if g.flip(0.3):
        corners, levels, limit = g.choice(
            ([2, 3], [2], 1),
            ([2, 4], [3], 1),
            ([4], [1], 1),
            ([2, 4], [2, 1], 1),
            ([2, 4], [2], [1]),
        )
        yield case(g.small(corners), g.small(levels), const(limit), *settings, **attrs)


@cases("NonMaxSuppressionWithOverlaps")
def suppression_with_overlaps(g):
    count = g.choice(0, 1, 5, 20)
    overlaps = g.small([count, count + g.flip(0.1)], low=0, high=4) / 4  # Invalid unless square.
    limit = const(g.choice(0, 1, 4, 30))
    yield case(overlaps, scores(g, count), limit, overlap_threshold(g), score_threshold(g))


@cases("CombinedNonMaxSuppression")
def combined_suppression(g):
    batch, count, classes = g.int(1, 3), g.choice(1, 5, 20), g.int(1, 4)
    variants = classes + 1 if g.flip(0.1) else g.choice(1, classes)  # Invalid if there are more.
    limits = [const(0 if g.flip(0.05) else g.int(1, 12)) for _ in range(2)]
    # TensorFlow leaves the order of equal scores open, and ranks its padding above scores below -1.
    levels = g.finite([batch, count, classes], low=-0.9)
    operands = [boxes(g, [batch, count, variants]), levels, *limits]
    attrs = {"pad_per_class": g.flip(), "clip_boxes": g.flip()}
    yield case(*operands, overlap_threshold(g), score_threshold(g), tol=0, **attrs)
