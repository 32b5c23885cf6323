"""A staged function as one program for XLA: `experimental_get_compiler_ir`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from tenfold._src.backends import devices
from tenfold._src.core import dtypes, shapes
from tenfold._src.core.backend import HostArray
from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.placement import HOST, Device
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.ops.control.replay import replay, trace
from tenfold._src.runtime import partition
from tenfold._src.runtime.passes import simplified
from tenfold._src.runtime.pooled_rows import with_rows_pooled
from tenfold._src.staging.concrete import ConcreteFunction

if TYPE_CHECKING:
    from tenfold._src.backends.xla.standalone import Standalone

# The method of `Standalone` for each stage. No stage has metadata, which would hold the paths of source files.
_STAGES = {
    "hlo": "hlo",
    "hlo_no_metadata": "hlo",
    "hlo_serialized": "hlo_serialized",
    "optimized_hlo": "optimized_hlo",
    "optimized_hlo_serialized": "optimized_hlo_serialized",
    "stablehlo": "stablehlo",
    "stablehlo_serialized": "stablehlo_serialized",
}
_STAGES_THAT_JAX_LACKS = ("optimized_hlo_proto_serialized", "optimized_hlo_dot")
_PLATFORMS = {"host": "CPU", "cuda": "GPU"}


def compiler_ir(function: ConcreteFunction) -> Callable[..., str | bytes]:
    for each in function.inputs[: len(function.inputs) - len(function.captured_inputs)]:
        if not shapes.is_static(each.dims):
            raise ValueError(
                f"XLA needs static shapes, but an argument of `{function.name}` has the shape {each.shape}.\n\n"
                "Give every size, in a tensor or a `tf.TensorSpec`."
            )
    scope = context.device

    def at_stage(stage: str = "hlo", device_name: str | None = None, platform_name: str | None = None) -> str | bytes:
        """The program as text or, for the stages that end in "serialized", as bytes."""
        if stage in _STAGES_THAT_JAX_LACKS:
            raise NotImplementedError(f"JAX does not give the stage {stage!r}. Use one of {list(_STAGES)}.")
        if stage not in _STAGES:
            raise ValueError(f"There is no stage {stage!r}. Use one of {list(_STAGES)}.")
        device = _device(device_name, platform_name) or scope or devices.default_device()
        return getattr(standalone(graph_of_results(function), device), _STAGES[stage])()

    return at_stage


def _device(name: str | None, platform: str | None) -> Device | None:
    if name is not None and platform is not None:
        raise ValueError("Give `device_name` or `platform_name`, not both.")
    if name is None and platform is None:
        return None
    wanted = name.upper() if name is not None else f"{_PLATFORMS.get(str(platform).lower())}:0"
    present = [*devices.devices_of("CPU"), *devices.devices_of("GPU")]
    for device in present:
        if device.name.upper().endswith(wanted.lstrip("/")):
            return device
    raise ValueError(f"No device matches {name or platform!r}. There are {[each.name for each in present]}.")


def graph_of_results(function: ConcreteFunction) -> Graph:
    """The function's graph, simplified, in which the tensors of its result are the only outputs."""
    whole = function.graph
    positions = {id(output): position for position, output in enumerate(whole.outputs)}
    results = [each for each in function.outputs if isinstance(each, Tensor)]

    def run(*arguments: Tensor) -> Sequence[Tensor]:
        outputs = replay(whole, arguments)
        return [outputs[positions[id(each)]] if id(each) in positions else each for each in results]

    operands = [Operand(each.dtype, each.dims) for each in whole.inputs]
    for position, captured in enumerate(function.captured_inputs, len(operands) - len(function.captured_inputs)):
        if not captured.dtype.element:
            operands[position] = Operand(captured.dtype, captured.dims)
    with graph_scope(None):
        graph = simplified(trace(function.name, run, operands))
    for node in graph.walk():
        node.device = None
    return graph


def standalone(graph: Graph, device: Device = HOST, fixed: Mapping[int, HostArray] | None = None) -> Standalone:
    """Raises `ValueError`, with each op and its line, unless XLA can take all of the function."""
    from tenfold._src.backends.xla.standalone import Standalone

    graph = with_rows_pooled(graph, nested=True)
    if not partition.is_compilable(graph) or not all(map(_is_numerical, graph.inputs)):
        found = dict.fromkeys(partition.reasons_for_host(graph.nodes, specialised=True))
        reasons = ["\n".join([f"{why[0].upper()}{why[1:]}.", *([str(line)] if line else [])]) for why, line in found]
        otherwise = ["Its inputs and results must be numerical, and no shape in it may depend on the data."]
        heading = f"`{graph.name}` cannot be compiled as one program."
        raise ValueError("\n\n".join([heading, *(reasons[:10] or otherwise)]))
    return Standalone(graph, device, fixed)


def _is_numerical(tensor: Tensor) -> bool:
    return (tensor.dtype.element or tensor.dtype) in dtypes.COMPILABLE and shapes.is_static(tensor.dims)
