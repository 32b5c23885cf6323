"""Compare the op table's samples with a real TensorFlow: `python -m op_table.conformance PYTHON [PREFIX...]`.

PYTHON is an interpreter that has TensorFlow. Values, dtypes, shapes, gradients and exception classes are compared.
With `--record` in place of the prefixes, it writes the results that `test_recorded_results.py` checks against.
"""

import os
import pickle
import sys
from pathlib import Path

from op_table import recorded
from op_table.sample import all_samples, as_arrays, assert_same, gradients_of, is_inexact, results_of
from reference import observed_by


def chosen(prefixes):
    return {name: sample for name, sample in all_samples().items() if name.startswith(tuple(prefixes or [""]))}


def attempt(tf, stage, sample):
    try:
        return as_arrays(stage(tf, sample, [tf.constant(array) for array in sample.inputs]))
    except Exception as error:
        return {"classes": [kind.__name__ for kind in type(error).__mro__], "text": str(error)[:300]}


def observe(tf, sample):
    seen = {"results": attempt(tf, results_of, sample)}
    if not sample.raises and any(map(is_inexact, sample.inputs)):
        seen["gradients"] = attempt(tf, gradients_of, sample)
    return seen


def difference(ours, theirs, sample):
    for stage, reference in theirs.items():
        found = ours[stage]
        if isinstance(reference, dict):
            if stage == "gradients":
                continue  # TensorFlow has no gradient here, so any is an extension
            if not sample.raises or not isinstance(found, dict) or reference["classes"][0] not in found["classes"]:
                return f"TensorFlow raises {reference['classes'][0]}: {reference['text']}\ntenfold gives {found}"
        elif isinstance(found, dict):
            return f"{stage}: only tenfold raises {found['classes'][0]}: {found['text']}"
        else:
            try:
                assert_same(found, reference, sample.tolerance)
            except AssertionError as error:
                return f"{stage}: {error}\ntenfold gives {found}\nTensorFlow gives {reference}"
    return None


def observe_tensorflow(path, *prefixes):
    # TensorFlow turns these kernels on only for some processors, and without them it refuses some convolutions.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    import tensorflow as tf

    Path(path).write_bytes(pickle.dumps({name: observe(tf, sample) for name, sample in chosen(prefixes).items()}))


def record(python):
    names = [name for name, sample in all_samples().items() if recorded.states_no_result(sample)]
    reference = observed_by(python, "op_table.conformance", *names)
    recorded.write({name: reference[name]["results"] for name in names})


def main(python, *prefixes):
    if prefixes == ("--record",):
        return record(python)
    import tenfold as tf

    reference = observed_by(python, "op_table.conformance", *prefixes)
    passed = failed = skipped = 0
    for name, sample in chosen(prefixes).items():
        why = None if sample.differs else difference(observe(tf, sample), reference[name], sample)
        if why:
            print(f"{name}: {why[:1500]}\n")
        passed, failed, skipped = (
            passed + (not why and not sample.differs),
            failed + bool(why),
            skipped + bool(sample.differs),
        )
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(observe_tensorflow(*sys.argv[2:]) if sys.argv[1] == "--observe" else main(*sys.argv[1:]))
