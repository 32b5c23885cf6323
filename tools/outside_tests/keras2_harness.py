"""A pytest plugin that gives `tf_keras`'s tests the parts of TensorFlow's private test framework that they import.

They are no part of tenfold, so they are added to its private names only in the process that runs these tests.
"""

import contextlib
import functools
import inspect
import itertools
import operator
import re
import unittest
from unittest import mock

import private_test_names  # noqa: F401
from absl.testing import parameterized

import tenfold as tf
from tenfold._compat.keras2.names import NAMES
from tenfold._src.checkpoint.object_graph import walk


def combine(**options):
    values = [each if isinstance(each := options[key], list) else [each] for key in sorted(options)]
    return [dict(zip(sorted(options), chosen, strict=True)) for chosen in itertools.product(*values)]


def times(*lists):
    return [{key: value for part in parts for key, value in part.items()} for parts in itertools.product(*lists)]


class NamedObject:
    def __init__(self, name, obj):
        self._name, self._obj = name, obj

    def __getattr__(self, name):
        return getattr(self._obj, name)

    def __call__(self, *args, **kwargs):
        return self._obj(*args, **kwargs)

    def __iter__(self):
        return iter(self._obj)

    def __repr__(self):
        return self._name


class Mode:
    def context_managers(self, kwargs):
        return [tf.Graph().as_default()] if kwargs.get("mode") == "graph" else []


def case_name(combination):
    """The name that TensorFlow gives the case, so that the two sides' results can be matched."""
    texts = [(key, re.sub(r"0x[0-9a-f]+", str(at), str(value))) for at, (key, value) in enumerate(combination.items())]
    return "_test" + "".join("_" + "".join(filter(str.isalnum, text)) for pair in texts for text in pair)


def generate(combinations, test_combinations=()):
    def for_each_combination(method):
        def test(self, **given):
            with contextlib.ExitStack() as scopes:
                for scope in [scope for each in test_combinations for scope in each.context_managers(dict(given))]:
                    scopes.enter_context(scope)
                taken = inspect.signature(method).parameters
                method(self, **{name: value for name, value in given.items() if name in taken})

        cases = [each | {"testcase_name": case_name(each)} for each in combinations]
        return parameterized.named_parameters(*cases)(test)

    def decorate(target):
        if not isinstance(target, type):
            return for_each_combination(target)
        members = dict(vars(target))
        members.pop("_test_params_reprs", None)
        for name, member in vars(target).items():
            if name.startswith("test") and inspect.isfunction(member):
                members[name] = for_each_combination(member)
        expanded = type(parameterized.TestCase)(target.__name__, (), members)
        for name in vars(target).keys() | vars(expanded).keys():
            if name in vars(expanded) and name.startswith("test"):
                setattr(target, name, vars(expanded)[name])
            elif name.startswith("test"):
                delattr(target, name)
        return target

    return decorate


def unchanged(*args, **kwargs):
    """A decorator, with or without arguments, that does nothing."""
    return args[0] if args and callable(args[0]) else lambda target: target


def skipped(*args, **kwargs):
    skip = unittest.skip("It needs a GPU, TensorFlow 1's defaults, or TensorFlow's own strategies.")
    return skip(args[0]) if args and callable(args[0]) else skip


def also_staged(test):
    @functools.wraps(test)
    def twice(*args, **kwargs):
        test(*args, **kwargs)
        tf.function(lambda: test(*args, **kwargs))()

    return twice


def list_objects(root):
    return [value for value, _, _ in walk(root)]


class Later(dict):
    """Public names under private paths, which are fetched only if a test imports them."""

    def __getitem__(self, name):
        value = super().__getitem__(name)
        return operator.attrgetter(value)(tf) if isinstance(value, str) else value


PUBLIC = {
    "checkpoint.checkpoint": Later(Checkpoint="train.Checkpoint", list_objects=list_objects),
    "autograph.impl.api": Later(),
    "framework.extension_type": Later(ExtensionType="experimental.ExtensionType"),
    "ops.stateless_random_ops": Later(),
    "training.adam": Later(AdamOptimizer="compat.v1.train.AdamOptimizer"),
    "training.experimental.loss_scale_optimizer": Later(MixedPrecisionLossScaleOptimizer=mock.Mock),
    "training.rmsprop": Later(RMSPropOptimizer="compat.v1.train.RMSPropOptimizer"),
}
NAMES.update({f"tf.python.{module}": names for module, names in PUBLIC.items()})

ADDED = {
    "tf.__internal__.test.combinations": {
        "NamedObject": NamedObject,
        "OptionalParameter": str,
        "TestCombination": object,
        "combine": combine,
        "generate": functools.partial(generate, test_combinations=(Mode(),)),
        "times": times,
    },
    "tf.__internal__.distribute": {"combinations": mock.MagicMock(generate=skipped)},
    "tf.python.framework.type_spec_registry": {"register": unchanged},
    "tf.compat": {"forward_compatibility_horizon": lambda *date: contextlib.nullcontext()},
    "tf.core.protobuf.rewriter_config_pb2": {"RewriterConfig": mock.MagicMock(OFF=2)},
    "tf.python.framework.test_util": {
        **dict.fromkeys(("IsBuiltWithNvcc", "is_mlir_bridge_enabled", "is_xla_enabled"), lambda: False),
        **dict.fromkeys(("assert_no_new_pyobjects_executing_eagerly", "disable_xla"), unchanged),
        "enable_output_all_intermediates": unchanged,
        "random_seed": tf.random,
        **dict.fromkeys(("run_gpu_only", "run_v1_only"), skipped),
        "also_run_as_tf_function": also_staged,
        "for_all_test_methods": lambda decorator, *args: unchanged,
    },
}
for namespace, names in ADDED.items():
    NAMES.setdefault(namespace, {}).update(names)
