"""Train a DCGAN (Radford et al., ICLR 2016) to write digits. The whole training loop is one staged method.

    tenfold run examples/digits_gan.py

This is an ordinary TensorFlow program: `python examples/digits_gan.py` runs it on TensorFlow itself.
"""

import sys
import time
from pathlib import Path

import digits
import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure
from tensorflow import keras
from tensorflow.keras import layers

NOISE_SIZE = 16
BATCH_SIZE = 32
GRID = 7


def make_generator() -> keras.Model:
    """Maps noise to images of 8 by 8 pixels."""
    return keras.Sequential(
        [
            keras.Input((NOISE_SIZE,)),
            layers.Dense(2 * 2 * 64, use_bias=False),
            layers.BatchNormalization(momentum=0.9),
            layers.ReLU(),
            layers.Reshape((2, 2, 64)),
            layers.Conv2DTranspose(32, 4, strides=2, padding="same", use_bias=False),
            layers.BatchNormalization(momentum=0.9),
            layers.ReLU(),
            layers.Conv2DTranspose(1, 4, strides=2, padding="same", activation="sigmoid"),
        ]
    )


def make_discriminator() -> keras.Model:
    """Maps images to the log odds that a person wrote them."""
    return keras.Sequential(
        [
            keras.Input((8, 8, 1)),
            layers.Rescaling(2, offset=-1),
            layers.Conv2D(32, 4, strides=2, padding="same"),
            layers.LeakyReLU(0.2),
            layers.Conv2D(64, 4, strides=2, padding="same", use_bias=False),
            layers.BatchNormalization(),
            layers.LeakyReLU(0.2),
            layers.Flatten(),
            layers.Dense(1),
        ]
    )


def cross_entropy(logits: tf.Tensor, target: float) -> tf.Tensor:
    return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(tf.fill(tf.shape(logits), target), logits))


class Player:
    """One side of the game: a network, with its own optimiser and its mean loss in this epoch."""

    def __init__(self, network: keras.Model) -> None:
        self.network = network
        self.optimiser = keras.optimizers.Adam(0.001, beta_1=0.5)
        self.optimiser.build(network.trainable_variables)
        self.loss = keras.metrics.Mean()

    def learn(self, tape: tf.GradientTape, loss: tf.Tensor) -> None:
        weights = self.network.trainable_variables
        self.optimiser.apply(tape.gradient(loss, weights), weights)
        self.loss.update_state(loss)


class GAN:
    def __init__(self) -> None:
        self.generator = Player(make_generator())
        self.discriminator = Player(make_discriminator())

    def write(self, count: int | tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.generator.network(tf.random.normal([count, NOISE_SIZE]), training=training)

    @tf.function
    def train(self, batches: tf.data.Dataset, epochs: int) -> tf.Tensor:
        """Returns the generator's and the discriminator's loss in each epoch, [epochs, 2]."""
        history: tf.TensorArray = tf.TensorArray(tf.float32, size=epochs)
        for epoch in tf.range(epochs):  # Staged, this loop and the one inside it are loops in the graph.
            self.generator.loss.reset_state()
            self.discriminator.loss.reset_state()
            for real in batches:
                with tf.GradientTape(persistent=True) as tape:
                    fake: tf.Tensor = self.write(tf.shape(real)[0], training=True)
                    on_real: tf.Tensor = self.discriminator.network(real, training=True)
                    on_fake: tf.Tensor = self.discriminator.network(fake, training=True)
                    generator_loss: tf.Tensor = cross_entropy(on_fake, 1.0)
                    discriminator_loss: tf.Tensor = cross_entropy(on_real, 0.9) + cross_entropy(on_fake, 0.0)
                self.generator.learn(tape, generator_loss)
                self.discriminator.learn(tape, discriminator_loss)

            losses: tf.Tensor = tf.stack([self.generator.loss.result(), self.discriminator.loss.result()])
            history = history.write(epoch, losses)
            if (epoch + 1) % max(epochs // 10, 1) == 0:
                done: tf.Tensor = tf.strings.as_string(epoch + 1, width=3)
                text: tf.Tensor = tf.strings.as_string(losses, precision=4)
                line = ["epoch ", done, f"/{epochs}   generator ", text[0], "   discriminator ", text[1]]
                tf.print(tf.strings.join(line), output_stream=sys.stdout)
        return history.stack()


def distance(fake: tf.Tensor, real: np.ndarray) -> float:
    """How far an image is, on average, from the nearest real one. A digit is about 1 from its nearest neighbour."""
    return np.mean([np.linalg.norm((real - image).reshape(len(real), -1), axis=1).min() for image in fake.numpy()])


def plot(real: np.ndarray, fake: tf.Tensor, history: tf.Tensor, path: Path) -> None:
    """Draws people's digits beside the generator's, and below them the losses."""
    figure = Figure(figsize=(9, 6.8), layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=[5, 2])
    left, right = top.subfigures(1, 2, wspace=0.1)
    digits.draw(left, "Written by people", real, GRID)
    digits.draw(right, "Written by the generator", fake, GRID)

    axes = bottom.subplots()
    axes.plot(np.arange(len(history)) + 1, history.numpy(), ".-", label=["generator", "discriminator"])
    axes.set(xlabel="epoch", ylabel="loss")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=130)


def main() -> None:
    options = digits.parse_options(__doc__, epochs=30, plot="digits_gan.png")
    keras.utils.set_random_seed(0)

    images, _ = digits.load()
    batches = tf.data.Dataset.from_tensor_slices(images).shuffle(len(images)).batch(BATCH_SIZE, drop_remainder=True)
    print(f"Training on {len(images)} digits.\n", flush=True)

    gan = GAN()
    untrained = gan.write(GRID**2)
    began = time.perf_counter()
    history = gan.train(batches, options.epochs)
    print(f"\n{options.epochs * len(batches)} steps took {time.perf_counter() - began:.1f} s.")

    fake = gan.write(GRID**2)
    before, after = distance(untrained, images), distance(fake, images)
    print(f"The distance to the nearest real digit went from {before:.2f} to {after:.2f}.")
    plot(images[: GRID**2], fake, history, options.plot)
    print(f"The picture is in {options.plot}")


if __name__ == "__main__":
    main()
