import io

import numpy as np
import pytest
import scipy.fft
import scipy.io.wavfile
from scipy.signal import get_window

import tenfold as tf

WAVE = np.random.default_rng(0).normal(size=64).astype("float32")


@pytest.mark.parametrize(
    ("kind", "norm"), [(1, None), *((kind, norm) for kind in (2, 3, 4) for norm in (None, "ortho"))]
)
def test_cosine_transforms_agree_with_scipy(kind, norm):
    np.testing.assert_allclose(tf.signal.dct(WAVE, kind, norm=norm), scipy.fft.dct(WAVE, kind, norm=norm), atol=1e-4)


@pytest.mark.parametrize("length", [1, 7, 8])
def test_only_windows_of_even_length_are_periodic(length):
    np.testing.assert_allclose(tf.signal.hann_window(length), get_window("hann", length, length % 2 == 0), atol=1e-6)
    np.testing.assert_allclose(tf.signal.kaiser_window(length), np.kaiser(length, 12), atol=1e-5)


def test_short_time_transforms_invert_away_from_the_ends():
    window = tf.signal.inverse_stft_window_fn(4)
    from_stft = tf.signal.inverse_stft(tf.signal.stft(WAVE, 12, 4), 12, 4, window_fn=window)
    for restored in (from_stft, tf.signal.inverse_mdct(tf.signal.mdct(WAVE, 16))):
        np.testing.assert_allclose(restored[12:-12], WAVE[12:-12], atol=1e-5)


def test_mel_filters_sum_to_one_between_the_outer_peaks():
    np.testing.assert_allclose(tf.signal.linear_to_mel_weight_matrix().numpy().sum(1)[10:100], 1, atol=1e-5)


def test_wav_files_are_the_ones_that_scipy_writes():
    file = io.BytesIO()
    scipy.io.wavfile.write(file, 16000, np.array([[16384, -32768]], "int16"))
    assert tf.audio.encode_wav([[0.5, -1.0]], 16000).numpy() == file.getvalue()
    with pytest.raises(tf.errors.InvalidArgumentError, match="truncated"):
        tf.audio.decode_wav(file.getvalue()[:-1])
