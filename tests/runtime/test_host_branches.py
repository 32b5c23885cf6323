"""A loop that needs the host only on some turns runs compiled between them, and has the effects of eager code."""

import sys

import pytest

import tenfold as tf
from tenfold._src.runtime import interpreter


@pytest.fixture
def interpreted_runs(monkeypatch):
    runs, run = [], interpreter.Interpreter.__call__
    monkeypatch.setattr(interpreter.Interpreter, "__call__", lambda *both: runs.append(1) or run(*both))
    return runs


def say(*values, **options):
    tf.print(*values, output_stream=sys.stdout, **options)


@pytest.mark.parametrize("reverse", [False, True])
def test_occasional_prints_come_in_order_and_leave_the_other_turns_compiled(reverse, capsys, interpreted_runs):
    total = tf.Variable(0)

    def turn(count, i):
        tf.cond(i % 9000 == 0, lambda: say(i, count), lambda: say("", end=""))
        total.assign_add(1)
        if count == 9000:
            print("total", int(total))
        return count + 1

    counts = tf.function(lambda: tf.scan(turn, tf.range(20_000), 0, reverse=reverse))()
    assert counts.numpy().tolist()[:: -1 if reverse else 1] == list(range(1, 20_001))
    forward = ["0 0", "9000 9000", "total 9001", "18000 18000"]
    backward = ["18000 1999", "total 9001", "9000 10999", "0 19999"]
    assert capsys.readouterr().out.splitlines() == (backward if reverse else forward)
    assert len(interpreted_runs) < 100


def test_a_print_sees_a_variable_before_the_write_that_follows_it(capsys):
    total = tf.Variable(0)

    @tf.function
    def count():
        for i in tf.range(5000):
            if i == 4000:
                say(total.assign_add(10))
            total.assign_add(1)

    count()
    assert (capsys.readouterr().out, total.numpy()) == ("4010\n", 5010)


def test_a_print_is_made_before_the_error_that_follows_it(capsys):
    @tf.function
    def read(x):
        for i in tf.range(5000):
            if i == 4000:
                say("reading", i)
            tf.gather(x, i)

    with pytest.raises(tf.errors.InvalidArgumentError):
        read(tf.ones(4000))
    assert capsys.readouterr().out == "reading 4000\n"


def test_a_loop_that_prints_now_and_then_and_grows_a_buffer_pauses_for_both(capsys, interpreted_runs):
    @tf.function
    def squares(limit):
        found, n = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=[]), 0
        while n * n < limit:
            found = found.write(n, n * n)
            n += 1
            if n % 9000 == 0:
                say(n)
        return found.stack()

    assert squares(tf.constant(20_000**2)).numpy().tolist() == [n * n for n in range(20_000)]
    assert capsys.readouterr().out.split() == ["9000", "18000"] and len(interpreted_runs) < 10_000
