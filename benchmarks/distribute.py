"""Time a distributed training step on TensorFlow and on tenfold, and print a Markdown table.

The workers are processes on this machine. `tenfold run --workers` is not used, so that both are started alike.
"""

import argparse
import contextlib
import json
import math
import os
import socket
import subprocess
import sys
import time

# Each is a perceptron with two hidden layers of this width, trained with Adam on batches of this size in all.
MODELS = {"small": (64, 64), "large": (512, 512)}
# The numbers of workers, and of replicas in each.
LAYOUTS = {"1 worker": (1, 1), "2 workers": (2, 1), "2 logical CPUs": (1, 2)}


def measure(model, replicas, seconds):
    """Runs on each worker, with either library as `tensorflow`."""
    import numpy as np
    import tensorflow as tf

    if replicas > 1:
        (cpu,) = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * replicas)
        strategy = tf.distribute.MirroredStrategy([f"CPU:{number}" for number in range(replicas)])
    else:
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
    width, batch = MODELS[model]
    rng, layers = np.random.default_rng(0), tf.keras.layers
    with strategy.scope():
        hidden = [layers.Dense(width, "tanh") for _ in range(2)]
        network = tf.keras.Sequential([tf.keras.Input((width,)), *hidden, layers.Dense(1)])
        optimizer = tf.keras.optimizers.Adam(1e-4)
        optimizer.build(network.trainable_variables)
    network.set_weights([rng.normal(size=each.shape) / math.sqrt(width) for each in network.get_weights()])
    data = tuple(rng.normal(size=(batch, size)).astype("float32") for size in (width, 1))
    share = next(iter(strategy.experimental_distribute_dataset(tf.data.Dataset.from_tensor_slices(data).batch(batch))))

    def on_replica(x, y):
        with tf.GradientTape() as tape:
            loss = tf.nn.compute_average_loss(tf.square(network(x) - y), global_batch_size=batch)
        optimizer.apply(tape.gradient(loss, network.trainable_variables), network.trainable_variables)
        return loss

    @tf.function
    def step(share):
        return strategy.reduce("SUM", strategy.run(on_replica, share), axis=None)

    losses = [float(step(share)) for _ in range(5)]
    times, deadline = [], time.perf_counter() + seconds
    # The workers must agree on when to stop.
    while strategy.reduce("MEAN", tf.constant([float(time.perf_counter() < deadline)]), axis=0) == 1:
        started = time.perf_counter()
        for _ in range(20):
            float(step(share))
        times.append((time.perf_counter() - started) / 20)
    print(json.dumps({"loss": losses[-1], "step": float(np.median(times[len(times) // 2 :]))}))


def run(launcher, model, workers, replicas, seconds):
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(workers)]
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in listeners]}
    with contextlib.ExitStack() as stack:
        processes = []
        for index in range(workers):
            config = {"cluster": cluster, "task": {"type": "worker", "index": index}} if workers > 1 else {}
            variables = {"TF_CONFIG": json.dumps(config), "TENFOLD_STRICT": "1", "TF_CPP_MIN_LOG_LEVEL": "3"}
            command = [*launcher, __file__, "--measure", json.dumps([model, replicas, seconds])]
            processes.append(subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE))
            stack.callback(processes[-1].kill)
        outputs = [process.communicate(timeout=600 + seconds)[0] for process in processes]
    return json.loads(outputs[0].splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tensorflow_python", help="an interpreter that has TensorFlow")
    parser.add_argument("--seconds", type=float, default=8, help="how long each runs; the second half counts")
    options = parser.parse_args()
    print("| Model | On | TensorFlow, ms a step | tenfold, ms a step | Speed |\n| --- | --- | --- | --- | --- |")
    launchers = [options.tensorflow_python], [sys.executable, "-m", "tenfold", "run"]
    for model in MODELS:
        for name, layout in LAYOUTS.items():
            theirs, ours = (run(launcher, model, *layout, options.seconds) for launcher in launchers)
            if not math.isclose(theirs["loss"], ours["loss"], rel_tol=5e-3):
                sys.exit(f"The {model} model on {name} has loss {ours['loss']}, and on TensorFlow {theirs['loss']}")
            figures = 1000 * theirs["step"], 1000 * ours["step"], theirs["step"] / ours["step"]
            print(f"| {model} | {name} | " + " | ".join(f"{each:.3g}" for each in figures) + " |", flush=True)


if __name__ == "__main__":
    measure(*json.loads(sys.argv[2])) if sys.argv[1:2] == ["--measure"] else main()
