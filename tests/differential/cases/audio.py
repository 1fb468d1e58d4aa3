"""WAV files, spectrograms and cepstra."""

import struct

from tests.differential.api import case, cases


def chunk(tag, body):
    return tag + struct.pack("<I", len(body)) + body


def format_chunk(channels, rate, encoding=1, bits=16, extension=b""):
    frame = channels * bits // 8
    body = struct.pack("<HHIIHH", encoding, channels, rate, rate * frame, frame, bits)
    return chunk(b"fmt ", body + extension)


def wav(*chunks):
    return chunk(b"RIFF", b"WAVE" + b"".join(chunks))


@cases("DecodeWav")
def decode_wav(g):
    channels, rate = g.int(1, 3), g.choice(8000, 16000, 44100)
    header = format_chunk(channels, rate, extension=g.choice(b"", b"\0\0"))
    data = chunk(b"data", g.tensor([g.int(0, 40), channels], "int16").tobytes())
    junk, tags = (g.choice(b"", chunk(tag, b"four")) for tag in (b"JUNK", b"LIST"))
    attrs = {"desired_channels": g.choice(-1, 1, 2, 4), "desired_samples": g.choice(-1, 0, 9, 50)}
    file = wav(junk, header, *g.choice((tags, data), (data, tags)))
    yield case(file, tol=0, **attrs)
    yield case(
        g.choice(
            file[: g.int(0, len(file) - 1)],
            b"RIFX" + file[4:],
            wav(header),
            wav(header, data, data),
            wav(data, header),
            wav(format_chunk(0, rate), data),
            wav(format_chunk(channels, rate, bits=8), data),
            wav(format_chunk(channels, rate, encoding=3), data),
            wav(header, b"data\xff\xff\xff\x7f"),
        ),
        tol=0,
        **attrs,
    )


@cases("EncodeWav")
def encode_wav(g):
    audio = g.finite([g.int(1, 40), g.int(1, 3)], low=-1.2, high=1.2)
    if g.flip(0.3):
        audio = g.small(audio.shape, low=-9, high=9) / 2**16  # Halfway between two levels.
    yield case(audio, g.choice(8000, 44100))
    if g.flip(0.2):
        yield g.choice(case(audio[0], 8000), case(audio, 0), case(audio[:, :0], 8000))


@cases("AudioSpectrogram")
def spectrogram(g):
    window, stride = g.choice(2, 3, 8, 25, 64, 100), g.choice(1, 7, 40)
    audio = g.finite([g.int(1, window + 4 * stride), g.int(1, 3)])
    attrs = {"window_size": window, "stride": stride, "magnitude_squared": g.flip()}
    yield case(audio, tol=1e-6, **attrs)
    if g.flip(0.1):
        yield case(audio[:, 0], **attrs)


@cases("Mfcc")
def mfcc(g):
    bands = g.choice(1, 10, 40)
    attrs = {
        "lower_frequency_limit": g.choice(0.0, 20.0, 300.0),
        "upper_frequency_limit": g.choice(1000.0, 4000.0, 7600.0),
        "filterbank_channel_count": bands,
        "dct_coefficient_count": g.int(1, bands),
    }
    powers = g.finite([g.int(1, 2), g.int(0, 4), g.choice(9, 65, 257)], low=0, high=50)
    yield case(powers * g.flip(0.9), g.choice(16000, 22050, 44100), tol=1e-6, **attrs)
    if g.flip(0.3):
        powers = g.finite([1, 2, 65], low=0)
        yield g.choice(
            case(powers[0], 16000, **attrs),
            case(powers, g.choice(0, 1000, 7990), **attrs),
            case(powers[..., :1], 16000, **attrs),
            case(powers, 16000, **attrs | {"dct_coefficient_count": bands + 1}),
            case(powers, 16000, **attrs | {"lower_frequency_limit": 8000.0}),
        )
