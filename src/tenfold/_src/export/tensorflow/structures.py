"""The Python values in a SavedModel: the outlines of arguments and results, and the parameters of functions."""

from __future__ import annotations

import functools
import inspect
import keyword
from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.checkpoint.bundle_format import MAX_RANK
from tenfold._src.core import errors, spec_registry
from tenfold._src.core.containers import stored_record
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import EagerTensor
from tenfold._src.data.dataset import DatasetSpec
from tenfold._src.data.iterator import IteratorSpec
from tenfold._src.data.optional import OptionalSpec
from tenfold._src.data.structure import NoneTensorSpec
from tenfold._src.export.native.values import extension_spec, registered_spec
from tenfold._src.ops.array.indexed_slices import IndexedSlicesSpec
from tenfold._src.ops.io import tensor_protos
from tenfold._src.ops.ragged.spec import RaggedTensorSpec
from tenfold._src.ops.sparse.sparse_tensor import SparseTensorSpec
from tenfold._src.staging.calls_seen import AnyVariable
from tenfold._src.state.variable_spec import VariableSpec
from tenfold._src.tf_ops.attributes import read_dtype, read_shape

# The numbers of these kinds in `TypeSpecProto`.
_VARIABLE, _REGISTERED, _EXTENSION = 9, 12, 13
_MAX_FILLED_BYTES = 1 << 14


def tensor(proto: Any) -> EagerTensor:
    """A default, which may repeat a value only a little, since a model may have any number of them."""
    return EagerTensor(tensor_protos.array_of(proto, _MAX_FILLED_BYTES), read_dtype(proto.dtype))


def _ragged(shape: Any, dtype: Any, ragged_rank: int, splits: Any) -> RaggedTensorSpec:
    if ragged_rank > MAX_RANK:
        raise ValueError(f"a ragged rank is over {MAX_RANK}")
    return RaggedTensorSpec(shape, dtype, ragged_rank, splits)


# By their numbers in `TypeSpecProto`. Each is called on the spec's state.
_SPECS: dict[int, Callable[..., Any]] = {
    1: SparseTensorSpec,
    2: IndexedSlicesSpec,
    3: _ragged,
    5: DatasetSpec,
    6: IteratorSpec,
    7: OptionalSpec,
    _VARIABLE: lambda shape, dtype, *_: AnyVariable(dtype, shape._dims),
}


def decode(proto: Any, within_spec: bool = False) -> Any:
    """The value of a `StructuredValue`. Dictionaries are sorted, which is the order of their tensors."""
    each = functools.partial(decode, within_spec=within_spec)
    kind = proto.WhichOneof("kind")
    if kind is None:
        raise ValueError("a value is empty")
    value = getattr(proto, kind)
    match kind:
        case "none_value":
            return None
        case "tensor_shape_value":
            return TensorShape(read_shape(value))
        case "tensor_dtype_value":
            return read_dtype(value)
        case "tensor_spec_value" | "bounded_tensor_spec_value":
            return TensorSpec(read_shape(value.shape), read_dtype(value.dtype), value.name or None)
        case "type_spec_value":
            is_variable_part = within_spec and value.type_spec_class == _VARIABLE
            return VariableSpec(*decode(value.type_state)[:3]) if is_variable_part else type_spec(value)
        case "list_value" | "tuple_value":
            return (list if kind == "list_value" else tuple)(map(each, value.values))
        case "dict_value":
            return {key: each(value.fields[key]) for key in sorted(value.fields)}
        case "named_tuple_value":
            record = stored_record(value.name, tuple(pair.key for pair in value.values))
            return record(*(each(pair.value) for pair in value.values))
        case "tensor_value":
            return tensor(value)
        case "numpy_value":
            return tensor(value).numpy()
    return value


def type_spec(proto: Any) -> Any:
    if proto.type_spec_class == _EXTENSION:
        return extension_spec(proto.type_spec_class_name.removesuffix(".Spec"), dict(decode(proto.type_state)))
    if proto.type_spec_class in _SPECS:
        return _SPECS[proto.type_spec_class](*decode(proto.type_state))
    if proto.type_spec_class_name.endswith("NoneTensorSpec"):
        return NoneTensorSpec()
    if proto.type_spec_class == _REGISTERED and proto.type_spec_class_name in spec_registry.CLASSES:
        return registered_spec(proto.type_spec_class_name, decode(proto.type_state, within_spec=True))
    message = f"it takes or gives a {proto.type_spec_class_name!r:.80}, which tenfold cannot load"
    if proto.type_spec_class == _REGISTERED:
        message += " unless the module that registers it is imported first"
    raise errors.UnimplementedError(None, None, message)


def parameters_of(function_spec: Any) -> inspect.Signature:
    """Those of a saved function, without `self`."""
    saved = {pair.key: pair.value for pair in function_spec.fullargspec.named_tuple_value.values}

    def field(name: str) -> Any:
        return decode(saved[name]) if name in saved else None

    def parameters(names: Sequence[str | None], kind: Any) -> list[inspect.Parameter]:
        empty = inspect.Parameter.empty
        return [inspect.Parameter(name, kind, default=defaults.get(name, empty)) for name in names if name]

    names, kinds = field("args") or [], inspect.Parameter
    defaults = dict(zip(names[::-1], (field("defaults") or ())[::-1], strict=False)) | (field("kwonlydefaults") or {})
    by_name = field("kwonlyargs") or []
    # A signature's inputs can have any names, which a parameter cannot.
    plain = [name for name in by_name if name.isidentifier() and not keyword.iskeyword(name)]
    return inspect.Signature(
        parameters(names[function_spec.is_method or names[:1] == ["self"] :], kinds.POSITIONAL_OR_KEYWORD)
        + parameters([field("varargs")], kinds.VAR_POSITIONAL)
        + parameters(plain, kinds.KEYWORD_ONLY)
        + parameters([field("varkw") or ("other_inputs" if plain != by_name else None)], kinds.VAR_KEYWORD)
    )
