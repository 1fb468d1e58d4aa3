"""Resizing, crops, patches and colors."""

import numpy as np

from tests.differential.api import FLOATS, NUMBERS, REALS, array, case, cases, const

# Images are sampled in 32 bits whatever their dtype. TensorFlow sums 16-bit gradients in 16 bits.
TOLERANCE = {"float16": 1e-2, "bfloat16": 8e-2}
SAMPLING_TOLERANCE = 1e-5
WINDOWS = ["box", "gaussian", "keyscubic", "mitchellcubic", "triangle"]
WINDOWS += ["lanczos1", "lanczos3", "lanczos5"]


def tolerance(g):
    return TOLERANCE.get(g.dtype, SAMPLING_TOLERANCE)


def sides(g):
    return [g.int(16, 40) if g.flip(0.15) else g.int(1, 7) for _ in range(2)]


def image_shape(g, empty=True):
    batch = 0 if empty and g.flip(0.05) else g.int(1, 3)
    return [batch, *sides(g), g.choice(1, 2, 3, 4, 5, 9, 17)]


def pixels(g, shape, dtype=None):
    return g.finite(shape, dtype, low=-100, high=100)


def alignment(g):
    if g.op == "ResizeArea":
        return {"align_corners": g.flip()}
    return g.choice({}, {"align_corners": True}, {"half_pixel_centers": True})


def invalid_resizing(g):
    """An image and a size."""
    shape, size = g.choice(
        ([2, 2, 1], [2, 2]),
        ([1, 0, 2, 1], [2, 2]),
        ([1, 2, 2, 1], [2]),
        ([1, 2, 2, 1], [[2, 2]]),
        ([1, 2, 2, 1], [0, 2]),
        ([1, 2, 2, 1], [2, -1]),
    )
    return g.small(shape), const(size)


@cases("ResizeArea", "ResizeBicubic", "ResizeBilinear", "ResizeNearestNeighbor", dtypes=REALS)
def resize(g):
    shape = image_shape(g)
    size = const(shape[1:3] if g.flip(0.1) else sides(g))
    if g.op == "ResizeNearestNeighbor":
        yield case(g.tensor(shape), size, tol=0, **alignment(g))
    else:
        images = g.tensor(shape) if g.op == "ResizeBilinear" else pixels(g, shape)
        yield case(images, size, tol=SAMPLING_TOLERANCE, **alignment(g))
    if g.flip(0.3):
        yield case(*invalid_resizing(g))
    if g.op != "ResizeArea" and g.flip(0.05):
        yield case(g.small(shape), size, align_corners=True, half_pixel_centers=True)


@cases("ResizeBicubicGrad", "ResizeBilinearGrad", dtypes=FLOATS)
def resize_gradient(g):
    shape = image_shape(g)
    gradient = g.finite([shape[0], *sides(g), shape[3]], "float32")
    yield case(gradient, g.small(shape), tol=tolerance(g), **alignment(g))
    if g.flip(0.2):
        yield g.choice(case(gradient[..., 0], g.small(shape)), case(gradient, g.small(shape[1:])))


@cases("ResizeNearestNeighborGrad", dtypes=REALS)
def nearest_gradient(g):
    yield case(g.small(image_shape(g), low=-1, high=1), const(sides(g)), **alignment(g))
    if g.flip(0.2):
        yield case(g.small([1, 2, 2, 1]), const(g.choice([2], [0, 2], [2, -1])))


@cases("ScaleAndTranslate", dtypes=REALS)
@cases("ScaleAndTranslateGrad")
def scale_and_translate(g):
    is_gradient = g.op.endswith("Grad")
    shape, size = image_shape(g, empty=False), sides(g)
    scale = array(
        np.divide(size, shape[1:3]) * (1 if g.flip() else g.rng.uniform(0.5, 2, 2)), "float32"
    )
    if not is_gradient and g.flip(0.1):
        scale[g.int(0, 1)] = g.choice(0, -1)  # Invalid.
    translation = g.finite([2], "float32") * g.flip()
    if is_gradient:
        operands = [g.finite([shape[0], *size, shape[3]]), g.small(shape)]
    else:
        operands = [pixels(g, shape), const(size)]
    attrs = {"kernel_type": g.choice(*WINDOWS), "antialias": g.flip()}
    if g.flip(0.05):
        attrs["kernel_type"] = "unheard of"
    yield case(*operands, scale, translation, tol=SAMPLING_TOLERANCE, **attrs)


def crop_boxes(g, images):
    """Boxes, some of them flipped or beyond their image, and the indices of those images."""
    count = 0 if g.flip(0.05) else g.int(1, 5)
    boxes = g.finite([count, 4], "float32", low=-0.2, high=1.2)
    if g.flip(0.3):
        boxes = np.round(boxes * 4) / 4  # Hits edges and the centres of pixels.
    elif g.flip():
        boxes = np.clip(boxes, 0, 1)  # Rounding decides whether the last pixels are inside.
    indices = g.indices([count], images, "int32")
    if count and g.flip(0.1):
        indices[g.int(0, count - 1)] = g.choice(-1, images)  # Invalid.
    return boxes, indices


@cases("CropAndResize", dtypes=REALS)
def crop(g):
    shape = image_shape(g, empty=False)
    attrs = {"method": g.choice("bilinear", "nearest"), "extrapolation_value": g.choice(0.0, -1.5)}
    operands = [pixels(g, shape), *crop_boxes(g, shape[0]), const(sides(g))]
    yield case(*operands, tol=SAMPLING_TOLERANCE, **attrs)
    if g.flip(0.3):
        boxes, index, size = array([[0, 0, 1, 1]], "float32"), array([0], "int32"), const([2, 2])
        yield g.choice(
            case(g.small([1, 2, 2, 1]), boxes[:, :3], index, size),
            case(g.small([1, 2, 2, 1]), boxes, np.tile(index, 2), size),
            case(g.small([1, 2, 2, 1]), boxes * np.float32("nan"), index, size),
            case(g.small([1, 2, 2, 1]), boxes, index, const([2, 0])),
            case(g.small([1, 0, 2, 1]), boxes, index, size),
        )


@cases("CropAndResizeGradImage", dtypes=FLOATS)
@cases("CropAndResizeGradBoxes", dtypes=REALS)
def crop_gradients(g):
    shape = image_shape(g, empty=False)
    boxes, indices = crop_boxes(g, shape[0])
    channels = shape[3] + g.flip(0.1)  # Invalid if they differ.
    gradient = g.finite([len(boxes), *sides(g), channels], "float32")
    if g.op.endswith("Boxes"):
        yield case(gradient, pixels(g, shape), boxes, indices, tol=1e-4)
    else:
        attrs = {"T": g.dtype, "method": g.choice("bilinear", "nearest")}
        yield case(gradient, boxes, indices, const(shape), tol=tolerance(g), **attrs)


@cases("ExtractImagePatches", dtypes=[*NUMBERS, "bool"])
def patches(g):
    size, rates = g.ints(2, 1, 3), g.ints(2, 1, 2)
    plane = (np.array(size) - 1) * rates + g.ints(2, 1, 6)
    attrs = {"ksizes": [1, *size, 1], "rates": [1, *rates, 1], "strides": [1, *g.ints(2, 1, 3), 1]}
    images = g.tensor([g.int(0, 3), *plane, g.choice(1, 3, 8)])
    yield case(images, tol=0, padding=g.choice("SAME", "VALID"), **attrs)
    if g.flip(0.1):
        yield case(g.small([3, 3, 1]), padding="SAME", **attrs)


def colors(g, min_rank):
    """Whole quarters make channels tie."""
    shape = [*g.shape(min_rank - 1), 3 + g.flip(0.1)]  # Invalid with 4 channels.
    return (
        g.finite(shape, low=0, high=1) if g.flip(0.7) else array(g.small(shape, low=0) / 4, g.dtype)
    )


def hue_as_point(results):
    """Hues of nearly 0 and nearly 1 are alike."""
    angle = 2 * np.pi * results[0][..., 0]
    return [np.stack([np.cos(angle), np.sin(angle)]).astype(results[0].dtype), results[0][..., 1:]]


@cases("RGBToHSV", "HSVToRGB", dtypes=FLOATS)
def color_spaces(g):
    view = hue_as_point if g.op == "RGBToHSV" and g.dtype in TOLERANCE else None
    yield case(colors(g, 1), tol=1e-14 if g.dtype == "float64" else tolerance(g), view=view)


@cases("AdjustHue", "AdjustSaturation")
def color_adjustments(g):
    amount = g.finite([], "float32", *((-1, 1) if g.op == "AdjustHue" else (0, 3)))
    yield case(colors(g, 3), amount, tol=tolerance(g))
    if g.flip(0.2):
        yield g.choice(case(g.small([2, 3]), amount), case(g.small([1, 1, 3]), np.tile(amount, 2)))


@cases("AdjustContrastv2")
def contrast(g):
    factor = g.finite([], "float32")
    yield case(g.finite(g.shape(min_rank=3, max_rank=5)), factor, tol=tolerance(g))
    if g.flip(0.2):
        yield g.choice(case(g.small([2, 3]), factor), case(g.small([1, 1, 3]), np.tile(factor, 2)))


@cases(
    "ImageProjectiveTransformV2",
    "ImageProjectiveTransformV3",
    dtypes=[*FLOATS, "uint8", "int32", "int64"],
)
def projective_transform(g):
    batch = g.int(1, 3)
    images = g.small([batch, *sides(g), g.int(1, 3)], low=0, high=100)
    spread = g.choice([0.5, 0.5, 3, 0.5, 0.5, 3, 0.01, 0.01], [2, 2, 30, 2, 2, 30, 0, 0])
    noise = g.finite([g.choice(1, batch, batch, 2), 8], "float32", -1, 1) * spread
    transforms = np.float32(noise + np.eye(3).flat[:8])
    if g.dtype not in FLOATS:  # A blend is truncated, so it must be exact.
        transforms = np.round(transforms * 8) / 8
    elif g.flip(0.3):  # Positions are halves, and some are at infinity.
        transforms = np.round(transforms * 2) / 2
        transforms[:, 6] = -0.5
    fill = [float(g.int(0, 9))] if g.op.endswith("V3") else []
    attrs = {"interpolation": g.choice("NEAREST", "BILINEAR")}
    attrs["fill_mode"] = g.choice("CONSTANT", "NEAREST", "REFLECT", "WRAP")
    size = const([0, 2] if g.flip(0.03) else sides(g))
    yield case(images, transforms, size, *fill, tol=tolerance(g), **attrs)
