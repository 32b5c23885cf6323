"""Record TensorFlow's results for the calls of `tf.raw_ops`: `python -m tf_ops.recording PYTHON [FAMILY...]`.

PYTHON is an interpreter that has TensorFlow. Each family's results go to `recorded/FAMILY.json.gz`.
"""

import gzip
import json
import os
import pickle
import sys
from pathlib import Path

from op_table.recorded import decoded, encoded
from op_table.sample import as_arrays, is_inexact
from reference import observed_by
from tf_ops.call import calls_of, families


def _file(family):
    return Path(__file__).with_name("recorded") / f"{family}.json.gz"


def _converted(seen, convert):
    return {key: part if key == "error" else [each and convert(each) for each in part] for key, part in seen.items()}


def read(family):
    """For each call, its `error`, or its `results` and perhaps its `gradients`."""
    record = json.loads(gzip.decompress(_file(family).read_bytes())) if _file(family).exists() else {}
    return {name: _converted(seen, lambda each: decoded(*each)) for name, seen in record.items()}


def _encoded(tensors):
    return [None if each is None else encoded(each) for each in as_arrays(tensors)]


def _observe(tf, call):
    tensors = [tf.constant(array) for array in call.arrays]
    try:
        results = call.function(tf)(*tensors)
        seen = {"results": _encoded(results if call.values else [tf.zeros_like(each) for each in results])}
    except Exception as error:
        return {"error": type(error).__name__}, str(error)[:500]
    if call.gradient and any(map(is_inexact, call.arrays)):
        try:
            gradients = call.gradients(tf, call.function(tf), tensors)
        except Exception:
            gradients = []  # TensorFlow has no gradient here, so any is an extension
        if any(each is not None for each in gradients):
            seen["gradients"] = _encoded(gradients)
    return seen, "no error"


def observe_tensorflow(path, *chosen):
    # TensorFlow turns these kernels on only for some processors, and without them it refuses some convolutions.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    import tensorflow as tf

    seen = {family: {name: _observe(tf, call) for name, call in calls_of(family).items()} for family in chosen}
    Path(path).write_bytes(pickle.dumps(seen))


def main(python, *chosen):
    mistakes = 0
    for family, observed in observed_by(python, "tf_ops.recording", *(chosen or families())).items():
        record = {}
        for name, call in calls_of(family).items():
            seen, message = observed[name]
            if ("error" in seen) == bool(call.raises):
                record[name] = seen
            else:
                mistakes += 1
                print(f"{family}.{name} is not recorded. TensorFlow gave {seen.get('error', 'a result')}: {message}")
        _file(family).write_bytes(gzip.compress(json.dumps(record, separators=(",", ":")).encode(), mtime=0))
    return int(mistakes > 0)


if __name__ == "__main__":
    sys.exit(observe_tensorflow(*sys.argv[2:]) if sys.argv[1] == "--observe" else main(*sys.argv[1:]))
