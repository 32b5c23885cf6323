"""Time models that TensorFlow saved: loaded on TensorFlow, loaded on tenfold, and built from their code on tenfold.

Each row gives TensorFlow's time over tenfold's: for a steady call of the loaded model, for one of the same model built
natively, and from the start of loading to the first result, with an empty cache.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time

HEADER = "| Model | Batch | TensorFlow, ms | Loaded | Native | Load and first call |\n|" + " --- |" * 6
SECONDS = 1.5


def perceptron(keras):
    return keras.Sequential([keras.Input((64,)), *(keras.layers.Dense(128, "relu") for _ in range(4))])


def mobile_net(keras):
    return keras.applications.MobileNetV2((96, 96, 3), weights=None)


def efficient_net(keras):
    return keras.applications.EfficientNetB0(weights=None, input_shape=(96, 96, 3))


def residual_net(keras):
    return keras.applications.ResNet50(weights=None, input_shape=(64, 64, 3))


def recurrent(keras):
    both_ways = keras.layers.Bidirectional(keras.layers.LSTM(64, return_sequences=True))
    return keras.Sequential([keras.Input((100, 16)), both_ways, keras.layers.GRU(64), keras.layers.Dense(4)])


def transformer(keras):
    x = tokens = keras.Input((64, 128))
    for _ in range(4):
        x = keras.layers.LayerNormalization()(x + keras.layers.MultiHeadAttention(4, 32)(x, x))
        x = keras.layers.LayerNormalization()(x + keras.layers.Dense(128)(keras.layers.Dense(512, "gelu")(x)))
    return keras.Model(tokens, x)


MODELS = {each.__name__: each for each in (perceptron, mobile_net, efficient_net, residual_net, recurrent, transformer)}


def steady(call):
    """The median of the later calls, since tenfold compiles only what has been called for a while."""
    times = []
    while sum(times) < 2 * SECONDS or len(times) < 40:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    later = sorted(times[-len(times) // 4 :])
    return later[len(later) // 2]


def child(action, name, path, batch):
    import numpy as np
    import tensorflow as tf

    if action == "write":
        return MODELS[name](tf.keras).export(path, verbose=False)
    model = MODELS[name](tf.keras) if action == "native" else None
    started = time.perf_counter()
    if model is None:
        function = tf.saved_model.load(path).signatures["serving_default"]
        (spec,) = function.structured_input_signature[1].values()
    else:
        function, spec = tf.function(lambda x: {"y": model(x)}), model.inputs[0]
    x = tf.constant(np.random.default_rng(0).uniform(size=(int(batch), *spec.shape[1:])), tf.float32)

    def call():
        return [each.numpy() for each in function(x).values()]

    call()
    print(json.dumps([time.perf_counter() - started, steady(call)]))


def measured(launcher, *arguments):
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "TENFOLD_STRICT": "1", "TENFOLD_CACHE_DIR": cache, "KERAS_BACKEND": "tensorflow"}
        command = [*launcher, __file__, "--child", *map(str, arguments)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1]) if arguments[0] != "write" else None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tensorflow_python", help="an interpreter that has TensorFlow and Keras")
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 32])
    options = parser.parse_args()
    theirs, ours = [options.tensorflow_python], [sys.executable, "-m", "tenfold", "run"]
    print(HEADER)
    for name in options.models:
        with tempfile.TemporaryDirectory() as path:
            measured(theirs, "write", name, path, 0)
            for batch in options.batches:
                runs = [(theirs, "load"), (ours, "load"), (ours, "native")]
                peer, loaded, native = (measured(launcher, action, name, path, batch) for launcher, action in runs)
                ratios = peer[1] / loaded[1], peer[1] / native[1], peer[0] / loaded[0]
                row = [name, batch, f"{1000 * peer[1]:.2f}", *(f"{each:.2f}" for each in ratios)]
                print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    child(*sys.argv[2:]) if sys.argv[1:2] == ["--child"] else main()
