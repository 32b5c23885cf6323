"""`tf.audio`: WAV files."""

from tenfold._src.ops.signal.wav import decode_wav as decode_wav, encode_wav as encode_wav
