"""What `tensorflow_hub` imports."""

from __future__ import annotations

import inspect
from typing import Any

from tenfold._src.state.trackable import NoDependency

NAMES: dict[str, dict[str, Any]] = {
    "tf.python.trackable.data_structures": {"NoDependency": NoDependency},
    "tf.python.util.tf_inspect": {"getfullargspec": inspect.getfullargspec},
}
