"""Save each sample on one side and run it on the other: `python -m op_table.crossing PYTHON [PREFIX...]`.

PYTHON is an interpreter that has TensorFlow. A model has the sample's function and one that gives its gradients. The
other side calls both, and differentiates the first. Each sample then *agrees* with the eager results of the side that
saved it, is *refused* with an error, or is *wrong*. None may be wrong, and 97% must agree each way.
"""

import argparse
import collections
import os
import pickle
import sys
import tempfile
import warnings
from pathlib import Path

from op_table.conformance import attempt, chosen, observe
from op_table.sample import as_arrays, assert_same, differentiate, gradients_of, results_of
from reference import observed_by

WANTED = 0.97


def model_of(tf, sample, has_gradients):
    specs = [
        tf.TensorSpec([None] * array.ndim if sample.any_size else array.shape, tf.constant(array).dtype)
        for array in sample.inputs
    ]
    model = tf.Module()
    model.results = tf.function(lambda *tensors: results_of(tf, sample, tensors), input_signature=specs)
    if has_gradients:
        model.gradients = tf.function(lambda *tensors: gradients_of(tf, sample, tensors), input_signature=specs)
    return model


def write(tf, sample, path):
    """Leaves what eager code gives in a file beside the model, or else why there is no model."""
    expected = observe(tf, sample)
    if isinstance(expected.get("gradients"), dict):
        del expected["gradients"]
    for has_gradients in [True, False] if "gradients" in expected else [False]:
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                tf.saved_model.save(model_of(tf, sample, has_gradients), str(path), signatures={})
        except Exception as error:
            outcome = {"unsaved": f"{type(error).__name__}: {error}"}
            expected.pop("gradients", None)
        else:
            if sample.differs_in_graphs and "tenfold" not in sys.modules:
                loaded = tf.saved_model.load(str(path))
                expected = {"results": as_arrays(loaded.results(*map(tf.constant, sample.inputs)))}
            outcome = {"expected": expected, "warnings": [str(each.message) for each in caught]}
            break
    Path(f"{path}.pickle").write_bytes(pickle.dumps(outcome))


def read(tf, sample, path):
    """One of "agrees", "refused", "wrong" and "unsaved", with the reason."""
    written = pickle.loads(Path(f"{path}.pickle").read_bytes())
    if "unsaved" in written:
        return "unsaved", written["unsaved"]
    try:
        model = tf.saved_model.load(str(path))
    except Exception as error:
        return "refused", f"loading: {type(error).__name__}: {error}"
    calls = {"results": lambda tf, sample, tensors: model.results(*tensors)}
    if "gradients" in written["expected"]:
        calls["saved gradients"] = lambda tf, sample, tensors: model.gradients(*tensors)
        calls["gradients"] = lambda tf, sample, tensors: differentiate(tf, lambda xs: model.results(*xs), tensors)
    # Where tenfold differs on purpose, TensorFlow's ops may do in a loaded model what they do in its own code.
    own = observe(tf, sample) if sample.differs else {}
    verdicts = []
    for stage, call in calls.items():
        found, kind = attempt(tf, call, sample), stage.removeprefix("saved ")
        references = [written["expected"][kind], *([own[kind]] if isinstance(own.get(kind), list) else [])]
        verdicts.append(min((judged(stage, found, each, sample) for each in references), key=severity))
    verdict, why = max(verdicts, key=severity)
    return verdict, "\n".join([why, *written["warnings"]])


def severity(verdict):
    return ["agrees", "refused", "wrong"].index(verdict[0])


def judged(stage, found, expected, sample):
    if isinstance(expected, dict):
        return ("agrees", "") if isinstance(found, dict) else ("wrong", f"no {expected['classes'][0]} is raised")
    if isinstance(found, dict):
        # TensorFlow cannot differentiate some of its own ops.
        is_its_gap = stage == "gradients" and found["classes"][0] == "LookupError" and "tenfold" not in sys.modules
        return ("agrees", "") if is_its_gap else ("refused", f"{stage}: {found['classes'][0]}: {found['text']}")
    if stage != "results":
        # A staged call in TensorFlow gives zeros for a gradient that eager code does not have.
        pairs = [pair for pair in zip(found, expected, strict=True) if any(a is not None and a.any() for a in pair)]
        found, expected = [got for got, _ in pairs], [want for _, want in pairs]
    try:
        assert_same(found, expected, sample.tolerance)
    except (AssertionError, ValueError) as error:
        return "wrong", f"{stage}: {error}\nfound {found}\nexpected {expected}"
    return "agrees", ""


def crossed(prefixes):
    return {name: sample for name, sample in chosen(prefixes).items() if sample.saves}


def run(tf, action, folder, names):
    samples = crossed(names)
    return {name: action(tf, samples[name], Path(folder, name)) for name in names}


def on_tensorflow(path, action, folder, *names):
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    import tensorflow as tf

    tf.get_logger().setLevel("ERROR")
    Path(path).write_bytes(pickle.dumps(run(tf, globals()[action], folder, names)))


def report(title, verdicts, counts_unsaved):
    """TensorFlow cannot save some samples at all, and those do not count against reading its models."""
    counts = collections.Counter(verdict for verdict, _ in verdicts.values())
    for name, (verdict, why) in verdicts.items():
        if verdict != "agrees" and (counts_unsaved or verdict != "unsaved"):
            print(f"{title}: {name} is {verdict}: {why[:700]}\n")
    total = len(verdicts) - (0 if counts_unsaved else counts["unsaved"])
    others = ", ".join(f"{counts[each]} {each}" for each in ("refused", "wrong", "unsaved"))
    print(f"{title}: {counts['agrees']} of {total} agree; {others}")
    return not counts["wrong"] and counts["agrees"] >= WANTED * total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("prefixes", nargs="*")
    parser.add_argument("--only", choices=["in", "out"], help="only into tenfold, or only out of it")
    parser.add_argument("--keep", help="a folder in which TensorFlow's models are kept for the next run")
    options = parser.parse_intermixed_args()
    import tenfold as tf

    samples, passed = crossed(options.prefixes), []
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "out":
            folder = options.keep or os.path.join(scratch, "in")
            os.makedirs(folder, exist_ok=True)
            # Where tenfold differs on purpose, TensorFlow's result is not the one that it should give.
            alike = [name for name, sample in samples.items() if not sample.differs]
            if missing := [name for name in alike if not Path(folder, f"{name}.pickle").exists()]:
                observed_by(options.python, "op_table.crossing", "write", folder, *missing)
            passed.append(report("From TensorFlow", run(tf, read, folder, alike), False))
        if options.only != "in":
            run(tf, write, scratch, list(samples))
            verdicts = observed_by(options.python, "op_table.crossing", "read", scratch, *samples)
            for name, (verdict, why) in verdicts.items():
                if verdict == "unsaved" and samples[name].raises:  # It fails while it is traced.
                    verdicts[name] = "agrees", why
            passed.append(report("To TensorFlow", verdicts, True))
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(on_tensorflow(*sys.argv[2:]) if sys.argv[1:2] == ["--observe"] else main())
