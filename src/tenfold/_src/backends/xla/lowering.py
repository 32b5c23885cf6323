"""Turning a graph whose shapes are all known into JAX calls."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike

from tenfold._src.backends.settings import Target
from tenfold._src.backends.xla import fences
from tenfold._src.backends.xla.cpu import chains, reductions, updates
from tenfold._src.backends.xla.cpu.overrides import OVERRIDES, OVERRIDES_FOR_SUMMED_PRODUCTS, OVERRIDES_OUTSIDE_VMAP
from tenfold._src.backends.xla.error_flag import Checks, ErrorFlag
from tenfold._src.backends.xla.scanning import Arrays, Effects, LoopBody, scan
from tenfold._src.core import checks
from tenfold._src.core.op import OPS, Attributes, Effect, Op
from tenfold._src.ir.graph import Const, Graph, Node
from tenfold._src.ops import jax_settings
from tenfold._src.ops.array.indexing import IndexSet
from tenfold._src.ops.array.scatter import Scatter
from tenfold._src.ops.control.branch import Branch
from tenfold._src.ops.control.loop import Layout, Loop
from tenfold._src.ops.derived import Pullback
from tenfold._src.ops.overriding import jax_kernel, using
from tenfold._src.ops.resource import variables

# Each write tests the error flag. With so many, the flag is worked out once for them all.
_MANY_WRITES = 8


@dataclasses.dataclass(eq=False)
class Ref:
    """What a variable's handle is while lowering: a place that holds the variable's present value."""

    value: jax.Array


# What a tensor of the graph is while lowering. A constant is a NumPy array.
Lowered: TypeAlias = ArrayLike | Ref


class _Carry(NamedTuple):
    done: ArrayLike
    proceed: jax.Array
    state: Arrays
    effects: Effects


class Lowering:
    """Lowers nodes in program order, keeping track of the variables' values and of the error flag.

    Once the flag is set, loops of unknown length end and writes are dropped, so the effects are those of eager code.
    """

    def __init__(self, target: Target, details: int) -> None:
        self._is_for_cpu, self._is_for_gpu = target.kind == "CPU", target.kind == "GPU"
        # The precision of the products that may use TensorFloat-32, and that of the others. A CPU has no such format.
        self._loose_precision = None if target.numerics.tensor_float_32 else "highest"
        self._precision = self._loose_precision if self._is_for_cpu else "highest"
        self.checks = Checks(details)
        # Under `vmap` every row runs both sides of a branch. This says which rows really are on the present side.
        self._active_rows: jax.Array | bool | None = None
        self._batch_size = 1

    def run(self, graph: Graph, arguments: Sequence[Lowered | None]) -> Arrays:
        # A value is a `Ref` exactly where the graph has a handle, which a type checker cannot follow.
        values: dict[int, Any] = dict(zip(map(id, graph.inputs), arguments, strict=True))
        ordering = updates.ReadsBeforeUpdates(graph) if self._is_for_cpu else None
        products = reductions.summed_products(graph) if self._is_for_cpu and self._batch_size == 1 else {}
        stored: set[Node] = set()
        if ordering:
            stored = chains.worth_storing(graph) | chains.before_broadcasts(graph, self._batch_size) | ordering.reads
        writes = sum(node.op.effect is Effect.WRITE for node in graph.nodes) if self._is_for_cpu else 0
        overrides = OVERRIDES_OUTSIDE_VMAP if self._batch_size == 1 else OVERRIDES
        with using(overrides if self._is_for_cpu else {}), jax.default_matmul_precision(self._precision):
            for node in graph.nodes:
                if ordering:
                    ordering.hold_back(node, values)
                if writes >= _MANY_WRITES and node.op.effect is Effect.WRITE:
                    self.checks.store_flag()
                inputs = [values[id(tensor)] for tensor in node.inputs]
                if self._is_for_gpu:
                    results = self._node(node, fences.fenced_inputs(node, inputs))
                elif node in products:
                    product = reductions.own_product(products[node], values)
                    with using(OVERRIDES_FOR_SUMMED_PRODUCTS):
                        results = self._node(node, [product, *inputs[1:]])
                else:
                    results = self._node(node, inputs)
                if node in stored:
                    results = lax.optimization_barrier(results)
                values.update(zip(map(id, node.outputs), results, strict=True))
        return [jnp.asarray(values[id(output)]) for output in graph.outputs]

    def _node(self, node: Node, inputs: list[Any]) -> Sequence[jax.Array]:
        if node.op is Const:
            return [node.attrs["value"].array]
        if node.op is Branch:
            return self._branch(node, jnp.asarray(inputs[0], np.int32), inputs[1:])
        if node.op is Loop:
            return self._loop(node, inputs)
        if node.op is variables.ReadVariable:
            return [inputs[0].value]
        if node.op.effect is Effect.WRITE:
            self._write(node, inputs[0], inputs[1:])
            return []
        results = self._kernel(node, node.op, inputs, node.attrs, node.can_fail)
        return [jnp.asarray(x, output.dtype.numpy) for x, output in zip(results, node.outputs, strict=True)]

    def _kernel(
        self, node: Node, op: type[Op], inputs: Sequence[ArrayLike], attrs: Attributes, checked: bool
    ) -> Sequence[jax.Array]:
        constant = op.constant_inputs(**attrs)
        arrays = [node.inputs[i].operand.value if i in constant else jnp.asarray(x) for i, x in enumerate(inputs)]
        precision = self._loose_precision if _takes_tensor_float_32(op, attrs) else self._precision
        token = checks.deferred.set(functools.partial(self.checks.add, node, op) if checked else lambda *check: None)
        try:
            with jax_settings.for_kernel(), jax.default_matmul_precision(precision):
                found = jax_kernel(op)(*arrays, **attrs)
        finally:
            checks.deferred.reset(token)
        return found if op.multiple_results else [found]

    def _write(self, node: Node, ref: Ref, operands: Sequence[jax.Array]) -> None:
        old = ref.value
        if node.op is variables.AssignVariable:
            new = jnp.asarray(operands[0])
        else:
            op, attrs = OPS[node.attrs["by"]], dict(node.attrs["settings"])

            def update(value: jax.Array, checked: bool = False, **condition: jax.Array) -> jax.Array:
                return self._kernel(node, op, [value, *operands], attrs | condition, checked)[0].astype(old.dtype)

            new = update(old, node.can_fail)
            # Choosing between the old and the new value would pass over all of a table of which a few rows change.
            if (flag := self.checks.flag) and op.update is not None and operands[0].size < old.size:
                if self._is_for_cpu:
                    ref.value = lax.cond(flag.is_clear, update, lambda value: value, old)
                    return
                # A branch on a GPU would wait for the host.
                if issubclass(op, Scatter | IndexSet):
                    ref.value = update(old, only_if=flag.is_clear)
                    return
        ref.value = jnp.where(self.checks.flag.is_clear, new, old) if self.checks.flag else new

    def _effects_of(
        self, node: Node, inputs: Sequence[Lowered]
    ) -> tuple[Callable[[], Effects], Callable[[Effects], None]]:
        """Functions that get and set the state which `node` may change. `inputs` are its last ones."""
        written = set(map(id, node.written_handles()))
        pairs = zip(node.inputs[len(node.inputs) - len(inputs) :], inputs, strict=True)
        refs = list(dict.fromkeys(x for tensor, x in pairs if id(tensor) in written and isinstance(x, Ref)))
        if can_fail := node.can_fail:
            self.checks.ensure_flag()

        def get() -> Effects:
            return Effects([ref.value for ref in refs], self.checks.flag if can_fail else None)

        def put(effects: Effects) -> None:
            for ref, value in zip(refs, effects.variables, strict=True):
                ref.value = value
            if can_fail:
                self.checks.flag = effects.flag

        return get, put

    @contextlib.contextmanager
    def _for_rows(self, active_rows: jax.Array | bool | None, count: int = 1) -> Iterator[None]:
        before = self._active_rows, self._batch_size
        self._active_rows, self._batch_size = active_rows, self._batch_size * count
        yield
        self._active_rows, self._batch_size = before

    def _branch(self, node: Node, selector: jax.Array, inputs: Sequence[Lowered]) -> Sequence[jax.Array]:
        get, put = self._effects_of(node, inputs)

        def side(position: int, effects: Effects) -> tuple[Arrays, Effects]:
            put(effects)
            with self._for_rows(None if self._active_rows is None else self._active_rows & (selector == position)):
                return self.run(node.subgraphs[position], inputs), get()

        sides = [functools.partial(side, position) for position in range(len(node.subgraphs))]
        results, effects = lax.switch(selector, sides, get())
        put(effects)
        return results

    def _loop(self, node: Node, inputs: list[Any]) -> Sequence[jax.Array]:
        layout: Layout = node.attrs["layout"]
        state, rows, captured = layout.split(inputs[2:])
        state, rows = [jnp.asarray(x) for x in state], [jnp.asarray(x) for x in rows]
        get, put = self._effects_of(node, inputs)

        def body(
            index: ArrayLike, state: Arrays, slices: Arrays, effects: Effects
        ) -> tuple[jax.Array, Arrays, Arrays, Effects]:
            put(effects)
            proceed, *results = self.run(node.subgraphs[0], [index, *state, *slices, *captured])
            return proceed, results[: layout.state], results[layout.state :], get()

        count = node.outputs[0].operand.value
        # A GPU waits for the host on each iteration unless XLA can see how many there are, as it can in a scan.
        prefers_scan = not self._is_for_cpu or rows or len(node.outputs) > 1 + layout.state
        if count is not None and layout.parallel and not node.written_handles():
            state, (stacked, effects) = [], self._vectorised(body, int(count), rows, get())
        elif count == 1 and not rows and len(node.outputs) == 1 + layout.state:
            _, state, stacked, effects = body(np.int32(0), state, [], get())
        elif count is not None and prefers_scan:
            state, stacked, effects = scan(body, int(count), state, rows, get(), layout.reverse, self._batch_size)
        else:
            start = _Carry(np.int32(0), jnp.asarray(inputs[1]), state, get())
            (count, _, state, effects), stacked = self._while(body, inputs[0], start, rows, layout), []
        put(effects)
        return [count, *state, *stacked]

    def _vectorised(self, body: LoopBody, count: int, rows: Arrays, effects: Effects) -> tuple[Arrays, Effects]:
        with self._for_rows(True if self._active_rows is None else self._active_rows, count):
            each_row = jax.vmap(lambda index, slices: body(index, [], slices, effects)[2:])
            stacked, (_, flags) = each_row(jnp.arange(count, dtype=np.int32), rows)
        if flags is None or count == 0:
            return stacked, effects
        first = jnp.argmax(flags.code != 0)
        return stacked, Effects([], ErrorFlag(flags.code[first], flags.details[first]))

    def _while(self, body: LoopBody, limit: jax.Array, start: _Carry, rows: Arrays, layout: Layout) -> _Carry:
        outer_flag = self.checks.flag

        def unfinished(loop: _Carry) -> jax.Array:
            flag, goes_on = loop.effects.flag or outer_flag, jnp.asarray(loop.done < limit)
            goes_on = goes_on & loop.proceed if layout.conditional else goes_on
            goes_on = goes_on if flag is None else goes_on & flag.is_clear
            return goes_on if self._active_rows is None else goes_on & self._active_rows

        def advance(loop: _Carry) -> _Carry:
            index = limit - 1 - loop.done if layout.reverse else loop.done
            slices = [lax.dynamic_index_in_dim(x, index, keepdims=False) if len(x) else x.sum(0, x.dtype) for x in rows]
            proceed, state, _, effects = body(index, loop.state, slices, loop.effects)
            return _Carry(loop.done + 1, proceed, state, effects)

        return jax_settings.while_loop(unfinished, advance, start)


def _takes_tensor_float_32(op: type[Op], attrs: Attributes) -> bool:
    if op is Pullback:
        return _takes_tensor_float_32(OPS[attrs["of"]], dict(attrs["settings"]))
    return op.takes_tensor_float_32
