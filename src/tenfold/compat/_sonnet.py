"""What Sonnet 2 relies on beyond the public API. `_keras.names` gives these their names."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold.core.tensor import Tensor
from tenfold.staging.function import Function


def decorate(function: Function, decorator: Callable[[Any], Any]) -> None:
    """Wrap the Python inside a staged function that has not been traced yet."""
    if any(stager.tracing_count for stager in function.stagers()):
        raise ValueError("A staged function cannot be decorated once it has been traced.")
    inner = function.python_function
    function._stage(functools.wraps(inner)(decorator(inner)))


def fused_batch_norm(
    *,
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any,
    variance: Any,
    epsilon: float = 1e-4,
    data_format: str = "NHWC",
    is_training: Any = True,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """The normalised images, the mean and the unbiased variance for running averages, and the moments used."""
    x, scale = tf.convert_to_tensor(x), tf.convert_to_tensor(scale)
    if data_format not in ("NHWC", "NCHW"):
        raise ValueError(f"`data_format` must be 'NHWC' or 'NCHW', but is {data_format!r}.")
    x.shape.assert_has_rank(4)
    axes, per_channel = ([0, 1, 2], [-1]) if data_format == "NHWC" else ([0, 2, 3], [-1, 1, 1])
    wide = tf.cast(x, scale.dtype)
    mean, variance = tf.nn.moments(wide, axes) if is_training else (mean, variance)
    count = tf.cast(tf.reduce_prod(tf.gather(tf.shape(x), axes)), scale.dtype)
    reported = variance * count / tf.maximum(count - 1, 1) if is_training else variance
    centre, spread, offset, scale = (tf.reshape(each, per_channel) for each in (mean, variance, offset, scale))
    y = tf.nn.batch_normalization(wide, centre, spread, offset, scale, epsilon)
    return tf.cast(y, x.dtype), *map(tf.stop_gradient, (mean, reported, mean, variance))


def cudnn_rnn(
    *, input: Any, input_h: Any, input_c: Any, params: Any, rnn_mode: str = "lstm", name: str | None = None
) -> tuple[Tensor, ...]:
    """One forward LSTM or GRU layer, whose `params` are in cuDNN's order: two kernels, and then two biases.

    Sonnet traces this beside the portable form whenever it stages an LSTM, on any device.
    """
    if rnn_mode not in ("lstm", "gru"):
        raise NotImplementedError(f"`rnn_mode` must be 'lstm' or 'gru', but is {rnn_mode!r}.")
    sequence, hidden = tf.convert_to_tensor(input), tf.squeeze(input_h, 0)
    features, units = tf.shape(sequence)[-1], tf.shape(hidden)[-1]
    width = units * (4 if rnn_mode == "lstm" else 3)
    w_input, w_hidden, b_input, b_hidden = tf.split(params, [width * features, width * units, width, width])
    projected = tf.matmul(sequence, tf.reshape(w_input, [width, features]), transpose_b=True) + b_input
    w_hidden = tf.reshape(w_hidden, [width, units])

    def step(state: tuple[Tensor, Tensor], from_input: Tensor) -> tuple[Tensor, Tensor]:
        hidden, cell = state
        from_hidden = tf.matmul(hidden, w_hidden, transpose_b=True) + b_hidden
        if rnn_mode == "lstm":
            admit, forget, candidate, emit = tf.split(from_input + from_hidden, 4, axis=1)
            cell = tf.sigmoid(forget) * cell + tf.sigmoid(admit) * tf.tanh(candidate)
            return tf.sigmoid(emit) * tf.tanh(cell), cell
        reset, keep, _ = tf.split(tf.sigmoid(from_input + from_hidden), 3, axis=1)
        candidate = tf.tanh(from_input[:, -units:] + reset * from_hidden[:, -units:])
        return keep * hidden + (1 - keep) * candidate, cell

    hiddens, cells = tf.scan(step, projected, (hidden, tf.squeeze(input_c, 0) if rnn_mode == "lstm" else hidden))
    return hiddens, hiddens[-1:], cells[-1:], tf.zeros([0], sequence.dtype)
