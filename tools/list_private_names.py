"""Writes `_compat/private_names.txt`: what TensorFlow's much-imported private modules hold that is public too.

Run it with a Python that has TensorFlow.
"""

import importlib
import inspect
from pathlib import Path

import tensorflow as tf

TARGET = Path(__file__).parents[1] / "src/tenfold/_compat/private_names.txt"
# By package under `tensorflow.python`.
MODULES = {
    "checkpoint": "checkpoint checkpoint_management checkpoint_options",
    "client": "session",
    "data": "__init__ experimental",
    "data.ops": "dataset_ops iterator_ops options readers",
    "distribute": "collective_all_reduce_strategy cross_device_ops distribute_lib mirrored_strategy "
    "one_device_strategy reduce_util",
    "eager": "backprop context def_function forwardprop wrap_function",
    "feature_column": "feature_column feature_column_lib feature_column_v2 sequence_feature_column serialization",
    "framework": "composite_tensor config constant_op device dtypes errors errors_impl graph_io graph_util importer "
    "indexed_slices load_library ops random_seed smart_cond sparse_tensor tensor tensor_conversion_registry "
    "tensor_conversion tensor_shape tensor_spec test_util tensor_util type_spec",
    "lib.io": "file_io tf_record",
    "module": "module",
    "ops": "array_ops array_ops_stack check_ops clip_ops cond confusion_matrix control_flow_assert control_flow_ops "
    "ctc_ops custom_gradient data_flow_ops embedding_ops functional_ops gen_array_ops gen_image_ops gen_math_ops "
    "gen_nn_ops gradients gradients_impl image_ops image_ops_impl init_ops io_ops linalg_ops logging_ops lookup_ops "
    "map_fn math_ops metrics nn nn_impl nn_ops parsing_ops partitioned_variables random_ops "
    "resource_variable_ops rnn script_ops sort_ops "
    "sparse_ops special_math_ops state_ops stateless_random_ops string_ops summary_ops_v2 template tensor_array_ops "
    "variable_scope variables while_loop",
    "ops.losses": "losses losses_impl",
    "ops.ragged": "ragged_factory_ops ragged_tensor",
    "platform": "app gfile googletest resource_loader test tf_logging",
    "saved_model": "builder constants load loader save signature_constants signature_def_utils tag_constants utils",
    "summary": "summary summary_iterator",
    "training": "adam checkpoint_utils gradient_descent momentum moving_averages optimizer py_checkpoint_reader "
    "device_setter monitored_session rmsprop saver session_run_hook training training_util",
    "types": "core",
    "util": "compat nest",
}
# Other objects than the public ones, for which those serve.
EQUIVALENTS = {
    "framework.ops": "colocate_with=compat.v1. convert_to_tensor=compat.v1. name_scope=compat.v1.",
    "framework.tensor_shape": "as_shape=TensorShape",
    "framework.test_util": "TensorFlowTestCase=test.TestCase",
    "lib.io.file_io": "FileIO=io.gfile.GFile",
    "ops.resource_variable_ops": "ResourceVariable=Variable",
    "platform.googletest": "main=test.",
}
SKIPPED = ("compat.v1.compat", "compat.v2", "keras", "raw_ops", "estimator", "lite", "tpu", "python", "core", "flags")


def public_paths():
    """The path of each public object, by its identity. TensorFlow 2's and shorter ones are preferred."""
    paths, waiting = {}, [("", tf)]
    while waiting:
        prefix, module = waiting.pop(0)
        for name in dir(module):
            if name.startswith("_") and name != "__internal__":
                continue
            if (prefix + name).removeprefix("compat.v1.") in SKIPPED or prefix + name in SKIPPED:
                continue
            value = getattr(module, name)
            if not inspect.ismodule(value):
                paths.setdefault(key(name, value), []).append(prefix + name)
            elif vars(value).get("__name__", "").startswith("tensorflow._api") and prefix.count(".") < 4:
                waiting.append((f"{prefix}{name}.", value))
    return {found: min(each, key=rank) for found, each in paths.items()}


def rank(path):
    return "__internal__" in path, path.startswith("compat.v1"), "experimental" in path, path.count("."), path


def key(name, value):
    return (
        (name, value)
        if isinstance(value, str | int | None)
        else id(inspect.unwrap(value) if inspect.isfunction(value) else value)
    )


def main():
    paths = public_paths()
    lines = [f"# Written by tools/list_private_names.py from TensorFlow {tf.__version__}. `a=b.` is short for `a=b.a`."]
    for package, modules in MODULES.items():
        for name in (f"{package}.{each}".removesuffix(".__init__") for each in modules.split()):
            members = sorted(vars(importlib.import_module(f"tensorflow.python.{name}")).items())
            found = {own: paths.get(key(own, value)) for own, value in members if not own.startswith("_")}
            entries = [
                own if path == own else f"{own}={path.removesuffix(own) if path.endswith(f'.{own}') else path}"
                for own, path in found.items()
                if path
            ]
            entries += EQUIVALENTS.get(name, "").split()
            lines.append(f"tf.python.{name}: {' '.join(entries)}")
    TARGET.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
