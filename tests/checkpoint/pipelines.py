"""Pipelines that between them have every kind of stage. `python -m checkpoint.pipelines FOLDER` freezes a sample."""

import contextlib
import gzip
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import tenfold as tf

Dataset, AUTOTUNE = tf.data.Dataset, tf.data.AUTOTUNE
numbers = Dataset.range


def noisy(x):
    return x * 1000 + tf.random.uniform([], 0, 1000, tf.int64)


def slow(x):
    return tf.ensure_shape(tf.numpy_function(lambda x: time.sleep(0.001) or x, [x], tf.int64), [])


def write_files(folder):
    for name in "ab":
        (folder / f"{name}.txt").write_text("".join(f"{name}{i}\n" for i in range(3)))
        (folder / f"{name}.csv").write_text(f'n,s\n1,"{name}\n{name}"\n\n2,x\nbad,y\n3,z\n')
        for kind in "", "GZIP":
            with tf.io.TFRecordWriter(str(folder / f"{name}.rec{kind}"), kind) as writer:
                for i in range(3):
                    writer.write(name.encode() * i)
    (folder / "fixed").write_bytes(gzip.compress(b"HEAD" + bytes(range(12)) + b"END"))


def cached_in_file(folder):
    dataset = numbers(5).cache(folder / "cache")
    list(dataset)
    return dataset.repeat(2)


def captured(folder):
    inner = numbers(4).shuffle(4)
    return numbers(3).flat_map(lambda _: inner)


def ragged(folder):
    rows = numbers(7).map(lambda x: {"row": tf.range(x), "text": tf.strings.as_string(x)})
    return rows.ragged_batch(2).shuffle(2).unbatch()


def failing(x):
    tf.debugging.assert_none_equal(x % 3, np.int64(1))
    return x


PIPELINES = {
    "shuffled": lambda _: Dataset.from_tensor_slices(np.arange(7)).shuffle(3).repeat(3).batch(4),
    "fixed_order": lambda _: numbers(5).shuffle(5, reshuffle_each_iteration=False).repeat(2),
    "selected": lambda _: numbers(40).skip(3).shard(3, 1).take(6).enumerate(5),
    "compiled_map": lambda _: numbers(9).shuffle(4).map(lambda x: x * 2).batch(2, drop_remainder=True),
    "zipped_blocks": lambda _: Dataset.zip(numbers(9).shuffle(4), numbers(7)).batch(3),
    "noisy": lambda _: numbers(4).map(noisy).repeat(2).batch(3),
    "noisy_blocks": lambda _: numbers(7).map(noisy).batch(2).prefetch(2),
    "op_seed": lambda _: numbers(3).map(lambda x: tf.random.uniform([], 0, 999, tf.int32, seed=4)).repeat(2),
    "parallel": lambda _: numbers(8).map(lambda x: slow(noisy(x)), 3).prefetch(AUTOTUNE),
    "filtered": lambda _: numbers(30).filter(lambda x: noisy(x) % 3 == 0).take(6),
    "take_while": lambda _: numbers(9).take_while(lambda x: x != 5).batch(3),
    "scanned": lambda _: Dataset.counter(3, 2).take(5),
    "flat": lambda _: numbers(3).flat_map(lambda x: numbers(noisy(x), 10**6).take(3).shuffle(2).map(noisy).repeat(2)),
    "captured": captured,
    "interleaved": lambda _: numbers(4).interleave(lambda x: numbers(x + 1).map(noisy), 2, 2),
    "interleaved_ahead": lambda _: numbers(3).interleave(lambda x: numbers(4).shuffle(3), 2, 1, 2),
    "interleaved_slowly": lambda _: numbers(2).interleave(lambda x: numbers(5).map(slow), 2, 1, AUTOTUNE),
    "of_datasets": lambda _: Dataset.from_tensor_slices([numbers(3).shuffle(3), numbers(2)]).flat_map(lambda x: x),
    "windows": lambda _: numbers(12).window(2, 3).shuffle(2).flat_map(lambda window: window.batch(2)),
    "buckets": lambda _: numbers(9).map(lambda x: tf.range(x % 5)).bucket_by_sequence_length(tf.size, [2], [2, 3]),
    "ragged": ragged,
    "cached": lambda _: numbers(17).map(noisy).cache().repeat(2).batch(6),
    "cached_in_file": cached_in_file,
    "unique": lambda _: Dataset.random().map(lambda x: x % 6).take(12).unique(),
    "joined": lambda _: numbers(2).concatenate(numbers(4).shuffle(4)).apply(tf.data.experimental.assert_cardinality(6)),
    "sampled": lambda _: Dataset.sample_from_datasets([numbers(2), numbers(5, 9)]),
    "chosen": lambda _: Dataset.choose_from_datasets([numbers(2), numbers(5, 9)], numbers(2).repeat()).batch(3),
    "errors": lambda _: numbers(9).map(failing).prefetch(3).ignore_errors(),
    "lines": lambda folder: tf.data.TextLineDataset(Dataset.list_files(folder / "*.txt")).repeat(2),
    "records": lambda folder: tf.data.TFRecordDataset([folder / "a.rec", folder / "b.rec"], num_parallel_reads=2),
    "zipped_records": lambda folder: tf.data.TFRecordDataset([folder / "a.recGZIP", folder / "b.recGZIP"], "GZIP"),
    "fixed_length": lambda folder: tf.data.FixedLengthRecordDataset(folder / "fixed", 2, 4, 3, compression_type="GZIP"),
    "csv": lambda folder: tf.data.experimental.CsvDataset(
        [folder / "a.csv", folder / "b.csv"], [0, ""], header=True
    ).ignore_errors(),
}


def plain(elements):
    """Elements as JSON would give them back."""
    values = [[np.asarray(each).tolist() for each in tf.nest.flatten(x, expand_composites=True)] for x in elements]
    return json.loads(json.dumps(values, default=bytes.decode))


def freeze(target):
    """Saves every pipeline after one element, and notes the elements that came next. Paths are relative."""
    write_files(Path())
    iterators = {name: iter(make(Path())) for name, make in PIPELINES.items()}
    for iterator in iterators.values():
        next(iterator)
    tf.train.Checkpoint(iterators=iterators).write(target / "iterators")
    (target / "iterators.json").write_text(json.dumps({name: plain(each) for name, each in iterators.items()}) + "\n")


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        freeze(target)
