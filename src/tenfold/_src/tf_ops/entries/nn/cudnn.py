"""cuDNN's recurrent ops, which Keras and Sonnet call, written in ordinary ops so that they run on any device.

They have the form that makes cuDNN fast: one product projects the inputs of all steps, and each step is one product.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core import errors
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.array.shaping import BroadcastTo
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.control.loop import Iteration, loop
from tenfold._src.tf_ops.pullbacks import pulled_back
from tenfold._src.tf_ops.table import entry

# In the order of `params`.
_GATES = {"lstm": ("input", "forget", "candidate", "output"), "gru": ("reset", "update", "candidate")}


def _layer(
    sequence: Tensor,
    hidden: Tensor,
    cell: Tensor,
    params: Tensor,
    lengths: Tensor | None = None,
    *,
    rnn_mode: str,
    input_mode: str,
    direction: str,
    num_proj: int = 0,
    time_major: bool = True,
) -> list[Tensor]:
    """The outputs and the last states of one LSTM or GRU layer. Dropout lies between layers, so here there is none.

    Past the end of a sequence its outputs are zeros, and its state stays as it is.
    """
    time_axis = 0 if time_major else 1
    layers = hidden.shape[time_axis] or 1
    if rnn_mode not in _GATES or (input_mode, direction, num_proj, layers) != ("linear_input", "unidirectional", 0, 1):
        message = (
            "Of cuDNN's networks, only one forward LSTM or GRU layer with a linear input and no projection can run."
        )
        raise errors.also_as(errors.UnimplementedError(None, None, message), NotImplementedError)
    gates = _GATES[rnn_mode]
    state = [tf.squeeze(each, time_axis) for each in ([hidden, cell] if rnn_mode == "lstm" else [hidden])]
    if not time_major:
        sequence = tf.transpose(sequence, [1, 0, 2])
    steps = size_along(sequence, 0)
    if tf.executing_eagerly() and (lengths is None or np.all(np.asarray(lengths) == steps)):
        outputs, state = _run_staged(sequence, state, params, gates, None)
    elif tf.executing_eagerly():
        outputs, state = _run_staged(sequence, state, params, gates, lengths)
    elif lengths is not None and (length := _repeated_scalar(lengths)) is not None:
        # Once the shapes are known, this slice and this padding are optimised away.
        outputs, state = _run(sequence[:length], state, params, gates, None)
        outputs = tf.ensure_shape(
            tf.pad(outputs, [[0, steps - length], [0, 0], [0, 0]]), sequence.shape[:2] + state[0].shape[1:]
        )
    else:
        outputs, state = _run(sequence, state, params, gates, lengths)
    hidden, cell = (tf.expand_dims(each, time_axis) for each in (state[0], state[-1]))
    outputs = outputs if time_major else tf.transpose(outputs, [1, 0, 2])
    return [outputs, hidden, cell]


def _declare(name: str, gradient_name: str, arity: int, reserves: list[tf.DType | None]) -> None:
    """The gradient runs the layer again, so the reserve spaces are empty."""

    @entry(name)
    @functools.wraps(_layer)
    def forward(*inputs: Tensor, **attributes: Any) -> list[Tensor]:
        return _layer(*inputs, **attributes) + [tf.zeros([0], dtype or inputs[0].dtype) for dtype in reserves]

    @entry(gradient_name)
    @functools.wraps(_layer)
    def backward(*inputs: Tensor, **attributes: Any) -> list[Tensor]:
        # A GRU has no cell, and what stands for its gradient may have any shape.
        count = 3 if attributes["rnn_mode"] == "lstm" else 2

        def results(*varying: Tensor) -> list[Tensor]:
            return _layer(*varying, *inputs[4:arity], **attributes)[:count]

        return pulled_back(results, inputs[:4], list(inputs[arity + 3 :][:count]))


_declare("CudnnRNN", "CudnnRNNBackprop", 4, [None])
_declare("CudnnRNNV2", "CudnnRNNBackpropV2", 4, [None, tf.int8])
_declare("CudnnRNNV3", "CudnnRNNBackpropV3", 5, [None, tf.int8])


def split_params(params: Tensor, gates: int, features: Any, units: Any) -> list[Tensor]:
    """The flat kernels for the input and for the state, and then their biases."""
    width = gates * units
    return tf.split(params, [width * features, width * units, width, width])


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
    w_input, w_hidden, b_input, b_hidden = split_params(params, len(gates), features, units)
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
