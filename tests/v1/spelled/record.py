"""Running the cases of this folder, and recording what TensorFlow gives for them.

To record, run `TF_USE_LEGACY_KERAS=1 PYTHONPATH=tests python -m v1.spelled.record` with TensorFlow's interpreter.
"""

import importlib
import json
from pathlib import Path

import numpy as np

RECORDED = Path(__file__).with_name("recorded.json")


def cases():
    """Functions of the module `tf.compat.v1`, by name."""
    modules = [
        importlib.import_module(f"v1.spelled.{each.stem}") for each in sorted(RECORDED.parent.glob("*_cases.py"))
    ]
    return {name: case for module in modules for name, case in module.CASES.items()}


def plain(tf, value):
    """The leaves of a result, each as its dtype, its shape and its elements."""
    arrays = [np.asarray(each) for each in tf.nest.flatten(value, expand_composites=True)]
    return [
        ["text", list(each.shape), list(map(tf.compat.as_str_any, each.flat))]
        if each.dtype.kind in "OSU"
        else [each.dtype.name, list(each.shape), [float(f"{float(x):.7g}") for x in each.flat]]
        for each in arrays
    ]


if __name__ == "__main__":
    import tensorflow.compat.v1 as tf

    lines = [f"{json.dumps(name)}: {json.dumps(plain(tf, case(tf)))}" for name, case in cases().items()]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
