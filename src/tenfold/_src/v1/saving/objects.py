"""`tf.compat.v1.train.Checkpoint`."""

from __future__ import annotations

import contextlib
from typing import Any

from tenfold._src.checkpoint import checkpoint


class Checkpoint(checkpoint.Checkpoint):
    """`tf.train.Checkpoint`, which can also be told whose values to save: those of `session`."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def save(self, file_prefix: Any, session: Any = None, options: Any = None) -> str:  # type: ignore[override]
        with contextlib.nullcontext() if session is None else session.as_default():
            return super().save(file_prefix, options)

    def write(self, file_prefix: Any, session: Any = None, options: Any = None) -> str:  # type: ignore[override]
        with contextlib.nullcontext() if session is None else session.as_default():
            return super().write(file_prefix, options)
