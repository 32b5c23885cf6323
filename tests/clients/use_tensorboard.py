"""Logs with the HParams plugin and `tf.summary`, and reads the events with TensorBoard's own reader."""

import tempfile

import numpy as np
import tensorflow as tf
from recorded import check, finish, set_weights, timed
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import api as hp, plugin_data_pb2

UNITS, OPTIMIZER = hp.HParam("units", hp.Discrete([4, 8])), hp.HParam("optimizer", hp.Discrete(["adam", "sgd"]))


def plugin_data(run, tag):
    content = EventAccumulator(run).Reload().PluginTagToContent("hparams")[f"_hparams_/{tag}"]
    return getattr(plugin_data_pb2.HParamsPluginData.FromString(content), tag)


@tf.function
def log(step):
    value = tf.cast(step, tf.float32)
    tf.summary.scalar("loss", 1 / (1 + value), step)
    tf.summary.histogram("spread", tf.range(10.0) * value, step, buckets=3)


with tempfile.TemporaryDirectory() as folder:
    with tf.summary.create_file_writer(f"{folder}/run").as_default():
        hp.hparams_config([UNITS, OPTIMIZER], [hp.Metric("loss")])
        hp.hparams({UNITS: 4, OPTIMIZER: "adam"})
        tf.summary.text("note", "first try", 0)
        tf.summary.image("picture", np.zeros((1, 4, 6, 3)), 0)
        with timed("first step"):
            log(tf.constant(0, tf.int64))
        with timed("499 steps"):
            for step in tf.range(1, 500, dtype=tf.int64):
                log(step)
        tf.summary.flush()
    check("experiment", [info.name for info in plugin_data(f"{folder}/run", "experiment").hparam_infos])
    start = plugin_data(f"{folder}/run", "session_start_info")
    check(
        "trial", [start.group_name, str(start.hparams["units"].number_value), start.hparams["optimizer"].string_value]
    )

    with timed("read"):
        events = EventAccumulator(f"{folder}/run", size_guidance={"tensors": 0}).Reload()
    tags = sorted(events.Tags()["tensors"])
    check("plugins", [[tag, events.SummaryMetadata(tag).plugin_data.plugin_name] for tag in tags])
    check("losses", [[event.step, tf.make_ndarray(event.tensor_proto)] for event in events.Tensors("loss")[::100]])
    check("histogram", tf.make_ndarray(events.Tensors("spread")[2].tensor_proto))
    check("text", tf.make_ndarray(events.Tensors("note")[0].tensor_proto))
    check("image", tf.make_ndarray(events.Tensors("picture")[0].tensor_proto)[:2])

    model = tf.keras.Sequential([tf.keras.Input([2]), tf.keras.layers.Dense(1)])
    set_weights(model.weights)
    model.compile("sgd", "mse")
    callbacks = [tf.keras.callbacks.TensorBoard(f"{folder}/fit"), hp.KerasCallback(f"{folder}/fit", {UNITS: 8})]
    model.fit(np.ones((8, 2)), np.ones(8), epochs=2, verbose=0, callbacks=callbacks)
    check("status", plugin_data(f"{folder}/fit", "session_end_info").status)
    losses = EventAccumulator(f"{folder}/fit/train").Reload().Tensors("epoch_loss")
    check("epoch losses", [tf.make_ndarray(event.tensor_proto) for event in losses])
finish()
