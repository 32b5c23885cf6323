"""Control flow as functions: `cond`, `case`, `switch_case` and `while_loop`."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors, nest, shapes
from tenfold._src.core.context import context, made_in_trace
from tenfold._src.core.conversion import convert_to_tensor, get_static_value, is_tensor
from tenfold._src.core.shapes import Shape
from tenfold._src.core.specs import CompositeTensor, TypeSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import stacking
from tenfold._src.ops.array.identity import stop_gradient
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.ops.control.loop import UNLIMITED
from tenfold._src.ops.math import logic, reduction
from tenfold._src.ops.math.casting import cast
from tenfold._src.staging.conversion.origins import is_called_by_installed_code
from tenfold._src.staging.flow.branching import stage_branch
from tenfold._src.staging.flow.looping import stage_loop
from tenfold._src.staging.flow.splitting import Invariants, LoopPlan
from tenfold._src.staging.flow.state import LocalVariables, Side
from tenfold._src.staging.hooks.calls import traced
from tenfold._src.staging.hooks.conditions import as_condition
from tenfold._src.staging.journal.places import Local, Place
from tenfold._src.staging.values.number import kind_of
from tenfold._src.staging.values.proxies import Choice
from tenfold._src.staging.values.treedefs import TreeDef


def _require_callable(**functions: object) -> None:
    for name, function in functions.items():
        if not callable(function):
            raise TypeError(f"`{name}` must be a function, but got {function!r}.")


def _as_first_kind(side: Side, kinds: list[type], as_tensors: bool) -> Any:
    """As in TensorFlow, one side may give a list where another gives a tuple."""
    result = _with_tensors(side(), _is_numpy) if as_tensors else side()
    if context.journal.reader is None and type(result) in (list, tuple, dict):
        # Unconverted code gets the result, and could not use a choice between this container and another.
        result = made_in_trace(nest.map_structure(lambda leaf: leaf, result))
    if type(result) not in (list, tuple):
        return result
    kinds.append(type(result))
    return result if type(result) is kinds[0] else made_in_trace(kinds[0](result))


def _choose(selector: Any, sides: Sequence[Side], strict: bool = True) -> Any:
    if isinstance(selector, Tensor) and context.graph is not None:
        kinds: list[type] = []
        # Code that is written for TensorFlow's graphs expects a tensor, and not a choice between two of NumPy's values.
        as_tensors = context.journal is None or context.journal.reader is None or is_called_by_installed_code()
        result = stage_branch(
            selector, [functools.partial(_as_first_kind, traced(side), kinds, as_tensors) for side in sides]
        )
        # A graph gives tensors in TensorFlow, so programs may rely on that.
        result = nest.map_structure(lambda leaf: convert_to_tensor(leaf) if kind_of(leaf) else leaf, result)
    else:
        result = traced(sides[int(selector)])()
    return result[0] if not strict and type(result) in (list, tuple) and len(result) == 1 else result


def cond(pred: object, true_fn: Any = None, false_fn: Any = None, name: str | None = None) -> Any:
    """What `true_fn()` gives if `pred` is true, and otherwise what `false_fn()` gives. Only that one runs."""
    _require_callable(true_fn=true_fn, false_fn=false_fn)
    condition = as_condition(pred)
    if isinstance(condition, Tensor) and context.graph is not None and context.graph.named is not None:
        # A `tf.Graph` builds the true side first, and the other may use the variables that it has made.
        return _choose(logic.logical_not(condition), [true_fn, false_fn])
    return _choose(condition, [false_fn, true_fn])


def case(
    pred_fn_pairs: Any, default: Side | None = None, exclusive: bool = False, strict: bool = False, name: str = "case"
) -> Any:
    """What the function of the first `(predicate, function)` pair whose predicate is true gives, or else `default`."""
    if isinstance(pred_fn_pairs, Mapping):
        pred_fn_pairs = [(key.deref() if hasattr(key, "deref") else key, fn) for key, fn in pred_fn_pairs.items()]
    if not isinstance(pred_fn_pairs, list | tuple) or any(len(pair) != 2 for pair in pred_fn_pairs):
        raise TypeError(f"`pred_fn_pairs` must be a list of (predicate, function) pairs, but got {pred_fn_pairs!r}.")
    sides = [function for _, function in pred_fn_pairs] + ([] if default is None else [default])
    if not sides:
        raise ValueError("`case` needs at least one pair, or a `default`.")
    _require_callable(**{f"function {position}": side for position, side in enumerate(sides)})
    flags = [convert_to_tensor(as_condition(predicate)) for predicate, _ in pred_fn_pairs]
    count = reduction.reduce_sum(cast(stacking.stack([False, *flags]), dtypes.int32))
    if exclusive:
        fail_unless(count <= 1, errors.InvalidArgumentError, "{} predicates of an exclusive `case` are true.", count)
    if default is None:
        fail_unless(count >= 1, errors.InvalidArgumentError, "No predicate of a `case` is true, and it has no default.")
    selector = convert_to_tensor(len(sides) - 1)
    for position, flag in reversed(list(enumerate(flags))):
        selector = logic.select(flag, position, selector)
    return _choose(selector, sides, strict)


def switch_case(branch_index: object, branch_fns: Any, default: Side | None = None, name: str = "switch_case") -> Any:
    """What function number `branch_index` gives. If there is none, that of `default`, or else of the last one."""
    pairs = list(branch_fns.items() if isinstance(branch_fns, Mapping) else branch_fns)
    pairs = list(enumerate(pairs)) if all(map(callable, pairs)) else sorted(pairs, key=lambda pair: pair[0])
    if not pairs or [number for number, _ in pairs] != list(range(len(pairs))):
        raise ValueError(f"The branches must be numbered 0, 1, 2 and so on, but are {[pair[0] for pair in pairs]}.")
    sides = [function for _, function in pairs] + ([] if default is None else [default])
    _require_callable(**{f"branch {position}": side for position, side in enumerate(sides)})
    if not is_tensor(branch_index) and kind_of(branch_index) is not int:
        raise TypeError(f"`branch_index` must be an integer tensor, but got {branch_index!r}.")
    index = convert_to_tensor(branch_index)
    if not index.dtype.is_integer:
        raise TypeError(f"`branch_index` must be an integer tensor, but has dtype {index.dtype.name}.")
    return _choose(cast(logic.select((index >= 0) & (index < len(pairs)), index, len(sides) - 1), "int32"), sides)


def carry_variable(value: object) -> tuple[Local, LocalVariables]:
    """A local variable for the carry that a loop function is given as an argument."""
    place = Local(types.CellType(value), "the loop's state")
    return place, LocalVariables([place], [place])


def while_loop(
    cond: Callable[..., object],
    body: Callable[..., object],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: object = None,
    name: str | None = None,
) -> Any:
    """Replace `loop_vars` by `body(*loop_vars)` while `cond(*loop_vars)` is true, and return their last values.

    The shapes of the variables may change between iterations. `shape_invariants` need not declare that.
    """
    _require_callable(cond=cond, body=body)
    if not nest.is_nested(loop_vars) or not len(loop_vars):
        raise ValueError(f"`loop_vars` must be a list or tuple of at least one value, but got {loop_vars!r}.")
    hint = get_static_value(parallel_iterations)
    if parallel_iterations is None or (hint is not None and hint < 1):
        raise TypeError(f"`parallel_iterations` must be a positive integer, but got {parallel_iterations!r}.")
    limit = cast(convert_to_tensor(UNLIMITED if maximum_iterations is None else maximum_iterations), dtypes.int32)
    if limit.ndim not in (0, None):
        raise ValueError(f"`maximum_iterations` must be a scalar, but has shape {limit.shape}.")
    test, step = traced(cond), traced(body)
    # Packages are written for TensorFlow's graphs, whose state is tensors. Those need no search for their ranges.
    as_tensors = context.graph is not None and is_called_by_installed_code()
    place, variables = carry_variable(tuple(map(_with_tensors, loop_vars) if as_tensors else loop_vars))

    def advance() -> None:
        result: Any = step(*place.get())
        if len(loop_vars) == 1 and not (isinstance(result, list | tuple) and len(result) == 1):
            result = (result,)
        nest.assert_same_structure(list(place.get()), list(result), check_types=False)
        place.set(tuple(result))

    def iteration(index: Tensor, rows: Sequence[Tensor]) -> tuple[Tensor, Sequence[Tensor]]:
        advance()
        return convert_to_tensor(as_condition(test(*place.get()))), ()

    if context.graph is None:
        for _ in range(int(limit)):
            if not as_condition(test(*place.get())):
                break
            advance()
    else:
        proceed = convert_to_tensor(as_condition(test(*place.get())))
        declared = None if shape_invariants is None else _invariants(place, loop_vars, shape_invariants)
        stage_loop(LoopPlan(iteration, variables, limit, proceed, by_contents=True, invariants=declared))
    final = [nest.map_structure(_final_value, each) for each in place.get()]
    final = final if back_prop else nest.map_structure(lambda x: stop_gradient(x) if is_tensor(x) else x, final)
    return nest.pack_sequence_as(loop_vars, nest.flatten(final))


def _is_numpy(leaf: object) -> bool:
    return isinstance(leaf, np.ndarray | np.generic) and leaf.dtype.kind in "biufc"


def _is_numeric(leaf: object) -> bool:
    """A Python float does not count, since it has more precision than the tensor that it would become."""
    return type(leaf) in (int, bool) or _is_numpy(leaf)


def _with_tensors(value: object, is_numeric: Callable[[object], bool] = _is_numeric) -> object:
    if not any(map(is_numeric, nest.flatten(value))):
        return value
    return made_in_trace(nest.map_structure(lambda leaf: convert_to_tensor(leaf) if is_numeric(leaf) else leaf, value))


def _final_value(leaf: object) -> object:
    if isinstance(leaf, Choice):
        return Choice(leaf.tag, [nest.map_structure(_final_value, option) for option in leaf.options])
    convertible = kind_of(leaf) or isinstance(leaf, str | bytes) or hasattr(leaf, "__array__")
    return convert_to_tensor(leaf) if convertible and not isinstance(leaf, CompositeTensor) else leaf


def _invariants(state: Place, loop_vars: Sequence[object], declared: Any) -> Invariants:
    """The declared shape of each tensor of the state. Where the two do not line up, tracing finds the shapes."""
    values = nest.flatten(list(loop_vars))
    given = _flatten_like(
        list(loop_vars), list(declared) if len(loop_vars) > 1 or nest.is_nested(declared) else [declared]
    )
    found = []
    for value, shape in zip(values, given, strict=True):
        if isinstance(value, CompositeTensor) or value is None:
            continue
        found.append(shapes.as_shape(shape.shape if isinstance(shape, TypeSpec) else shape))  # type: ignore[attr-defined]
        own = convert_to_tensor(value).dims
        if not shapes.compatible(own, found[-1]):
            raise ValueError(
                f"A loop variable of shape {shapes.show(own)} breaks its invariant {shapes.show(found[-1])}."
            )

    def shapes_for(place: Place, treedef: TreeDef) -> Sequence[Shape]:
        leaves = treedef.leaves()
        return found if place is state and len(leaves) == len(found) else [leaf.shape for leaf in leaves]

    return shapes_for


def _flatten_like(structure: Any, values: Any) -> list[object]:
    """The parts of `values` that correspond to the leaves of `structure`, each of which may be a list itself."""
    if not nest.is_nested(structure):
        return [values]
    if not nest.is_nested(values) or len(values) != len(structure):
        raise ValueError(f"`shape_invariants` must have the structure of `loop_vars`, but has {values!r}.")
    pairs = zip(nest.keyed_children(structure), nest.keyed_children(values), strict=True)
    return [leaf for (_, child), (_, value) in pairs for leaf in _flatten_like(child, value)]
