import copy
import pickle
from collections.abc import Mapping

import pytest

import tenfold as tf

experimental = tf.experimental


class Masked(experimental.BatchableExtensionType):
    values: tf.Tensor
    mask: tf.Tensor = True

    def __validate__(self):
        assert self.mask.dtype is tf.bool, "the mask must be Boolean"


class Tree(experimental.ExtensionType):
    label: str
    weights: Mapping[str, tf.Tensor]
    children: tuple["Tree", ...] = ()
    rows: tf.RaggedTensor | None = None


DISCOUNT = {"rate": 0.5}


class Toy(experimental.BatchableExtensionType):
    price: tf.Tensor
    shape: tf.TensorShape

    def __init__(self, price):
        self.price = price * DISCOUNT["rate"] if tf.reduce_sum(price) > 0 else price
        self.shape = self.price.shape

    class Spec:
        def __init__(self, shape):
            self.price, self.shape = tf.TensorSpec(shape), shape


def listed(x):
    return [part.numpy().tolist() for part in tf.nest.flatten(x, expand_composites=True)]


def test_fields_are_converted_validated_and_frozen():
    tree = Tree("a", {"w": [1.0]}, [Tree("b", {})])
    assert (tree.weights["w"].dtype, type(tree.children)) == (tf.float32, tuple)
    with pytest.raises(TypeError, match=r"`Tree.children`\[0\] must be Tree"):
        Tree("a", {}, [1])
    with pytest.raises(AssertionError, match="Boolean"):
        Masked(1, 1)
    with pytest.raises(AttributeError, match="only the constructor"):
        tree.label = "c"
    with pytest.raises(TypeError, match="cannot be annotated"):
        type("Bad", (experimental.ExtensionType,), {"__annotations__": {"items": list[int]}})


def test_values_and_specs_compare_copy_and_pickle():
    tree = Tree("a", {"w": [1.0]}, rows=tf.ragged.constant([[1], []]))
    spec = tf.type_spec_from_value(tree)
    assert pickle.loads(pickle.dumps(tree)) == copy.deepcopy(tree) == tree
    assert pickle.loads(pickle.dumps(spec)) == spec != tf.type_spec_from_value(Tree("a", {}))
    assert Masked([1, 1]) != Masked([1]) and Masked([1]) != Masked([2]) and Masked([1]) != Masked([1.0])
    assert spec.weights == {"w": tf.TensorSpec([1])}
    assert Toy.Spec([None]).is_compatible_with(Toy(tf.ones(3)))


def test_a_trace_serves_all_values_with_the_same_static_fields():
    total = tf.function(lambda tree: Tree(tree.label * 2, {"sum": sum(tree.weights.values())}), strict=True)
    results = [total(Tree(label, {"a": a, "b": 1.0})) for label, a in [("x", 1.0), ("x", 2.0), ("y", 3.0)]]
    assert [(each.label, *listed(each)) for each in results] == [("xx", 2), ("xx", 3), ("yy", 4)]
    assert total.experimental_get_tracing_count() == 2


def test_a_constructor_is_staged_like_any_other_code(monkeypatch):
    make = tf.function(lambda price: Toy(price).price, strict=True)
    assert [make(tf.constant(4.0)), make(tf.constant(-4.0))] == [2, -4]
    monkeypatch.setitem(DISCOUNT, "rate", 0.25)
    assert make(tf.constant(4.0)) == 1


@pytest.mark.parametrize("stage", [lambda f: f, tf.function(strict=True), tf.function(strict=True, jit_compile=True)])
def test_loops_branches_and_gradients_carry_them_as_they_change_shape(stage):
    def grow(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = x
            for i in tf.range(3):
                if i > 0:
                    y = Masked(tf.concat([y.values, 2 * y.values], 0), ~y.mask)
        return y, tape.gradient(y.values, x).values

    assert listed(stage(grow)(Masked([1.0]))) == [[1, 2, 2, 4], True, [9]]


def test_datasets_and_map_fn_slice_and_batch_them():
    toys = Toy(tf.constant([[2.0], [4.0], [6.0]]))
    batches = list(tf.data.Dataset.from_tensor_slices(toys).map(lambda toy: Toy(toy.price)).batch(2))
    assert listed(batches) == [[[0.5], [1]], [[1.5]]]
    for run in (tf.map_fn, tf.function(tf.map_fn, strict=True)):
        mapped = run(lambda toy: Toy(toy.price * 4), toys)
        assert (listed(mapped), mapped.shape) == ([[[2], [4], [6]]], [3, 1])
    with pytest.raises(TypeError, match="cannot be batched"):
        tf.data.Dataset.from_tensors(Tree("a", {"w": 1})).batch(2)


def test_dispatch_teaches_functions_a_type_until_it_is_undone():
    @experimental.dispatch_for_api(tf.stack)
    def stack(values: list[Masked | tf.Tensor], axis=0):
        return Masked(tf.stack([getattr(each, "values", each) for each in values], axis))

    @experimental.dispatch_for_unary_elementwise_apis(Masked)
    def unary(function, x):
        return Masked(function(x.values), x.mask)

    @experimental.dispatch_for_binary_elementwise_apis(Masked, Masked)
    def binary(function, x, y):
        return Masked(function(x.values, y.values), x.mask & y.mask)

    def program(x):
        return tf.stack([tf.cast(x, tf.float32), tf.zeros(1)], axis=1, name="s"), tf.maximum(x, tf.abs(x))

    try:
        for run in (program, tf.function(program, strict=True)):
            assert listed(run(Masked([-2], False))) == [[[-2, 0]], True, [2], False]
        with pytest.raises(ValueError, match="Cannot convert"):
            tf.add(Masked(1), 1)
    finally:
        for handler in (stack, unary, binary):
            experimental.unregister_dispatch_for(handler)
    with pytest.raises(ValueError, match="Cannot convert"):
        tf.abs(Masked(1))
