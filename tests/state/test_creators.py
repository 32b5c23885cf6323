import abc
import concurrent.futures
import itertools
import threading

import pytest

import tenfold as tf


def handing_back_the_request():
    return tf.variable_creator_scope(lambda next_creator, **request: request)


def test_creators_run_innermost_first_and_end_with_their_scope():
    def changing(change):
        return tf.variable_creator_scope(lambda make, initial_value, **rest: make(initial_value=change(initial_value)))

    with changing(lambda value: value * 10), changing(lambda value: value + 1):
        assert int(tf.Variable(2)) == 30
    assert int(tf.Variable(2)) == 2


def test_the_request_is_what_was_passed_with_the_defaults():
    with handing_back_the_request():
        request = tf.Variable(print, name="w", novel=1)
    assert request == {
        "initial_value": print,
        "trainable": None,
        "validate_shape": True,
        "caching_device": None,
        "name": "w",
        "variable_def": None,
        "dtype": None,
        "import_scope": None,
        "constraint": None,
        "synchronization": tf.VariableSynchronization.AUTO,
        "aggregation": tf.VariableAggregation.NONE,
        "shape": None,
        "experimental_enable_variable_lifting": True,
        "novel": 1,
    }


def test_a_creator_can_return_a_subclass():
    class Doubled(tf.Variable, abc.ABC):
        def __init__(self, initial_value, **rest):
            super().__init__(initial_value * 2, **rest)

    with tf.variable_creator_scope(lambda make, **request: Doubled(**request)):
        v = tf.Variable(2)
    assert (type(v), int(v)) == (Doubled, 4)


def test_other_threads_do_not_see_a_creator():
    made = []
    with handing_back_the_request():
        thread = threading.Thread(target=lambda: made.append(tf.Variable(1)))
        thread.start()
        thread.join()
    assert isinstance(made[0], tf.Variable)


def test_an_exception_ends_the_scope():
    with pytest.raises(KeyError), handing_back_the_request():
        raise KeyError
    assert isinstance(tf.Variable(1), tf.Variable)


def test_a_name_is_no_creator():
    with pytest.raises(TypeError, match=r"'encoder'.*name_scope"), tf.variable_creator_scope("encoder"):
        pass


def recording(made):
    return tf.variable_creator_scope(lambda make, **request: made.append(make(**request)) or made[-1])


def requesting(**changes):
    return tf.variable_creator_scope(lambda make, **request: make(**request | changes))


def giving(value):
    return tf.variable_creator_scope(lambda make, **request: value)


def sharding():
    partitioner = tf.distribute.experimental.partitioners.FixedShardsPartitioner(2)
    return tf.variable_creator_scope(tf.distribute.sharding_creator(partitioner))


def in_a_thread(function):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def in_map(function):
    return next(iter(tf.data.Dataset.range(2).map(lambda _: function(), num_parallel_calls=2).prefetch(1)))


def in_a_branch_of_a_loop(function):
    @tf.function(strict=True)
    def staged(turns):
        result = tf.zeros([2])
        for turn in tf.range(turns):
            if turn > 0:
                result = function()
        return result

    return staged(tf.constant(3))


PLACES = {
    "eager": lambda function: function(),
    "staged": lambda function: tf.function(function, strict=True)(),
    "compiled": lambda function: tf.function(function, strict=True, jit_compile=True)(),
    "control flow": in_a_branch_of_a_loop,
    "vectorised": lambda function: tf.vectorized_map(lambda _: function(), tf.range(2))[1],
    "map": in_map,
    "staged map": lambda function: tf.function(lambda: in_map(function), strict=True)(),
}


class Convertible:
    def __tf_tensor__(self, dtype=None, name=None):
        return tf.constant([7.0, 8.0])


CREATORS = {
    "value": (lambda: requesting(initial_value=lambda: tf.fill([2], 3.0)), [3, 3]),
    "dtype": (lambda: requesting(initial_value=[2049.0, 1.0], dtype=tf.float16), [2048, 1]),
    "existing": (lambda: giving(EXISTING), [4, 5]),
    "tensor": (lambda: giving(tf.constant([5.0, 6.0])), [5, 6]),
    "convertible": (lambda: giving(Convertible()), [7, 8]),
    "shards": (sharding, [1.5, 2.5]),
}
EXISTING = tf.Variable([4.0, 5.0])


def make_and_read():
    return tf.cast(tf.convert_to_tensor(tf.Variable([1.5, 2.5])), tf.float32)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("kind", CREATORS)
def test_each_kind_of_creator_works_in_each_place_from_outside_and_inside(monkeypatch, place, kind):
    monkeypatch.setenv("TENFOLD_STRICT", "1")
    scope, expected = CREATORS[kind]

    def under_the_scope():
        with scope():
            return make_and_read()

    with scope():
        assert PLACES[place](make_and_read).numpy().tolist() == expected
    assert in_a_thread(lambda: PLACES[place](under_the_scope)).numpy().tolist() == expected


@pytest.mark.parametrize("place", ["eager", "staged", "map"])
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_creators_nest_in_any_order(place, order):
    made, module = [], tf.Module()
    scopes = [recording(made), sharding(), requesting(trainable=False)]

    def build():
        if not hasattr(module, "v"):
            module.v = tf.Variable(tf.range(4.0))
        return module.v + 1

    with scopes[order[0]], scopes[order[1]], scopes[order[2]]:
        assert PLACES[place](build).numpy().tolist() == [1, 2, 3, 4]
    expected = module.v.variables if order.index(0) < order.index(1) else [module.v]
    assert list(map(id, made)) == list(map(id, expected))
    assert len(module.non_trainable_variables) == 2


def test_a_staged_function_that_makes_a_variable_follows_the_creators_of_each_call():
    staged = tf.function(make_and_read, strict=True)
    found = [staged()]
    for kind in ("value", "existing", "value"):
        with CREATORS[kind][0]():
            found.append(staged())
    assert [each.numpy().tolist() for each in [*found, staged()]] == [[1.5, 2.5], [3, 3], [4, 5], [3, 3], [1.5, 2.5]]


def test_a_concrete_function_keeps_the_creators_that_it_was_made_under():
    with giving(EXISTING):
        concrete = tf.function(make_and_read).get_concrete_function()
    assert concrete().numpy().tolist() == tf.function(lambda: concrete())().numpy().tolist() == [4, 5]


def test_a_creator_records_on_every_call_as_it_does_eagerly():
    made, staged = [], tf.function(lambda x: tf.Variable(x).assign_add(1), strict=True)
    with recording(made):
        assert [int(staged(tf.constant(n))) for n in range(3)] == [1, 2, 3]
    assert [int(v) for v in made] == [1, 2, 3]


def test_a_staged_function_that_makes_no_variable_is_not_traced_again_under_a_creator():
    staged = tf.function(lambda: EXISTING + 1)
    staged()
    with recording([]):
        staged()
    assert staged.experimental_get_tracing_count() == 1


def test_what_a_creator_reads_is_guarded():
    settings = {"start": 1.0}

    def starting(make, **request):
        return make(**request | {"initial_value": [settings["start"]] * 2})

    staged = tf.function(make_and_read, strict=True)
    with tf.variable_creator_scope(starting):
        first = staged()
        settings["start"] = 2.0
        assert [float(first[0]), float(staged()[0])] == [1, 2]


def test_a_creator_may_branch_on_a_tensor_and_make_variables_of_its_own_through_the_next():
    def normalised(make, initial_value, **request):
        length = tf.norm(initial_value)
        if length > 1:
            initial_value = initial_value / length
        return make(initial_value=initial_value, **request) * make(initial_value=2.0)

    @tf.function(strict=True)
    def staged(x):
        with tf.variable_creator_scope(normalised):
            return tf.Variable(x)

    assert [staged(tf.constant([x])).numpy().tolist() for x in (5.0, 0.25)] == [[2], [0.5]]


def test_a_function_that_falls_back_reports_each_variable_once():
    made, module = [], tf.Module()

    @tf.function
    def build(x):
        module.v = tf.Variable(1.0)
        return x.numpy()

    with recording(made), pytest.warns(tf.StagingWarning):
        build(tf.ones([]))
    assert list(map(id, made)) == [id(module.v)]


def test_threads_that_trace_at_once_each_keep_their_own_creators():
    together = threading.Barrier(2)

    def work(value):
        with giving(tf.constant([value] * 2)):
            together.wait(10)
            return float(staged()[0])

    staged = tf.function(make_and_read, strict=True)
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, [1.0, 2.0])) == [1, 2]


def test_the_library_makes_its_own_variables_through_creators():
    made = []
    with recording(made):
        generator, checkpoint = tf.random.Generator.from_seed(1), tf.train.Checkpoint()
        expected = [generator.state, checkpoint.save_counter]
    assert list(map(id, made)) == list(map(id, expected))


def test_a_generator_draws_the_same_under_a_creator_that_shards():
    with sharding():
        generator = tf.random.Generator.from_seed(1)
    plain = tf.random.Generator.from_seed(1)
    assert [float(generator.normal([])) for _ in range(2)] == [float(plain.normal([])) for _ in range(2)]
