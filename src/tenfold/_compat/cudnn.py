"""cuDNN's recurrent ops, which Keras and Sonnet call, written in ordinary ops so that they run on any device.

They have the form that makes cuDNN fast: one product projects the inputs of all steps, and each step is one product.
"""

from __future__ import annotations

from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.array.shaping import BroadcastTo
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.control.loop import Iteration, loop

# In the order of `params`.
_GATES = {"lstm": ("input", "forget", "candidate", "output"), "gru": ("reset", "update", "candidate")}


def cudnn_rnn(
    *, input: Any, input_h: Any, input_c: Any, params: Any, rnn_mode: str = "lstm", name: str | None = None
) -> tuple[Tensor, ...]:
    """One forward LSTM or GRU layer, whose `params` are in cuDNN's order: two kernels, and then two biases.

    Sonnet traces this beside the portable form whenever it stages an LSTM, on any device.
    """
    sequence, state = tf.convert_to_tensor(input), _initial_state(rnn_mode, input_h, input_c, 0)
    outputs, state = _run(sequence, state, tf.convert_to_tensor(params), _GATES[rnn_mode], None)
    return outputs, state[0][None], state[-1][None], tf.zeros([0], sequence.dtype)


def cudnn_rnn_with_lengths(
    *,
    input: Any,
    input_h: Any,
    input_c: Any,
    params: Any,
    sequence_lengths: Any,
    rnn_mode: str = "lstm",
    is_training: bool = True,
    time_major: bool = True,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """As `cudnn_rnn`. Past the end of a sequence its outputs are zeros, and its state stays as it is."""
    time_axis = 0 if time_major else 1
    sequence, state = tf.convert_to_tensor(input), _initial_state(rnn_mode, input_h, input_c, time_axis)
    params, lengths = tf.convert_to_tensor(params), tf.convert_to_tensor(sequence_lengths, tf.int32)
    gates = _gates_of_this_build(rnn_mode)
    if not time_major:
        sequence = tf.transpose(sequence, [1, 0, 2])
    steps = size_along(sequence, 0)
    if tf.executing_eagerly() and np.all(np.asarray(lengths) == steps):
        outputs, state = _run_staged(sequence, state, params, gates, None)
    elif tf.executing_eagerly():
        outputs, state = _run_staged(sequence, state, params, gates, lengths)
    elif (length := _repeated_scalar(lengths)) is not None:
        # Once the shapes are known, this slice and this padding are optimised away.
        outputs, state = _run(sequence[:length], state, params, gates, None)
        outputs = tf.ensure_shape(
            tf.pad(outputs, [[0, steps - length], [0, 0], [0, 0]]), sequence.shape[:2] + state[0].shape[1:]
        )
    else:
        outputs, state = _run(sequence, state, params, gates, lengths)
    hidden, cell = (tf.expand_dims(each, time_axis) for each in (state[0], state[-1]))
    outputs = outputs if time_major else tf.transpose(outputs, [1, 0, 2])
    return outputs, hidden, cell, tf.zeros([0], sequence.dtype), tf.zeros([0], tf.int8)


def _initial_state(mode: str, hidden: Any, cell: Any, layer_axis: int) -> list[Tensor]:
    if mode not in _GATES:
        raise NotImplementedError(f"`rnn_mode` must be 'lstm' or 'gru', but is {mode!r}.")
    return [tf.squeeze(each, layer_axis) for each in ([hidden, cell] if mode == "lstm" else [hidden])]


def _gates_of_this_build(mode: str) -> tuple[str, ...]:
    """Keras orders the gates for the library that `get_build_info` names, and otherwise keeps its own order."""
    build = tf.sysconfig.get_build_info()
    if mode == "gru" and not build["is_cuda_build"]:
        return "update", "reset", "candidate"
    if mode == "lstm" and build["is_rocm_build"]:
        return "input", "forget", "output", "candidate"
    return _GATES[mode]


def _repeated_scalar(vector: Tensor) -> Tensor | None:
    """The scalar with which a vector was filled, if it was."""
    node = vector.node if isinstance(vector, SymbolicTensor) else None
    return node.inputs[0] if node is not None and node.op is BroadcastTo and node.inputs[0].dims == () else None


def _run(
    sequence: Tensor, state: list[Tensor], params: Tensor, gates: tuple[str, ...], lengths: Tensor | None
) -> tuple[Tensor, list[Tensor]]:
    """The outputs and the last state, for a sequence whose first axis is time."""
    steps, features, units = size_along(sequence, 0), size_along(sequence, 2), size_along(state[0], 1)
    width = len(gates) * units
    w_input, w_hidden, b_input, b_hidden = tf.split(params, [width * features, width * units, width, width])
    w_input, w_hidden = tf.reshape(w_input, [width, features]), tf.reshape(w_hidden, [width, units])
    is_lstm = "forget" in gates
    projected = tf.matmul(sequence, tf.transpose(w_input)) + (b_input + b_hidden if is_lstm else b_input)
    w_hidden = tf.transpose(w_hidden)

    def by_gate(joined: Tensor) -> dict[str, Tensor]:
        return dict(zip(gates, tf.split(joined, len(gates), axis=1), strict=True))

    def lstm_step(from_input: Tensor, hidden: Tensor, cell: Tensor) -> list[Tensor]:
        gate = by_gate(from_input + tf.matmul(hidden, w_hidden))
        cell = tf.sigmoid(gate["forget"]) * cell + tf.sigmoid(gate["input"]) * tf.tanh(gate["candidate"])
        return [tf.sigmoid(gate["output"]) * tf.tanh(cell), cell]

    def gru_step(from_input: Tensor, hidden: Tensor) -> list[Tensor]:
        new, old = by_gate(from_input), by_gate(tf.matmul(hidden, w_hidden) + b_hidden)
        reset, update = (tf.sigmoid(new[gate] + old[gate]) for gate in ("reset", "update"))
        return [update * hidden + (1 - update) * tf.tanh(new["candidate"] + reset * old["candidate"])]

    def iteration(index: Tensor, before: list[Tensor], rows: list[Tensor]) -> Iteration:
        after = lstm_step(rows[0], *before) if is_lstm else gru_step(rows[0], *before)
        if lengths is not None:
            after = [tf.where(rows[1], new, old) for new, old in zip(after, before, strict=True)]
        return Iteration(after, after[:1])

    if lengths is None:
        _, state, (outputs,) = loop(iteration, state, limit=steps, rows=[projected])
        return outputs, state
    is_within = (tf.range(steps)[:, None] < lengths)[..., None]
    _, state, (outputs,) = loop(iteration, state, limit=steps, rows=[projected, is_within])
    return tf.where(is_within, outputs, tf.zeros([], outputs.dtype)), state


# Eagerly too, a layer is one call to the device rather than a dozen for each step.
_run_staged = tf.function(_run, reduce_retracing=True)
