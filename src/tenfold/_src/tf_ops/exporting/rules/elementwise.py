"""Arithmetic, comparisons and functions of single elements."""

from __future__ import annotations

from tenfold._src.tf_ops.exporting.table import written_as

written_as(Subtract="Sub", Multiply="Mul", Negative="Neg", Square="Square", Tanh="Tanh")
