import io
import sys
import time

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.ops.control.replay import replay, trace

c = tf.constant


@pytest.mark.parametrize(
    ("inputs", "options", "text"),
    [
        ([c([1.5, 1e-7, 1e10, 1 / 3, 123456789.0, -0.0])], {}, "[1.5 1e-07 1e+10 0.333333343 123456792 -0]"),
        ([c([1 / 3, 0.1], tf.float64), c(0.1, tf.float16)], {}, "[0.33333333333333331 0.1] 0.0999755859"),
        ([c([True, False]), c(np.nan), c(200, tf.uint8)], {}, "[1 0] nan 200"),
        ([c("a\tb")], {}, "a\tb"),
        ([c("a"), c(['é\n"\0'])], {}, '"a" ["é\\n\\"\\000"]'),
        ([tf.range(7)], {}, "[0 1 2 ... 4 5 6]"),
        ([tf.range(7)], {"summarize": -1}, "[0 1 2 3 4 5 6]"),
        ([c(np.arange(9).reshape(3, 3))], {"summarize": 1}, "[[0 ... 2]\n ...\n [6 ... 8]]"),
        ([c(np.arange(4).reshape(2, 2, 1))], {}, "[[[0]\n  [1]]\n\n [[2]\n  [3]]]"),
        (["{}", 2.5, None, np.arange(2)], {"sep": "|"}, "{}|2.5|None|array([0, 1])"),
        ([{"b": c([1, 2]), "a": ("s", tf.Variable(1.0))}], {}, "{'a': ('s', 1), 'b': [1 2]}"),
        ([], {}, ""),
    ],
)
def test_the_text_is_tensorflows(inputs, options, text, capsys):
    tf.print(*inputs, **options)
    assert capsys.readouterr() == ("", text + "\n")


def test_a_graph_prints_on_each_run_and_not_while_it_is_traced(capsys):
    v = tf.Variable(0)
    graph = trace("f", lambda: tf.print("at", v.assign_add(1), output_stream=sys.stdout, end=";") or [], [])
    for _ in range(2):
        replay(graph, graph.captured)
    assert capsys.readouterr().out == "at 1;at 2;"


def test_a_file_is_appended_to(tmp_path):
    for number in (1, 2):
        tf.print(c(number), output_stream=f"file://{tmp_path}/log")
    assert (tmp_path / "log").read_text() == "1\n2\n"
    with pytest.raises(tf.errors.NotFoundError):
        tf.print(1, output_stream=f"file://{tmp_path}/missing/log")


@pytest.mark.parametrize("options", [{"output_stream": io.StringIO()}, {"flush": True}])
def test_unsupported_options_are_refused(options):
    with pytest.raises(ValueError, match="output_stream"):
        tf.print(1, **options)


def test_a_timestamp_is_taken_when_the_graph_runs(monkeypatch):
    graph = trace("f", lambda: [tf.timestamp()], [])
    monkeypatch.setattr(time, "time", lambda: 12.5)
    assert repr(replay(graph, [])[0]) == "<tf.Tensor: shape=(), dtype=float64, numpy=12.5>"
