"""Guards, stores, strays and variables."""

import collections
import dataclasses
import gc
import math
import threading
import types
import weakref

import numpy as np
import pytest

import tenfold as tf

ONE = tf.constant(1.0)
RATE = 2.0


def staged(function, **options):
    return tf.function(function, strict=True, **options)


def test_each_kind_of_read_is_guarded(monkeypatch):
    cell, array, settings, numbers = 1.0, np.zeros(2, "float32"), {"scale": 1.0}, [1.0]

    class Config:
        offset = 0.0

    def total(x):
        return (
            x * RATE + cell + tf.reduce_sum(array) + settings["scale"] + sum(numbers) + Config.offset + Config().offset
        )

    function = staged(total)
    changes = [
        lambda: None,
        lambda: monkeypatch.setitem(globals(), "RATE", 5.0),
        lambda: array.fill(3),
        lambda: settings.update(scale=7.0),
        lambda: numbers.append(11.0),
        lambda: setattr(Config, "offset", 13.0),
    ]
    for change in changes:
        change()
        assert function(ONE).numpy() == total(ONE).numpy()
    cell = 17.0
    assert function(ONE).numpy() == 5 + 17 + 6 + 7 + 12 + 26


def test_a_number_that_keeps_changing_stops_costing_traces():
    schedule = types.SimpleNamespace(step=0, rate=1.0)

    @staged
    def step(x, epoch):
        schedule.step += 1
        schedule.rate *= 0.5
        warm = min(1.0, schedule.step / 4) * math.sqrt(schedule.rate)
        return x * warm + epoch if schedule.step % 10 else -x

    found = [float(step(ONE, epoch)) for epoch in range(100)]
    expected = [min(1, n / 4) * 0.5 ** (n / 2) + n - 1 if n % 10 else -1 for n in range(1, 101)]
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    assert (schedule.step, schedule.rate) == (100, 0.5**100)
    assert step.experimental_get_tracing_count() < 12


def test_a_changing_number_that_is_needed_as_a_constant_is_one():
    function = staged(lambda x, axis: (tf.reduce_sum(x, axis).shape.as_list(), tf.zeros([axis]).shape[0] + 1))
    for axis in range(8):
        shape, size = function(tf.ones([1, 2, 3, 4, 1, 2, 3, 4]), axis)
        assert (len(shape), int(size)) == (7, axis + 1)


def test_a_changed_tensor_is_an_input_and_appending_is_not_guarded():
    holder = types.SimpleNamespace(weights=ONE, history=[])

    @staged
    def record(x):
        holder.history.append({"value": x * holder.weights})
        return holder.history[-1]["value"]

    for step in range(20):
        holder.weights = tf.constant(float(step))
        assert record(ONE * 2).numpy() == 2 * step
    assert [entry["value"].numpy() for entry in holder.history] == list(range(0, 40, 2))
    assert record.experimental_get_tracing_count() == 1


def test_containers_of_every_kind_are_changed_as_in_eager_code():
    def run(stage):
        state = types.SimpleNamespace(
            recent=collections.deque(maxlen=2), seen=set(), sums=collections.defaultdict(float)
        )
        stack, given = [], {}

        def change(x, out):
            state.recent.append(x)
            state.seen.add("called")
            state.sums["x"] += x
            stack.extend([x, -x])
            out["last"] = stack.pop() + sum(state.recent)

        function = stage(change)
        for x in (1.0, 2.0, 3.0, 4.0):
            function(tf.constant(x), given)
        return np.array([*state.recent, state.sums["x"], *stack, given["last"]]).tolist(), state.seen

    assert run(staged) == run(lambda f: f) == ([3, 4, 10, 1, 2, 3, 4, 3], {"called"})


def test_objects_made_by_a_call_are_new_on_each_call():
    @dataclasses.dataclass
    class Result:
        value: object
        notes: list

    results = []
    function = staged(lambda x: results.append(Result(x + 1, [])))
    for x in (1, 2, 3):
        function(tf.constant(x))
        results[-1].notes.append(x)
    assert [(each.value.numpy(), each.notes) for each in results] == [(2, [1]), (3, [2]), (4, [3])]


def test_stores_in_branches_and_loops_carry_gradients():
    class Tracker:
        last = None

        @staged
        def __call__(self, xs):
            for x in xs:
                if x > 0:
                    self.last = x * x

    tracker, xs = Tracker(), tf.constant([2.0, 3.0, -1.0])
    tracker(-abs(xs))
    assert tracker.last is None
    with tf.GradientTape() as tape:
        tape.watch(xs)
        tracker(xs)
    assert (tracker.last.numpy(), tape.gradient(tracker.last, xs).numpy().tolist()) == (9, [0, 6, 0])


def test_a_tensor_kept_by_unrecorded_code_has_the_value_of_its_call():
    kept = []
    keep = eval("lambda x: kept.append(x)", {"kept": kept})
    function = staged(lambda x: keep(x * 2))
    for x in (1, 2, 3):
        function(tf.constant(x))
    assert [each.numpy() for each in kept] == [2, 4, 6]


class Lazy(tf.Module):
    built = False

    def __call__(self, x):
        if not self.built:
            self.origin, self.built = tf.Variable(x), True
        return x - self.origin


def test_variables_are_made_once_in_loops_and_branches():
    in_loop, in_branch = Lazy(), Lazy()

    @staged
    def function(xs):
        total = 0.0
        for x in xs:
            total += in_loop(x)
        return total + (in_branch(total) if total > 10 else 0.0)

    assert [function(tf.constant(xs)).numpy() for xs in ([1.0, 2.0, 4.0], [20.0, 2.0], [30.0, 2.0])] == [4, 20, 40]
    assert (in_loop.origin.numpy(), in_branch.origin.numpy()) == (1, 20)


def test_a_module_that_gains_a_variable_is_traced_again():
    module = tf.Module()
    module.a = tf.Variable(1.0)
    function = staged(lambda: tf.add_n(module.trainable_variables))
    assert function().numpy() == 1
    module.b = tf.Variable(2.0)
    assert function().numpy() == 3


def test_traces_keep_neither_self_nor_arguments_alive():
    class Model:
        def __init__(self):
            self.weight = tf.Variable(2.0)

        @staged
        def __call__(self, x, other):
            self.last = x * self.weight * other.weight
            return self

    model, other = Model(), Model()
    assert model(ONE, other) is model
    references = [weakref.ref(each) for each in (other, other.weight._storage, model, model.weight._storage)]
    del other
    gc.collect()
    assert [each() is None for each in references] == [True, True, False, False]
    del model
    gc.collect()
    assert all(each() is None for each in references)


def test_the_cache_is_bounded():
    function = tf.function(lambda x, label: x, strict=False)
    with pytest.warns(tf.StagingWarning, match="another value for `label`"):
        for label in range(300):
            function(ONE, str(label))
    assert sum(len(entry.traces) for entry in function._stager.cache.entries()) == 128


def test_threads_share_a_function_and_lose_no_update():
    total = tf.Variable(0)
    function = staged(lambda x: total.assign_add(x) * 0 + x, jit_compile=True)
    found = collections.defaultdict(list)
    threads = [
        threading.Thread(target=lambda n=n: found[n].extend(int(function(tf.constant(n))) for _ in range(100)))
        for n in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (total.numpy(), dict(found)) == (600, {n: [n] * 100 for n in range(4)})


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_a_failed_trace_leaves_no_tensor_of_its_own_behind(error):
    state = types.SimpleNamespace(fails=True, value=0)

    @staged
    def function(x):
        state.value = x
        for _ in tf.range(2):
            if state.fails:
                raise error
        return x

    with pytest.raises(error):
        function(ONE)
    assert tf.executing_eagerly() and gc.isenabled() and not tf.is_symbolic_tensor(state.value)
    state.fails = False
    assert function(ONE).numpy() == state.value.numpy() == 1


def test_a_loop_may_first_set_an_attribute_that_has_a_class_default():
    class Smoother:
        level = None

        @staged
        def __call__(self, readings):
            for reading in readings:
                self.level = reading if self.level is None else (self.level + reading) / 2

    smoother = Smoother()
    smoother(tf.constant([8.0, 4.0]))
    assert (smoother.level.numpy(), Smoother.level) == (6, None)


def test_a_list_that_unconverted_code_makes_of_the_traces_tensors_causes_no_retrace():
    call_with_list = eval("lambda function, x: function([x, x + 1])")
    function = staged(lambda x: call_with_list(lambda parts: tf.add_n(parts) * len(parts), x))
    assert [function(tf.constant(x)).numpy() for x in (1, 2, 3)] == [6, 10, 14]
    assert function.experimental_get_tracing_count() == 1, tf.explain(function)


def test_a_value_that_unconverted_code_changes_between_two_reads_is_read_afresh():
    state = types.SimpleNamespace(count=1)
    bump = eval("lambda state: setattr(state, 'count', state.count + 1)")
    function = staged(lambda: (state.count, bump(state), state.count)[::2])
    assert [tuple(map(int, function())) for _ in range(4)] == [(1, 2), (2, 3), (3, 4), (4, 5)]


@pytest.mark.parametrize("is_argument", [False, True])
def test_freezing_a_variable_reaches_modules_tapes_and_earlier_traces(is_argument):
    module = tf.Module()
    module.a, module.b = tf.Variable(2.0), tf.Variable(3.0)

    def gradients(b):
        with tf.GradientTape() as tape:
            product = module.a * b
        return len(module.trainable_variables), tape.gradient(product, b, unconnected_gradients="zero")

    staged = tf.function(gradients if is_argument else lambda: gradients(module.b), strict=True)
    for module.b._trainable, expected in [(True, [2, 2]), (False, [1, 0]), (True, [2, 2])]:
        assert list(map(float, staged(*[module.b] * is_argument))) == expected == list(map(float, gradients(module.b)))
    assert staged.experimental_get_tracing_count() == 2
