"""Searches with KerasTuner while logging to TensorBoard, and reads the logs back."""

import tempfile
from pathlib import Path

import keras
import keras_tuner
import numpy as np
from recorded import check, finish, set_weights, timed
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

x = np.random.default_rng(0).normal(size=(256, 8)).astype("float32")
y = (x[:, 0] * x[:, 1] > 0).astype("float32")


def build(hp):
    hidden = keras.layers.Dense(hp.Int("units", 8, 32, step=8), hp.Choice("activation", ["relu", "tanh"]))
    model = keras.Sequential([keras.Input([8]), hidden, keras.layers.Dense(1, "sigmoid")])
    set_weights(model.weights)
    model.compile(keras.optimizers.Adam(hp.Float("rate", 1e-3, 1e-1, sampling="log")), "binary_crossentropy")
    return model


for kind, options in [(keras_tuner.RandomSearch, {"max_trials": 3}), (keras_tuner.Hyperband, {"max_epochs": 3})]:
    name = kind.__name__
    with tempfile.TemporaryDirectory() as folder:
        tuner = kind(build, "val_loss", seed=1, directory=folder, **options)
        logging = keras.callbacks.TensorBoard(f"{folder}/logs", histogram_freq=1)
        with timed(name):
            tuner.search(x, y, epochs=3, validation_split=0.25, shuffle=False, verbose=0, callbacks=[logging])
        check(f"{name}: scores", [trial.score for trial in tuner.oracle.trials.values()], tolerance=1e-3)
        check(f"{name}: best", str(tuner.get_best_hyperparameters()[0].values))
        check(f"{name}: reloaded", tuner.get_best_models()[0].predict(x[:3], verbose=0), tolerance=1e-3)
        runs = sorted({file.parent for file in min(Path(folder, "logs").iterdir()).rglob("*tfevents*")})
        tags = [" ".join(sorted(EventAccumulator(str(run)).Reload().Tags()["tensors"])) for run in runs]
        check(f"{name}: tags", tags)
finish()
