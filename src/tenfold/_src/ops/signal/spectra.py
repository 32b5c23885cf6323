"""Short-time spectra, cosine transforms and the mel scale, composed from Fourier transforms."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation, gather, grids, stacking
from tenfold._src.ops.image import layout
from tenfold._src.ops.math import arithmetic, casting, elementary, logic, reduction, segments, trigonometry
from tenfold._src.ops.math.complex import complex_, real
from tenfold._src.ops.signal import fourier, framing, windows

Window = Callable[..., Tensor]


def _fft_length(fft_length: Any, frame_length: Any) -> Any:
    """The length asked for, or else the least power of two that holds a frame."""
    if fft_length is not None:
        return layout.as_size(fft_length)
    length = layout.as_size(frame_length)
    if isinstance(length, int):
        return 1 << (length - 1).bit_length()
    powers = convert_to_tensor([1 << exponent for exponent in range(31)])
    return reduction.reduce_min(logic.select(powers >= length, powers, powers[-1]))


def stft(
    signals: Any,
    frame_length: Any,
    frame_step: Any,
    fft_length: Any = None,
    window_fn: Window | None = windows.hann_window,
    pad_end: bool = False,
    name: str | None = None,
) -> Tensor:
    """The spectrum of each windowed frame of the last axis, as [..., frames, fft_length // 2 + 1]."""
    frames = framing.frame(signals, frame_length, frame_step, pad_end)
    if window_fn is not None:
        frames *= window_fn(frame_length, dtype=frames.dtype)
    return fourier.rfft(frames, [_fft_length(fft_length, frame_length)])


def inverse_stft(
    stfts: Any,
    frame_length: Any,
    frame_step: Any,
    fft_length: Any = None,
    window_fn: Window | None = windows.hann_window,
    name: str | None = None,
) -> Tensor:
    """A signal from its short-time spectra. To undo `stft` exactly, take the window from `inverse_stft_window_fn`."""
    frames = fourier.fit(
        fourier.irfft(stfts, [_fft_length(fft_length, frame_length)]), -1, layout.as_size(frame_length)
    )
    if window_fn is not None:
        frames *= window_fn(frame_length, dtype=frames.dtype)
    return framing.overlap_and_add(frames, frame_step)


def inverse_stft_window_fn(
    frame_step: Any, forward_window_fn: Window = windows.hann_window, name: str | None = None
) -> Window:
    """The window function with which `inverse_stft` undoes an `stft` that used `forward_window_fn`."""

    def inverse_window(frame_length: Any, dtype: Any) -> Tensor:
        window, step = forward_window_fn(frame_length, dtype=dtype), layout.as_size(frame_step)
        phases = creation.range_(layout.as_size(frame_length)) % step
        return window / gather.gather(segments.unsorted_segment_sum(window * window, phases, step), phases)

    return inverse_window


def _cosine_transform(x: Tensor, kind: int, orthonormal: bool) -> Tensor:
    size = stacking.size_along(x, -1)
    if kind == 1:
        return real(fourier.rfft(stacking.concat([x, x[..., -2:0:-1]], -1)))
    count, bins = casting.cast(size, x.dtype), casting.cast(creation.range_(size), x.dtype)
    if kind == 4:
        odd = _cosine_transform(fourier.fit(x, -1, 2 * size), 2, False)[..., 1::2]
        return odd * elementary.rsqrt(2 * count) if orthonormal else odd
    angles = bins * (math.pi / 2) / count
    twiddles = 2 * complex_(trigonometry.cos(angles), trigonometry.sin(angles))
    scales = elementary.rsqrt(logic.select(bins > 0, 2 * count, (4 if kind == 2 else 1) * count))
    if kind == 2:
        found = real(fourier.rfft(x, [2 * size])[..., :size] * casting.conj(twiddles))
        return found * scales if orthonormal else found
    weighted = x * (count * scales if orthonormal else count)
    return fourier.irfft(casting.cast(weighted, twiddles.dtype) * twiddles, [2 * size])[..., :size]


def dct(
    input: Any, type: int = 2, n: int | None = None, axis: int = -1, norm: str | None = None, name: str | None = None
) -> Tensor:
    """The discrete cosine transform of type 1 to 4 over the last axis, which is first cut or padded to `n`."""
    x = convert_to_tensor(input)
    if axis != -1:
        raise NotImplementedError(f"A cosine transform runs over the last axis, but `axis` is {axis}.")
    if type not in (1, 2, 3, 4) or norm not in (None, "ortho") or (n is not None and n < 1):
        raise ValueError(
            f"Expected `type` from 1 to 4, `norm` None or 'ortho', and `n` > 0, not {type}, {norm!r} and {n}."
        )
    if type == 1 and (norm or x.shape[-1] in (0, 1)):
        raise ValueError("A cosine transform of type 1 takes no `norm`, and needs at least two samples.")
    return _cosine_transform(x if n is None else fourier.fit(x, -1, n), type, norm == "ortho")


def idct(
    input: Any, type: int = 2, n: int | None = None, axis: int = -1, norm: str | None = None, name: str | None = None
) -> Tensor:
    """The inverse of `dct`: exactly with `norm="ortho"`, and otherwise up to a factor."""
    return dct(input, {2: 3, 3: 2}.get(type, type), n, axis, norm)


def mdct(
    signals: Any,
    frame_length: Any,
    window_fn: Window | None = windows.vorbis_window,
    pad_end: bool = False,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The modified cosine transform of frames that overlap by half, as [..., frames, frame_length // 2]."""
    length = layout.as_size(frame_length)
    layout.require(length % 4 < 1, "`frame_length` must be a multiple of 4.")
    frames = framing.frame(signals, length, length // 2, pad_end)
    frames *= math.sqrt(0.5) if window_fn is None else window_fn(length, dtype=frames.dtype)
    a, b, c, d = stacking.split(frames, 4, -1)
    return dct(stacking.concat([-c[..., ::-1] - d, a - b[..., ::-1]], -1), 4, norm=norm)


def inverse_mdct(
    mdcts: Any, window_fn: Window | None = windows.vorbis_window, norm: str | None = None, name: str | None = None
) -> Tensor:
    """The inverse of `mdct`, apart from the first and last half frame."""
    folded = dct(mdcts, 4, norm=norm)
    half = stacking.size_along(folded, -1)
    first, second = stacking.split(folded if norm else folded / casting.cast(2 * half, folded.dtype), 2, -1)
    frames = stacking.concat([second, -second[..., ::-1], -first[..., ::-1], -first], -1)
    frames *= math.sqrt(0.5) if window_fn is None else window_fn(2 * half, dtype=frames.dtype)
    return framing.overlap_and_add(frames, half)


def _mels(hertz: Tensor) -> Tensor:
    return 1127 * arithmetic.log(1 + hertz / 700)


def linear_to_mel_weight_matrix(
    num_mel_bins: Any = 20,
    num_spectrogram_bins: Any = 129,
    sample_rate: Any = 8000,
    lower_edge_hertz: Any = 125.0,
    upper_edge_hertz: Any = 3800.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """The [spectrogram bins, mel bins] matrix of triangular filters that are evenly spaced on the mel scale."""
    if not dtypes.as_dtype(dtype).is_floating:
        raise ValueError(f"`dtype` must be floating-point, but is {dtypes.as_dtype(dtype).name}.")
    nyquist = casting.cast(sample_rate, dtype) / 2
    lower, upper = convert_to_tensor(lower_edge_hertz, dtype), convert_to_tensor(upper_edge_hertz, dtype)
    layout.require(num_mel_bins > 0, "`num_mel_bins` must be positive.")
    layout.require(
        (lower >= 0) & (lower < upper) & (upper <= nyquist), "The edges must rise, within [0, sample_rate / 2]."
    )
    bins = _mels(grids.linspace(creation.zeros_like(nyquist), nyquist, num_spectrogram_bins))[:, None]
    edges = grids.linspace(_mels(lower), _mels(upper), num_mel_bins + 2)
    rising, falling = (bins - edges[:-2]) / (edges[1:-1] - edges[:-2]), (edges[2:] - bins) / (edges[2:] - edges[1:-1])
    return arithmetic.maximum(arithmetic.minimum(rising, falling), 0)


def mfccs_from_log_mel_spectrograms(log_mel_spectrograms: Any, name: str | None = None) -> Tensor:
    """The mel-frequency cepstral coefficients, scaled as HTK scales them."""
    x = convert_to_tensor(log_mel_spectrograms)
    if x.shape[-1] == 0:
        raise ValueError("The spectrograms must have at least one mel bin.")
    return dct(x) * elementary.rsqrt(2 * casting.cast(stacking.size_along(x, -1), x.dtype))
