"""Python that works eagerly gives the same when staged."""

import contextlib
import dataclasses
import difflib
import fractions
import functools
import heapq
import importlib.util
import itertools
import linecache
import pathlib
import runpy
import shlex
import sys
import textwrap

import numpy as np
import pytest
from properties.programs import define

import tenfold as tf


def early_exits(x):
    total = 0
    for i in tf.range(10):
        if i % 2 == 0:
            continue
        if tf.cast(i, tf.float32) > x * 4:
            break
        total += i
    else:
        return -1
    return total


def endless_loop(x):
    steps = 0
    while True:
        x, steps = x * 2 + 1.5, steps + 1
        if x > 1000:
            return steps


def counter_divides(x):
    count, total = 0, 0.0
    while total < 5:
        total += abs(x) + 1
        count += 1
    return total / count, count / 2


def best_so_far(x):
    best = None
    for value in tf.stack([x, x * x, -x]):
        if best is None or value > best:
            best = value
    return best


def short_circuits(x):
    table = tf.constant([1.0, 2.0])
    index = tf.cast(x, tf.int32)
    return (0 <= index < 2 and table[index] > 1) or not x > 0, x and 7.0


def walrus_and_annotations(x):
    y: float = x + 1
    z: int
    if (z := y * 2) > 4:
        y = z
    return y, [w for v in range(3) if (w := v * 2) > 0], w


def nonlocal_in_branch(x):
    seen = x

    def bump():
        nonlocal seen
        seen = seen + 10

    if x > 0:
        bump()
    return seen


def generators(x):
    def multiples():
        for k in range(3):
            yield x * k if x > 0 else -x

    return sum(multiples()), any(v > 3 for v in multiples()), all(v >= 0 for v in multiples())


def try_and_with(x):
    notes = []
    with contextlib.ExitStack() as stack:
        stack.callback(notes.append, 1)
        try:
            if x > 1:
                return x * 2
            {}["missing"] if not notes and x.shape.rank else None
        finally:
            notes.append(2)
    return x - len(notes)


class Base:
    def scaled(self, x):
        return x * 2 if x > 0 else x


class Derived(Base):
    __offset = 3.0

    @property
    def offset(self):
        return self.__offset

    def scaled(self, x):
        if x > 1:
            return super().scaled(x) + self.__offset
        return super().scaled(x) - self.offset

    def __call__(self, x):
        return self.scaled(x)


def objects_and_partials(x):
    return functools.partial(Derived(), x)()


double, negate = (lambda x: x * 2 if x > 0 else x), (lambda x: -x if x > 1 else x)


def two_lambdas(x):
    return double(x), negate(x), list(map(double, [x, -x]))


def matching(x):
    match tf.cast(x, tf.int32):
        case 0 | 1:
            kind = x
        case 2 if x > 2.5:
            kind = x * 10
        case _:
            kind = -x
    return kind


def builtins_on_tensors(x):
    values = tf.stack([x, 2 * x, x - 3])
    total = 0.0
    for i, value in enumerate(reversed(values)):
        total += value * i
    for k in range(int(abs(x)) + 1):
        total += k
    return total, min(values), max(x, 1.0), sum(values), float(x) + 1, len(values)


def chosen_functions(x):
    function, label = (tf.sin, "sine") if x > 0 else (tf.exp, "exp")
    return function(x) + (1.0 if label == "sine" else 2.0) + [1.0, 2.0, 3.0][tf.cast(abs(x), tf.int32)]


def state_in_items(x):
    state = {"total": x, "history": [x, x]}
    for _ in tf.range(3):
        state["total"] += 1
        if x > 0:
            state["history"][0] = state["total"]
    return state["total"], state["history"]


def appended_under_conditions(x):
    kept = [x]
    for i in tf.range(5):
        if tf.cast(i, tf.float32) > x:
            kept.append(x * tf.cast(i, tf.float32))
    return tf.stack(kept), len(kept), kept[-1], tf.add_n(kept)


def appended_pieces(x):
    pieces = []
    for i in tf.range(1, 4):
        pieces.append(tf.fill([i], x))
    return tf.concat(pieces, 0)


def list_read_in_loop(x):
    values = [x]
    for _ in tf.range(3):
        values.append(values[-1] + len(values))
    return values


def python_loop_with_tensor_break(x):
    for i in itertools.count():
        if x * i * i > 200 or i > 50:
            break
    for scale in [1.0, 2.0, 3.0]:
        if x * scale > 2:
            break
    return i, scale


def dropped_write(x):
    slots = tf.TensorArray(tf.float32, 3)
    for i in tf.range(3):
        slots.write(i, x + tf.cast(i, tf.float32))
    return slots.stack()


@dataclasses.dataclass
class Point:
    x: object
    y: object


def mutable_record(x):
    point = Point(x, 0.0)
    while point.x < 5:
        point.x += 2
        point.y += point.x
    return point.x, point.y


def untaken_branch_may_be_wrong(x):
    if x > 100:
        return tf.ones([2]) + tf.ones([3])
    assert x < 50, f"{x} is too large"
    return x


PROGRAMS = [
    early_exits,
    endless_loop,
    counter_divides,
    best_so_far,
    short_circuits,
    walrus_and_annotations,
    nonlocal_in_branch,
    generators,
    try_and_with,
    objects_and_partials,
    two_lambdas,
    matching,
    builtins_on_tensors,
    chosen_functions,
    state_in_items,
    appended_under_conditions,
    appended_pieces,
    list_read_in_loop,
    python_loop_with_tensor_break,
    dropped_write,
    mutable_record,
    untaken_branch_may_be_wrong,
]


@pytest.mark.parametrize("jit_compile", [False, True])
@pytest.mark.parametrize("program", PROGRAMS)
def test_one_trace_gives_the_eager_results(program, jit_compile):
    staged = tf.function(program, strict=True, jit_compile=jit_compile)
    for x in map(tf.constant, [-1.0, 0.0, 0.5, 1.5, 2.75]):
        for got, want in zip(tf.nest.flatten(staged(x)), tf.nest.flatten(program(x)), strict=True):
            np.testing.assert_allclose(np.asarray(got, float), np.asarray(want, float), rtol=1e-6)
    assert staged.experimental_get_tracing_count() == 1


def test_prints_show_run_time_values_and_plain_ones_appear_once(capsys):
    @tf.function(strict=True)
    def report(x):
        print("tracing")
        print(f"x is {x:.1f},", "%d" % x, "{}".format(x + 1))  # noqa: UP031, UP032
        if x > 1:
            print("large")
        return f"<{x}>"

    assert [report(tf.constant(x)) for x in (1.0, 2.0)] == ["<1.0>", "<2.0>"]
    assert capsys.readouterr().out.splitlines() == ["tracing", "x is 1.0, 1 2.0", "x is 2.0, 2 3.0", "large"]


@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_raise_under_a_tensor_condition_fires_only_when_it_is_met(jit_compile):
    count = tf.Variable(0)

    @tf.function(strict=True, jit_compile=jit_compile)
    def checked(x):
        count.assign_add(1)
        if x < 0:
            raise KeyError("negative")
        assert x < 10, f"{x} is too large"
        count.assign_add(10)

    checked(tf.constant(1))
    with pytest.raises(KeyError, match="negative"):
        checked(tf.constant(-1))
    with pytest.raises(AssertionError, match="12 is too large"):
        checked(tf.constant(12))
    assert count.numpy() == 13


def test_a_name_that_no_branch_assigned_is_an_error_only_where_it_is_used():
    @tf.function(strict=True)
    def partial(x):
        if x > 0:
            y = x
        return y + 1

    assert partial(tf.constant(1)).numpy() == 2
    with pytest.raises(UnboundLocalError):
        partial(tf.constant(-1))


def test_loop_options_limit_the_turns_and_do_not_convert_leaves_control_flow():
    @tf.function(strict=True)
    def limited(x):
        while x > 0:
            tf.autograph.experimental.set_loop_options(maximum_iterations=3)
            x += 1
        return x

    assert limited(tf.constant(1)).numpy() == 4
    plain = tf.autograph.experimental.do_not_convert(lambda x: double(x))
    assert tf.function(plain, strict=True)(tf.constant(2.0)).numpy() == 4
    with pytest.raises(tf.StagingError):
        tf.function(tf.autograph.experimental.do_not_convert(double), strict=True)(tf.constant(2.0))
    assert "def early_exits" in tf.autograph.to_code(early_exits)


def test_a_file_edited_after_import_is_not_trusted():
    namespace = define("def f(x):\n    return x + 1\n")
    name = namespace["f"].__code__.co_filename
    linecache.cache[name] = 1, None, ["def f(x):\n", "    return x + 2\n"], name
    assert tf.function(namespace["f"])(tf.constant(1)).numpy() == 2


TEXT = 'The quick brown fox, it\'s said, jumps over "the lazy" dog -- and well-known hyphen-ated words.\n' * 3
USES = {
    textwrap: lambda m: (m.wrap(TEXT, 23), m.shorten(TEXT, 30), m.indent(m.dedent("  a\n   b"), "> ")),
    difflib: lambda m: (
        list(m.ndiff(TEXT.split(), TEXT.title().split()[2:])),
        m.get_close_matches("appel", ["ape", "apple"]),
    ),
    fractions: lambda m: [
        str(x) for x in (m.Fraction("3/7") ** 2 - m.Fraction(0.25), m.Fraction(355, 113).limit_denominator(9))
    ],
    shlex: lambda m: (m.split("a 'b c' d\\ e # f", comments=True), m.join(["x y", "it's"])),
    heapq: lambda m: (list(m.merge([1, 4, 9], [2, 3], key=abs)), m.nsmallest(3, [5, 1, 8, 3, 2, 9], key=lambda v: -v)),
    dataclasses: lambda m: m.asdict(m.make_dataclass("P", ["x", ("y", list)])(1, [2, {"z": 3}])),
}


@pytest.mark.parametrize("module", USES, ids=lambda module: module.__name__)
def test_converted_standard_library_gives_the_same_results(module, tmp_path):
    # A copy counts as the user's own code, so all of it is converted.
    path = tmp_path / "copy.py"
    path.write_text(pathlib.Path(module.__file__).read_text())
    spec = importlib.util.spec_from_file_location("copy_of_module", path)
    copy, found = importlib.util.module_from_spec(spec), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, spec.name, copy)
        spec.loader.exec_module(copy)
        tf.function(lambda: found.append(USES[module](copy)), strict=True)()
    assert found == [USES[module](module)]


def test_a_file_edited_after_a_function_is_staged_does_not_matter(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("import tenfold as tf\n@tf.function(strict=True)\ndef f(x):\n    return x if x > 0 else -x\n")
    function = runpy.run_path(str(path))["f"]
    path.write_text("")
    assert function(tf.constant(-2)).numpy() == 2


def test_locals_holds_only_the_users_names_and_leaves_the_trace_reusable():
    def arguments(row, scale=2):
        return dict(locals())

    def scaled(row):
        given = arguments([row])
        assert list(given) == ["row", "scale"]
        return given["row"][0] * given["scale"]

    staged = tf.function(lambda x: tf.map_fn(scaled, x), strict=True)
    for _ in range(2):
        assert staged(tf.constant([1, 2])).numpy().tolist() == [2, 4]
    assert staged.experimental_get_tracing_count() == 1


def test_a_loop_limit_may_be_computed_in_the_body_from_what_no_turn_changes():
    @tf.function(strict=True, input_signature=[tf.TensorSpec([None])])
    def count(x):
        total = tf.constant(0)
        while total >= 0:
            tf.autograph.experimental.set_loop_options(maximum_iterations=tf.shape(x)[0] - 1)
            total += 1
        return total

    @tf.function(strict=True)
    def moving(x):
        while x > 0:
            tf.autograph.experimental.set_loop_options(maximum_iterations=x + 1)
            x -= 1

    assert [int(count(tf.zeros(size))) for size in (3, 6)] == [2, 5]
    with pytest.raises(ValueError, match="before the loop starts"):
        moving(tf.constant(3))
