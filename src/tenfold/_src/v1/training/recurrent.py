"""Running a recurrent cell along a batch of sequences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.staging.hooks.calls import traced


def _first_state(cell: Any, given: Any, batch_size: Any, dtype: Any) -> Any:
    if not (callable(cell) and hasattr(cell, "state_size") and hasattr(cell, "output_size")):
        raise TypeError(f"`cell` must be an RNN cell, with `state_size` and `output_size`, but is {cell!r}.")
    if given is None and not dtype:
        raise ValueError("If there is no `initial_state`, you must give a `dtype`.")
    if given is None and getattr(cell, "get_initial_state", None) is not None:
        given = traced(cell.get_initial_state)(inputs=None, batch_size=batch_size, dtype=dtype)
    elif given is None:
        given = traced(cell.zero_state)(batch_size, dtype)
    return tf.nest.map_structure(lambda each: each if isinstance(each, tf.TensorArray) else tf.identity(each), given)


def _step(cell: Any, inputs: Any, state: Any, is_running: Tensor | None) -> tuple[Any, Any]:
    # Keras's own cells take and give a list of states, even for one.
    is_listed = not hasattr(cell, "zero_state") and not tf.nest.is_nested(state)
    output, new = traced(cell)(inputs, [state] if is_listed else state)
    new = tf.nest.pack_sequence_as(state, tf.nest.flatten(new))
    return (output, new) if is_running is None else _held(is_running, output, new, state)


def _held(is_running: Tensor, output: Any, new: Any, old: Any) -> tuple[Any, Any]:
    """A sequence that has ended gives zeros, and keeps its state."""

    def chosen(running: Any, ended: Any) -> Any:
        if isinstance(running, tf.TensorArray) or running.ndim == 0:
            return running
        return tf.where(is_running[(..., *[None] * (running.ndim - 1))], running, ended)

    return tf.nest.map_structure(lambda y: chosen(y, tf.zeros_like(y)), output), tf.nest.map_structure(chosen, new, old)


def _lengths(sequence_length: Any) -> Tensor | None:
    if sequence_length is None:
        return None
    lengths = tf.cast(sequence_length, tf.int32)
    if lengths.ndim not in (None, 1):
        raise ValueError(f"`sequence_length` must have a length for each sequence, but has shape {lengths.shape}.")
    return tf.ensure_shape(lengths, [None])


def _swapped(x: Any) -> Any:
    return x if x.ndim is not None and x.ndim < 2 else tf.transpose(x, [1, 0, *range(2, x.ndim or 3)])


def _zeros(count: Any, batch_size: Any, size: Any, dtype: Any) -> tf.TensorArray:
    """An array that has its shape from the start, so that the loop's state keeps one."""
    sizes = tf.unstack(tf.reshape(size, [-1])) if tf.is_tensor(size) else tf.TensorShape(size).as_list()
    array = tf.TensorArray(dtype, count)
    return array if any(each is None for each in sizes) else array.unstack(tf.zeros([count, batch_size, *sizes], dtype))


def dynamic_rnn(
    cell: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """The outputs and the last state of `cell` along `inputs`, which are `[batch, time, ...]` unless `time_major`."""
    with tf.compat.v1.variable_scope(scope or "rnn"):
        turned: Callable[[Any], Any] = tf.identity if time_major else _swapped
        sequences = [turned(tf.convert_to_tensor(each)) for each in tf.nest.flatten(inputs)]
        if any(each.ndim is None or each.ndim < 3 for each in sequences):
            raise ValueError(f"`inputs` must have at least 3 axes, but have shapes {[x.shape for x in sequences]}.")
        count, lengths = size_along(sequences[0], 0), _lengths(sequence_length)
        batch_size = size_along(sequences[0], 1)
        state = _first_state(cell, initial_state, batch_size, dtype)
        dtype = dtype or tf.nest.flatten(state)[0].dtype
        rows = [tf.TensorArray(each.dtype, count).unstack(each) for each in sequences]
        outputs = [_zeros(count, batch_size, size, dtype) for size in tf.nest.flatten(cell.output_size)]

        def advance(time: Tensor, outputs: list[Any], state: Any) -> list[Any]:
            now = tf.nest.pack_sequence_as(inputs, [each.read(time) for each in rows])
            output, new = _step(cell, now, state, None if lengths is None else time < lengths)
            written = [each.write(time, y) for each, y in zip(outputs, tf.nest.flatten(output), strict=True)]
            return [time + 1, written, new]

        _, outputs, state = tf.while_loop(lambda time, *_: time < count, advance, [tf.constant(0), outputs, state])
        stacked = [each.stack() for each in outputs]
        for each, size in zip(stacked, tf.nest.flatten(cell.output_size), strict=True):
            each.set_shape(sequences[0].shape[:2].concatenate(None if tf.is_tensor(size) else tf.TensorShape(size)))
        return tf.nest.pack_sequence_as(cell.output_size, list(map(turned, stacked))), state


def static_rnn(
    cell: Any, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None, scope: Any = None
) -> tuple[list[Any], Any]:
    """The list of outputs and the last state of `cell` along `inputs`, a list with a batch for each time."""
    if not tf.nest.is_nested(inputs):
        raise TypeError(f"`inputs` must be a sequence with a batch for each time, but is {inputs!r}.")
    if not inputs:
        raise ValueError("`inputs` must not be empty.")
    with tf.compat.v1.variable_scope(scope or "rnn") as variables:
        batch_size = size_along(tf.convert_to_tensor(tf.nest.flatten(inputs)[0]), 0)
        state, lengths, outputs = _first_state(cell, initial_state, batch_size, dtype), _lengths(sequence_length), []
        for time, now in enumerate(inputs):
            if time and not tf.compat.v1.executing_eagerly_outside_functions():
                variables.reuse_variables()
            output, state = _step(cell, now, state, None if lengths is None else time < lengths)
            outputs.append(output)
        return outputs, state


def raw_rnn(
    cell: Any,
    loop_fn: Callable[..., Any],
    parallel_iterations: Any = None,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """Runs `cell` until every sequence has ended. It gives a `TensorArray` of what is emitted, and the last states.

    `loop_fn(time, output, state, loop_state)` gives which sequences have ended, the next input, the next state, what
    to emit, and its own next state. It is first called with a time of 0 and `None` for the rest.
    """
    with tf.compat.v1.variable_scope(scope or "rnn"):
        ended, inputs, state, emitted, own = traced(loop_fn)(tf.constant(0), None, None, None)
        dtype = tf.nest.flatten(state)[0].dtype
        arrays = tf.nest.map_structure(
            lambda each: tf.TensorArray(dtype if emitted is None else each.dtype, 0, dynamic_size=True),
            cell.output_size if emitted is None else emitted,
        )

        def advance(time: Tensor, ended: Tensor, inputs: Any, arrays: Any, state: Any, own: list[Any]) -> list[Any]:
            output, new = _step(cell, inputs, state, None)
            ending, inputs, new, emitted, next_own = traced(loop_fn)(time + 1, output, new, own[0] if own else None)
            emitted, new = _held(~ended, emitted, new, state)
            arrays = tf.nest.map_structure(lambda array, each: array.write(time, each), arrays, emitted)
            return [time + 1, ended | ending, inputs, arrays, new, own if next_own is None else [next_own]]

        start = [tf.constant(0), tf.convert_to_tensor(ended), inputs, arrays, state, [] if own is None else [own]]
        *_, arrays, state, own = tf.while_loop(lambda time, ended, *_: ~tf.reduce_all(ended), advance, start)
        return arrays, state, own[0] if own else None


def _reversed(sequences: Any, lengths: Any, time_axis: int) -> Any:
    def reverse(x: Any) -> Tensor:
        return (
            tf.reverse(x, [time_axis]) if lengths is None else tf.reverse_sequence(x, lengths, time_axis, 1 - time_axis)
        )

    return tf.nest.map_structure(reverse, sequences)


def bidirectional_dynamic_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """`dynamic_rnn` forward and backward. It gives the pair of outputs, and the pair of last states."""

    def run(cell: Any, sequences: Any, state: Any, direction: str) -> tuple[Any, Any]:
        with tf.compat.v1.variable_scope(direction) as inner:
            return dynamic_rnn(cell, sequences, sequence_length, state, dtype, time_major=time_major, scope=inner)

    with tf.compat.v1.variable_scope(scope or "bidirectional_rnn"):
        axis = 0 if time_major else 1
        forward, state_fw = run(cell_fw, inputs, initial_state_fw, "fw")
        backward, state_bw = run(cell_bw, _reversed(inputs, sequence_length, axis), initial_state_bw, "bw")
    return (forward, _reversed(backward, sequence_length, axis)), (state_fw, state_bw)


def static_bidirectional_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any, Any]:
    """`static_rnn` forward and backward. It gives both outputs joined for each time, and then each last state."""

    def run(cell: Any, steps: Any, state: Any, direction: str) -> tuple[Any, Any]:
        with tf.compat.v1.variable_scope(direction) as inner:
            return static_rnn(cell, steps, state, dtype, sequence_length, inner)

    def turned(steps: Any) -> list[Any]:
        if sequence_length is None:
            return list(steps)[::-1]
        whole = _reversed(tf.nest.map_structure(lambda *each: tf.stack(each), *steps), sequence_length, 0)
        return [tf.nest.map_structure(lambda x, time=time: x[time], whole) for time in range(len(steps))]

    with tf.compat.v1.variable_scope(scope or "bidirectional_rnn"):
        forward, state_fw = run(cell_fw, inputs, initial_state_fw, "fw")
        backward, state_bw = run(cell_bw, turned(inputs), initial_state_bw, "bw")
    return tf.nest.map_structure(lambda *both: tf.concat(both, -1), forward, turned(backward)), state_fw, state_bw
