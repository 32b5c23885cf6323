"""`python on_each_worker.py FOLDER` trains Keras 2 models, on the workers of `TF_CONFIG` if any, and prints JSON.

`on_one_worker.json` is what it prints on TensorFlow, without `TF_CONFIG`.
"""

import contextlib
import json
import os
import sys

import numpy as np
import tensorflow as tf
import tf_keras as keras

strategy = tf.distribute.MultiWorkerMirroredStrategy() if "TF_CONFIG" in os.environ else tf.distribute.get_strategy()
os.chdir(sys.argv[1])
X = np.sin(np.arange(60, dtype="float32")).reshape(20, 3)
Y = X[:, :1] - X[:, 1:2]


def compiled(optimizer, **options):
    with strategy.scope():
        start = keras.initializers.Constant(0.25)
        hidden = keras.layers.Dense(2, "tanh", kernel_initializer=start, kernel_regularizer="l2")
        normalised = keras.layers.BatchNormalization(synchronized=True)
        model = keras.Sequential([keras.Input(3), hidden, normalised, keras.layers.Dense(1, kernel_initializer=start)])
        model.compile(optimizer(0.05), "mse", ["mae"], **options)
    return model


class Interrupt(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        if epoch == 1:
            raise KeyboardInterrupt


batches = tf.data.Dataset.from_tensor_slices((X, Y)).batch(8)
found = {}

model = compiled(keras.optimizers.SGD)
callbacks = [keras.callbacks.ModelCheckpoint("best", save_best_only=True), keras.callbacks.EarlyStopping(patience=5)]
found["dataset"] = model.fit(batches, epochs=2, validation_data=batches, callbacks=callbacks, verbose=0).history
found["evaluated"] = model.evaluate(batches, verbose=0)
found["predicted"] = model.predict(X, batch_size=4, verbose=0).ravel().tolist()

model = compiled(keras.optimizers.legacy.RMSprop, steps_per_execution=2)
found["arrays"] = model.fit(X, Y, batch_size=4, epochs=2, shuffle=False, verbose=0).history

for interrupts in ([Interrupt()], []):
    with contextlib.suppress(KeyboardInterrupt):
        callbacks = [keras.callbacks.BackupAndRestore("backup"), *interrupts]
        found["resumed"] = compiled(keras.optimizers.SGD).fit(batches, epochs=3, callbacks=callbacks, verbose=0).history
print(json.dumps(found), flush=True)
