"""Ops on signals: Fourier transforms, frames, spectra and audio files."""
