"""A plan is steps in order. Most are nodes, and the others are the branches and loops of TensorFlow 1."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any, Protocol

from tenfold._src.core import errors
from tenfold._src.core.source import SourceLine, user_line
from tenfold._src.ir.graph import current_graph
from tenfold._src.tf_ops.importing.nodes import Port, damaged
from tenfold._src.tf_ops.table import NotKnown

# What comes between the user's function and a node's name, in the line that an error shows.
_AT = ", at the "
# What entries raise when a node's attributes or inputs make no sense.
_NONSENSE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, AssertionError, NotKnown)


class Step(Protocol):
    @property
    def inputs(self) -> Sequence[Port]: ...

    def apply(self, inputs: list[Any]) -> dict[Port, Any]: ...


class _Running(threading.local):
    # The name and the values so far of each function that is running, from the outermost.
    functions: tuple[tuple[str, dict[Port, Any]], ...] = ()


_running = _Running()


def value_in_caller(function: str, port: Port) -> Any:
    """That of a tensor which a running function has passed on to the present one, or `None`."""
    return next((values.get(port) for name, values in reversed(_running.functions) if name == function), None)


class Plan:
    """Steps, and the tensors that are wanted of them. Each other value is dropped after its last use."""

    def __init__(self, steps: Sequence[Step], outputs: Sequence[Port]) -> None:
        self.steps, self.outputs = steps, outputs
        last_uses = {port: place for place, step in enumerate(steps) for port in step.inputs}
        self._used = {*last_uses, *outputs}
        self._finished: list[list[Port]] = [[] for _ in steps]
        for port in last_uses.keys() - set(outputs):
            self._finished[last_uses[port]].append(port)

    def run(self, given: dict[Port, Any], function: str | None = None) -> list[Any]:
        values, graph = dict(given), current_graph()
        source, callers = graph.source if graph else None, _running.functions
        file, line, caller = source or user_line() or ("<graph>", 0, "<module>")
        caller = caller.partition(_AT)[0] + _AT
        try:
            _running.functions += ((function, values),) if function else ()
            for step, finished in zip(self.steps, self._finished, strict=True):
                if graph is not None:
                    graph.source = SourceLine(file, line, f"{caller}{step}")
                try:
                    results = step.apply([_value_at(port, values) for port in step.inputs])
                except (errors.OpError, RecursionError, *_NONSENSE) as error:
                    raise _located(error, SourceLine(file, line, f"{caller}{step}")) from None
                for port, result in results.items():
                    if port in self._used:
                        values.setdefault(port, result)
                for port in finished:
                    del values[port]
        finally:
            _running.functions = callers
            if graph is not None:
                graph.source = source
        return [_value_at(port, values) for port in self.outputs]


def _value_at(port: Port, values: dict[Port, Any]) -> Any:
    if port not in values:
        raise damaged(f"The node `{port[0]}` has no output {port[1]} here.")
    return values[port]


def _located(error: Exception, source: SourceLine) -> Exception:
    if hasattr(error, "unknown_tensor"):
        return error
    if not isinstance(error, errors.OpError):
        kind = next((each for each in (TypeError, LookupError) if type(error) is each), ValueError)
        message = str(error) if isinstance(error, kind) else f"A node's inputs or attributes do not fit: {error!r}"
        error = errors.also_as(errors.invalid(message), kind).with_traceback(error.__traceback__)
    if error.source is None or _AT not in error.source.function:
        error.source = source
    return error
