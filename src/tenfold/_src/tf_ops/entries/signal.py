"""Fourier transforms, WAV files, and the audio features of TensorFlow 1's speech models."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core.errors import invalid
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.tf_ops.table import entry, same_as

same_as(FFT=tf.signal.fft, FFT2D=tf.signal.fft2d, FFT3D=tf.signal.fft3d)
same_as(IFFT=tf.signal.ifft, IFFT2D=tf.signal.ifft2d, IFFT3D=tf.signal.ifft3d)
same_as(RFFT=tf.signal.rfft, RFFT2D=tf.signal.rfft2d, RFFT3D=tf.signal.rfft3d)
same_as(IRFFT=tf.signal.irfft, IRFFT2D=tf.signal.irfft2d, IRFFT3D=tf.signal.irfft3d)
same_as(EncodeWav=tf.audio.encode_wav)

# The least energy of a band whose logarithm is taken.
_ENERGY_FLOOR = 1e-12


@entry("DecodeWav")
def decode_wav(contents: Tensor, *, desired_channels: int, desired_samples: int) -> Any:
    return tf.audio.decode_wav(contents, desired_channels, desired_samples)


@entry("AudioSpectrogram")
def spectrogram(audio: Tensor, *, window_size: int, stride: int, magnitude_squared: bool) -> Tensor:
    """From `[samples, channels]` to `[channels, frames, bins]`."""
    if window_size < 2 or stride < 1:
        raise invalid(f"A spectrogram needs a window of 2 or more and a positive stride, not {window_size}, {stride}.")
    # Unlike `tf.signal.hann_window`, this is periodic at odd sizes too.
    window = 0.5 - 0.5 * tf.cos(tf.range(window_size, dtype=tf.float64) * (2 * math.pi / window_size))
    frames = tf.signal.frame(tf.cast(tf.transpose(audio, [1, 0]), tf.float64), window_size, stride)
    spectrum = tf.signal.rfft(frames * window, [1 << (window_size - 1).bit_length()])
    power = tf.square(tf.math.real(spectrum)) + tf.square(tf.math.imag(spectrum))
    return tf.cast(power if magnitude_squared else tf.sqrt(power), tf.float32)


@entry("Mfcc")
def cepstrum(
    power: Tensor,
    sample_rate: Tensor,
    *,
    upper_frequency_limit: float,
    lower_frequency_limit: float,
    filterbank_channel_count: int,
    dct_coefficient_count: int,
) -> Tensor:
    """The cosine transform of the logarithms of triangular bands, which are evenly spaced in mels."""
    count, lowest, highest = filterbank_channel_count, lower_frequency_limit, upper_frequency_limit
    if not (0 <= lowest < highest and 0 < dct_coefficient_count <= count):
        raise invalid(
            f"Mfcc cannot take {dct_coefficient_count} coefficients of {count} bands in {lowest}-{highest} Hz."
        )
    bins = tf.cast(tf.range(size_along(power, 2)), tf.float64)[:, None]
    hertz_per_bin = 0.5 * tf.cast(sample_rate, tf.float64) / bins[-1]
    first, last = math.log1p(lowest / 700), math.log1p(highest / 700)
    positions = (tf.math.log1p(bins * hertz_per_bin / 700) - first) * ((count + 1) / (last - first))
    bands = tf.range(count, dtype=tf.float64)
    is_used = (bins >= tf.floor(1.5 + lowest / hertz_per_bin)) & (bins <= highest / hertz_per_bin)
    weights = tf.where(is_used, tf.maximum(1 - tf.abs(positions - bands - 1), 0), 0)
    energies = tf.maximum(tf.matmul(tf.sqrt(tf.cast(power, tf.float64)), weights), _ENERGY_FLOOR)
    cosines = tf.cos((bands[:, None] + 0.5) * bands[:dct_coefficient_count] * (np.pi / count))
    return tf.cast(tf.matmul(tf.math.log(energies), cosines * math.sqrt(2 / count)), tf.float32)
