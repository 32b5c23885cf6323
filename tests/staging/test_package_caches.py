"""A library's caches cost no trace and keep no tensor, and what it calls back is staged as any code of the user's."""

import gc
import inspect
import types

import numpy as np
import pytest

import tenfold as tf

SOURCE = """
    import weakref

    import tenfold as tf


    class Key(weakref.ref):
        def __init__(self, tensor, callback=None):
            super().__init__(tensor, callback)
            self.number = id(tensor)

        def __hash__(self):
            return self.number

        def __eq__(self, other):
            return self() is other()


    class Results:
        def __init__(self):
            self.entries = {}

        def __get__(self, owner, kind):
            return self

        def drop(self, key):
            del self.entries[key]


    class Transform:
        results = Results()

        def __init__(self, function):
            self.function, self._by_graph, self._first, self._uses = function, {}, None, None

        def __call__(self, x):
            known = self.results.entries.get(Key(x))
            if known is not None and known() is not None:
                return known()
            y = self.function(x)
            self.results.entries[Key(x) if known else Key(x, self.results.drop)] = weakref.ref(y)
            return y

        def at_one(self):
            graph = -1 if tf.executing_eagerly() else id(tf.constant(0).graph)
            if graph == -1 or graph not in self._by_graph:
                self._by_graph[graph] = self.function(tf.constant(1.0))
            return self._by_graph[graph]

        def width(self):
            if not hasattr(self, "_width"):
                self._width = self.function(tf.zeros(3)).shape
            return self._width[0]

        def first(self, x):
            if self._first is None:
                self._first = x
            return self._first

        def depth(self, x):
            if not hasattr(self, "_depth"):
                self._depth = x.shape[0]
            return self._depth

        def use(self):
            if self._uses is None:
                self._uses = []
            self._uses.append(1)
            return len(self._uses)

        def announce(self, log):
            if not hasattr(self, "_announced"):
                log.append("first")
                self._announced = True

        def start(self, x):
            if not hasattr(self, "_started"):
                x = x + 100
                self._started = True
            return x


    def repeat(step, x, times):
        return tf.while_loop(lambda i, x: i < times, lambda i, x: (i + 1, step(x)), (0, x))[1]


    def collect(step, x, depth):
        def body(i, x, rows):
            x = collect(step, x, depth - 1) if depth else step(x)
            return i + 1, x, rows.write(i, x)

        rows = tf.TensorArray(x.dtype, 2, element_shape=())
        return tf.while_loop(lambda i, *_: i < 2, body, (0, x, rows))[2].stack()[-1]


    def apply(pair):
        return pair.function(pair.x)


    def apply_all(pairs):
        return tf.nest.map_structure(apply, pairs)
"""
pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture
def library(installed):
    yield installed(SOURCE)
    gc.collect(1)


def outcomes(make, arguments=(1.0, 2.0, 3.0)):
    """What a program gives staged, having checked that it gives the same eagerly, and how often it was traced."""
    eager, staged = make(), tf.function(make(), strict=True)
    expected, found = ([np.array(each(tf.constant(x))).tolist() for x in arguments] for each in (eager, staged))
    assert found == expected
    return found, staged.experimental_get_tracing_count()


def test_a_weak_cache_serves_within_a_trace_and_ends_with_it(library):
    double = library.Transform(lambda x: 2 * x)

    def program(x):
        y = double(x)
        return y + float(double(x) is y)

    assert outcomes(lambda: program) == ([3.0, 5.0, 7.0], 1)
    assert not library.Transform.results.entries


def test_what_a_branch_cached_is_not_found_after_it(library):
    double = library.Transform(lambda x: 2 * x)
    assert outcomes(lambda: lambda x: (double(x) + 1 if x > 1 else x) + double(x)) == ([3.0, 9.0, 13.0], 1)


@pytest.mark.parametrize("steps", [range, tf.range])
def test_a_dropped_result_is_not_found_once_a_variable_has_changed(library, steps):
    def make():
        scale = tf.Variable(1.0)
        scaled = library.Transform(lambda x: scale * x)

        def program(x):
            total = scaled(x) + 0
            for _ in steps(2):
                scale.assign_add(1.0)
                total += scaled(x)
            return total

        return program

    assert outcomes(make) == ([6.0, 24.0, 54.0], 1)


def test_a_dropped_result_is_not_found_under_a_later_tape(library):
    square = library.Transform(lambda x: x * x)

    def program(x):
        before = square(x) + 0
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = square(x)
        return before + tape.gradient(y, x)

    assert outcomes(lambda: program) == ([3.0, 8.0, 15.0], 1)


def test_a_cache_by_graph_is_no_state_of_a_loop(library):
    double = library.Transform(lambda x: 2 * x)
    assert outcomes(lambda: lambda x: library.repeat(lambda x: x + double.at_one(), x, 3)) == ([7.0, 8.0, 9.0], 1)
    assert list(double._by_graph) == [-1]


def test_a_fact_that_is_worked_out_on_first_use_costs_no_second_trace(library):
    def make():
        double = library.Transform(lambda x: 2 * x)
        return lambda x: library.repeat(lambda x: x + double.width(), x, 2)

    assert outcomes(make) == ([7.0, 8.0, 9.0], 1)


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        (lambda held, log, x: held.first(x) if x > 1 else -x, [-1.0, 2.0, 2.0]),
        (lambda held, log, x: x * (held.depth(tf.ones(2)) if x < 2 else held.depth(tf.ones(5))), [2.0, 4.0, 6.0]),
        (lambda held, log, x: x * held.use(), [1.0, 4.0, 9.0]),
        (lambda held, log, x: held.announce(log) or x * len(log), [1.0, 2.0, 3.0]),
        (lambda held, log, x: held.announce(own := []) or x * len(own), [1.0, 0.0, 0.0]),
        (lambda held, log, x: held.start(x), [101.0, 2.0, 3.0]),
        (lambda held, log, x: x * float(hasattr(held, "_width")) + held.width(), [3.0, 5.0, 6.0]),
    ],
)
def test_a_first_use_that_does_more_than_keep_a_fact_happens_in_its_own_call(library, use, expected):
    def make():
        held, log = library.Transform(lambda x: x), []
        return lambda x: use(held, log, x)

    assert outcomes(make)[0] == expected


@pytest.mark.parametrize(
    "through",
    [
        lambda library, step, x: library.Transform(step)(x),
        lambda library, step, x: library.repeat(step, x, 1),
        lambda library, step, x: library.apply_all([Pair(step, x)])[0],
    ],
)
def test_a_callback_is_guarded_replayed_and_converted(library, through):
    state = types.SimpleNamespace(scale=2.0, last=tf.constant(0.0))

    def step(x):
        state.last = x
        return state.scale * x if x > 0 else -x

    staged = tf.function(lambda x: through(library, step, x), strict=True)
    assert [float(staged(tf.constant(x))) for x in (1.0, -3.0)] == [2.0, 3.0]
    state.scale = 5.0
    assert (float(staged(tf.constant(2.0))), float(state.last)) == (10.0, 2.0)


class Settings:
    scale = 2.0


def scaled_gradient(upstream):
    return Settings.scale * upstream


def slope_of(function, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x)


class Scale:
    def __call__(self, x):
        return Settings.scale * x

    def __tf_tensor__(self, dtype=None, name=None):
        return tf.constant(Settings.scale)


@pytest.mark.parametrize(
    "program",
    [
        lambda x: slope_of(tf.custom_gradient(lambda x: (x + 0, scaled_gradient)), x),
        lambda x: tf.recompute_grad(Scale())(x),
        lambda x: tf.grad_pass_through(Scale())(x),
        lambda x: tf.multiply(x, Scale()),
        lambda x: tf.nest.map_structure(Scale(), [x])[0],
    ],
)
def test_what_tenfold_calls_back_is_guarded(program, monkeypatch):
    staged = tf.function(program, strict=True)
    assert float(staged(tf.constant(1.0))) == 2.0
    monkeypatch.setattr(Settings, "scale", 3.0)
    assert float(staged(tf.constant(1.0))) == 3.0


class Pair:
    def __init__(self, function, x):
        self.function, self.x = function, x


def test_a_registered_conversion_is_guarded():
    class Lazy:
        scale = 2.0

    tf.register_tensor_conversion_function(Lazy, lambda value, **options: tf.constant(value.scale))
    lazy = Lazy()
    staged = tf.function(lambda x: tf.multiply(x, lazy), strict=True)
    assert float(staged(tf.constant(1.0))) == 2.0
    lazy.scale = 3.0
    assert float(staged(tf.constant(1.0))) == 3.0


def test_nested_loops_trace_their_bodies_once(library):
    traces = []

    def step(x):
        with tf.init_scope():
            traces.append(1)
        return x + 1

    staged = tf.function(lambda x: library.collect(step, x, 3), strict=True)
    assert (float(staged(tf.constant(0.0))), len(traces)) == (16.0, 1)


@pytest.mark.parametrize("start", [np.int32(0), np.int64(0), np.float32(0), np.zeros(())])
def test_a_numpy_scalar_can_count_the_iterations_of_a_loop(start):
    def program(x):
        count, x = tf.while_loop(lambda i, x: i < tf.cast(3, start.dtype), lambda i, x: [i + 1, 2 * x], [start, x])
        return x + tf.cast(count, x.dtype)

    assert outcomes(lambda: program) == ([11.0, 19.0, 27.0], 1)


def test_a_concrete_function_inside_a_trace_takes_its_tensors_and_has_no_effect():
    state = types.SimpleNamespace(width=2, calls=0, count=tf.Variable(0))

    def program(x):
        def widen(y):
            state.calls += 1
            state.count.assign_add(1)
            return {"rows": tf.tile((x + y)[None], [state.width])}

        concrete = tf.function(widen).get_concrete_function(tf.TensorSpec([]))
        return concrete.structured_outputs["rows"].shape[0], concrete(x)["rows"][0]

    staged = tf.function(program, strict=True)
    assert [int(each) for each in staged(tf.constant(3.0))] == [2, 6]
    state.width = 5
    assert [int(each) for each in staged(tf.constant(4.0))] == [5, 8]
    assert (state.calls, int(state.count)) == (2, 2)


def test_a_concrete_function_from_inside_a_trace_serves_after_it():
    kept, double = [], tf.function(lambda y: 2 * y)

    @tf.function(strict=True)
    def program(x):
        kept.append(double.get_concrete_function(tf.TensorSpec([2])))
        return x

    program(tf.constant(1.0))
    assert kept[0](tf.ones(2)).numpy().tolist() == [2.0, 2.0]
    assert kept[0].structured_outputs.shape == [2]


def test_a_staged_function_shows_its_parameters():
    class Model:
        @tf.function
        def predict(self, x, scale=2.0):
            return x * scale

    staged = tf.function(lambda a, b=1, *rest, c=2: a)
    assert inspect.getfullargspec(staged)[:5] == (["a", "b"], "rest", None, (1,), ["c"])
    assert list(inspect.signature(Model().predict).parameters) == ["x", "scale"]
    assert inspect.getfullargspec(Model().predict).args[-2:] == ["x", "scale"]
