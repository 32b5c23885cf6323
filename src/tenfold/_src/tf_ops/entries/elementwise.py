"""Arithmetic, comparisons and functions of single elements."""

from __future__ import annotations

import tenfold as tf
from tenfold._src.tf_ops.table import same_as

same_as(Add=tf.add, AddV2=tf.add, Sub=tf.subtract, Mul=tf.multiply, Neg=tf.negative, Square=tf.square, Tanh=tf.tanh)
