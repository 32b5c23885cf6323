"""WAV files of 16-bit samples."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_like, static_attribute
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.io.strings import contents_of
from tenfold._src.ops.rules import Array, Namespace, always

_FULL_SCALE = 32768


class DecodedWav(NamedTuple):
    audio: Tensor
    sample_rate: Tensor


def _read(data: bytes) -> tuple[Array, int]:
    import wave

    try:
        with wave.open(io.BytesIO(data)) as file:
            header, samples = file.getparams(), file.readframes(file.getnframes())
    except (wave.Error, EOFError, RuntimeError) as error:
        raise invalid(f"This is not a readable WAV file: {str(error) or 'it ends too soon'}.") from None
    if header.sampwidth != 2:
        raise invalid(f"Only 16-bit WAV files can be read, but this one has {8 * header.sampwidth} bits per sample.")
    if len(samples) != 2 * header.nframes * header.nchannels:
        raise invalid(f"The WAV file is truncated: it declares {header.nframes} samples, and holds fewer.")
    return np.frombuffer(samples, np.int16).reshape(-1, header.nchannels), header.framerate


class DecodeWav(Op, name="DecodeWav"):
    host_only = multiple_results = any_rank = True
    dtype = staticmethod(lambda contents, **attrs: (dtypes.float32, dtypes.int32))
    dtypes = dtypes.STRING

    @staticmethod
    def kernel(xp: Namespace, contents: Array, *, channels: int | None, samples: int | None) -> Sequence[Array]:
        audio, rate = _read(contents_of(contents))
        if channels is not None:
            audio = audio.take(np.arange(channels), 1, mode="clip")
        if samples is not None:
            audio = np.pad(audio[:samples], ((0, max(samples - len(audio), 0)), (0, 0)))
        return audio / np.float32(_FULL_SCALE), np.array(rate)

    @staticmethod
    def shape(contents: Operand, *, channels: int | None, samples: int | None) -> Sequence[Shape]:
        return (samples, channels), ()


class EncodeWav(Op, name="EncodeWav"):
    host_only = True
    dtype = staticmethod(always(dtypes.string))
    dtypes = frozenset({dtypes.float32})

    @staticmethod
    def kernel(xp: Namespace, audio: Array, rate: Array) -> Array:
        import wave

        if rate <= 0:
            raise invalid(f"`sample_rate` must be positive, but is {rate}.")
        scaled = np.nan_to_num(audio.astype(np.float64) * _FULL_SCALE).clip(-_FULL_SCALE, _FULL_SCALE - 1)
        data = io.BytesIO()
        with wave.open(data, "wb") as file:
            file.setparams((audio.shape[1], 2, int(rate), len(audio), "NONE", ""))
            file.writeframes(np.trunc(scaled + np.copysign(0.5, scaled)).astype(np.int16).tobytes())
        return np.array(data.getvalue(), object)

    @staticmethod
    def shape(audio: Operand, rate: Operand) -> Shape:
        if len(audio.shape) != 2 or audio.shape[1] == 0 or rate.shape != ():
            raise invalid(
                f"Expected [samples, channels] and one rate, but got shapes {show(audio.shape)} and {show(rate.shape)}."
            )
        return ()


def decode_wav(
    contents: Any, desired_channels: int = -1, desired_samples: int = -1, name: str | None = None
) -> DecodedWav:
    """The [samples, channels] of a WAV file in [-1, 1), and its rate. Extra channels repeat the last."""
    wanted = [static_attribute(count, "a count") for count in (desired_channels, desired_samples)]
    if min(wanted) < -1:
        raise invalid(f"`desired_channels` and `desired_samples` must be counts or -1, but are {wanted}.")
    channels, samples = (None if count == -1 else count for count in wanted)
    return DecodedWav(*apply_many(DecodeWav, convert_like(contents, dtypes.string), channels=channels, samples=samples))


def encode_wav(audio: Any, sample_rate: Any, name: str | None = None) -> Tensor:
    """A WAV file of [samples, channels], with values beyond [-1, 1] clipped."""
    return apply(EncodeWav, convert_like(audio, dtypes.float32), convert_like(sample_rate, dtypes.int32))
