"""What `transformers` imports, beside what Keras does."""

from __future__ import annotations

from typing import Any

from tenfold._src.tf_ops.entries import xla

NAMES: dict[str, dict[str, Any]] = {"tf.compiler.tf2xla.python.xla": {"dynamic_slice": xla.dynamic_slice}}
