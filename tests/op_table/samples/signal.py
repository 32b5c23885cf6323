import numpy as np
from op_table.sample import Sample, floats, normal

WAVE, SPECTRUM = normal(2, 7), normal(3, 4, dtype="complex64")

SAMPLES = [
    Sample(
        "fft",
        lambda tf, x: (tf.signal.fft(x), tf.signal.ifft2d(x)),
        [SPECTRUM],
        [np.fft.fft(SPECTRUM), np.fft.ifft2(SPECTRUM)],
    ),
    Sample("fft_of_too_few_axes", lambda tf, x: tf.signal.fft3d(x), [SPECTRUM], raises="InvalidArgumentError"),
    Sample(
        "rfft",
        lambda tf, x: (tf.signal.rfft(x, [4]), tf.signal.rfft2d(x)),
        [WAVE],
        [np.fft.rfft(WAVE, 4), np.fft.rfft2(WAVE)],
    ),
    Sample(
        "irfft",
        lambda tf, x: (tf.signal.irfft(x, [9]), tf.signal.irfft2d(x)),
        [SPECTRUM],
        [np.fft.irfft(SPECTRUM, 9), np.fft.irfft2(SPECTRUM)],
    ),
    Sample(
        "frame_and_add",
        lambda tf, x: tf.signal.overlap_and_add(tf.signal.frame(x, 3, 2, pad_end=True), 2),
        [floats([1, 2, 3, 4])],
        [1, 2, 6, 4, 0],
    ),
    Sample("stft_and_back", lambda tf, x: tf.signal.inverse_stft(tf.signal.stft(x, 4, 2), 4, 2), [WAVE]),
    Sample("dct", lambda tf, x: tf.signal.dct(x, norm="ortho"), [WAVE]),
    Sample(
        "wav_round_trip",
        lambda tf, x: tuple(tf.audio.decode_wav(tf.audio.encode_wav(x, 8000), 2, 3)),
        [floats([[0.5], [-2]])],
        [[[0.5, 0.5], [-1, -1], [0, 0]], 8000],
        smooth=False,
        compiles=False,
    ),
]
