"""The functions of `tf.raw_ops`: one for each op that has an entry, with the signature that TensorFlow gives it."""

from __future__ import annotations

import collections
import numbers
import operator
from collections.abc import Callable, Iterator, Mapping
from inspect import Parameter, Signature
from typing import Any

from tenfold._src.core import dtypes, nest, shapes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.tf_ops import calls
from tenfold._src.tf_ops.attributes import read_tensor
from tenfold._src.tf_ops.flow.applying import apply_to_any
from tenfold._src.tf_ops.signatures import signature_of
from tenfold._src.tf_ops.table import entries

# Where Python has another name for an input or an attribute than graphs have.
_RENAMED = {
    **{
        op: {"reduction_indices": "axis"} for op in ("All", "Any", "EuclideanNorm", "Max", "Mean", "Min", "Prod", "Sum")
    },
    "ExpandDims": {"dim": "axis"},
    "Select": {"t": "x", "e": "y"},
    "Split": {"split_dim": "axis"},
    "SplitV": {"split_dim": "axis"},
    "Squeeze": {"squeeze_dims": "axis"},
    "Where": {"input": "condition"},
}


class RawFunctions(Mapping[str, Callable[..., Any]]):
    def __getitem__(self, op: str) -> Callable[..., Any]:
        if op not in entries():
            raise KeyError(op)
        return _function_of(op)

    def __iter__(self) -> Iterator[str]:
        return (op for op in entries() if not op.startswith("_"))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _function_of(op: str) -> Callable[..., Any]:
    signature = signature_of(op)
    parameters = _parameters(op)
    in_graphs = {each.name: name for name, each in parameters.items()}
    required = {name for name, each in parameters.items() if each.default is each.empty}
    names = [each.name for each in signature.outputs]
    results: Any = collections.namedtuple(op, names, rename=True) if len(names) > 1 else None

    def function(*positional: Any, **given: Any) -> Any:
        if positional:
            raise TypeError(f"{op} only takes keyword args (possible keys: {list(in_graphs)}). Pass each by its name.")
        if unknown := given.keys() - in_graphs.keys():
            raise TypeError(f"{op}() got an unexpected keyword argument '{min(unknown)}'. It takes {list(in_graphs)}.")
        given = {in_graphs[name]: value for name, value in given.items()}
        if missing := [parameters[name].name for name in required - given.keys()]:
            raise TypeError(f"{op}() is missing the required arguments {sorted(missing)}.")
        attributes = {
            name: _attribute(op, parameters[name].name, kind, given[name])
            for name, kind in signature.attributes.items()
            if name in required or given.get(name) is not None
        }
        for each in signature.inputs:
            if each.is_list and not isinstance(given[each.name], list | tuple):
                raise TypeError(f"The argument `{each.name}` of {op} must be a list, but is {given[each.name]!r}.")
        tensors, attributes = calls.bound(op, [given[each.name] for each in signature.inputs], attributes)
        groups = signature.grouped(signature.outputs, apply_to_any(op, tensors, attributes), attributes)
        return results(*groups) if results else groups[0] if groups else None

    function.__name__ = function.__qualname__ = op
    function.__doc__ = f"TensorFlow's op `{op}`, which gives {', '.join(f'`{each}`' for each in names) or 'nothing'}."
    function.__signature__ = Signature(list(parameters.values()))  # type: ignore[attr-defined]
    return function


def _parameters(op: str) -> dict[str, Parameter]:
    """The inputs, and then the attributes that those do not tell, by the names that graphs have for them."""
    signature = signature_of(op)
    told = {name for each in signature.inputs for name in (each.dtype, each.count) if isinstance(name, str)}
    attributes = sorted(
        (name for name in signature.attributes if name not in told), key=signature.defaults.__contains__
    )
    defaults = {name: list(each) if isinstance(each, tuple) else each for name, each in signature.defaults.items()}
    defaults["name"] = None
    return {
        name: Parameter(
            _RENAMED.get(op, {}).get(name, name), Parameter.KEYWORD_ONLY, default=defaults.get(name, Parameter.empty)
        )
        for name in [*(each.name for each in signature.inputs), *attributes, "name"]
    }


def _of_class(kinds: Any, convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def checked(value: Any) -> Any:
        if not isinstance(value, kinds):
            raise TypeError
        return convert(value)

    return checked


def _with_flat_results(function: Callable[..., Any]) -> Callable[..., list[Any]]:
    return lambda *inputs: [x for x in nest.flatten(function(*inputs), expand_composites=True) if x is not None]


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "int": operator.index,
    "float": _of_class(numbers.Real, float),
    "bool": lambda value: {False: False, True: True}[value],
    "string": _of_class(
        str | bytes, lambda text: text if isinstance(text, str) else text.decode(errors="surrogateescape")
    ),
    "type": dtypes.as_dtype,
    "shape": shapes.as_shape,
    "tensor": lambda value: read_tensor(value) if hasattr(value, "tensor_content") else convert_to_tensor(value),
    "func": _of_class(Callable, _with_flat_results),
}


def _attribute(op: str, name: str, kind: str, value: Any) -> Any:
    """The value in the form that entries take."""
    item = kind.removeprefix("list(").removesuffix(")")
    convert = _CONVERTERS[item]
    try:
        if item != kind and isinstance(value, str | bytes):
            raise TypeError
        return convert(value) if item == kind else tuple(map(convert, value))
    except (TypeError, KeyError):
        wanted = f"of the kind {kind}" if item == kind else f"a list, each item of the kind {item}"
        raise TypeError(f"The argument `{name}` of {op} must be {wanted}, but is {value!r}.") from None
