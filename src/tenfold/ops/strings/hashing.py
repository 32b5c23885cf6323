"""Hashing strings into buckets."""

from tenfold.ops.strings.digests import fingerprint64, fingerprint_cat64

__all__ = ["fingerprint64", "fingerprint_cat64"]
