"""Fine-tunes DistilBERT with `fit` and with a tape, and saves and reloads it."""

import tempfile

import datasets
import numpy as np
import pretrained
import tensorflow as tf
import transformers
from recorded import check, finish, set_weights, timed

NAME = "distilbert/distilbert-base-uncased"
TEXTS = ["a fine film", "dull and far too long", "I loved every minute of it", "not worth the ticket"] * 2

tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
with timed("load"):
    no_dropout = dict.fromkeys(["dropout", "attention_dropout", "seq_classif_dropout"], 0.0)
    model = pretrained.load(transformers.TFAutoModelForSequenceClassification, NAME, **no_dropout)
set_weights(model.pre_classifier.weights + model.classifier.weights)
batch = dict(tokenizer(TEXTS[:4], padding="max_length", max_length=16, return_tensors="tf"))
check("logits", model(batch).logits)

rows = datasets.Dataset.from_dict({**tokenizer(TEXTS, padding="max_length", max_length=16), "label": [1, 0] * 4})
data = model.prepare_tf_dataset(rows, batch_size=4, shuffle=False, tokenizer=tokenizer)
optimizer, _ = transformers.create_optimizer(2e-5, num_train_steps=20, num_warmup_steps=2, weight_decay_rate=0.01)
model.compile(optimizer=optimizer, metrics=["accuracy"])
for epochs, name in [(1, "fit, first 2 steps"), (2, "fit, next 4 steps"), (2, "fit, 4 more steps")]:
    with timed(name):
        history = model.fit(data, epochs=epochs, verbose=0).history
    check(name, [history["loss"], history["accuracy"]], tolerance=2e-3)
check("evaluate", model.evaluate(data, verbose=0), tolerance=2e-3)
check("predict", model.predict(data, verbose=0).logits, tolerance=5e-3)


@tf.function
def gradient_norm(batch, labels):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(model(**batch, labels=labels, training=True).loss)
    return tf.linalg.global_norm(tape.gradient(loss, model.trainable_variables))


check("gradient norm", gradient_norm(batch, tf.constant([0, 1, 0, 1])), tolerance=5e-3)

for safe in (False, True):
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder, safe_serialization=safe)
        loaded = transformers.TFAutoModelForSequenceClassification.from_pretrained(folder)
    np.testing.assert_allclose(loaded(batch).logits, model(batch).logits, atol=1e-5)
# Files of weights are matched by these names.
check("names", [weight.name.partition("/")[2] for weight in model.weights[:20]])
classify = transformers.pipeline("text-classification", model=loaded, tokenizer=tokenizer, framework="tf", dtype=None)
check("pipeline", [answer["label"] for answer in classify(TEXTS[:2])])
finish()
