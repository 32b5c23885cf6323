"""What `tensorflow_hub` imports."""

from __future__ import annotations

from typing import Any

from tenfold._src.state.trackable import NoDependency

NAMES: dict[str, dict[str, Any]] = {
    "tf.python.trackable.data_structures": {"NoDependency": NoDependency},
}
