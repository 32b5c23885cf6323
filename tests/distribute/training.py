"""One small network, trained with momentum: by NumPy, by a loop under a strategy, and by Keras."""

import numpy as np

import tenfold as tf

BATCH, EPOCHS, RATE, MOMENTUM = 8, 2, 0.1, 0.5
_rng = np.random.default_rng(0)
X, Y = _rng.normal(size=(24, 3)).astype("float32"), _rng.normal(size=(24, 1)).astype("float32")
START = [_rng.normal(size=shape).astype("float32") for shape in ((3, 4), (4, 1))]


def flat(weights):
    return np.concatenate([np.ravel(each) for each in weights])


def descended(rows, epochs=EPOCHS):
    weights, speeds = [each.astype("float64") for each in START], [0, 0]
    for start in [*range(0, rows, BATCH)] * epochs:
        x, y = X[:rows][start : start + BATCH], Y[:rows][start : start + BATCH]
        hidden = np.tanh(x @ weights[0])
        error = 2 * (hidden @ weights[1] - y) / len(x)
        gradients = [x.T @ (error @ weights[1].T * (1 - hidden**2)), hidden.T @ error]
        speeds = [MOMENTUM * speed - RATE * gradient for speed, gradient in zip(speeds, gradients, strict=True)]
        weights = [weight + speed for weight, speed in zip(weights, speeds, strict=True)]
    return flat(weights)


def batches(rows):
    return tf.data.Dataset.from_tensor_slices((X[:rows], Y[:rows])).batch(BATCH)


class Trainer(tf.Module):
    def __init__(self, strategy):
        self.strategy = strategy
        with strategy.scope():
            first = tf.VariableAggregation.ONLY_FIRST_REPLICA
            self.weights = [tf.Variable(each, aggregation=first) for each in START]
            self.speeds = [tf.Variable(each * 0, aggregation=first) for each in START]

    def step(self, x, y):
        replica = tf.distribute.get_replica_context()
        count = replica.all_reduce("SUM", tf.shape(x)[0])
        with tf.GradientTape() as tape:
            errors = tf.square(tf.tanh(x @ self.weights[0]) @ self.weights[1] - y)
            loss = tf.nn.compute_average_loss(errors, global_batch_size=count)
        gradients = replica.all_reduce("SUM", tape.gradient(loss, self.weights))
        for weight, speed, gradient in zip(self.weights, self.speeds, gradients, strict=True):
            weight.assign_add(speed.assign(MOMENTUM * speed - RATE * gradient))

    def epoch(self, distributed):
        for batch in distributed:
            self.strategy.run(self.step, batch)


def by_hand(strategy, rows, stage=tf.function):
    trainer, distributed = Trainer(strategy), strategy.experimental_distribute_dataset(batches(rows))
    epoch = stage(trainer.epoch)
    for _ in range(EPOCHS):
        epoch(distributed)
    return flat(trainer.weights)


def with_keras(strategy, rows, **options):
    keras = tf.keras
    with strategy.scope():
        layers = [keras.layers.Dense(4, "tanh", use_bias=False), keras.layers.Dense(1, use_bias=False)]
        model = keras.Sequential([keras.Input((3,)), *layers])
        model.compile(keras.optimizers.SGD(RATE, MOMENTUM), "mse", **options)
    model.set_weights(START)
    model.fit(batches(rows), epochs=EPOCHS, shuffle=False, verbose=0)
    return flat(model.get_weights())
