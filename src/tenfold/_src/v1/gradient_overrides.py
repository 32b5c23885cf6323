"""`tf.RegisterGradient` and `Graph.gradient_override_map`."""

from __future__ import annotations

import contextlib
import functools
import inspect
import types
from collections.abc import Callable, Iterator
from typing import Any

from tenfold._src.autodiff.custom_gradient import custom_gradient
from tenfold._src.core import nest
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import Tensor
from tenfold._src.state.variable import Variable
from tenfold._src.v1.settings import SETTINGS

# By the name under which `RegisterGradient` was given them.
_GRADIENTS: dict[str, Callable[..., Any]] = {"Identity": lambda op, upstream: upstream}


class RegisterGradient:
    """Decorates `gradient(op, *upstreams)`, which `Graph.gradient_override_map` can then give to ops by this name."""

    def __init__(self, op_type: str) -> None:
        if not isinstance(op_type, str):
            raise TypeError(f"`op_type` must be a string, but got {op_type!r}.")
        self._name = op_type

    def __call__(self, f: Callable[..., Any]) -> Callable[..., Any]:
        if self._name in _GRADIENTS:
            raise KeyError(f"A gradient is registered as {self._name!r} already.")
        _GRADIENTS[self._name] = f
        return f


@contextlib.contextmanager
def overriding(graph: Any, names: dict[str, str]) -> Iterator[None]:
    if unknown := set(names.values()) - _GRADIENTS.keys():
        raise LookupError(f"No gradient is registered as {unknown.pop()!r}. Use `tf.RegisterGradient`.")
    before = graph.gradient_overrides
    graph.gradient_overrides = before | names
    try:
        yield
    finally:
        graph.gradient_overrides = before


def applied_to(function: Callable[..., Any], kind: str, graph: Any) -> Callable[..., Any]:
    """`function`, which makes an op of this type in `graph`, with the gradient that is in force for that."""
    if (name := graph.named.gradient_overrides.get(kind)) is None:
        return function
    # TensorFlow 2's branches and loops are graphs of their own, which the map does not reach.
    is_reached = graph.building is None if graph is graph.named else not SETTINGS.has_v2_control_flow
    return functools.partial(_with_gradient, graph.named, _GRADIENTS[name], function) if is_reached else function


def _with_gradient(graph: Any, gradient: Any, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    call = inspect.signature(function).bind(*args, **kwargs)
    given = list(call.arguments.values())
    leaves = nest.flatten(given)
    places = [place for place, each in enumerate(leaves) if isinstance(each, Tensor | Variable)]

    @custom_gradient
    def overridden(*inputs: Tensor) -> Any:
        replaced = dict(zip(places, inputs, strict=True))
        values = nest.pack_sequence_as(given, [replaced.get(*each) for each in enumerate(leaves)])
        call.arguments.update(zip(list(call.arguments), values, strict=True))
        result = function(*call.args, **call.kwargs)
        outputs = nest.flatten(result)
        op = types.SimpleNamespace(inputs=inputs, outputs=outputs, graph=graph, get_attr=call.arguments.get)
        return result, functools.partial(gradient, op)

    return overridden(*[convert_to_tensor(leaves[place]) for place in places])
