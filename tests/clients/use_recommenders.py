"""Trains retrieval and ranking models with TensorFlow Recommenders, and serves from a saved index."""

import os
import tempfile

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import numpy as np
import tensorflow as tf
import tensorflow_recommenders as tfrs
from recorded import check, finish, set_weights, timed

layers = tf.keras.layers
generator = np.random.default_rng(0)
USERS, FILMS = [f"user {i}" for i in range(50)], [f"film {i}" for i in range(200)]
films = tf.data.Dataset.from_tensor_slices(FILMS)
ratings = tf.data.Dataset.from_tensor_slices(
    {
        "user": generator.choice(USERS, 1024),
        "film": generator.choice(FILMS, 1024),
        "rating": generator.integers(1, 6, 1024).astype("float32"),
    }
).batch(128)


def tower(vocabulary, seed):
    embedding = layers.Embedding(len(vocabulary) + 1, 16)
    model = tf.keras.Sequential([layers.StringLookup(vocabulary=vocabulary), embedding])
    model(tf.constant(vocabulary[:1]))
    set_weights(embedding.weights, seed)
    return model


class Retrieval(tfrs.Model):
    def __init__(self):
        super().__init__()
        self.users, self.films = tower(USERS, 1), tower(FILMS, 2)
        candidates = films.batch(64).map(self.films)
        self.task = tfrs.tasks.Retrieval(metrics=tfrs.metrics.FactorizedTopK(candidates, ks=(5, 50)))

    def compute_loss(self, features, training=False):
        return self.task(self.users(features["user"]), self.films(features["film"]))


class Ranking(tfrs.Model):
    def __init__(self):
        super().__init__()
        self.users, self.films = tower(USERS, 1), tower(FILMS, 2)
        self.score = tf.keras.Sequential([tfrs.layers.dcn.Cross(), layers.Dense(16, "relu"), layers.Dense(1)])
        self.score(tf.zeros([1, 32]))
        set_weights(self.score.weights)
        self.task = tfrs.tasks.Ranking(tf.keras.losses.MeanSquaredError(), [tf.keras.metrics.RootMeanSquaredError()])

    def call(self, features):
        return self.score(tf.concat([self.users(features["user"]), self.films(features["film"])], 1))

    def compute_loss(self, features, training=False):
        return self.task(features["rating"], self(features))


retrieval = Retrieval()
for kind, model in [("retrieval", retrieval), ("ranking", Ranking())]:
    model.compile(optimizer=tf.keras.optimizers.Adagrad(0.1))
    for name, epochs in [("first epoch", 1), ("next 5", 5), ("5 more", 5)]:
        with timed(f"{kind}: {name}"):
            history = model.fit(ratings, epochs=epochs, verbose=0).history
        check(f"{kind}: {name}", history["total_loss"], tolerance=1e-3)
    # A film ties with itself among the candidates, so rounding decides a few places in the ranks.
    scores = model.evaluate(ratings, return_dict=True, verbose=0)
    check(f"{kind}: metrics", list(scores))
    check(f"{kind}: scores", list(scores.values()), tolerance=1e-2)

queries = tf.constant(USERS[:2])
pairs = tf.data.Dataset.zip((films.batch(64), films.batch(64).map(retrieval.films)))
streaming = tfrs.layers.factorized_top_k.Streaming(retrieval.users, k=3).index_from_dataset(pairs)
check("streaming", streaming(queries)[1])
index = tfrs.layers.factorized_top_k.BruteForce(retrieval.users, k=3).index_from_dataset(pairs)
scores, titles = index(queries)
check("scores", scores, tolerance=1e-3)
check("titles", titles)
check("exclusions", index.query_with_exclusions(queries, titles[:, :1])[1])
with tempfile.TemporaryDirectory() as folder:
    tf.saved_model.save(index, folder)
    check("served", tf.saved_model.load(folder)(queries)[1])
finish()
