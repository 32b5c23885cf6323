"""`tf.test`. Which assertions pass and which fail is as on TensorFlow 2.22."""

import collections
import os
import sys
import unittest

import numpy as np
import pytest
from processes import tenfold_run

import tenfold as tf

Pair = collections.namedtuple("Pair", "left right")
NAN = float("nan")
ragged, constant = tf.ragged.constant, tf.constant

# An assertion, arguments with which it passes, and arguments with which it fails.
VERDICTS = [
    ("AllEqual", (constant([1, 2]), [1, 2]), (constant([1, 2]), [1, 3])),
    ("AllEqual", (tf.Variable([[1.0]]), np.ones((1, 1))), (constant([1, 1]), 1)),
    ("AllEqual", ([NAN], constant([NAN])), ([NAN], [0.0])),
    ("AllEqual", (constant(["a"]), [b"a"]), (constant(["a"]), [b"b"])),
    ("AllEqual", (constant("é"), "é"), (constant("a"), "b")),
    ("AllEqual", (tf.zeros([2, 3]).shape, [2, 3]), (tf.zeros([0, 3]), tf.zeros([0, 2]))),
    ("AllEqual", ([constant(1), constant(2)], constant([1, 2])), ([constant(1)], constant([1, 1]))),
    ("AllEqual", (ragged([[1], [2, 3]]), [[1], [2, 3]]), (ragged([[1], [2, 3]]), [[1, 2], [3]])),
    ("NotAllEqual", ([1, 2], [1, 3]), ([1, 2], constant([1, 2]))),
    ("AllClose", (constant(1.0), 1 + 1e-6), (constant(1.0), 1 + 1e-5)),
    ("AllClose", (1.0, 2.0, 0.5, 0), (2.0, 1.0, 0.5, 0)),
    ("AllClose", (tf.ones([1], tf.bfloat16), [1.0]), (tf.ones([1]), 1.0)),
    ("AllClose", ({"a": [constant(1.0)]}, {"a": [1.0]}), ({"a": 1.0}, {"b": 1.0})),
    ("AllClose", (Pair(1.0, [2.0]), {"left": 1, "right": [2]}), (Pair(1.0, [2.0]), Pair(1.0, [3.0]))),
    ("AllClose", ([tf.ones(1), tf.ones(2)], [[1], [1, 1]]), ([tf.ones(1), tf.ones(2)], [[1], [1, 2]])),
    ("AllClose", (ragged([[1.0], []]), [[1 + 1e-7], []]), (ragged([[1.0], []]), [[], [1.0]])),
    ("AllClose", (constant(1j), 1j), (constant(1j), -1j)),
    ("NotAllClose", (1.0, 1.1), (1.0, 1 + 1e-7)),
    ("AllCloseAccordingToType", (constant(1, tf.half), 1.001), (constant(1.0), 1.001)),
    ("Near", (constant(1.0), 1.5, 0.5), (1.0, 1.6, 0.5)),
    ("ArrayNear", ([1, 2], [1.1, 2], 0.2), ([1, 2], [1], 9)),
    ("NDArrayNear", (np.zeros(2), np.ones(2), 1.5), (np.zeros(2), np.ones(2), 1.4)),
    ("AllGreater", (constant([1, 2]), 0), (constant([1, 2]), 1)),
    ("AllGreaterEqual", (constant([1, 2]), 1), ([1.0, NAN], 1)),
    ("AllLess", (constant([1, 2]), 3), (constant([1, 2]), 2)),
    ("AllLessEqual", (constant([1, 2]), 2), (constant([1, 2]), 1)),
    ("AllInRange", (constant([1, 2]), 1, 2), (constant([1, 2]), 1, 2, False, True)),
    ("AllInSet", (constant([1, 1]), [1, 2]), (constant([1, 3]), [1, 2])),
    ("DTypeEqual", (constant(1), np.int32), (constant(1), np.int64)),
    ("ShapeEqual", (np.ones(2), tf.zeros(2)), (np.ones(2), tf.zeros(3))),
    ("DictEqual", ({"a": np.ones(2)}, {"a": tf.ones(2)}), ({"a": np.ones(2)}, {"a": tf.zeros(2)})),
]


@pytest.mark.parametrize(("name", "passing", "failing"), VERDICTS, ids=[row[0] for row in VERDICTS])
def test_an_assertion_passes_and_fails(name, passing, failing):
    check = getattr(tf.test.TestCase(), f"assert{name}")
    check(*passing)
    with pytest.raises(AssertionError):
        check(*failing)


def test_a_failure_says_where_the_values_differ():
    with pytest.raises(AssertionError, match=r"(?s)At \['w'\], 1 of 4 .* at \[1, 0\]: 3.0 and 9.0.*layer 2"):
        tf.test.TestCase().assertAllClose({"w": constant([[1.0, 2], [3, 4]])}, {"w": [[1.0, 2], [9, 4]]}, msg="layer 2")


def test_evaluate_gives_plain_values_in_the_same_structure():
    sparse = tf.sparse.from_dense([0, 5])
    found = tf.test.TestCase().evaluate({"v": tf.Variable([1]), "rest": (None, sparse, ragged([[1], []]))})
    nothing, sparse, rows = found["rest"]
    assert (type(found["v"]), nothing, sparse.indices.tolist(), rows.to_list()) == (np.ndarray, None, [[1]], [[1], []])


def outcome(body):
    result = unittest.TestResult()
    type("Case", (tf.test.TestCase,), {"runTest": body})().run(result)
    assert not result.errors, result.errors
    return "failed" if result.failures else "skipped" if result.skipped else "passed"


def test_each_test_has_the_same_seeds_and_a_folder_of_its_own():
    seen = []

    def body(case):
        assert os.listdir(case.get_temp_dir()) == []
        seen.append((float(tf.random.normal([])), np.random.rand(), case.get_temp_dir()))

    assert [outcome(body), outcome(body)] == ["passed"] * 2
    assert seen[0][:2] == seen[1][:2]
    assert seen[0][1] == np.random.RandomState(87654321).rand()
    assert not os.path.exists(seen[0][2])


def test_errors_are_matched_by_class_and_text():
    def expecting(pattern):
        def body(case):
            with case.assertRaisesIncompatibleShapesError():
                tf.ones(2) + tf.ones(3)
            with case.assertRaisesOpError(pattern):
                tf.debugging.assert_positive(-1, message="too low")

        return body

    assert [outcome(expecting(each)) for each in ("too low", "too high", lambda e: False)] == ["passed"] + [
        "failed"
    ] * 2


def test_a_checked_thread_fails_its_test_if_it_raises_or_is_left_alone():
    def joining(target):
        def body(case):
            thread = case.checkedThread(target, args=["1"])
            thread.start()
            thread.join()

        return body

    assert [outcome(joining(int)), outcome(joining(abs))] == ["passed", "failed"]
    assert outcome(lambda case: case.checkedThread(print) and None) == "failed"
    assert outcome(tf.test.disable_with_predicate(lambda: True, "not here")(joining(abs))) == "skipped"


def test_what_is_printed_can_be_captured():
    def body(case):
        with case.cached_session() as session, case.captureWritesToStream(sys.stderr) as printed:
            tf.print(session.run(constant(7)).item(), output_stream=sys.stderr)
        case.assertEqual(printed.contents(), "7\n")

    assert outcome(body) == "passed"


def test_compute_gradient_gives_a_row_for_each_result():
    matrix, vector = np.arange(6.0).reshape(2, 3), np.ones(3)
    by_tape, by_differences = tf.test.compute_gradient(lambda v, unused: tf.linalg.matvec(matrix, v), [vector, 1.0])
    for for_vector, for_unused in (by_tape, by_differences):
        np.testing.assert_allclose(for_vector, matrix)
        np.testing.assert_array_equal(for_unused, np.zeros((2, 1), "float32"), strict=True)


def test_compute_gradient_counts_a_complex_number_as_two():
    for (jacobian,) in tf.test.compute_gradient(lambda z: z * (2 + 3j), [constant(1 + 1j)]):
        np.testing.assert_allclose(jacobian, [[2, -3], [3, 2]])


def test_compute_gradient_shows_a_wrong_rule():
    square = tf.custom_gradient(lambda x: (x * x, lambda upstream: upstream * x))
    (by_tape,), (by_differences,) = tf.test.compute_gradient(lambda x: tf.gather(square(x), [1]), [[1.0, 3.0]])
    assert (by_tape.tolist(), by_differences.tolist()) == ([[0, 3]], [[0, 6]])


def test_main_runs_the_tests_of_a_script_and_reports_by_its_status(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import tensorflow as tf\n"
        "from absl.testing import parameterized\n"
        "class Mine(parameterized.TestCase, tf.test.TestCase):\n"
        "    @parameterized.parameters(1, 2)\n"
        "    def test_one(self, n):\n"
        "        self.assertAllEqual(tf.ones([]), n)\n"
        "tf.test.main()\n"
    )
    process = tenfold_run("mine.py", cwd=tmp_path)
    assert process.returncode == 1
    assert "Ran 2 tests" in process.stderr and "failures=1" in process.stderr


def test_a_benchmark_runs_an_op_as_often_as_asked_and_logs_its_report(caplog):
    with tf.Graph().as_default(), tf.compat.v1.Session(config=tf.test.benchmark_config()) as session:
        count = tf.Variable(0)
        session.run(count.initializer)
        with caplog.at_level("INFO", "absl"):
            report = tf.test.Benchmark().run_op_benchmark(session, count.assign_add(1), min_iters=3, name="adding")
        assert (session.run(count), report["iters"]) == (5, 3)
    assert "Benchmark [adding] iters: 3" in caplog.text


def test_libraries_get_arrays_for_tensors_and_for_uneven_lists():
    as_array = tf.test.TestCase()._GetNdArray
    assert as_array(tf.constant([1, 2])).tolist() == [1, 2]
    assert as_array([[1], [2, 3]]).tolist() == [[1], [2, 3]]
