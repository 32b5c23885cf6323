"""The model of which `version_1` is a frozen copy. A new format version gets a new folder: never write over one."""

import collections
import sys
import tempfile
from pathlib import Path

import tenfold as tf

Scores = collections.namedtuple("Scores", "total words")


@tf.custom_gradient
def round_through(x):
    return tf.round(x), lambda upstream: 2 * upstream


class Sample(tf.Module):
    def __init__(self, greeting_file):
        self.rate = tf.Variable(2.2, name="rate")
        self.dice = tf.random.Generator.from_seed(11)
        self.prices = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["tea", "jam"], [1.0, 2.5]), 0.0)
        self.stock = {"counts": tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)}
        self.stock["counts"].insert("tea", 4)
        self.greeting = tf.saved_model.Asset(greeting_file)
        self.last = tf.constant(0.5)

    @tf.function(input_signature=[tf.TensorSpec([]), tf.TensorSpec([], tf.int32, "years")])
    def grow(self, amount, years):
        if years < 0:
            raise ValueError("years must not be negative")
        history = tf.TensorArray(tf.float32, 0, dynamic_size=True)
        for year in tf.range(years):
            amount *= round_through(self.rate)
            history = history.write(year, amount)
        self.last = amount
        return {"history": history.stack()}

    @tf.function(input_signature=[tf.RaggedTensorSpec([None, None], tf.string)])
    def bill(self, words, extra=1.0):
        self.stock["counts"].insert("tea", self.stock["counts"].lookup("tea") - 1)
        return Scores(tf.reduce_sum(self.prices.lookup(words), 1) + extra + self.last, words)

    @tf.function(input_signature=[])
    def roll(self):
        return self.dice.uniform([4], 1, 7, tf.int32), tf.random.uniform([2], 0, 100, tf.int32, seed=3)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
    def pipeline(self, x):
        batches = tf.data.Dataset.from_tensor_slices(x).map(lambda n: n * n).filter(lambda n: n > 1).batch(2)
        return tf.io.read_file(self.greeting), batches.reduce(0, lambda total, batch: total + tf.reduce_max(batch))


def save(folder):
    with tempfile.TemporaryDirectory() as source:
        Path(source, "greeting.txt").write_text("hello")
        model = Sample(Path(source, "greeting.txt"))
        tf.random.set_seed(7)
        model.roll()
        tf.saved_model.save(model, folder, signatures=model.grow)


if __name__ == "__main__":
    save(sys.argv[1])
