"""Prints, as JSON, what each kind of column gives in each mode. `recorded.jsonl` is TensorFlow's output.

To record it again: TF_USE_LEGACY_KERAS=1 TENSORFLOW_PYTHON columns.py eager > recorded.jsonl
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras as keras

fc = tf.feature_column
FOLDER = Path(tempfile.mkdtemp())
(FOLDER / "words").write_text("cat\ndog\nemu\n")
(FOLDER / "numbers").write_text("7\n3\n")
FEATURES = {
    "age": tf.constant([18, 35, 70]),
    "size": tf.constant([[0.5, 9.0], [2.0, -1.0], [1.0, 3.0]]),
    "pet": tf.constant([["cat", "cat"], ["", ""], ["yak", "emu"]]),
    "town": tf.constant(["Oslo", "Lima", "Oslo"]),
    "food": tf.constant(["dog", "", "yak"]),
    "rank": tf.constant([-1, -5, 2]),
    "code": tf.constant([[3, -1], [7, 0], [12, 1]]),
    "tags": tf.ragged.constant([["dog", "emu", "yak"], [], ["cat"]]).to_sparse(),
    "amounts": tf.ragged.constant([[0.5, 2.0, 4.0], [], [3.0]]).to_sparse(),
    "clicks": tf.ragged.constant([[1, 2, 2], [], [0]], tf.int64).to_sparse(),
    "points": tf.ragged.constant([[1.0, 2.0, 3.0, 4.0], [], [5.0, 6.0]]).to_sparse(),
}
WORDS = ["cat", "dog", "emu"]
age = fc.bucketized_column(fc.numeric_column("age"), [20, 35, 60])
size = fc.bucketized_column(fc.numeric_column("size", [2]), [1.0, 3.0])
pet = fc.categorical_column_with_vocabulary_list("pet", WORDS)
food = fc.categorical_column_with_vocabulary_list("food", WORDS)
rank = fc.categorical_column_with_identity("rank", 3, 1)
weighted = fc.weighted_categorical_column(fc.categorical_column_with_vocabulary_list("tags", WORDS), "amounts")


def halve(x):
    return x / 2


def counts(*columns):
    return [fc.indicator_column(column) for column in columns]


DENSE = {
    "numeric": [fc.numeric_column("size", 2, 0.5, normalizer_fn=halve), fc.numeric_column("age", dtype=tf.int32)],
    "bucketized": [age, size, fc.indicator_column(size)],
    "hashed": counts(
        fc.categorical_column_with_hash_bucket("pet", 5), fc.categorical_column_with_hash_bucket("code", 4, tf.int32)
    ),
    "list": counts(
        pet,
        fc.categorical_column_with_vocabulary_list("tags", WORDS, num_oov_buckets=2),
        fc.categorical_column_with_vocabulary_list("code", [7, 3], num_oov_buckets=3),
        fc.categorical_column_with_vocabulary_list("town", ["Rome", "Oslo"], default_value=0),
    ),
    "file": counts(
        fc.categorical_column_with_vocabulary_file("pet", str(FOLDER / "words"), num_oov_buckets=1),
        fc.categorical_column_with_vocabulary_file("tags", str(FOLDER / "words"), 2),
        fc.categorical_column_with_vocabulary_file("code", str(FOLDER / "numbers"), dtype=tf.int64),
    ),
    "identity": counts(
        fc.categorical_column_with_identity("code", 8, 2), fc.categorical_column_with_identity("age", 40)
    ),
    "crossed": counts(
        fc.crossed_column([age, "town"], 7), fc.crossed_column([fc.crossed_column(["tags", size], 3), pet], 9, 5)
    ),
    "weighted": [fc.indicator_column(weighted), fc.embedding_column(weighted, 2, "sqrtn")],
    "one_each": [
        *counts(food, rank, fc.crossed_column(["town", food, age], 11, 3), fc.crossed_column(["town", "rank"], 6)),
        *counts(fc.crossed_column([food, rank], 13), fc.categorical_column_with_hash_bucket("town", 3)),
        fc.embedding_column(food, 2, "sqrtn"),
        fc.embedding_column(rank, 2, max_norm=0.6),
    ],
    "embedding": [
        fc.embedding_column(pet, 2),
        fc.embedding_column(size, 3, "sum", tf.compat.v1.ones_initializer(), max_norm=1.0, trainable=False),
        fc.embedding_column(age, 1, use_safe_embedding_lookup=False),
    ],
}
SEQUENCES = {
    "sequence_ids": [
        fc.embedding_column(fc.sequence_categorical_column_with_vocabulary_list("tags", WORDS), 2),
        fc.indicator_column(fc.sequence_categorical_column_with_identity("clicks", 3)),
        fc.sequence_numeric_column("amounts", default_value=-1.0),
    ],
    "sequence_hashed": counts(fc.sequence_categorical_column_with_hash_bucket("tags", 3)),
    "sequence_file": counts(fc.sequence_categorical_column_with_vocabulary_file("tags", str(FOLDER / "words"))),
    "sequence_points": [fc.sequence_numeric_column("points", (2,))],
}


def filled(layer):
    layer.build(None)
    layer.set_weights([np.arange(np.prod(w.shape)).reshape(w.shape) / 4 for w in layer.weights])
    return layer


def saved(layer):
    module = tf.Module()
    module.layer, module.f = layer, tf.function(lambda features: layer(features))
    module.f(FEATURES)
    tf.saved_model.save(module, str(FOLDER / layer.name))
    return tf.saved_model.load(str(FOLDER / layer.name)).f(FEATURES)


MODES = {
    "eager": lambda layer: layer(FEATURES),
    "staged": lambda layer: tf.function(lambda features: layer(features))(FEATURES),
    "dataset": lambda layer: next(iter(tf.data.Dataset.from_tensor_slices(FEATURES).batch(3).map(layer))),
    "config": lambda layer: filled(
        type(layer).from_config(json.loads(json.dumps(layer.get_config())), {"halve": halve})
    )(FEATURES),
    "saved": saved,
}


def describe(name, columns, mode):
    kind = keras.layers.DenseFeatures if name in DENSE else keras.experimental.SequenceFeatures
    layer = filled(kind(columns, name=name))
    return {
        "values": [np.round(np.float64(x), 4).tolist() for x in tf.nest.flatten(MODES[mode](layer))],
        "variables": [[w.name, list(w.shape), w.trainable] for w in layer.weights],
        "config": json.loads(json.dumps(layer.get_config()["feature_columns"]).replace(str(FOLDER), "")),
        "parsed": {key: repr(spec) for key, spec in sorted(fc.make_parse_example_spec(columns[:1]).items())},
    }


if __name__ == "__main__":
    for mode in sys.argv[1:]:
        for name, columns in (DENSE | SEQUENCES).items():
            print(json.dumps({"name": name, **describe(name, columns, mode)}, sort_keys=True))
