"""What large libraries do on every call, and which must not cost a trace each time."""

import inspect

import pytest

import tenfold as tf


def results_and_traces(function):
    staged = tf.function(function, strict=True)
    return [float(staged(tf.constant(x))) for x in (1.0, 2.0, 3.0)], staged.experimental_get_tracing_count()


def test_looking_at_collected_arguments_keeps_no_tensor():
    def total(*terms):
        return sum(terms) if len(terms) > 1 else terms[0]

    assert results_and_traces(lambda x: total(x, x)) == ([2.0, 4.0, 6.0], 1)


def test_a_container_inside_a_library_object_that_the_trace_made_is_its_own():
    def double(x):
        bound = inspect.signature(lambda a, b=2.0: None).bind(x)
        bound.apply_defaults()
        values = {**bound.arguments}
        return values["a"] * values["b"]

    assert results_and_traces(double) == ([2.0, 4.0, 6.0], 1)


def test_a_list_in_an_installed_thread_local_changes_at_trace_time_alone(installed):
    library = installed("""
        import threading

        state = threading.local()
        state.names = []

        def double(x):
            state.names.append(f"double_{len(state.names)}")
            return 2 * x
    """)
    assert results_and_traces(library.double) == ([2.0, 4.0, 6.0], 1)
    assert library.state.names == ["double_0"]


def test_explain_finds_the_staged_function_that_a_plain_one_wraps():
    staged = tf.function(lambda x: x + 1)

    def wrapper(x):
        return staged(tf.constant(x))

    wrapper(1)
    assert str(tf.explain(wrapper)) == str(tf.explain(staged))
    with pytest.raises(TypeError, match="needs a function made by"):
        tf.explain(lambda: None)


def test_the_numbers_that_building_in_a_branch_sets_up_stay_plain():
    slots, positions = [], {}

    def accumulate(x):
        if x > 1:
            if not slots:
                slots.append(tf.Variable(0.0))
                positions["total"] = 0
            if "total" not in positions:
                raise ValueError("It was never built.")
        if x > 1:
            x = slots[list(positions.values()).pop()].assign_add(x).read_value()
        assert type(positions.get("total", 0)) is int and bool(positions) == bool(slots)
        return x

    assert results_and_traces(accumulate)[0] == [1.0, 2.0, 5.0]


def test_the_size_of_a_batch_is_a_number():
    def total(batches):
        found = 0.0
        for batch in batches:
            rows, columns = batch.shape
            found += tf.reduce_sum(tf.ones((rows, columns))) / batch.shape[0] + tf.reduce_sum(tf.zeros(batch.shape))
        return found

    staged = tf.function(total, strict=True)
    assert [float(staged(tf.data.Dataset.from_tensor_slices(tf.ones((n, 3))).batch(2))) for n in (3, 5)] == [6.0, 9.0]
    assert staged.experimental_get_tracing_count() == 1


def test_rows_may_declare_an_attribute_on_first_use():
    class Cell:
        def __setattr__(self, name, value):
            try:
                if getattr(self, name) is value:
                    return
            except AttributeError:
                pass
            super().__setattr__(name, value)

        def __call__(self, row):
            if not hasattr(self, "mask"):
                self.mask = None
            return 2 * row if self.mask is None else row

    cell = Cell()
    assert results_and_traces(lambda x: tf.reduce_sum(tf.vectorized_map(cell, tf.stack([x, x]))))[0] == [4.0, 8.0, 12.0]


def test_a_method_of_a_package_finds_its_private_names_and_its_text_at_the_margin(installed):
    library = installed('''
        class Scale:
            __factor = 3.0

            def private(self, x):
                return x * self.__factor if x > 1 else x

            def margin(self, x):
                if x > 2:
                    return x
                if False:
                    """
        text
                    """
                return -x
    ''')
    assert results_and_traces(library.Scale().private) == ([1.0, 6.0, 9.0], 1)
    assert results_and_traces(library.Scale().margin) == ([-1.0, -2.0, 3.0], 1)


FLAGGED = """
    class Layer:
        def __init__(self):
            vars(self).update(called=False, stores=0)

        def __setattr__(self, name, value):
            {on_store}
            object.__setattr__(self, name, value)

        def __call__(self, x):
            {before}
            if not self.called:
                self.called = True
            return x + self.stores
"""


@pytest.mark.parametrize(
    ("on_store", "before", "expected"),
    [
        ("pass", "pass", ([1, 2, 3], 1)),
        ("pass", "x = x if self.called else -x", ([-1, 2, 3], 2)),
        ("object.__setattr__(self, 'stores', self.stores + 5)", "pass", ([6, 7, 8], 2)),
    ],
)
def test_setting_a_flag_costs_a_second_trace_only_if_its_old_value_matters(installed, on_store, before, expected):
    layer = installed(FLAGGED.format(on_store=on_store, before=before)).Layer()
    assert results_and_traces(layer.__call__) == expected and layer.called is True


def test_a_flag_that_is_cleared_is_set_again_and_another_value_is_left(installed):
    layer = installed(FLAGGED.format(on_store="pass", before="pass")).Layer()
    staged, seen = tf.function(layer.__call__, strict=True), []
    for layer.called in (False, False, "yes"):
        staged(tf.constant(1.0))
        seen.append(layer.called)
    assert seen == [True, True, "yes"]


@pytest.mark.parametrize("first", ["np.int32(1)", "np.array([1, 1], np.int32)"])
def test_a_package_gets_a_tensor_where_the_sides_of_a_cond_give_numpy_values(installed, first):
    library = installed(f"""
        import numpy as np
        import tenfold as tf

        def count(x):
            _, steps = tf.cond(x > 1, lambda: (x, {first}), lambda: (x, 2 * {first}))
            return tf.reduce_max(steps) if tf.is_tensor(steps) else 0
    """)
    assert results_and_traces(library.count) == ([2.0, 1.0, 1.0], 1)
