"""Convert tenfold's saved models with TensorFlow's TFLite converter: `python -m export.tflite PYTHON [NETWORK...]`.

PYTHON is an interpreter that has TensorFlow. Each network is exported by both, with an open batch size and with a fixed
one. Wherever TensorFlow's own export converts to built-in ops and runs, tenfold's must too, with the same results.
"""

import os
import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
from export.networks import NETWORKS, batch_for, built
from reference import observed_by

# The batch sizes that are run, by the one that is exported.
BATCHES = {None: (1, 5), 2: (2,)}


def export_all(tf, folder, names):
    """Gives each model's batches with its results, by the name of its folder."""
    import keras

    cases = {}
    for name in names:
        model = built(keras, name)
        for size, counts in BATCHES.items():
            spec = tf.TensorSpec((size, *model.input_shape[1:]), model.inputs[0].dtype, "x")
            case = f"{name}-{size or 'open'}"
            model.export(Path(folder, case), input_signature=[spec], verbose=False)
            cases[case] = [(x := batch_for(model, count), model(x).numpy()) for count in counts]
    return cases


def failure(tf, path, batches):
    """Why the model does not convert, or does not then give these results. `None` if it does."""
    try:
        converted = tf.lite.TFLiteConverter.from_saved_model(str(path)).convert()
        for x, expected in batches:
            run = tf.lite.Interpreter(model_content=converted).get_signature_runner("serving_default")
            (found,) = run(x=x).values()
            np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5, strict=True)
    except Exception as error:
        return f"{type(error).__name__}: {str(error)[:1500]}"
    return None


def observe_tensorflow(path, ours, *names):
    import tensorflow as tf

    cases = pickle.loads(Path(ours, "cases.pickle").read_bytes())
    with tempfile.TemporaryDirectory() as theirs:
        own = export_all(tf, theirs, names)
        found = {
            case: (failure(tf, Path(ours, case), cases[case]), failure(tf, Path(theirs, case), own[case]))
            for case in cases
        }
    Path(path).write_bytes(pickle.dumps(found))


def main(python, *names):
    import tenfold as tf

    os.environ["KERAS_BACKEND"] = "tensorflow"
    tf.install()
    names, failed = names or list(NETWORKS), 0
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cases.pickle").write_bytes(pickle.dumps(export_all(tf, folder, names)))
        found = observed_by(python, "export.tflite", folder, *names)
    for case, (ours, theirs) in found.items():
        note = "" if theirs is None else " (TensorFlow's own export does not)"
        print(f"{case}: {ours or 'runs in TFLite'}{note}")
        failed += ours is not None and (theirs is None or ours.startswith("AssertionError"))
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(observe_tensorflow(*sys.argv[2:]) if sys.argv[1] == "--observe" else main(*sys.argv[1:]))
