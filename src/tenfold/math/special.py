"""Bessel functions, and other functions of mathematical physics."""

__all__ = []
