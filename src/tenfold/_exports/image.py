"""Top-level names."""

from tenfold import audio, image, quantization, signal
