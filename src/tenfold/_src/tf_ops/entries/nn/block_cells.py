"""The fused LSTM and GRU cells of TensorFlow 1."""

from __future__ import annotations

import functools
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.control.loop import Iteration, loop
from tenfold._src.tf_ops.table import entry


def _lstm_step(
    joined: Tensor,
    cell: Tensor,
    peepholes: list[Tensor],
    order: str,
    *,
    forget_bias: float = 0.0,
    cell_clip: float,
    use_peephole: bool,
) -> list[Tensor]:
    """The outputs of a cell, from the inputs of its gates. `order` has the first letter of each gate."""
    gate = dict(zip(order, tf.split(joined, 4, axis=1), strict=True))

    def opened(name: str, seen: Tensor, bias: float = 0.0) -> Tensor:
        total = gate[name] + bias if bias else gate[name]
        return tf.sigmoid(total + seen * peepholes["ifo".index(name)] if use_peephole else total)

    admitted, kept, candidate = opened("i", cell), opened("f", cell, forget_bias), tf.tanh(gate["c"])
    cell = admitted * candidate + kept * cell
    if cell_clip > 0:
        # TensorFlow's gradient ignores the clipping.
        fixed = tf.stop_gradient(cell)
        cell = tf.clip_by_value(fixed, -cell_clip, cell_clip) + (cell - fixed)
    shown, squashed = opened("o", cell), tf.tanh(cell)
    return [admitted, cell, kept, shown, candidate, squashed, shown * squashed]


@entry("LSTMBlockCell")
@functools.wraps(_lstm_step)
def lstm_cell(x: Tensor, cell: Tensor, hidden: Tensor, kernel: Tensor, *vectors: Tensor, **attributes: Any) -> Any:
    *peepholes, bias = vectors
    return _lstm_step(tf.matmul(tf.concat([x, hidden], 1), kernel) + bias, cell, peepholes, "icfo", **attributes)


def _declare_layer(name: str, order: str) -> None:
    @entry(name)
    @functools.wraps(_lstm_step)
    def layer(length: Tensor, x: Tensor, cell: Tensor, hidden: Tensor, *weights: Tensor, **attributes: Any) -> Any:
        """Steps past `length` give zeros. One product projects the inputs of all steps."""
        kernel, *peepholes, bias = weights
        features, length = size_along(x, 2), tf.cast(length, tf.int32)
        projected, recurrent = tf.matmul(x[:length], kernel[:features]) + bias, kernel[features:]

        def iteration(index: Tensor, state: list[Tensor], rows: list[Tensor]) -> Iteration:
            results = _lstm_step(rows[0] + tf.matmul(state[1], recurrent), state[0], peepholes, order, **attributes)
            return Iteration([results[1], results[6]], results)

        _, _, stacked = loop(iteration, [cell, hidden], limit=length, rows=[projected])
        return [tf.pad(each, [[0, size_along(x, 0) - length], [0, 0], [0, 0]]) for each in stacked]


_declare_layer("BlockLSTM", "icfo")
_declare_layer("BlockLSTMV2", "ifco")


@entry("GRUBlockCell")
def gru_cell(x: Tensor, hidden: Tensor, for_gates: Tensor, for_candidate: Tensor, *biases: Tensor) -> list[Tensor]:
    reset, update = tf.split(tf.sigmoid(tf.matmul(tf.concat([x, hidden], 1), for_gates) + biases[0]), 2, axis=1)
    candidate = tf.tanh(tf.matmul(tf.concat([x, hidden * reset], 1), for_candidate) + biases[1])
    return [reset, update, candidate, update * (hidden - candidate) + candidate]
