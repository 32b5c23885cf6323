"""`tf_inspect`: the standard module, seeing through TensorFlow's decorators."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from tenfold._compat.keras2.exports import unwrap


def _is_foreign(wrapper: Any) -> bool:
    """Whether another library or the program made this wrapper, which then stands for itself."""
    return inspect.isfunction(wrapper) and not wrapper.__globals__.get("__name__", "").startswith("tenfold")


def getfullargspec(obj: Any) -> inspect.FullArgSpec:
    decorations, target = unwrap(obj)
    stated = [each.decorator_argspec for each in decorations if each.decorator_argspec is not None]
    spec = stated[0] if stated else inspect.getfullargspec(inspect.unwrap(target, stop=_is_foreign))
    # TensorFlow's functions have no annotations, and libraries compare theirs with them.
    return spec._replace(annotations={}) if str(getattr(target, "__module__", "")).startswith("tenfold") else spec


def _on_target(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda obj, **options: function(unwrap(obj)[1], **options)


NAMES: dict[str, Any] = {
    **{name: getattr(inspect, name) for name in ("FullArgSpec", "Parameter", "Signature", "getdoc", "getmro")},
    **{name: _on_target(getattr(inspect, name)) for name in ("isclass", "isfunction", "ismethod", "signature")},
    "_inspect": inspect,
    "getfullargspec": getfullargspec,
}
