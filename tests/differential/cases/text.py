"""Ops on strings: formatting, joining, splitting, hashing, regular expressions and Unicode."""

import base64
import math

import numpy as np

from tests.differential.api import ALL, REALS, array, case, cases, const

STRING = ["string"]
INDICES = ["int32", "int64"]
PIECES = [
    "a",
    "b",
    "ab",
    "Z",
    "7",
    " ",
    "  ",
    ",",
    ",,",
    "\t\n",
    '"',
    "é",
    "ß",
    "İ",
    "Σ",
    "語",
    "😀",
]
BAD_PIECES = [b"\x00", b"\x01", b"\x80", b"\xc3", b"\xe8\xaa", b"\xed\xa0\x80", b"\xff"]
ENCODINGS = ["UTF-8", "UTF-16-BE", "UTF-32-BE"]
CODE_POINTS = [0, 9, 65, 0xE9, 0x3A3, 0x416, 0x5D0, 0x3042, 0x8A9E, 0xFFFD, 0x1F600]
BAD_CODE_POINTS = [-1, 0xD800, 0xDC00, 0xFDD0, 0xFFFE, 0x10FFFF, 0x110000]


def strings(shape, draw):
    return np.array([draw() for _ in range(math.prod(shape))], object).reshape(shape)


def texts(g, shape=None, least=0, malformed=False, encoding="UTF-8"):
    pieces = [piece.encode(encoding, "ignore") for piece in PIECES] + BAD_PIECES * malformed
    shape = g.shape(max_rank=3) if shape is None else shape
    return strings(shape, lambda: b"".join(g.choice(*pieces) for _ in range(g.int(least, 8))))


def splits_of(g, count):
    return array([0, *sorted(g.ints(g.int(0, 4), 0, count)), count], g.index_dtype())


@cases("AsString", dtypes=ALL)
def as_string(g):
    layout = {"width": g.choice(-1, 0, 3, 12), "fill": g.choice("", " ", "0", "+", "-", "#")}
    notation = g.choice({}, {"scientific": True}, {"shortest": True})
    yield case(g.tensor(), **layout)
    yield case(g.tensor(), precision=g.int(-1, 9), **layout, **notation)
    if g.flip(0.3):
        wrong = g.choice({"fill": "x"}, {"fill": "00"}, {"scientific": True, "shortest": True})
        yield case(g.tensor(), **wrong)


@cases("StringFormat", dtypes=[*REALS, "bool", "string"])
def string_format(g):
    inputs = [g.tensor(), texts(g, malformed=True)][: g.int(1, 2)]
    template = "<{}>" * (len(inputs) + g.flip(0.1))
    yield case(inputs, template=template, placeholder="{}", summarize=g.choice(-1, 0, 1, 2, 3))


@cases("StringToNumber", dtypes=["float32", "float64", *INDICES, "uint32", "uint64"])
def string_to_number(g):
    numbers = g.tensor()
    spelt = iter(numbers.ravel())
    yield case(strings(numbers.shape, lambda: str(next(spelt)).encode()), out_type=g.dtype)
    odd = ["", " ", " 12 ", "\t7\n", "+3", "-0", "- 1", "+-1", "1.", ".5", "1e3", "1e", "1e999"]
    odd += ["-1e-999", "0x1F", "-0x10", "0x1p3", "010", "1,5", "1 2", "1f", "INF", "-Infinity"]
    odd += ["NaN", "nan(1)", "2147483648", "4294967296", "-2147483649", "9223372036854775808"]
    odd += ["18446744073709551616", "0." + "3" * 40, "0" * 40 + "1", "1\0"]
    for _ in range(3):
        yield case(g.choice(*odd).encode(), out_type=g.dtype)


@cases("StringJoin", dtypes=STRING)
def string_join(g):
    shape = g.shape()
    inputs = [texts(g, g.choice([], shape, shape)) for _ in range(g.int(1, 4))]
    yield case(inputs, separator=g.choice("", ", "))
    if g.flip(0.2):
        yield case([texts(g, [2]), texts(g, [1])])


@cases("ReduceJoin", dtypes=STRING)
def reduce_join(g):
    shape = g.shape()
    axes = g.axis(shape) if shape and g.flip(0.3) else g.axes(shape)
    yield case(texts(g, shape), const(axes), keep_dims=g.flip(), separator=g.choice("", "--"))
    if g.flip(0.3):
        yield case(texts(g, [2, 3]), const(g.choice([2], [-3], [1, -1])))


@cases("UnsortedSegmentJoin", dtypes=STRING)
def unsorted_segment_join(g):
    shape, count = g.shape(min_rank=1), g.int(1, 4)
    ids = g.indices(shape[: g.int(1, len(shape))], count)
    yield case(texts(g, shape), ids, const(count, g.index_dtype()), separator=g.choice("", "--"))
    if g.flip(0.3):
        ids, count = g.choice(([0, 2], 2), ([0, -1], 2), ([0], 2), ([0, 0], -1))
        yield case(texts(g, [2]), array(ids, "int32"), const(count))


@cases("StringSplit", "StringSplitV2", dtypes=STRING)
def string_split(g):
    attrs = {"skip_empty": g.flip()} if g.op == "StringSplit" else {"maxsplit": g.int(-2, 3)}
    for separator in (b"", g.choice(b" ", b",", b",,", b"ab", b", ")):
        yield case(texts(g, g.shape(rank=1), malformed=True), separator, **attrs)
    if g.flip(0.2):
        yield case(texts(g, g.choice([], [2, 2])), b",", **attrs)


@cases("StringNGrams", dtypes=STRING)
def string_ngrams(g):
    count = g.int(0, 12)
    attrs = {
        "separator": g.choice("", " ", "||"),
        "ngram_widths": g.ints(g.int(0, 3), 1, 6),
        "left_pad": g.choice("", "<"),
        "right_pad": g.choice("", ">>"),
        "pad_width": g.int(0, 3),
        "preserve_short_sequences": g.flip(),
    }
    if attrs["ngram_widths"] and g.flip(0.3):
        attrs["pad_width"] = -1
    yield case(texts(g, [count]), splits_of(g, count), **attrs)
    if g.flip(0.3):
        wrong = g.choice([1, 3], [0, 2], [0, 4], [0, 2, 1, 3])
        yield case(texts(g, [3]), array(wrong, "int64"), **attrs)
        yield case(texts(g, [3]), array([0, 3], "int64"), **attrs | {"ngram_widths": [0]})


@cases("StringLower", "StringUpper", dtypes=STRING)
def change_case(g):
    yield case(texts(g, malformed=g.flip()), encoding=g.choice("", "utf-8", "utf-8"))
    if g.flip(0.2):
        yield case(texts(g), encoding="latin-1")


@cases("StringStrip", dtypes=STRING)
def string_strip(g):
    yield case(texts(g, malformed=True))


@cases("StringLength", dtypes=STRING)
def string_length(g):
    yield case(texts(g, malformed=g.flip()), unit=g.choice("BYTE", "UTF8_CHAR"))


@cases("Substr", dtypes=INDICES)
def substr(g):
    unit = g.choice("BYTE", "UTF8_CHAR")
    shape, ranges = g.choice(
        ([4], []), ([2, 3], []), ([2, 1, 3], [2, 1, 3]), ([2, 3], [3]), ([], [4]), ([3, 1], [1, 2])
    )
    lengths = g.small(ranges, low=0, high=9)
    yield case(texts(g, shape, least=3), g.small(ranges), lengths, unit=unit)
    position, length = (g.small([], low=-9, high=9) for _ in range(2))
    yield case(texts(g, []), position, length, unit=unit)
    # TensorFlow's client cannot read an error that quotes a malformed string, so these fit.
    yield case(
        texts(g, [5], least=1, malformed=True),
        g.small([], low=-1, high=1),
        array(abs(length), g.dtype),
        unit=unit,
    )
    if g.flip(0.2):
        yield case(texts(g, [2], least=3), g.small([3]), g.small([3]))


@cases("EncodeBase64", dtypes=STRING)
def encode_base64(g):
    yield case(strings(g.shape(), lambda: g.rng.bytes(g.int(0, 20))), pad=g.flip())


@cases("DecodeBase64", dtypes=STRING)
def decode_base64(g):
    def encoded():
        return base64.urlsafe_b64encode(g.rng.bytes(g.int(0, 20))).rstrip(g.choice(b"", b"="))

    yield case(strings(g.shape(), encoded))
    odd = [b"Q", b"QR", b"QQ=", b"QQ=Q", b"Q===", b"====", b"QUJD=", b"QQ..", b"QU JD", b"a+b/"]
    yield case(g.choice(*odd, b"QUJD\n", b"QQ==QQ==", b"QUJD====", b"QQ\0\0", b"QU\xffD"))


@cases("StringToHashBucket", "StringToHashBucketFast", "StringToHashBucketStrong", dtypes=STRING)
def hash_buckets(g):
    attrs = {"num_buckets": g.choice(1, 10, 2**31 + 11, 2**63 - 1)}
    if g.op.endswith("Strong"):
        attrs["key"] = g.ints(3 if g.flip(0.1) else 2, -(2**62), 2**62)
    yield case(texts(g), **attrs)
    # The hashes branch on the length.
    yield case(np.array([g.rng.bytes(length) for length in range(260)], object), **attrs)


def pattern(g):
    return g.choice("", ".*", r"\s+", "(a|b)(.?)", r"[^,]*,.*", r"\pL+", "^.", "x*", "(?i)z.*", "(")


@cases("RegexFullMatch", "StaticRegexFullMatch", dtypes=STRING)
def regex_full_match(g):
    inputs = texts(g, malformed=g.flip())
    if g.op.startswith("Static"):
        yield case(inputs, pattern=pattern(g))
    else:
        yield case(inputs, pattern(g).encode() if g.flip(0.9) else texts(g, [1]))


@cases("RegexReplace", "StaticRegexReplace", dtypes=STRING)
def regex_replace(g):
    inputs, rewrite = texts(g, malformed=g.flip()), g.choice("", "-", r"<\0>", r"\2\1", r"\\")
    if g.op.startswith("Static"):
        yield case(inputs, pattern=pattern(g), rewrite=rewrite, replace_global=g.flip())
    else:
        yield case(inputs, pattern(g).encode(), rewrite.encode(), replace_global=g.flip())


def error_policy(g):
    return {
        "errors": g.choice("strict", "replace", "ignore"),
        "replacement_char": g.choice(0xFFFD, 0xFFFD, 0, 63, 0x1F600),
    }


@cases("UnicodeDecode", "UnicodeDecodeWithOffsets", "UnicodeTranscode", dtypes=STRING)
def unicode_decode(g):
    encoding = g.choice("UTF-8", "UTF-8", *ENCODINGS, "UTF-16-LE", "ISO-8859-1", "US-ASCII")
    inputs = texts(g, malformed=g.flip(), encoding=encoding)
    attrs = error_policy(g) | {"input_encoding": encoding, "replace_control_characters": g.flip()}
    if g.op == "UnicodeTranscode":
        attrs["output_encoding"] = g.choice(*ENCODINGS)
    elif g.op == "UnicodeDecode":
        attrs["Tsplits"] = g.index_dtype()
    yield case(inputs, **attrs)
    if g.flip(0.2):
        yield case(inputs, **attrs | g.choice({"input_encoding": "no"}, {"replacement_char": -1}))


def code_points(g, shape):
    return array(g.rng.choice(CODE_POINTS + BAD_CODE_POINTS * g.flip(), shape), "int32")


@cases("UnicodeEncode", dtypes=STRING)
def unicode_encode(g):
    count = g.int(0, 20)
    attrs = error_policy(g) | {"output_encoding": g.choice(*ENCODINGS)}
    yield case(code_points(g, [count]), splits_of(g, count), **attrs)
    if g.flip(0.3):
        wrong = g.choice([1, 3], [0, 2], [0, 4], [0, 2, 1, 3])
        yield case(code_points(g, [3]), array(wrong, "int64"), **attrs)


@cases("UnicodeScript", dtypes=["int32"])
def unicode_script(g):
    yield case(code_points(g, g.shape()))
