"""What TensorBoard's event reader imports. Its own fallback serves only the first file."""

from __future__ import annotations

import contextlib
from typing import Any

# tenfold gives no warnings of deprecation, so there is nothing to silence.
NAMES: dict[str, dict[str, Any]] = {"tf.python.util.deprecation": {"silence": contextlib.nullcontext}}
