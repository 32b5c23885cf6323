"""The functions of `tf.compat.v1.nn` that do more than rename their arguments."""

from __future__ import annotations

import numbers
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.v1.partitions import parts_of
from tenfold._src.v1.spelling.signatures import spelled


def dropout(
    x: Any, keep_prob: Any = None, noise_shape: Any = None, seed: Any = None, name: str | None = None, rate: Any = None
) -> Tensor:
    """Keeps each element with the probability `keep_prob`, or else drops it with that of `rate`."""
    if (keep_prob is None) == (rate is None):
        raise ValueError("`dropout` needs one of `rate` and `keep_prob`, and not both.")
    if rate is None:
        if not isinstance(keep_prob, numbers.Real) and not tf.is_tensor(keep_prob):
            raise ValueError(f"`keep_prob` must be a number or a tensor, but is {keep_prob!r}.")
        rate = 1.0 - keep_prob
    return tf.nn.dropout(x, rate, noise_shape, seed, name)


def xw_plus_b(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    """`x @ weights + biases`."""
    return tf.nn.bias_add(tf.matmul(x, weights), biases, name=name or "xw_plus_b")


def relu_layer(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    """`relu(x @ weights + biases)`."""
    return tf.nn.relu(xw_plus_b(x, weights, biases), name or "relu_layer")


@spelled("labels=None logits=None dim=-1 name=None axis>dim=None")
def softmax_cross_entropy_with_logits(labels: Any, logits: Any, dim: int, name: str | None = None) -> Tensor:
    """The cross-entropy of distributions along `dim`. No gradient flows to `labels`."""
    if labels is None or logits is None:
        raise ValueError("Both `labels` and `logits` must be given.")
    labels = tf.stop_gradient(labels) if tf.is_tensor(labels) else labels
    return tf.nn.softmax_cross_entropy_with_logits(labels, logits, dim, name)


def fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any = None,
    variance: Any = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
    exponential_avg_factor: float = 1.0,
) -> tuple[Tensor, Tensor, Tensor]:
    """The normalised `x`, and the running mean and variance once this batch has had its share in them."""
    if (not is_training or exponential_avg_factor != 1.0) and (mean is None or variance is None):
        raise ValueError("`mean` and `variance` are needed unless `is_training` holds and the factor is 1.")
    results = tf.raw_ops.FusedBatchNormV3(
        x=x,
        scale=scale,
        offset=offset,
        mean=tf.constant([]) if mean is None else mean,
        variance=tf.constant([]) if variance is None else variance,
        epsilon=max(epsilon, 1.001e-5),
        exponential_avg_factor=exponential_avg_factor,
        data_format=data_format,
        is_training=is_training,
        name=name,
    )
    return results[0], results[1], results[2]


@spelled(
    "labels inputs=None sequence_length=None preprocess_collapse_repeated=False ctc_merge_repeated=True "
    "ignore_longer_outputs_than_inputs=False time_major=True logits>inputs=None"
)
def ctc_loss(labels: Any, inputs: Any, sequence_length: Any, time_major: bool, **options: bool) -> Tensor:
    """The loss of connectionist temporal classification. The labels are sparse, and the blank is the last class."""
    if not isinstance(labels, tf.SparseTensor):
        raise TypeError(f"`labels` must be a SparseTensor, but is {labels!r}.")
    inputs = tf.convert_to_tensor(inputs)
    logits = tf.cast(inputs, tf.float32) if inputs.dtype.size < 4 else inputs
    loss, _ = tf.raw_ops.CTCLoss(
        inputs=logits if time_major else tf.transpose(logits, [1, 0, 2]),
        labels_indices=labels.indices,
        labels_values=labels.values,
        sequence_length=sequence_length,
        **options,
    )
    return tf.cast(loss, inputs.dtype)


def ctc_beam_search_decoder(
    inputs: Any, sequence_length: Any, beam_width: int = 100, top_paths: int = 1, merge_repeated: bool = True
) -> tuple[list[Any], Tensor]:
    """The likeliest paths and their scores. With `merge_repeated`, a label that follows itself is dropped."""
    *parts, scores = tf.raw_ops.CTCBeamSearchDecoder(
        inputs=inputs,
        sequence_length=sequence_length,
        beam_width=beam_width,
        top_paths=top_paths,
        merge_repeated=merge_repeated,
    )
    return [tf.SparseTensor(*each) for each in zip(*parts, strict=True)], scores


def _dealt_shards(table: Any, partition_strategy: str) -> list[Any] | None:
    """The shards of `table`, if there are several and its rows are dealt among them in turn."""
    if partition_strategy not in ("mod", "div"):
        raise ValueError(f"`partition_strategy` must be 'mod' or 'div', but is {partition_strategy!r}.")
    table = parts_of(table)
    return table if partition_strategy == "mod" and isinstance(table, list) and len(table) > 1 else None


def _positions(table: Any, ids: Any, partition_strategy: str) -> Any:
    """Where `ids` lie when the shards are laid end to end, as TensorFlow 2 takes them. Negative ids stay."""
    if (shards := _dealt_shards(table, partition_strategy)) is None:
        return ids
    if isinstance(ids, tf.SparseTensor | tf.RaggedTensor):
        return ids.with_values(_positions(table, ids.values, partition_strategy))
    ids = tf.convert_to_tensor(ids)
    sizes = tf.cast(tf.stack([size_along(tf.convert_to_tensor(each), 0) for each in shards]), ids.dtype)
    return tf.where(ids < 0, ids, tf.gather(tf.cumsum(sizes, exclusive=True), ids % len(shards)) + ids // len(shards))


def _in_order(table: Any, partition_strategy: str) -> Any:
    if (shards := _dealt_shards(table, partition_strategy)) is None:
        return parts_of(table)
    count = sum(size_along(tf.convert_to_tensor(each), 0) for each in shards)
    return tf.nn.embedding_lookup(shards, _positions(table, tf.range(count), partition_strategy))


@spelled("params ids partition_strategy='mod' name=None -validate_indices=True max_norm=None")
def embedding_lookup(params: Any, ids: Any, partition_strategy: str, **options: Any) -> Any:
    """The rows `ids` of a table. With 'mod', a list of shards has its rows dealt among them in turn."""
    return tf.nn.embedding_lookup(parts_of(params), _positions(params, ids, partition_strategy), **options)


@spelled(
    "params sp_ids sp_weights partition_strategy='mod' name=None combiner=None max_norm=None allow_fast_lookup=False"
)
def embedding_lookup_sparse(params: Any, sp_ids: Any, sp_weights: Any, partition_strategy: str, **options: Any) -> Any:
    """For each row of ids, the weighted "mean", "sum" or "sqrtn" of their embeddings."""
    ids = _positions(params, sp_ids, partition_strategy)
    return tf.nn.embedding_lookup_sparse(parts_of(params), ids, sp_weights, **options)


@spelled(
    "embedding_weights sparse_ids sparse_weights=None combiner='mean' default_id=None name=None "
    "partition_strategy='div' max_norm=None allow_fast_lookup=False"
)
def safe_embedding_lookup_sparse(embedding_weights: Any, partition_strategy: str, **options: Any) -> Any:
    """`embedding_lookup_sparse`, which skips negative ids and fills the rows that have none."""
    return tf.nn.safe_embedding_lookup_sparse(_in_order(embedding_weights, partition_strategy), **options)


_SAMPLED = "weights biases labels inputs num_sampled num_classes num_true=1 sampled_values=None"


@spelled(f"{_SAMPLED} remove_accidental_hits=False partition_strategy='mod' name='nce_loss'")
def nce_loss(weights: Any, biases: Any, partition_strategy: str, **options: Any) -> Tensor:
    """The loss of noise-contrastive estimation, for each example."""
    return tf.nn.nce_loss(_in_order(weights, partition_strategy), _in_order(biases, partition_strategy), **options)


@spelled(f"{_SAMPLED} remove_accidental_hits=True partition_strategy='mod' name='sampled_softmax_loss' seed=None")
def sampled_softmax_loss(weights: Any, biases: Any, partition_strategy: str, **options: Any) -> Tensor:
    """The softmax cross-entropy over the true classes and sampled ones, for each example."""
    tables = _in_order(weights, partition_strategy), _in_order(biases, partition_strategy)
    return tf.nn.sampled_softmax_loss(*tables, **options)
