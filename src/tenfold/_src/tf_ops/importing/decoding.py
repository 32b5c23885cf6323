"""The attributes of nodes that may be damaged, decoded once."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from tenfold._src.core import errors
from tenfold._src.tf_ops import attributes
from tenfold._src.tf_ops.importing.nodes import Node, damaged
from tenfold._src.tf_ops.seeds import NodeSeed
from tenfold._src.tf_ops.signatures import signature_of

# How many tensors one input or output of a node may be.
MAX_LIST = 100_000
# A constant may list fewer values than its shape takes. All those of a graph are filled to at most so many bytes.
MAX_FILLED_BYTES = 1 << 30

_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}


class Decoder:
    def __init__(self, function_named: Callable[[str], Any]) -> None:
        self._function_named = function_named
        self._filled = 0

    def attributes_of(self, node: Node) -> dict[str, Any]:
        """A value for each attribute in the signature of the node's op."""
        if node.attributes is None:
            signature, written = signature_of(node.op), node.proto.attr
            found = dict(signature.defaults)
            for name, kind in signature.attributes.items():
                if name in written:
                    try:
                        found[name] = self._read(kind, written[name])
                    except (errors.OpError, TypeError, ValueError, OverflowError) as error:
                        raise damaged(f"The attribute `{name}` of the {node} cannot be read: {error}") from None
                elif name not in found:
                    raise damaged(f"The {node} lacks the attribute `{name}`.")
            for argument in (*signature.inputs, *signature.outputs):
                if argument.count and not 0 <= found[argument.count] <= MAX_LIST:
                    raise damaged(f"The attribute `{argument.count}` of the {node} must be from 0 to {MAX_LIST}.")
            if signature.attributes.get("seed2") == "int":
                found["seed2"] = NodeSeed(found["seed2"])
            node.attributes = found
        return node.attributes

    def _read(self, kind: str, value: Any) -> Any:
        field, is_list = value.WhichOneof("value"), kind.startswith("list(")
        if field not in (("list", None) if is_list else (_FIELDS.get(kind, kind),)):
            raise TypeError(f"it must be of the kind {kind}.")
        if kind in ("tensor", "list(tensor)"):
            for tensor in value.list.tensor if is_list else [value.tensor]:
                self._count_filling(tensor)
        return attributes.read(kind, value, lambda function: self._function_named(function.name))

    def _count_filling(self, tensor: Any) -> None:
        count = math.prod(each.size for each in tensor.tensor_shape.dim[:64])
        # No stored value takes less than a byte, so only a large shape in a small message needs counting.
        if count > 1 << 12 and not _is_whole(tensor, count):
            self._filled += count * attributes.read_dtype(tensor.dtype).numpy.itemsize
            if self._filled > MAX_FILLED_BYTES:
                raise ValueError(f"constants that repeat a value fill over {MAX_FILLED_BYTES} bytes.")


def _is_whole(tensor: Any, count: int) -> bool:
    lists = ("float_val", "double_val", "int_val", "int64_val", "half_val", "string_val", "bool_val")
    lengths = [len(getattr(tensor, name)) for name in lists]
    return max(lengths) >= count or (not any(lengths) and len(tensor.tensor_content) > 0)
