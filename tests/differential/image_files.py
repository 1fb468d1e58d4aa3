"""Writes small image files, in more variants than TensorFlow's encoders do."""

import functools
import struct
import zlib

import numpy as np
import tensorflow.compat.v1 as tf

# For each color type of a PNG: the samples of a pixel, and the bits that they may have.
PNG_TYPES = {
    0: (1, [1, 2, 4, 8, 16]),
    2: (3, [8, 16]),
    3: (1, [1, 2, 4, 8]),
    4: (2, [8, 16]),
    6: (4, [8, 16]),
}
# The first row, first column, row step and column step of each pass of an interlaced PNG.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
ADAM7 += [(1, 0, 2, 1)]


@functools.cache
def jpeg_encoder(progressive, subsampled):
    with tf.Graph().as_default():
        pixels = tf.placeholder(tf.uint8)
        file = tf.io.encode_jpeg(pixels, progressive=progressive, chroma_downsampling=subsampled)
        return tf.Session().make_callable(file, [pixels])


def jpeg(g, height, width, progressive=None):
    pixels = g.rng.integers(0, 256, [height, width, g.choice(1, 3, 3)], np.uint8)
    return jpeg_encoder(g.flip(0.3) if progressive is None else progressive, g.flip(0.7))(pixels)


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_row(samples, depth):
    bits = np.unpackbits(samples.astype(">u2").reshape(-1, 1).view(np.uint8), axis=1)
    return b"\0" + np.packbits(bits[:, 16 - depth :]).tobytes()


def png_file(header, chunks):
    first, last = png_chunk(b"IHDR", struct.pack(">IIBBxxB", *header)), png_chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + first + b"".join(png_chunk(*chunk) for chunk in chunks) + last


def png(g, height, width):
    color_type, interlaced = g.choice(*PNG_TYPES), g.flip(0.3)
    samples, depths = PNG_TYPES[color_type]
    depth = g.choice(*depths)
    pixels = g.rng.integers(0, 2**depth, [height, width, samples])
    chunks = [(b"PLTE", g.rng.bytes(3 * 2**depth))] if color_type == 3 else []
    if color_type < 4 and g.flip():
        first_color = pixels[0, 0].astype(">u2").tobytes()
        chunks.append((b"tRNS", g.rng.bytes(2) if color_type == 3 else first_color))
    passes = [pixels[y::dy, x::dx] for y, x, dy, dx in ADAM7] if interlaced else [pixels]
    rows = b"".join(png_row(row, depth) for part in passes if part.size for row in part)
    chunks.append((b"IDAT", zlib.compress(rows)))
    return png_file((width, height, depth, color_type, interlaced), chunks)


def gif_frame(g, left, top, width, height):
    """With 128 colors a code is a byte, as long as the table is cleared before it grows."""
    has_palette, interlaced, colors = g.flip(0.3), g.flip(0.3), g.choice(4, 128)
    frame = struct.pack("<3sBxxBx", b"\x21\xf9\x04", g.flip(), g.int(0, 3)) if g.flip() else b""
    flags = 0x86 * has_palette | 0x40 * interlaced
    frame += struct.pack("<c4HB", b",", left, top, width, height, flags)
    frame += g.rng.bytes(3 * 128 * has_palette) + b"\x07"
    for row in g.rng.integers(0, colors, [height, width], np.uint8):
        frame += bytes([width + 1, 128]) + row.tobytes()
    return frame + b"\x01\x81\x00"


def gif(g, height, width):
    file = struct.pack("<6s2HBxx", b"GIF89a", width, height, 0x86) + g.rng.bytes(3 * 128)
    for _ in range(g.choice(1, 1, 3)):
        part = (g.int(0, 3), g.int(0, 3), g.int(1, width), g.int(1, height))
        file += gif_frame(g, *g.choice(part, (0, 0, width, height)))
    return file + b";"


def bmp(g, height, width):
    bits = g.choice(8, 24, 32)
    pixels = g.rng.bytes(height * ((width * bits + 31) // 32 * 4))
    # TensorFlow crashes when it widens the samples of a file whose top row comes first.
    top_first = g.flip() and (g.op != "DecodeImage" or g.dtype == "uint8")
    header = (b"BM", 54 + len(pixels), 54, 40, width, -height if top_first else height, 1, bits)
    return struct.pack("<2sI4xIIiiHH24x", *header) + pixels
