"""What `test_workers.py` has each worker do. It writes what it finds to a file of its own, in the given folder."""

import json
import os
import signal
import sys
from pathlib import Path

import numpy as np
import training

import tenfold as tf
from tenfold._src.backends import devices

strategy = tf.distribute.MultiWorkerMirroredStrategy()
index, folder = strategy.cluster_resolver.task_id, Path(sys.argv[2])


def train():
    return {"by hand": training.by_hand(strategy, 17), "keras": training.with_keras(strategy, 20)}


def exchange():
    with strategy.scope():
        drawn = tf.Variable(tf.random.normal([300]))
        total = tf.Variable(
            0.0, aggregation=tf.VariableAggregation.SUM, synchronization=tf.VariableSynchronization.ON_READ
        )
    strategy.run(lambda: total.assign_add(index + 1.0))
    checkpoint = tf.train.Checkpoint(total=total)
    path = checkpoint.write(folder / "total")
    checkpoint.write(folder / f"written by {index}")
    total.assign(0.0)
    checkpoint.read(path)
    tf.saved_model.save(checkpoint, folder / "model")
    assert tf.saved_model.load(folder / "model").total == 3
    large = strategy.run(lambda: tf.range(1000, dtype=tf.float64) * (index + 1))
    uneven = strategy.distribute_datasets_from_function(
        lambda c: tf.data.Dataset.range(1 + 2 * c.input_pipeline_id).batch(2)
    )
    words = strategy.gather(tf.constant(["a" * 600] if index else ["", "b"]), 0)
    files = tf.data.Dataset.list_files(str(folder / "*.txt")).interleave(tf.data.TextLineDataset, 2)
    lines = strategy.experimental_distribute_dataset(files.map(tf.strings.to_number).batch(4).prefetch(1))
    # From the second time on, the header has room for the vector, and then for a different exchange too.
    repeated = [strategy.reduce("SUM", tf.fill([3000], n * (index + 1)), axis=None)[-1] for n in range(4)]
    return {
        "repeated": [*repeated, strategy.reduce("SUM", tf.fill([100_000], index + 1), axis=None)[-1]],
        "lines": sorted(x for batch in lines for x in batch.numpy().tolist()),
        "drawn": drawn.numpy(),
        "total": total.numpy(),
        "mean": tf.function(lambda x: strategy.reduce("MEAN", x, axis=None))(large).numpy(),
        "words": tf.strings.length(words).numpy(),
        "shared out": [
            x.numpy().tolist() for x in strategy.experimental_distribute_dataset(tf.data.Dataset.range(5).batch(4))
        ],
        "uneven": [x.numpy().tolist() for x in uneven],
    }


def everything():
    return train() | exchange()


def on_gpus():
    """The four replicas have 1, 2, 3 and 4."""

    def step(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            mean = tf.distribute.get_replica_context().all_reduce("MEAN", x * x)
        return mean, tape.gradient(mean, x)

    x = strategy.experimental_distribute_values_from_function(
        lambda c: tf.fill([500], c.replica_id_in_sync_group + 1.0)
    )
    means, gradients = strategy.run(tf.function(step), (x,))
    traffic = [devices.backend_for(device).traffic for device in devices.devices_of("GPU")]
    moved = sum(each["to_host"] + each["between_devices"] for each in traffic)
    return {"moved": moved, "means": [x[0] for x in means.values], "gradients": [x[0] for x in gradients.values]}


def resume():
    """On the first attempt, the second worker is killed in the third epoch."""
    trainer, epochs = training.Trainer(strategy), tf.Variable(0)
    manager = tf.train.CheckpointManager(tf.train.Checkpoint(trainer=trainer, epochs=epochs), folder / "saved", 1)
    manager.restore_or_initialize()
    first, distributed = int(epochs), strategy.experimental_distribute_dataset(training.batches(20))
    for epoch in range(first, 4):
        for batch in distributed:
            strategy.run(trainer.step, batch)
            if (first, epoch, index) == (0, 2, 1):
                os.kill(os.getpid(), signal.SIGKILL)
        epochs.assign_add(1)
        manager.save()
    return {"first": first, "weights": training.flat(trainer.weights)}


def end_early():
    if index:
        sys.exit(0)
    strategy.reduce("SUM", tf.ones(1), axis=0)


def disagree():
    for _ in range(3):
        strategy.reduce("SUM", tf.ones(1000), axis=None)
    strategy.reduce("SUM", tf.ones(1000 + index), axis=None)


found = globals()[sys.argv[1]]()
(folder / f"{index}.json").write_text(json.dumps(found, default=lambda array: np.asarray(array).tolist()))
