"""Ops that decode image files."""

import zlib

from tests.differential.api import case, cases, const
from tests.differential.image_files import bmp, gif, jpeg, png, png_file


def any_file(g, usual=None):
    write = usual if usual and g.flip(0.7) else g.choice(jpeg, png, gif, bmp)
    file = write(g, g.int(1, 40), g.int(1, 40))
    return g.choice(b"", b"text", file[:20]) if g.flip(0.08) else file


def jpeg_attrs(g):
    return {
        "channels": g.choice(0, 0, 1, 3, 3, 3, 4),
        "ratio": g.choice(1, 1, 1, 2, 4, 8),
        "fancy_upscaling": g.choice(None, False),
        "dct_method": g.choice(None, "INTEGER_FAST", "INTEGER_ACCURATE"),
    }


@cases("DecodeJpeg")
def decode_jpeg(g):
    yield case(any_file(g, jpeg), **jpeg_attrs(g))
    if g.flip(0.3):
        file = jpeg(g, 96, 40, progressive=False)
        yield case(file[: len(file) * 3 // 4], acceptable_fraction=g.choice(0.25, 1.0))


@cases("DecodeAndCropJpeg")
def decode_and_crop(g):
    attrs, sizes = jpeg_attrs(g), g.ints(2, 1, 70)
    shrunken = [-(-size // attrs["ratio"]) for size in sizes]
    corner = [g.int(0, size - 1) for size in shrunken]
    extent = [g.int(1, size - at) + g.flip(0.1) for size, at in zip(shrunken, corner, strict=True)]
    file = (png if g.flip(0.05) else jpeg)(g, *sizes)
    yield case(file, const(corner + extent), **attrs)


@cases("ExtractJpegShape")
def jpeg_shape(g):
    yield case(any_file(g, jpeg), output_type=g.index_dtype())


@cases("DecodePng", dtypes=["uint8", "uint16"])
def decode_png(g):
    yield case(any_file(g, png), channels=g.choice(0, 1, 3, 4), dtype=g.dtype)
    if g.flip(0.1):
        yield case(png_file((50_000, 50_000, 8, 2, 0), [(b"IDAT", zlib.compress(b""))]))


@cases("DecodeGif")
def decode_gif(g):
    yield case(any_file(g, gif))


@cases("DecodeBmp")
def decode_bmp(g):
    yield case(any_file(g, bmp), channels=g.choice(0, 0, 1, 3, 4))
    if g.flip(0.2):
        file = bmp(g, 3, 3)
        yield case(g.choice(file[:-1], file + b"more"))


@cases("DecodeImage", dtypes=["uint8", "uint16", "float32"])
def decode_image(g):
    channels = g.choice(0, 0, 1, 3, 3, 4)
    yield case(any_file(g), channels=channels, dtype=g.dtype, expand_animations=g.flip(), tol=0)
