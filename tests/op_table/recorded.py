"""TensorFlow's results for the samples that state none, as `op_table.conformance` records them."""

import json
from pathlib import Path

import ml_dtypes  # noqa: F401 (gives NumPy the name "bfloat16")
import numpy as np

FILE = Path(__file__).with_name("from_tensorflow.json")


def states_no_result(sample):
    return sample.expected is None and not sample.raises and not sample.differs


def encoded(array):
    values = [each.decode("latin-1") if isinstance(each, bytes) else str(each) for each in array.flat]
    return [array.dtype.name, array.shape, values]


def decoded(dtype, shape, values):
    parsers = {"O": lambda text: text.encode("latin-1"), "b": "True".__eq__, "i": int, "u": int, "c": complex}
    return np.array(list(map(parsers.get(np.dtype(dtype).kind, float), values)), dtype).reshape(shape)


def read():
    return {name: [decoded(*each) for each in arrays] for name, arrays in json.loads(FILE.read_text()).items()}


def write(results):
    lines = [
        f"{json.dumps(name)}:{json.dumps(list(map(encoded, arrays)), separators=(',', ':'))}"
        for name, arrays in sorted(results.items())
    ]
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
