"""`tf.audio`: WAV files."""

from tenfold._src.ops.signal.wav import decode_wav, encode_wav

__all__ = ["decode_wav", "encode_wav"]
