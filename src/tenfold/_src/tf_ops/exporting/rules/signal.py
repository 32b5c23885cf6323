"""Fourier transforms and WAV files."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.tf_ops import table
from tenfold._src.tf_ops.exporting.rules.nn.windows import moved
from tenfold._src.tf_ops.exporting.table import raw, rule, written_as

written_as(EncodeWav="EncodeWav")
_SUFFIXES = {1: "", 2: "2D", 3: "3D"}


@rule("Fft")
def fft(x: Tensor, *, rank: int, inverse: bool) -> Any:
    return getattr(raw, "I" * inverse + "FFT" + _SUFFIXES[rank])(x)


def _along_depth(transform: Any, x: Tensor) -> Tensor:
    """TensorFlow has no gradients for real transforms over three axes, so the first axis is done by itself."""
    count = table.rank(x)
    return moved(transform(moved(x, -3, -1, count)), -1, -3, count)


@rule("RealFft")
def real_fft(x: Tensor, *, rank: int) -> Any:
    if rank == 3:
        return _along_depth(tf.signal.fft, tf.signal.rfft2d(x))
    lengths = tf.stack([size_along(x, axis) for axis in range(-rank, 0)])
    dtype = tf.complex128 if x.dtype == tf.float64 else tf.complex64
    return getattr(raw, "RFFT" + _SUFFIXES[rank])(x, lengths, Tcomplex=dtype)


@rule("InverseRealFft")
def inverse_real_fft(x: Tensor, length: Tensor, *, rank: int) -> Any:
    lengths = length if rank == 1 else tf.stack([size_along(x, -2), length[0]])
    x = _along_depth(tf.signal.ifft, x) if rank == 3 else x
    return (raw.IRFFT if rank == 1 else raw.IRFFT2D)(x, lengths, Treal=x.dtype.real_dtype)


@rule("DecodeWav")
def decode_wav(contents: Tensor, *, channels: int | None, samples: int | None) -> Any:
    channels, samples = (-1 if count is None else count for count in (channels, samples))
    return raw.DecodeWav(contents, desired_channels=channels, desired_samples=samples)
