"""Run programs on whichever `tensorflow` is imported, and note their losses. `run.py` starts it, alike on both sides.

Each program runs in a fork of this process, so that TensorFlow is imported once for all of them.
"""

import builtins
import inspect
import itertools
import json
import multiprocessing
import os
import resource
import runpy
import shutil
import sys
import traceback
from pathlib import Path

import matplotlib.pyplot  # noqa: F401 - most programs import it, and it is slow
import numpy as np
import sources
import synthetic
import tensorflow as tf

STEPS, EPOCHS = 3, 2
keras, v1 = tf.keras, tf.compat.v1
Model = keras.Model  # Keras loads at its first use, which should come before the forks.
losses: list[float] = []


def note(loss) -> bool:
    losses.append(float(np.mean(np.asarray(loss, "float64"))))
    return True


def first_steps(steps):
    if isinstance(steps, tf.data.Dataset):
        return steps.take(STEPS)
    if tf.is_tensor(steps) or isinstance(steps, range | list):
        return steps[:STEPS]
    return steps if tf.inside_function() else itertools.islice(steps, STEPS)


def around(owner, name: str):
    """Replace a method with the decorated function, which is given the original first."""
    original = getattr(owner, name)

    def replace(function):
        def replacement(*args, **kwargs):
            return function(original, *args, **kwargs)

        replacement.__signature__ = inspect.signature(original)
        setattr(owner, name, replacement)

    return replace


def batch_count(given: dict) -> float:
    """How many batches `fit` has in an epoch, where its data are arrays."""
    first = tf.nest.flatten(given["x"])[0]
    if not hasattr(first, "shape"):
        return np.inf
    return len(first) * (1 - given.get("validation_split", 0)) / (given.get("batch_size") or 32)


def watch_keras_and_tapes() -> None:
    fitting = []

    @around(Model, "fit")
    def fit(original, *args, **kwargs):
        given = inspect.signature(original).bind(*args, **kwargs).arguments
        model, data = given.pop("self"), given.get("x")
        given |= {"epochs": min(given.get("epochs", 1), EPOCHS), "initial_epoch": 0, "shuffle": False, "verbose": 0}
        if isinstance(data, tf.data.Dataset):
            given |= {"x": data.take(STEPS), "steps_per_epoch": None}
        elif batch_count(given) > STEPS:
            given["steps_per_epoch"] = STEPS
        if given.get("validation_data") is not None or given.get("validation_split"):
            given["validation_steps"] = 1
        fitting.append(model)
        history = original(model, **given)
        fitting.pop()
        for loss in history.history.get("loss", []):
            note(loss)
        return history

    @around(Model, "train_on_batch")
    def train_on_batch(original, model, *args, **kwargs):
        fitting.append(model)
        result = original(model, *args, **kwargs)
        fitting.pop()
        note(tf.nest.flatten(result)[0])
        return result

    @around(tf.GradientTape, "gradient")
    def gradient(original, tape, target, *args, **kwargs):
        if not fitting and tf.executing_eagerly():
            note(tf.nest.flatten(target)[0])
        elif not fitting:
            tf.numpy_function(note, [tf.stop_gradient(tf.nest.flatten(target)[0])], tf.bool)
        return original(tape, target, *args, **kwargs)

    # Staged code draws from other random streams than TensorFlow's, so dropout runs but drops nothing.
    @around(keras.layers.Dropout, "__init__")
    def make_dropout(original, layer, *args, **kwargs):
        original(layer, *args, **kwargs)
        layer.rate = 1e-12


def watch_sessions(first_weights: Path) -> None:
    """TensorFlow seeds a graph's random ops by their position, so tenfold is given the first weights that it drew."""
    minimised, differentiated, initialisers = {}, [], []

    @around(v1.train.Optimizer, "minimize")
    def minimize(original, optimizer, loss, *args, **kwargs):
        step = original(optimizer, loss, *args, **kwargs)
        minimised[id(step)] = step, loss
        return step

    @around(v1, "gradients")
    def gradients(original, loss, *args, **kwargs):
        differentiated.append(loss)
        return original(loss, *args, **kwargs)

    @around(v1.train.Optimizer, "apply_gradients")
    def apply_gradients(original, *args, **kwargs):
        step = original(*args, **kwargs)
        if differentiated:
            minimised[id(step)] = step, differentiated[-1]
        return step

    @around(v1, "global_variables_initializer")
    def initialiser(original):
        initialisers.append(original())
        return initialisers[-1]

    @around(v1.nn, "dropout")
    def dropout(original, x, *args, **kwargs):
        return x + 0 * original(x, *args, **kwargs)

    seeds = itertools.count()

    @around(v1, "random_normal")
    def noise(original, shape, *args, **kwargs):
        given = inspect.signature(original).bind(shape, *args, **kwargs).arguments
        return tf.random.stateless_normal(**given | {"seed": [0, next(seeds)]})

    @around(v1.Session, "run")
    def run(original, session, fetches, *args, **kwargs):
        watched = [minimised[id(fetch)][1] for fetch in tf.nest.flatten(fetches) if id(fetch) in minimised]
        result, values = original(session, (fetches, watched), *args, **kwargs)
        for value in values:
            note(value)
        if any(fetches is each for each in initialisers):
            weights = {variable.name: variable for variable in v1.trainable_variables()}
            file = first_weights.with_suffix(f".{len(initialisers)}.npz")
            if "tenfold" not in sys.modules:
                np.savez(file, **original(session, weights))
            for name, value in np.load(file).items():
                weights[name].load(value, session)
        return result


def run_one(program: Path, mode: str, stem: Path, temporary: Path, cpu_seconds: int, report) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
    log = os.open(f"{stem}.{side}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, 1)
    os.dup2(log, 2)
    try:
        code = sources.shortened(program, mode, temporary)
        script = stem.with_suffix(".py")
        script.write_text(code, "utf-8")
        os.chdir(program.parent)
        sys.path.insert(0, str(program.parent))
        sys.argv = [str(program)]
        builtins.first_steps, builtins.display = first_steps, print
        if mode == "tensorflow1" and "enable_eager_execution" not in code:
            v1.disable_v2_behavior()
            watch_sessions(stem)
        synthetic.replace_datasets(keras.datasets, code)
        watch_keras_and_tapes()
        keras.utils.set_random_seed(0)
        runpy.run_path(str(script), run_name="__main__")
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            traceback.print_exc()
            report({"outcome": "failed", "detail": f"{type(error).__name__}: {error}"[:500]})
            return
    report({"outcome": "ran" if losses else "trained nothing"})


def stamps(folder: Path) -> dict[Path, int]:
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*") if file.is_file()}


def undo_changes(copy: Path, checkout: Path, before: dict[Path, int], folders: set[Path]) -> None:
    """No run may find the checkpoints of the one before."""
    after = stamps(copy)
    for file in after.keys() - before.keys():
        file.unlink()
    for folder in set(copy.glob("**/")) - folders:
        shutil.rmtree(folder, ignore_errors=True)
    for file in before:
        if after.get(file) != before[file]:
            file.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(checkout / file.relative_to(copy), file)


def main(checkouts: Path, work: Path, mode: str, cpu_seconds: int, programs: list[str]) -> None:
    for program in programs:
        repository = Path(program).parts[0]
        copy, temporary = work / "copies" / repository, work / "temporary"
        if not copy.exists():
            shutil.copytree(checkouts / repository, copy, ignore=shutil.ignore_patterns(".git"))
        shutil.rmtree(temporary, ignore_errors=True)
        temporary.mkdir()
        before, folders = stamps(copy), set(copy.glob("**/"))
        stem = work / "logs" / f"{program}-{mode}".replace("/", "-").replace(".", "-")
        reported = temporary / "report.json"

        def report(result, reported=reported):
            reported.write_text(json.dumps(result | {"losses": losses}))

        arguments = (work / "copies" / program, mode, stem, temporary, cpu_seconds, report)
        child = multiprocessing.get_context("fork").Process(target=run_one, args=arguments)
        child.start()
        child.join(10 * cpu_seconds)
        child.kill()
        child.join()
        stopped = {"outcome": "too long" if child.exitcode == -9 else "crashed"}
        result = json.loads(reported.read_text()) if reported.exists() else stopped
        with (work / f"{side}.jsonl").open("a") as results:
            results.write(json.dumps({"program": program, "mode": mode} | result) + "\n")
        undo_changes(copy, checkouts / repository, before, folders)


if __name__ == "__main__":
    side = "tenfold" if "tenfold" in sys.modules else "tensorflow"
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]), sys.argv[5:])
