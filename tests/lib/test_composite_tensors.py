"""A program's own composite tensors, and linear operators, go wherever tensors do."""

import dataclasses
import pickle

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.core import spec_registry
from tenfold._src.core.specs import CompositeTensor, StackableSpec
from tenfold._src.state.variable_spec import spec_of_part

diag = tf.linalg.LinearOperatorDiag


class Measured(CompositeTensor):
    def __init__(self, value, unit="m"):
        self.value, self.unit = value, unit

    @property
    def _type_spec(self):
        if self.unit is None:
            raise NotImplementedError
        return MeasuredSpec({"value": spec_of_part(self.value)}, self.unit)


@spec_registry.register("tests.MeasuredSpec")
class MeasuredSpec(StackableSpec):
    value_type = Measured

    def __init__(self, parts, unit):
        self._parts, self._unit = parts, unit

    def _serialize(self):
        return self._parts, self._unit

    @property
    def _component_specs(self):
        return self._parts

    def _to_components(self, value):
        return {"value": value.value}

    def _from_components(self, components):
        return Measured(components["value"], self._unit)

    def _batch(self, size):
        return MeasuredSpec({"value": self._parts["value"]._batch(size)}, self._unit)

    def _unbatch(self):
        return MeasuredSpec({"value": self._parts["value"]._unbatch()}, self._unit)


@dataclasses.dataclass
class Unit:
    size: float

    def __repr__(self):
        return "a unit"


def blocks(x):
    return tf.linalg.LinearOperatorBlockDiag([diag(x), tf.linalg.LinearOperatorIdentity(1)])


def part(composite):
    return tf.nest.flatten(composite, expand_composites=True)[0]


def doubled(composite):
    return tf.nest.map_structure(lambda x: 2 * x, composite, expand_composites=True)


@pytest.fixture(params=[Measured, diag, blocks])
def make(request):
    return lambda x: request.param(x if tf.is_tensor(x) else tf.constant(x, tf.float32))


def assert_holds(composite, make, expected):
    assert composite._type_spec == make(expected)._type_spec
    assert part(composite).numpy().tolist() == expected


def test_equal_specs_share_a_trace(make):
    staged = tf.function(doubled)
    assert_holds(staged(make([1, 2])), make, [2, 4])
    assert_holds(staged(make([3, 4])), make, [6, 8])
    assert staged.experimental_get_tracing_count() == 1


def test_what_a_constructor_makes_from_the_parts_belongs_to_the_trace(monkeypatch):
    def construct(self, value, unit):
        self.value, self.unit = value, unit
        self.first = self.second = Unit(value)

    monkeypatch.setattr(Measured, "__init__", construct)
    staged = tf.function(lambda x: x.first.size + 1)
    assert [staged(Measured(tf.constant(n), "m")) for n in (1, 5, 7)] == [2, 6, 8]
    assert staged.experimental_get_tracing_count() == 1


@pytest.mark.parametrize(
    "units",
    [
        [1, 1.0, True],
        [0.0, -0.0],
        [Unit(1), Unit(2)],
        [np.arange(2000), np.arange(2000) % 1000 + np.arange(2000) // 1997 * 1000],
        [tf.TensorShape([3]), tf.TensorShape([2]), tf.TensorShape([4])],
        [{"size": [tf.TensorSpec([3])]}, {"size": [tf.TensorSpec([2])]}],
    ],
)
def test_different_static_fields_never_share_a_trace(units):
    staged = tf.function(doubled)
    for unit in units:
        assert pickle.dumps(staged(Measured(tf.ones(2), unit)).unit) == pickle.dumps(unit)


def test_a_value_without_a_spec_is_a_plain_object():
    value, staged = Measured(tf.constant(1.0), None), tf.function(lambda x: (x, x.value + 1))
    assert staged(value)[0] is value
    value.value = tf.constant(5.0)
    assert staged(value)[1] == 6


def test_a_signature_may_leave_sizes_unknown(make):
    spec = make([1])._type_spec.most_specific_common_supertype([make([1, 2])._type_spec])
    staged = tf.function(doubled, input_signature=[spec])
    for function in (staged, staged.get_concrete_function()):
        assert_holds(function(make([1])), make, [2])
        assert_holds(function(make([1, 2, 3])), make, [2, 4, 6])
    assert staged.experimental_get_tracing_count() == 1


def test_loops_and_branches_carry_one_whose_size_changes(make):
    @tf.function
    def grow(value, count):
        for index in tf.range(count):
            value = doubled(value) if index % 2 else make(tf.concat([part(value), [1.0]], 0))
        return tf.while_loop(lambda x: part(x)[0] < 10, lambda x: [doubled(x)], [value])[0]

    assert_holds(grow(make([3]), tf.constant(3)), make, [12, 4, 2])


@pytest.mark.parametrize("mapper", [tf.vectorized_map, tf.map_fn])
@pytest.mark.parametrize("stage", [lambda function: function, tf.function])
def test_rows_are_mapped(make, mapper, stage):
    assert_holds(stage(lambda x: mapper(doubled, x))(make([[1, 2], [3, 4]])), make, [[2, 4], [6, 8]])


def test_a_dataset_slices_maps_and_batches(make):
    (batch,) = tf.data.Dataset.from_tensor_slices(make([[1, 2], [3, 4]])).map(doubled).batch(2)
    assert_holds(batch, make, [[2, 4], [6, 8]])


@pytest.mark.parametrize("stage", [lambda function: function, tf.function])
def test_gradients_are_of_the_same_kind(make, stage):
    @tf.custom_gradient
    def total(value):
        return tf.reduce_sum(part(value)), lambda upstream: make(upstream * 3 * part(value))

    def gradient(value):
        with tf.GradientTape() as tape:
            tape.watch(value)
            result = total(value)
        return tape.gradient(result, value)

    assert_holds(stage(gradient)(make([1, 2])), make, [3, 6])


def test_a_variable_stays_one_inside_a_call(make):
    @tf.function
    def step(value):
        part(value).assign_add([1.0])

    first, second = tf.Variable([1.0]), tf.Variable([5.0])
    for variable in (first, second, first):
        step(make(variable))
    assert [first[0], second[0]] == [3, 6]


def test_a_result_has_the_values_of_its_variables(make):
    weight = tf.Variable([1.0])
    inner = tf.function(lambda: make(weight))

    @tf.function
    def outer():
        before = inner()
        weight.assign([2.0])
        return before

    assert_holds(outer(), make, [1])
    assert_holds(inner(), make, [2])


def test_a_saved_model_holds_takes_and_gives_them(make, tmp_path):
    model = tf.Module()
    model.weight = tf.Variable([1.0, 2.0])
    model.held = make(model.weight)
    model.own, model.double = tf.function(lambda: model.held), tf.function(doubled)
    model.own(), model.double(make([1, 1])), model.double(model.held)
    tf.saved_model.save(model, tmp_path)

    loaded = tf.saved_model.load(tmp_path)
    loaded.weight.assign([5.0, 6.0])
    assert_holds(loaded.own(), make, [5, 6])
    assert_holds(loaded.double(make([3, 4])), make, [6, 8])
    assert_holds(loaded.double(make(loaded.weight)), make, [10, 12])


def test_saving_and_loading_need_the_spec_to_be_registered(tmp_path, monkeypatch):
    model = tf.Module()
    model.measure = tf.function(lambda x: Measured(x), input_signature=[tf.TensorSpec([])])
    tf.saved_model.save(model, tmp_path)
    monkeypatch.delitem(spec_registry.CLASSES, "tests.MeasuredSpec")
    monkeypatch.delitem(spec_registry.NAMES, MeasuredSpec)
    with pytest.raises(ValueError, match=r"tests\.MeasuredSpec.*Import the module"):
        tf.saved_model.load(tmp_path)
    with pytest.raises(ValueError, match="MeasuredSpec, which has not been registered"):
        tf.saved_model.save(model, tmp_path)


def test_a_module_finds_the_variables_in_one(make):
    model = tf.Module()
    model.held = make(weight := tf.Variable([1.0]))
    assert [id(each) for each in model.variables] == [id(weight)]
