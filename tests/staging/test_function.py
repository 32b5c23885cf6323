"""Signatures, concrete functions, the fallback, errors and explanations."""

import collections
import copy
import random
import traceback

import numpy as np
import pytest
from processes import python

import tenfold as tf

VECTOR = tf.TensorSpec([None])
Pair = collections.namedtuple("Pair", "left right")


def test_nested_arguments_and_results_keep_their_structure():
    function = tf.function(
        lambda pair, *rest, scale=2: {"sum": (pair.left + pair.right["a"]) * scale, "rest": [rest, None]}
    )
    found = function(Pair(tf.constant(1), {"a": np.int32(2)}), 5)
    assert tf.nest.map_structure(lambda x: x if x is None else x.numpy(), found) == {"sum": 6, "rest": [(5,), None]}


def test_an_input_signature_converts_checks_and_traces_once():
    function = tf.function(lambda x, pair: tf.reduce_sum(x) + pair[0] * pair[1], [VECTOR, [tf.TensorSpec([])] * 2])
    assert [function(x, [2, 3]).numpy() for x in ([1, 2], np.ones(4), tf.zeros([0]))] == [9, 10, 6]
    assert function(pair=(1.0, 1.0), x=[1.0]).numpy() == 2
    assert function.experimental_get_tracing_count() == 1
    for wrong in ([[1.0]], tf.constant([1]), "text"):
        with pytest.raises(TypeError, match="`x` must be"):
            function(wrong, [2, 3])


def test_reduce_retracing_relaxes_sizes_unless_the_code_needs_them():
    relaxed, exact = (tf.function(f, reduce_retracing=True) for f in (tf.reduce_sum, lambda x: x[x.shape[0] // 2]))
    for size in range(1, 8):
        assert (relaxed(tf.ones([size])).numpy(), exact(tf.range(size)).numpy()) == (size, size // 2)
    assert relaxed.experimental_get_tracing_count() == 2


def test_a_concrete_function_describes_itself_and_checks_its_arguments():
    weight = tf.Variable(2.0, name="weight")
    concrete = tf.function(lambda x, power: {"y": weight * x**power}).get_concrete_function(
        tf.TensorSpec([None], name="data"), 2
    )
    assert concrete.structured_input_signature == ((tf.TensorSpec([None], name="data"), 2), {})
    assert concrete.structured_outputs["y"].shape.as_list() == [None]
    assert concrete.variables[0] is weight
    assert concrete(data=tf.constant([3.0]))["y"].numpy() == concrete([3.0], 2)["y"].numpy() == [18]
    for wrong in [(tf.constant(3.0),), ([3.0], 3), ()]:
        with pytest.raises(TypeError):
            concrete(*wrong)


def test_a_concrete_function_builds_without_running():
    class Layer(tf.Module):
        weight, calls = None, tf.Variable(0)

        @tf.function(input_signature=[VECTOR])
        def __call__(self, x):
            self.calls.assign_add(1)
            if self.weight is None:
                self.weight = tf.Variable(tf.random.uniform([], 1, 2))
            return x * self.weight

    layer = Layer()
    concrete = layer.__call__.get_concrete_function()
    assert layer.calls.numpy() == 0
    assert (
        concrete([1.0]).numpy() == layer([1.0]).numpy() == copy.deepcopy(layer)([1.0]).numpy() == layer.weight.numpy()
    )


def test_functions_can_be_run_eagerly():
    function = tf.function(lambda: tf.executing_eagerly())
    tf.config.run_functions_eagerly(True)
    try:
        assert function() is True
    finally:
        tf.config.run_functions_eagerly(False)
    assert not function()


def hidden_by_a_handler(x):
    try:
        return np.mean(x.numpy())
    except Exception:
        return -1.0


def recursive(x):
    return recursive(x - 1) if x[0] > 0 else x[1] + 1


@pytest.mark.parametrize(
    "needs_eager",
    [
        hidden_by_a_handler,
        recursive,
        lambda x: random.Random().choice([2.0]),
        lambda x: np.sum(x) / 2,
    ],
)
def test_the_fallback_warns_once_and_does_nothing_twice(needs_eager, capsys):
    count, log = tf.Variable(0), []

    def function(x):
        count.assign_add(1)
        log.append("called")
        print("printed")
        return needs_eager(x)

    staged, x = tf.function(function, strict=False), tf.constant([1.0, 3.0])
    with pytest.warns(tf.StagingWarning, match=r"test_function.py, line \d+") as caught:
        results = [staged(x).numpy(), staged(x).numpy()]
    assert results == [float(needs_eager(x))] * 2
    assert (len(caught), count.numpy(), log, capsys.readouterr().out) == (1, 2, ["called"] * 2, "printed\n" * 2)
    with pytest.raises(tf.StagingError):
        tf.function(function, strict=True)(x)
    assert (count.numpy(), len(log)) == (2, 2)


def test_a_traceback_shows_only_the_users_lines():
    def inner(x):
        for _ in range(2):
            if x.dtype == tf.float32:
                return x + tf.constant(1)

    with pytest.raises(TypeError) as caught:
        tf.function(lambda x: inner(x))(tf.constant(1.0))
    assert isinstance(caught.value, tf.errors.InvalidArgumentError)
    frames = [frame for frame in traceback.extract_tb(caught.tb) if frame.name != "__call__"]
    assert [frame.name for frame in frames][1:] == ["<lambda>", "inner"]
    assert frames[-1].line == "return x + tf.constant(1)"


def test_explain_gives_causes_tiers_and_host_ops():
    settings = {"<b>": 1.0}

    @tf.function(jit_compile=True)
    def step(x):
        tf.print(x, output_stream="file:///dev/null")
        return x * settings["<b>"]

    step(tf.ones([2]))
    settings["<b>"] = 2.0
    step(tf.ones([2]))
    text = str(tf.explain(step))
    for part in (
        "2 traces",
        "x: float32[2]",
        "`settings['<b>']` changed",
        "Compiled by XLA",
        "Print has no compiled form",
    ):
        assert part in text
    assert "<b>" not in tf.explain(step)._repr_html_()


def test_run_explains_every_function_at_exit():
    program = """
import tensorflow as tf
def main():
    @tf.function(strict=True)
    def f(x):
        return x if x > 0 else -x
    f(tf.constant(1))
main()
"""
    done = python("-m", "tenfold", "run", "--explain", "-c", program)
    assert "f: 1 trace" in done.stderr


@pytest.mark.parametrize(
    ("use", "error"),
    [
        (
            tf.autograph.experimental.do_not_convert(lambda x: 1 if x[0] else 0),
            tf.errors.OperatorNotAllowedInGraphError,
        ),
        (lambda x: x.numpy(), AttributeError),
        (np.asarray, NotImplementedError),
    ],
)
def test_a_concrete_function_that_needs_a_value_raises_as_in_tensorflow(use, error):
    with pytest.raises(error):
        tf.function(use).get_concrete_function(VECTOR)


@pytest.mark.parametrize("mistake", [lambda x: x + tf.ones([2]), lambda x: x[5]])
def test_a_shape_error_found_while_tracing_has_the_eager_and_the_staged_class(mistake):
    with pytest.raises(ValueError) as caught:
        tf.function(mistake)(tf.ones([3]))
    assert isinstance(caught.value, tf.errors.InvalidArgumentError)


def test_each_python_value_has_its_own_trace_and_a_stray_from_no_call_names_its_line():
    kept = []
    keep = eval("lambda x: kept.append(x)", {"kept": kept})
    function = tf.function(lambda x, n: keep(x * n))
    for n in (1, 2, 3):
        function.get_concrete_function(VECTOR, n)
    assert function.experimental_get_tracing_count() == 3
    with pytest.raises(TypeError, match=r"keep\(x \* n\)"):
        kept[0] + 1


@pytest.mark.parametrize(("device", "expected"), [("CPU", 20), ("GPU", 2)])
def test_an_interfaces_function_for_cpus_replaces_its_general_one(device, expected):
    name = {"api_implements": f"scaling_{device}"}
    general = tf.function(lambda x: x * 2, experimental_attributes=name)
    special = tf.function(lambda x: x * 20, experimental_attributes=name | {"api_preferred_device": device})
    assert [int(each(tf.constant(1))) for each in (general, tf.function(lambda x: general(x)), special)] == [
        expected,
        expected,
        20,
    ]
