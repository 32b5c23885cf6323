"""The steps of optimisers: `ResourceApply...` for a whole variable, and `ResourceSparseApply...` for some rows."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import tenfold as tf
from tenfold._src.core import shapes
from tenfold._src.core.errors import invalid
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import rows, scatter
from tenfold._src.ops.resource import variables
from tenfold._src.tf_ops.entries.variables import value_of
from tenfold._src.tf_ops.signatures import is_listed, signature_of
from tenfold._src.tf_ops.table import entry

# The new values of a variable and its slots.
State: TypeAlias = Sequence[Tensor]
Formula: TypeAlias = Callable[..., State]
_GRADIENTS = ("grad", "delta")
_FORMULAS: dict[str, Formula] = {}


def _step(name: str) -> Callable[[Formula], Formula]:
    """Declare both ops by one formula. It takes the dense op's inputs, with values in place of the handles."""

    def register(formula: Formula) -> Formula:
        for op in filter(is_listed, [f"ResourceApply{name}", f"ResourceSparseApply{name}"]):
            _FORMULAS[op] = formula
            entry(op)(functools.wraps(formula)(functools.partial(_run, op, _step_rows)))
        return formula

    return register


def step_summed_rows(op: str, **given: Any) -> None:
    """The sparse op `op`, given its inputs and attributes, with one step for the sum of each row's gradients."""
    signature = signature_of(op)
    attributes = {name: given.get(name, signature.defaults[name]) for name in _keywords_of(_FORMULAS[op])}
    _run(op, _step_summed_rows, *(given[each.name] for each in signature.inputs), **attributes)


def _keywords_of(formula: Formula) -> list[str]:
    return inspect.getfullargspec(formula).kwonlyargs


def _run(op: str, step_rows: Callable[..., None], *inputs: Tensor, **attributes: Any) -> None:
    named = dict(zip((each.name for each in signature_of(op).inputs), inputs, strict=True))
    handles = [named.pop(each.name) for each in signature_of(op).inputs if each.dtype is tf.resource]
    indices, gradient = named.pop("indices", None), next(named[each] for each in _GRADIENTS if each in named)
    for name in named.keys() - _GRADIENTS:
        if named[name].dims not in (None, ()):
            raise invalid(f"The input `{name}` of {op} must be a scalar, but has shape {named[name].shape}.")

    def stepped(state: State, gradient: Tensor) -> State:
        for each in state:
            shapes.merge(each.dims, gradient.dims, "The shapes of a variable or its slot and of the gradient")
        if not shapes.is_static(gradient.dims):
            gradient = tf.ensure_shape(gradient, state[0].dims)
        others = [gradient if name in _GRADIENTS else each for name, each in named.items()]
        return _FORMULAS[op](*state, *others, **attributes)

    if indices is not None:
        rows_shape = gradient.dims and gradient.dims[:1]
        shapes.merge(indices.dims, rows_shape, "The shapes of `indices` and of the gradient's rows")
        order = tf.argsort(indices, stable=True)
        return step_rows(stepped, handles, tf.gather(gradient, order), tf.gather(indices, order))
    for handle, value in zip(
        handles, stepped([value_of(each, gradient.dtype) for each in handles], gradient), strict=True
    ):
        variables.assign(handle, value)
    return None


def _step_first(stepped: Formula, handles: Sequence[Tensor], gradient: Tensor, indices: Tensor, first: Tensor) -> None:
    """`first` gives for each of the sorted `indices` the first place of its row. Only those places are written."""
    state = [tf.gather(value_of(each, gradient.dtype), indices) for each in handles]
    places = tf.expand_dims(tf.where(tf.equal(first, tf.range(tf.size(first))), indices, -1), 1)
    for handle, values in zip(handles, stepped(state, gradient), strict=True):
        variables.update(handle, scatter.ScatterUpdate, values, places, skip=rows.NEGATIVE)


def _step_rows(stepped: Formula, handles: Sequence[Tensor], gradient: Tensor, indices: Tensor) -> None:
    """A row that is named several times takes a step for each, so there is a round for each repetition."""
    first = tf.searchsorted(indices, indices)
    counts = tf.searchsorted(indices, indices, side="right") - first
    most = tf.reduce_max(counts)

    def take_round(number: Tensor, state: State) -> list[Any]:
        """Each row's state is kept at its first place, and takes the gradient of its next repetition."""
        is_due = number < counts
        new = stepped(state, tf.gather(gradient, tf.where(is_due, first + number, first)))
        is_due = tf.reshape(is_due, tf.concat([[-1], tf.ones([tf.rank(gradient) - 1], tf.int32)], 0))
        return [number + 1, [tf.where(is_due, *pair) for pair in zip(new, state, strict=True)]]

    # The rounds work on copies of the rows, since a loop that wrote to the variables would copy them whole.
    def all_rounds(state: State, _: Tensor) -> State:
        return tf.while_loop(lambda number, _: number < most, take_round, [tf.constant(0), list(state)])[1]

    _step_first(all_rounds, handles, gradient, indices, first)


def _step_summed_rows(stepped: Formula, handles: Sequence[Tensor], gradient: Tensor, indices: Tensor) -> None:
    """Each sum is kept where its row is first named, so that no size depends on the indices."""
    first = tf.searchsorted(indices, indices)
    sums = tf.math.unsorted_segment_sum(gradient, first, tf.size(indices))
    _step_first(stepped, handles, sums, indices, first)


def _shrunk(x: Tensor, by: Tensor) -> Tensor:
    return tf.sign(x) * tf.maximum(tf.abs(x) - by, 0)


def _average(old: Tensor, new: Tensor, decay: Tensor) -> Tensor:
    return old + (new - old) * (1 - decay)


@_step("GradientDescent")
def gradient_descent(x: Tensor, rate: Tensor, gradient: Tensor) -> State:
    return [x - rate * gradient]


@_step("ProximalGradientDescent")
def proximal_descent(x: Tensor, rate: Tensor, l1: Tensor, l2: Tensor, gradient: Tensor) -> State:
    return [_shrunk(x - rate * gradient, rate * tf.maximum(l1, 0)) / (1 + rate * l2)]


@_step("Momentum")
def momentum(x: Tensor, total: Tensor, rate: Tensor, gradient: Tensor, decay: Tensor, *, use_nesterov: bool) -> State:
    total = total * decay + gradient
    return x - rate * (gradient + total * decay if use_nesterov else total), total


@_step("KerasMomentum")
def keras_momentum(
    x: Tensor, speed: Tensor, rate: Tensor, gradient: Tensor, decay: Tensor, *, use_nesterov: bool
) -> State:
    speed = speed * decay - gradient * rate
    return x + (speed * decay - gradient * rate if use_nesterov else speed), speed


@_step("AdagradV2")
def adagrad(x: Tensor, squares: Tensor, rate: Tensor, epsilon: Any, gradient: Tensor, *, update_slots: bool) -> State:
    squares = squares + tf.square(gradient) if update_slots else squares
    return x - gradient * rate / (tf.sqrt(squares) + epsilon), squares


@_step("Adagrad")
def adagrad_without_epsilon(x: Tensor, squares: Tensor, rate: Tensor, gradient: Tensor, *, update_slots: bool) -> State:
    return adagrad(x, squares, rate, 0, gradient, update_slots=update_slots)


@_step("ProximalAdagrad")
def proximal_adagrad(x: Tensor, squares: Tensor, rate: Tensor, l1: Tensor, l2: Tensor, gradient: Tensor) -> State:
    squares += tf.square(gradient)
    return *proximal_descent(x, rate * tf.math.rsqrt(squares), l1, l2, gradient), squares


@_step("AdagradDA")
def dual_averaging(*inputs: Tensor) -> State:
    x, total, squares, gradient, rate, l1, l2, count = inputs
    total, squares, count = total + gradient, squares + tf.square(gradient), tf.cast(count, x.dtype)
    return -rate * _shrunk(total, tf.maximum(l1, 0) * count) / (l2 * count * rate + tf.sqrt(squares)), total, squares


@_step("Adadelta")
def adadelta(*inputs: Tensor) -> State:
    x, squares, moves, rate, decay, epsilon, gradient = inputs
    squares = _average(squares, tf.square(gradient), decay)
    move = tf.sqrt(moves + epsilon) * tf.math.rsqrt(squares + epsilon) * gradient
    return x - move * rate, squares, _average(moves, tf.square(move), decay)


@_step("FtrlV2")
def ftrl(*inputs: Any, multiply_linear_by_lr: bool) -> State:
    x, squares, linear, gradient, rate, l1, l2, shrinkage, power = inputs
    new_squares, shrunk_gradient = squares + tf.square(gradient), gradient + 2 * shrinkage * x
    root = new_squares**-power
    growth = root - squares**-power
    if multiply_linear_by_lr:
        linear, l1, quadratic = linear + shrunk_gradient * rate - growth * x, l1 * rate, root + 2 * l2 * rate
    else:
        linear, quadratic = linear + shrunk_gradient - growth / rate * x, root / rate + 2 * l2
    return tf.where(tf.abs(linear) > l1, -_shrunk(linear, l1) / quadratic, tf.zeros_like(x)), new_squares, linear


@_step("Ftrl")
def ftrl_without_shrinkage(*inputs: Tensor, multiply_linear_by_lr: bool) -> State:
    return ftrl(*inputs[:-1], 0, inputs[-1], multiply_linear_by_lr=multiply_linear_by_lr)


@_step("Adam")
def adam(*inputs: Tensor, use_nesterov: bool) -> State:
    x, mean, squares, power1, power2, rate, decay1, decay2, epsilon, gradient = inputs
    mean, squares = _average(mean, gradient, decay1), _average(squares, tf.square(gradient), decay2)
    direction = _average(mean, gradient, decay1) if use_nesterov else mean
    return x - direction * (rate * tf.sqrt(1 - power2) / (1 - power1)) / (tf.sqrt(squares) + epsilon), mean, squares


@_step("AdamWithAmsgrad")
def amsgrad(*inputs: Tensor) -> State:
    x, mean, squares, most, power1, power2, rate, decay1, decay2, epsilon, gradient = inputs
    mean, squares = _average(mean, gradient, decay1), _average(squares, tf.square(gradient), decay2)
    most = tf.maximum(most, squares)
    return x - mean * (rate * tf.sqrt(1 - power2) / (1 - power1)) / (tf.sqrt(most) + epsilon), mean, squares, most


@_step("AdaMax")
def adamax(*inputs: Tensor) -> State:
    x, mean, most, power1, rate, decay1, decay2, epsilon, gradient = inputs
    mean, most = _average(mean, gradient, decay1), tf.maximum(decay2 * most, tf.abs(gradient))
    return x - rate / (1 - power1) * (mean / (most + epsilon)), mean, most


@_step("RMSProp")
def rms_prop(*inputs: Tensor) -> State:
    x, squares, speed, rate, decay, inertia, epsilon, gradient = inputs
    squares = _average(squares, tf.square(gradient), decay)
    speed = speed * inertia + gradient * rate / tf.sqrt(squares + epsilon)
    return x - speed, squares, speed


@_step("CenteredRMSProp")
def centred_rms_prop(*inputs: Tensor) -> State:
    x, mean, squares, speed, rate, decay, inertia, epsilon, gradient = inputs
    mean, squares = _average(mean, gradient, decay), _average(squares, tf.square(gradient), decay)
    speed = speed * inertia + gradient * rate / tf.sqrt(squares - tf.square(mean) + epsilon)
    return x - speed, mean, squares, speed


@_step("AddSign")
def add_sign(*inputs: Tensor) -> State:
    x, mean, rate, offset, sign_decay, decay, gradient = inputs
    mean = _average(mean, gradient, decay)
    return x - rate * (offset + sign_decay * tf.sign(gradient) * tf.sign(mean)) * gradient, mean


@_step("PowerSign")
def power_sign(*inputs: Tensor) -> State:
    x, mean, rate, log_base, sign_decay, decay, gradient = inputs
    mean = _average(mean, gradient, decay)
    return x - rate * tf.exp(log_base * sign_decay * tf.sign(gradient) * tf.sign(mean)) * gradient, mean
