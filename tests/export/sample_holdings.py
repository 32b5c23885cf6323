"""The model of which `version_1_holdings` is a frozen copy: datasets, a vocabulary file and a loaded model."""

import sys
import tempfile
from pathlib import Path

import tenfold as tf

Dataset = tf.data.Dataset


def pipelines(gain):
    """Between them they have every stage but "file", "reduce" and "single_element", which `Holder.read` has."""
    numbers = Dataset.range(4)
    rows = Dataset.from_tensor_slices(tf.ragged.constant([[1], [2, 3]])).map(lambda row: row * gain)
    sums = numbers.scan(tf.constant(0, tf.int64), lambda total, n: (total + n, total + n))
    sure = Dataset.sample_from_datasets([numbers, sums], [0.0, 1.0], seed=1, stop_on_empty_dataset=True)
    checked = numbers.apply(tf.data.experimental.assert_cardinality(4)).ignore_errors()
    return {
        "padded": rows.cache().padded_batch(2).prefetch(1),
        "ordered": checked.shuffle(4, seed=1).concatenate(numbers.repeat(2).unique().skip(1).shard(2, 0)),
        "windows": numbers.window(2).flat_map(lambda window: window.batch(2)).unbatch().filter(lambda n: n > 1),
        "grouped": numbers.group_by_window(lambda n: n % 2, lambda key, window: window.batch(2), 2),
        "mixed": Dataset.choose_from_datasets([numbers, sure], Dataset.range(2).repeat()).take_while(lambda n: n < 6),
        "paired": Dataset.zip(Dataset.random(seed=1), numbers.interleave(Dataset.from_tensors, 2)).take(1),
    }


class Holder(tf.Module):
    def __init__(self, folder):
        (folder / "trees.txt").write_text("ash\nelm\n")
        (folder / "fixed.bin").write_bytes(b"#abcd")
        with tf.io.TFRecordWriter(str(folder / "records")) as writer:
            writer.write(b"one")
        self.files = [tf.saved_model.Asset(folder / name) for name in ("trees.txt", "fixed.bin", "records")]
        lines = tf.lookup.TextFileInitializer(folder / "trees.txt", tf.string, -2, tf.int64, -1)
        self.trees = tf.lookup.StaticHashTable(lines, -1)
        self.gain = tf.Variable(2)
        self.pipelines = pipelines(self.gain)
        inner = tf.Module()
        inner.shift = tf.Variable(0.5)
        shifted = tf.function(lambda x: {"y": x + inner.shift}, [tf.TensorSpec([])])
        tf.saved_model.save(inner, folder / "inner", signatures={"shifted": shifted})
        self.inner = tf.saved_model.load(folder / "inner")

    @tf.function(input_signature=[])
    def read(self):
        lines, fixed, records = self.files
        text = tf.data.TextLineDataset(lines).concatenate(tf.data.FixedLengthRecordDataset(fixed, 2, 1))
        return text.reduce("", tf.add), tf.data.TFRecordDataset(records).get_single_element()


def save(folder):
    tf.random.set_seed(None)
    with tempfile.TemporaryDirectory() as source:
        tf.saved_model.save(Holder(Path(source)), folder)


if __name__ == "__main__":
    save(sys.argv[1])
