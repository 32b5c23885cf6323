"""What `tensorflow_hub` imports."""

from __future__ import annotations

import inspect
from typing import Any

from tenfold._src.state.trackable import NoDependency


def getfullargspec(obj: Any) -> inspect.FullArgSpec:
    """Python's function of this name, except that it sees through decorators such as `tf.function`."""
    return inspect.getfullargspec(inspect.unwrap(obj))


NAMES: dict[str, dict[str, Any]] = {
    "tf.python.trackable.data_structures": {"NoDependency": NoDependency},
    "tf.python.util.tf_inspect": {"getfullargspec": getfullargspec},
}
