import numpy as np
from op_table.sample import normal
from tf_ops.call import Call

REAL = normal(2, 3, 4)
COMPLEX = (REAL + 1j * REAL[::-1]).astype(np.complex64)
AUDIO = normal(30, 2) / 4
POWER = normal(1, 2, 65) ** 2
LENGTHS = {"": [3], "2D": [2, 4], "3D": [2, 3, 4]}

CALLS = [
    *(Call(op + axes, COMPLEX).where(tolerance=2e-4) for op in ["FFT", "IFFT"] for axes in LENGTHS),
    *(Call(f"RFFT{axes}", REAL, lengths).where(gradient=False) for axes, lengths in LENGTHS.items()),
    *(Call(f"IRFFT{axes}", COMPLEX, lengths).where(gradient=False) for axes, lengths in LENGTHS.items()),
    Call("RFFT", normal(2, 5).astype(np.float64), np.array([5], np.int32), Tcomplex="complex128"),
    Call("EncodeWav", AUDIO, 8000),
    Call("DecodeWav", lambda tf: tf.audio.encode_wav(AUDIO, 8000), desired_channels=3, desired_samples=4),
    Call("AudioSpectrogram", AUDIO, window_size=7, stride=5),
    Call("AudioSpectrogram", AUDIO, window_size=8, stride=11, magnitude_squared=True),
    Call("AudioSpectrogram", AUDIO, window_size=32, stride=4),
    Call("Mfcc", POWER, np.array(16000, np.int32)),
    Call("Mfcc", POWER, 8000, lower_frequency_limit=125.0, upper_frequency_limit=3000.0, filterbank_channel_count=14),
]
