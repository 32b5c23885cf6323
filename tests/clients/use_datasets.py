"""Feeds Keras from a Hugging Face dataset."""

import datasets
import numpy as np
import tensorflow as tf
from recorded import check, finish, set_weights, timed


def padded(rows):
    longest = max(len(row["tokens"]) for row in rows)
    return {"tokens": np.array([np.pad(row["tokens"], (0, longest - len(row["tokens"]))) for row in rows])}


def main():
    features = np.random.default_rng(0).normal(size=(1000, 4)).astype("float32")
    rows = datasets.Dataset.from_dict(
        {
            "id": range(1000),
            "x": features,
            "label": (features.sum(1) > 0).astype(int),
            "text": [f"row {i}" for i in range(1000)],
            "tokens": [list(range(1, 2 + i % 5)) for i in range(1000)],
        }
    )
    data = rows.to_tf_dataset(columns="x", label_cols="label", batch_size=16)
    check("specs", [f"{spec.shape} {spec.dtype.name}" for spec in data.element_spec])
    check("batches", len(data))
    model = tf.keras.Sequential([tf.keras.Input([4]), tf.keras.layers.Dense(8, "relu"), tf.keras.layers.Dense(2)])
    set_weights(model.weights)
    model.compile("adam", tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    for name in ("first epoch", "second epoch"):
        with timed(name):
            check(name, model.fit(data, verbose=0, shuffle=False).history["loss"])

    check("text", next(iter(rows.to_tf_dataset(columns=["id", "text"], batch_size=3)))["text"])
    check("unbatched", next(iter(rows.to_tf_dataset(columns="x"))))
    check("collated", next(iter(rows.to_tf_dataset(columns="tokens", batch_size=4, collate_fn=padded))))
    check("ragged", next(rows.with_format("tf").iter(3))["tokens"].to_tensor())

    with timed("shuffled"):
        order = np.concatenate(list(rows.to_tf_dataset(columns="id", batch_size=64, shuffle=True)))
    assert sorted(order) == list(range(1000)) != list(order)
    from_workers = rows.select(range(40)).to_tf_dataset(columns="id", batch_size=8, num_workers=2)
    check("workers", np.concatenate(list(from_workers)))
    finish()


if __name__ == "__main__":
    main()
