"""The helpers with which a library serves several releases of TensorFlow."""

from __future__ import annotations

import datetime
from typing import Any

from tenfold._src.core.shapes import Dimension, TensorShape


def dimension_at_index(shape: TensorShape, index: int) -> Dimension:
    """One size of a shape. It is unknown if the rank is."""
    return Dimension(shape[index])


def dimension_value(dimension: Any) -> int | None:
    """A size from a shape, as an integer or `None`."""
    return getattr(dimension, "value", dimension)


def forward_compatible(year: int, month: int, day: int) -> bool:
    """Whether this date has passed, so that a feature which waited for it may be used."""
    return datetime.date(year, month, day) < datetime.date.today()


def enable_v2_behavior() -> None:
    """Asks for TensorFlow 2's behaviour, which is always on."""
