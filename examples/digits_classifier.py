"""Train a Keras network to read handwritten digits, with random distortions to stretch a small data set.

    tenfold run examples/digits_classifier.py

This is an ordinary TensorFlow program: `python examples/digits_classifier.py` runs it on TensorFlow itself.
"""

import time

import digits
import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure
from tensorflow import keras
from tensorflow.keras import layers

SIZE = 16  # Twice the data's own, at which a slight turn would smear a stroke away.
HELD_OUT = 360
BATCH_SIZE = 32
COLUMNS = 12


def enlarge(image, label):
    return tf.image.resize(image, (SIZE, SIZE)), label


def make_augmentation():
    """Layers that turn, shift and zoom each image at random in training, and otherwise leave it alone."""
    return keras.Sequential(
        [
            layers.RandomRotation(10 / 360, fill_mode="constant"),
            layers.RandomTranslation(0.06, 0.06, fill_mode="constant"),
            layers.RandomZoom(0.1, fill_mode="constant"),
        ]
    )


def make_classifier(augmentation):
    """Maps images to a score for each digit."""
    return keras.Sequential(
        [
            keras.Input((SIZE, SIZE, 1)),
            augmentation,
            layers.Conv2D(16, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(32, 3, activation="relu"),
            layers.Flatten(),
            layers.Dropout(0.25),
            layers.Dense(10),
        ]
    )


def plot(distorted, images, labels, probabilities, path):
    """Draws what training sees, and held-out digits with the network's readings: the first ones, then the hardest."""
    figure = Figure(figsize=(9, 6), layout="constrained")
    top, middle, bottom = figure.subfigures(3, 1, height_ratios=[1.3, 3, 1.7], hspace=0.08)
    digits.draw(top, "One training image, distorted anew each time", distorted, COLUMNS)

    readings = probabilities.argmax(axis=1)
    hardest = np.argsort(probabilities[np.arange(len(labels)), labels])[:COLUMNS]
    for panel, title, rows in (
        (middle, "Held-out digits, and what the network reads", np.arange(2 * COLUMNS)),
        (bottom, "The held-out digits that it finds hardest", hardest),
    ):
        grid = digits.draw(panel, title, images[rows], COLUMNS)
        for axes, reading, label in zip(grid, readings[rows], labels[rows], strict=True):
            text, colour = (f"{reading}", "C0") if reading == label else (f"{reading}, not {label}", "C3")
            axes.set_title(text, color=colour, fontsize=10)
    figure.savefig(path, dpi=130)


def main():
    options = digits.parse_options(__doc__, epochs=20, plot="digits_classifier.png")
    keras.utils.set_random_seed(0)

    images, labels = digits.load()
    everything = tf.data.Dataset.from_tensor_slices((images, labels)).map(enlarge)
    held_out = everything.take(HELD_OUT).batch(BATCH_SIZE).cache()
    training = everything.skip(HELD_OUT).cache()
    batches = training.shuffle(len(images)).batch(BATCH_SIZE, drop_remainder=True).prefetch(tf.data.AUTOTUNE)
    print(f"Training on {len(images) - HELD_OUT} digits; holding out {HELD_OUT}.\n")

    augmentation = make_augmentation()
    model = make_classifier(augmentation)
    model.compile(
        optimizer=keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.01, options.epochs * len(batches))),
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
    )

    def report(epoch, logs):
        print(
            f"epoch {epoch + 1:3}/{options.epochs}   loss {logs['loss']:.4f}   accuracy {logs['accuracy']:6.1%}   "
            f"held out {logs['val_accuracy']:6.1%}   {time.perf_counter() - began:5.1f} s",
            flush=True,
        )

    began = time.perf_counter()
    progress = keras.callbacks.LambdaCallback(on_epoch_end=report)
    model.fit(batches, validation_data=held_out, epochs=options.epochs, shuffle=False, callbacks=[progress], verbose=0)

    probabilities = tf.nn.softmax(model.predict(held_out, verbose=0)).numpy()
    right = probabilities.argmax(axis=1) == labels[:HELD_OUT]
    print(f"\nIt reads {right.sum()} of the {HELD_OUT} held-out digits correctly: {right.mean():.1%}")

    copies, _ = next(iter(training.take(1).repeat().batch(COLUMNS)))
    plot(augmentation(copies, training=True), images[:HELD_OUT], labels[:HELD_OUT], probabilities, options.plot)
    print(f"The picture is in {options.plot}")


if __name__ == "__main__":
    main()
