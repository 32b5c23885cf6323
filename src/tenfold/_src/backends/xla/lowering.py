"""Turning a graph whose shapes are all known into JAX calls."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tenfold._src.backends.settings import Target
from tenfold._src.backends.xla import fences
from tenfold._src.backends.xla.cpu import fusing
from tenfold._src.backends.xla.cpu.overrides import OVERRIDES
from tenfold._src.backends.xla.scanning import scan
from tenfold._src.core import checks, errors
from tenfold._src.core.op import OPS, Effect, Op
from tenfold._src.core.source import SourceLine
from tenfold._src.ir.graph import Const, Graph, Node
from tenfold._src.ops import jax_settings
from tenfold._src.ops.array.indexing import IndexSet
from tenfold._src.ops.array.scatter import Scatter
from tenfold._src.ops.control.branch import Branch
from tenfold._src.ops.control.failing import Overrun
from tenfold._src.ops.control.loop import Layout, Loop
from tenfold._src.ops.derived import Pullback
from tenfold._src.ops.overriding import jax_kernel, using
from tenfold._src.ops.resource import variables


@dataclasses.dataclass(eq=False)
class Slot:
    """What a handle is while lowering: the place of its variable's present value."""

    value: Any


@dataclasses.dataclass
class Check:
    """How to raise the error of a check that failed in compiled code."""

    failure: checks.Failure
    detail_dtypes: Sequence[Any]
    source: SourceLine | None
    is_overrun: bool
    # Whether the error may be raised after the call has returned. See `backends.async_dispatch`.
    can_wait: bool

    def error(self, details: Any) -> Exception:
        error = self.failure(*(value.astype(dtype) for value, dtype in zip(details, self.detail_dtypes, strict=False)))
        errors.locate(error, self.source)
        return error


class NeedsMoreDetails(Exception):
    """A check reports more numbers than the alarm has room for. Lowering starts again with `args[0]` of them."""


class Lowering:
    """The state that follows program order: variables' values, and the alarm that the first failed check sets.

    The alarm is `None` until a check is met, and then a pair: 0 or the number of the failed check, and its details.
    Once it is set, open-ended loops end and writes to variables are dropped, so the effects are those of eager code.
    """

    def __init__(self, target: Target, details: int) -> None:
        self._is_for_cpu = target.kind == "CPU"
        # The precision of the products that may use TensorFloat-32, and that of the others. A CPU has no such format.
        self._loose_precision = None if target.numerics.tensor_float_32 else "highest"
        self._precision = self._loose_precision if self._is_for_cpu else "highest"
        self.checks: list[Check] = []
        self.alarm: Any = None
        self._details = details
        # Rows that run together all run both sides of a branch. This says which of them really are on this side.
        self._rows_here: Any = None
        self._lanes = 1

    def run(self, graph: Graph, arguments: Sequence[Any]) -> list[Any]:
        values = dict(zip(map(id, graph.inputs), arguments, strict=True))
        shared_noise = fusing.shared_noise(graph) if self._is_for_cpu else ()
        with using(OVERRIDES if self._is_for_cpu else {}), jax.default_matmul_precision(self._precision):
            for node in graph.nodes:
                inputs = [values[id(tensor)] for tensor in node.inputs]
                results = self._node(node, inputs if self._is_for_cpu else fences.fenced_inputs(node, inputs))
                if node in shared_noise:
                    results = list(map(fusing.fusion_barrier, results))
                values.update(zip(map(id, node.outputs), results, strict=True))
        return [jnp.asarray(values[id(output)]) for output in graph.outputs]

    def _node(self, node: Node, inputs: list[Any]) -> Sequence[Any]:
        if node.op is Const:
            return [node.attrs["value"].array]
        if node.op is Branch:
            return self._branch(node, inputs)
        if node.op is Loop:
            return self._loop(node, inputs)
        if node.op is variables.ReadVariable:
            return [inputs[0].value]
        if node.op.effect is Effect.WRITE:
            self._write(node, inputs[0], inputs[1:])
            return []
        found = self._kernel(node, node.op, inputs, node.attrs, node.can_fail)
        results = found if node.op.multiple_results else [found]
        return [jnp.asarray(x, output.dtype.numpy) for x, output in zip(results, node.outputs, strict=True)]

    def _kernel(self, node: Node, op: type[Op], inputs: Sequence[Any], attrs: dict[str, Any], checked: bool) -> Any:
        constant = op.constant_inputs(**attrs)
        arrays = [node.inputs[i].operand.value if i in constant else jnp.asarray(x) for i, x in enumerate(inputs)]
        precision = self._loose_precision if _takes_tensor_float_32(op, attrs) else self._precision
        token = checks.deferred.set(functools.partial(self._check, node, op) if checked else lambda *check: None)
        try:
            with jax_settings.for_kernel(), jax.default_matmul_precision(precision):
                return jax_kernel(op)(*arrays, **attrs)
        finally:
            checks.deferred.reset(token)

    def _arm(self) -> None:
        if self.alarm is None:
            self.alarm = jnp.zeros((), np.int32), jnp.zeros(self._details, np.float64)

    def _check(self, node: Node, op: type[Op], ok: Any, failure: checks.Failure, details: Sequence[Any]) -> None:
        if len(details) > self._details:
            raise NeedsMoreDetails(len(details))
        ok, arrays = jnp.asarray(ok), [jnp.asarray(detail) for detail in details]
        if ok.size == 0:
            return
        is_overrun = node.attrs.get("error") is Overrun
        self.checks.append(Check(failure, [x.dtype for x in arrays], node.source, is_overrun, op.checks_can_wait))
        place = jnp.argmin(ok.reshape(-1)) if ok.size > 1 else 0
        found = [x if x.ndim == 0 else jnp.broadcast_to(x, ok.shape).reshape(-1)[place] for x in arrays]
        numbers = jnp.array([*(x.astype(np.float64) for x in found), *[0.0] * (self._details - len(found))], np.float64)
        self._arm()
        code, kept = self.alarm
        first = (code == 0) & ~ok.all()
        self.alarm = jnp.where(first, np.int32(len(self.checks)), code), jnp.where(first, numbers, kept)

    def has_overrun(self) -> Any:
        """Whether the alarm was set by a loop that reached its cap."""
        numbers = [number for number, check in enumerate(self.checks, 1) if check.is_overrun]
        return (self.alarm[0] == np.array(numbers, np.int32)).any()

    def _write(self, node: Node, slot: Slot, operands: Sequence[Any]) -> None:
        old = slot.value
        if node.op is variables.AssignVariable:
            new = jnp.asarray(operands[0])
        else:
            op, attrs = OPS[node.attrs["by"]], dict(node.attrs["settings"])
            new = self._kernel(node, op, [old, *operands], attrs, node.can_fail).astype(old.dtype)
            if self.alarm is not None and op.update is not None and operands[0].size < old.size:
                # Choosing afterwards would pass over the whole of a table of which only a few rows change.
                def update(value: Any, **condition: Any) -> Any:
                    return self._kernel(node, op, [value, *operands], attrs | condition, False).astype(old.dtype)

                if self._is_for_cpu:
                    slot.value = lax.cond(self.alarm[0] == 0, update, lambda value: value, old)
                    return
                # A branch on a GPU would wait for the host.
                if issubclass(op, Scatter | IndexSet):
                    slot.value = update(old, only_if=self.alarm[0] == 0)
                    return
        slot.value = new if self.alarm is None else jnp.where(self.alarm[0] == 0, new, old)

    def _threading(self, node: Node, inputs: Sequence[Any]) -> tuple[Callable[[], Any], Callable[[Any], None]]:
        """Functions that take out and put back the state which `node` may change, to carry it through `lax`."""
        written = set(map(id, node.written_handles()))
        slots = list(dict.fromkeys(x for tensor, x in zip(node.inputs, inputs, strict=True) if id(tensor) in written))
        can_fail = node.can_fail
        if can_fail:
            self._arm()

        def take() -> Any:
            return [slot.value for slot in slots], self.alarm if can_fail else None

        def put(carried: Any) -> None:
            for slot, value in zip(slots, carried[0], strict=True):
                slot.value = value
            if can_fail:
                self.alarm = carried[1]

        return take, put

    @contextlib.contextmanager
    def _for_rows(self, rows_here: Any, count: int = 1) -> Iterator[None]:
        before = self._rows_here, self._lanes
        self._rows_here, self._lanes = rows_here, self._lanes * count
        yield
        self._rows_here, self._lanes = before

    def _branch(self, node: Node, inputs: list[Any]) -> Sequence[Any]:
        take, put = self._threading(node, inputs)
        selector = jnp.asarray(inputs[0], np.int32)

        def side(position: int, carried: Any) -> Any:
            put(carried)
            with self._for_rows(None if self._rows_here is None else self._rows_here & (selector == position)):
                return self.run(node.subgraphs[position], inputs[1:]), take()

        sides = [functools.partial(side, position) for position in range(len(node.subgraphs))]
        results, carried = lax.switch(selector, sides, take())
        put(carried)
        return results

    def _loop(self, node: Node, inputs: list[Any]) -> Sequence[Any]:
        layout: Layout = node.attrs["layout"]
        initial, rows, captured = layout.split(inputs[2:])
        initial, rows = [jnp.asarray(x) for x in initial], [jnp.asarray(x) for x in rows]
        take, put = self._threading(node, inputs)

        def iteration(index: Any, state: Sequence[Any], slices: Sequence[Any], carried: Any) -> Any:
            put(carried)
            proceed, *results = self.run(node.subgraphs[0], [index, *state, *slices, *captured])
            return proceed, results[: layout.state], results[layout.state :], take()

        count = node.outputs[0].operand.value
        # A GPU waits for the host on each turn, unless XLA can see how many there are. So no alarm ends such a loop.
        prefers_scan = not self._is_for_cpu or rows or len(node.outputs) > 1 + layout.state
        if count is not None and layout.parallel and not node.written_handles():
            state, (stacked, carried) = [], self._together(iteration, int(count), rows, take())
        elif count is not None and prefers_scan:
            state, stacked, carried = scan(iteration, int(count), initial, rows, take(), layout.reverse, self._lanes)
        else:
            stacked = []
            count, state, carried = self._while(iteration, inputs[0], inputs[1], initial, rows, take(), layout)
        put(carried)
        return [count, *state, *stacked]

    def _together(self, iteration: Callable[..., Any], count: int, rows: Sequence[Any], carried: Any) -> Any:
        with self._for_rows(True if self._rows_here is None else self._rows_here, count):
            each_row = jax.vmap(lambda index, slices: iteration(index, [], slices, carried)[2:])
            stacked, (_, alarms) = each_row(jnp.arange(count, dtype=np.int32), rows)
        if alarms is None or count == 0:
            return stacked, carried
        first = jnp.argmax(alarms[0] != 0)
        return stacked, ([], (alarms[0][first], alarms[1][first]))

    def _while(
        self,
        iteration: Callable[..., Any],
        limit: Any,
        start: Any,
        initial: Any,
        rows: Any,
        carried: Any,
        layout: Layout,
    ) -> Any:
        outer_alarm = self.alarm

        def unfinished(loop: Any) -> Any:
            done, proceed, _, (_, alarm) = loop
            alarm = alarm or outer_alarm
            go = (done < limit) & proceed if layout.conditional else done < limit
            go = go if alarm is None else go & (alarm[0] == 0)
            return go if self._rows_here is None else go & self._rows_here

        def advance(loop: Any) -> Any:
            done, _, state, carried = loop
            index = limit - 1 - done if layout.reverse else done
            slices = [lax.dynamic_index_in_dim(x, index, keepdims=False) if len(x) else x.sum(0, x.dtype) for x in rows]
            proceed, state, _, carried = iteration(index, state, slices, carried)
            return done + 1, proceed, state, carried

        count, _, state, carried = jax_settings.while_loop(
            unfinished, advance, (np.int32(0), jnp.asarray(start), initial, carried)
        )
        return count, state, carried


def _takes_tensor_float_32(op: type[Op], attrs: dict[str, Any]) -> bool:
    return (
        _takes_tensor_float_32(OPS[attrs["of"]], dict(attrs["settings"]))
        if op is Pullback
        else op.takes_tensor_float_32
    )
