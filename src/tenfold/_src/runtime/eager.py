"""Choosing the device for each eager op, and running it there as a program of one node.

An op runs on the device of its scope, else on that of its inputs, else on the default one. Two kinds stay on the host
all the same: those that XLA cannot run, and those so small that NumPy is done before a GPU would have started.
"""

from __future__ import annotations

import collections
import threading
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.backends import devices, hardware
from tenfold._src.core import dtypes
from tenfold._src.core.backend import routing
from tenfold._src.core.buffers import Buffer, Value, can_place, to_host
from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.dispatch import apply_many, operands_of
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.placement import Device
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.ir.inference import MAX_FOLDED_SIZE
from tenfold._src.ops.control.replay import trace
from tenfold._src.ops.overriding import Overrides
from tenfold._src.ops.resource.variables import VariableStorage
from tenfold._src.runtime import costs
from tenfold._src.runtime.large_ops import PRICE, SHARE_OF_WORK, LargeOps
from tenfold._src.runtime.program import Program, is_compilable

# An op whose inputs all have fewer elements than this, and are on the host, is not looked at more closely.
_FEW_ELEMENTS = 2**10
# A large model has some hundreds of distinct ops. Past this many, compiling must be paid for by work done.
FULL_FUND = 2048 * PRICE
MAX_REMEMBERED = 4096


class _Kernel(NamedTuple):
    """One op, for one set of shapes on one device."""

    # `None` if XLA cannot take it.
    program: Program | None
    # In nanoseconds of NumPy's time.
    work: float


class EagerRouter:
    def __init__(self) -> None:
        self.run_large = LargeOps()
        self._fund: float = FULL_FUND
        self._kernels: collections.OrderedDict[Hashable, _Kernel] = collections.OrderedDict()
        self._lock = threading.Lock()

    default_device = staticmethod(devices.default_device)
    backend_for = staticmethod(devices.backend_for)
    start_jax = staticmethod(hardware.start)

    def host_overrides(self) -> Overrides:
        from tenfold._src.backends.xla.cpu.overrides import OVERRIDES

        return OVERRIDES

    def move(self, value: Value, device: Device) -> Value:
        if type(value) is not Buffer:
            is_placeable = can_place(value) and dtypes.BY_NUMPY.get(value.dtype) in dtypes.COMPILABLE
            return Buffer.of(value, device) if is_placeable else value
        if value.device == device:
            return value
        if value.data is None or not device.is_accelerator:
            return Buffer.of(value.fetch(), device)
        backend: Any = devices.backend_for(device)
        moved = Buffer(value.shape, value.dtype, device, value.host, backend, value.on(backend), value.check)
        # A copy that a collective left is still `value`'s too, so it must not be donated.
        moved.is_exported = device in (value.replicas or ())
        return moved

    def run_op(self, op: type[Op], inputs: Sequence[Tensor], attrs: dict[str, Any]) -> Sequence[Value] | None:
        if op.host_only or op.takes_buffers or op.effect >= Effect.HOST:
            return None
        # Choosing is over, and has let go of a variable's buffer, before the program asks whether that is shared.
        program = self._program_for(op, inputs, attrs)
        return None if program is None else program.run(buffers_of(inputs))

    def _program_for(self, op: type[Op], inputs: Sequence[Tensor], attrs: dict[str, Any]) -> Program | None:
        values, scope = [tensor.buffer for tensor in inputs], context.device
        if op.effect is not Effect.NONE:
            # A variable is updated where it lives.
            storage: VariableStorage = values[0]
            values[0], scope = storage.read_in_place(), storage.device
        if scope is not None and not scope.is_accelerator:
            return None
        holder, largest, is_partly_on_cpu = None, 0, False
        for value in values:
            if type(value) is Buffer:
                if value.data is None:
                    is_partly_on_cpu |= value.device is not None and not value.device.is_accelerator
                    largest = max(largest, value.size)
                elif holder is None and (value.host is None or not _could_be_shape(value)):
                    holder = value.device
            elif type(value) is not np.ndarray or value.dtype.hasobject:
                return None
            elif value.size > largest:
                largest = value.size
        is_wanted = holder is not None or (scope is not None and not all(map(_could_be_shape, values)))
        constant = op.constant_inputs(**attrs)
        if not is_wanted and largest < _FEW_ELEMENTS and not constant:
            return None
        device = scope or holder or next(filter(None, map(_accelerator_of, values)), None) or self.default_device()
        if not device.is_accelerator:
            return None
        program, work = self._kernel(op, inputs, values, attrs, device, constant)
        if program is None or not (is_wanted or work >= costs.WORTH_AN_ACCELERATOR):
            return None
        # A table that is too large for a GPU is kept on a CPU. Reading a little of it is not worth sending it all.
        if is_partly_on_cpu and scope is None and costs.transferring(filter(_is_on_cpu, values)) > work:
            return None
        return program if self._can_afford(program, work) else None

    def _can_afford(self, program: Program, work: float) -> bool:
        """Shapes that keep changing would need a compilation each. Once the fund is spent, the host takes them."""
        if self._fund < FULL_FUND:
            self._fund += SHARE_OF_WORK * (work + costs.TRANSFER)
        if not program.compilations:
            if self._fund < PRICE:
                return False
            self._fund -= PRICE
        return True

    def _kernel(
        self,
        op: type[Op],
        inputs: Sequence[Tensor],
        values: Sequence[Value],
        attrs: dict[str, Any],
        device: Device,
        constant: Sequence[int],
    ) -> _Kernel:
        # Indices that the host still has are checked here, so that the call need not be waited for.
        is_safe = op.checks and not op.can_fail(*operands_of(inputs, values), **attrs)
        key = (op, device, is_safe, *[x.dtype for x in inputs], *[value.shape for value in values], *attrs.items())
        if constant:
            key += tuple([to_host(values[position]).tobytes() for position in constant])
        with self._lock:
            if (kernel := self._kernels.get(key)) is not None:
                self._kernels.move_to_end(key)
                return kernel
        operands = [
            Operand(tensor.dtype, value.shape, to_host(value) if position in constant else None)
            for position, (tensor, value) in enumerate(zip(inputs, values, strict=True))
        ]
        graph = _graph_of(op, operands, attrs, is_safe)
        program = Program(graph, device, compile_at_once=True, is_specialised=True) if is_compilable(graph) else None
        with self._lock:
            kernel = self._kernels[key] = _Kernel(program, costs.interpreting(graph))
            if len(self._kernels) > MAX_REMEMBERED:
                self._kernels.popitem(last=False)
        return kernel


def _graph_of(op: type[Op], operands: Sequence[Operand], attrs: dict[str, Any], is_safe: bool) -> Graph:
    with graph_scope(None):
        graph = trace(op.name, lambda *tensors: apply_many(op, *tensors, **attrs), operands)
    # It serves every line that applies the op, so `apply` must be the one to name the line in an error.
    graph.nodes[-1].source, graph.nodes[-1].is_safe = None, is_safe
    return graph


def buffers_of(tensors: Sequence[Tensor]) -> list[Value]:
    """The tensors' values, as buffers. Each tensor keeps its own, and so keeps any copy that a device makes of it."""
    for tensor in tensors:
        if type(tensor.buffer) is np.ndarray and tensor.dtype in dtypes.COMPILABLE:
            tensor.buffer = Buffer.of(tensor.buffer, None)
    return [tensor.buffer for tensor in tensors]


def _accelerator_of(value: Value) -> Device | None:
    device = value.device if type(value) is Buffer else None
    return device if device is not None and device.is_accelerator else None


def _is_on_cpu(value: Value) -> bool:
    return type(value) is Buffer and value.device is not None and not value.device.is_accelerator


def _could_be_shape(value: Value) -> bool:
    """Whether it is a few integers or Booleans that the host has."""
    array: Any = value.host if type(value) is Buffer else value
    return can_place(array) and array.dtype.kind in "ib" and array.ndim <= 1 and array.size <= MAX_FOLDED_SIZE


def start() -> None:
    """Put the runtime behind `apply`."""
    routing.router = EagerRouter()
    if hardware.stand_in_count():
        hardware.ask_for_cpus(1)
    routing.is_on = hardware.may_have_gpus()
