"""Outlines of arguments and results, and functions' parameters, as TensorFlow's `StructuredValue` messages."""

from __future__ import annotations

import dataclasses
import enum
import inspect
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from tenfold._src.core import nest, spec_registry
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.specs import TensorSpec, TypeSpec
from tenfold._src.core.tensor import EagerTensor
from tenfold._src.data.dataset import DatasetSpec
from tenfold._src.export.native import outlines, values
from tenfold._src.lib.extension_types.extension_type import ExtensionTypeSpec
from tenfold._src.ops.io.tensor_protos import to_proto
from tenfold._src.staging.calls_seen import AnyNumber, AnyVariable
from tenfold._src.state.variable_spec import VariableSpec
from tenfold._src.tf_ops.attributes import shape_proto
from tenfold._src.tf_ops.exporting.table import NoForm

Fields = dict[str, Any]
_SCALARS = {bool: "bool_value", int: "int64_value", float: "float64_value", str: "string_value"}
_SPECS = {
    "VariableSpec": "VARIABLE_SPEC",
    "RaggedTensorSpec": "RAGGED_TENSOR_SPEC",
    "SparseTensorSpec": "SPARSE_TENSOR_SPEC",
    "IndexedSlicesSpec": "INDEXED_SLICES_SPEC",
}
_Parameter = inspect.Parameter


class Numbered:
    """A leaf of an outline that stands for tensors, with their positions among all of the outline's."""

    def __init__(self, spec: Any, positions: list[int]) -> None:
        self.spec, self.positions = spec, positions


def numbered(outline: Any) -> Any:
    counter = itertools.count()

    def leaf(part: Any) -> Any:
        count = len(outlines.specs_of(part))
        return Numbered(part, list(itertools.islice(counter, count))) if count else part

    return outlines.mapped(leaf, outline)


@dataclasses.dataclass
class Structure:
    """`order` has the positions of the numbered tensors as TensorFlow lists them, which is by sorted keys."""

    fields: Fields
    order: list[int]

    @classmethod
    def of(cls, value: Any) -> Structure:
        order: list[int] = []
        return cls(_encoded(value, order), order)


def _encoded(value: Any, order: list[int]) -> Fields:
    if isinstance(value, Numbered):
        order += value.positions
        value = value.spec
    if isinstance(value, np.generic):
        value = value.item()
    if value is None:
        return {"none_value": {}}
    if type(value) in _SCALARS and (type(value) is not int or -(2**63) <= value < 2**63):
        return {_SCALARS[type(value)]: value}
    if isinstance(value, values.Opaque | enum.Enum) or callable(value):
        return {"string_value": repr(values.Opaque.of(value))}
    if isinstance(value, DType):
        return {"tensor_dtype_value": value.as_datatype_enum}
    if isinstance(value, TensorShape):
        return {"tensor_shape_value": shape_proto(value._dims)}
    if isinstance(value, EagerTensor | np.ndarray):
        return {"tensor_value" if isinstance(value, EagerTensor) else "numpy_value": to_proto(np.asarray(value))}
    if isinstance(value, TypeSpec | AnyVariable | AnyNumber):
        return _spec(value)
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {"dict_value": {"fields": {key: _encoded(value[key], order) for key in sorted(value)}}}
    if (named := values.fields_of(value)) is not None:
        pairs = [{"key": key, "value": _encoded(item, order)} for key, item in named.items()]
        return {"named_tuple_value": {"name": type(value).__name__, "values": pairs}}
    if isinstance(value, list | tuple):
        kind = "list_value" if isinstance(value, list) else "tuple_value"
        return {kind: {"values": [_encoded(item, order) for item in value]}}
    raise NoForm(f"the value {outlines.shown(value):.80} among its arguments or results")


def _spec(spec: Any) -> Fields:
    if isinstance(spec, AnyNumber):
        (spec,) = outlines.specs_of(spec)
    if isinstance(spec, TensorSpec):
        fields = {"name": spec.name or "", "shape": shape_proto(spec.shape._dims), "dtype": spec.dtype.as_datatype_enum}
        return {"tensor_spec_value": fields}
    if isinstance(spec, AnyVariable):
        spec = VariableSpec(spec.shape, spec.dtype)
    state: tuple[Any, ...]
    if type(spec) in spec_registry.NAMES:
        kind, (name, state) = "REGISTERED_TYPE_SPEC", values.registered_form(spec)
    elif isinstance(spec, ExtensionTypeSpec):
        kind, name = "EXTENSION_TYPE_SPEC", f"{values.extension_name(spec.value_type)}.Spec"
        state = tuple(zip(spec._parameters, spec._field_values(), strict=True))
    elif isinstance(spec, DatasetSpec):
        kind, name, state = "DATA_DATASET_SPEC", "DatasetSpec", (spec.element_spec, spec._shape)
    elif (name := type(spec).__name__) in _SPECS:
        kind, state = _SPECS[name], spec._serialize()
    else:
        raise NoForm(f"a {name} among its arguments or results")
    parts = nest.flatten(spec, expand_composites=True)
    return {
        "type_spec_value": {
            "type_spec_class": kind,
            "type_spec_class_name": name,
            "type_state": _encoded(tuple(state), []),
            "num_flat_components": len(parts),
        }
    }


def _or_label(value: Any) -> Any:
    try:
        Structure.of(value)
    except NoForm:
        return values.Opaque.of(value)
    return value


def with_storable_defaults(signature: inspect.Signature) -> inspect.Signature:
    """A default that no file can hold becomes a label, which still matches the calls that leave it out."""
    parameters = signature.parameters.values()
    return signature.replace(
        parameters=[p if p.default is p.empty else p.replace(default=_or_label(p.default)) for p in parameters]
    )


def function_spec(signature: inspect.Signature, input_signature: Any = None) -> Fields:
    """The fields of a `FunctionSpec`, which has the parameters as `inspect.getfullargspec` gives them."""

    def of_kind(*kinds: Any) -> list[inspect.Parameter]:
        return [each for each in signature.parameters.values() if each.kind in kinds]

    positional = of_kind(_Parameter.POSITIONAL_ONLY, _Parameter.POSITIONAL_OR_KEYWORD)
    named = of_kind(_Parameter.KEYWORD_ONLY)
    described = inspect.FullArgSpec(
        args=[each.name for each in positional],
        varargs=next((each.name for each in of_kind(_Parameter.VAR_POSITIONAL)), None),
        varkw=next((each.name for each in of_kind(_Parameter.VAR_KEYWORD)), None),
        defaults=tuple(each.default for each in positional if each.default is not each.empty) or None,
        kwonlyargs=[each.name for each in named],
        kwonlydefaults={each.name: each.default for each in named if each.default is not each.empty} or None,
        annotations={},
    )
    declared = None if input_signature is None else _or_label(tuple(input_signature))
    return {
        "fullargspec": Structure.of(described).fields,
        "input_signature": Structure.of(declared if isinstance(declared, tuple) else None).fields,
    }
