"""Compares `programs.py` on tenfold and on TensorFlow Probability.

Run `python -m probability.inference.conformance PYTHON`.
With `--record`, the reference's results become those that `test_reference_values.py` checks against.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from probability.inference.programs import PROGRAMS

RECORDED = Path(__file__).with_name("from_tensorflow_probability.json")


def results(name, tf, tfp):
    arrays = [np.asarray(tf.convert_to_tensor(leaf)) for leaf in tf.nest.flatten(PROGRAMS[name](tf, tfp))]
    return [[array.dtype.name, array.shape, [float(f"{x:.9g}") for x in array.astype(float).flat]] for array in arrays]


def check(name, expected):
    import tenfold as tf
    import tenfold.probability as tfp

    for place, (ours, theirs) in enumerate(zip(results(name, tf, tfp), expected, strict=True)):
        where = f"Result {place} of {name}"
        assert (ours[0], list(ours[1])) == (theirs[0], theirs[1]), f"{where} is {ours[:2]}, not {theirs[:2]}."
        tolerance = 1e-4 if ours[0] == "float32" else 1e-7
        np.testing.assert_allclose(ours[2], theirs[2], rtol=tolerance, atol=tolerance / 100, err_msg=where)


def main(python, *flags):
    if python == "--serve":
        import tensorflow as tf
        import tensorflow_probability as tfp

        print(json.dumps({name: results(name, tf, tfp) for name in PROGRAMS}, separators=(",", ":")))
        return
    environment = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", "PYTHONWARNINGS": "ignore"}
    answer = subprocess.check_output(
        [python, "-m", "probability.inference.conformance", "--serve"], env=environment, text=True
    )
    reference = json.loads(answer.splitlines()[-1])
    if "--record" in flags:
        RECORDED.write_text(answer.splitlines()[-1].replace(']]],"', ']]],\n"') + "\n")
    for name, expected in reference.items():
        check(name, expected)
    print(f"{len(reference)} inference programs agree with TensorFlow Probability.")


if __name__ == "__main__":
    main(*sys.argv[1:])
