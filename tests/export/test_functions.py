"""What a loaded function takes and gives, and what can be done with it."""

import collections
import dataclasses
import enum
import functools
import gc

import numpy as np
import pytest

import tenfold as tf

VECTOR, SCALAR = tf.TensorSpec([None]), tf.TensorSpec([])
Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass
class Batch:
    x: object
    scale: float = 2.0


def holding(**attributes):
    module = tf.Module()
    vars(module).update(attributes)
    return module


def listed(tensor):
    return tensor.numpy().tolist()


def test_nested_arguments_and_results_keep_their_structure(reloaded):
    @tf.function
    def mix(pair, options, batch):
        total = pair.first + pair.second[0] + options["b"] - options["a"] + batch.x * batch.scale
        return Pair(total, {"none": None, "list": [total, 3], "batch": Batch(-total, 1.5)})

    one, ten = tf.constant(1.0), tf.constant(10.0)
    mix(Pair(one, [one]), {"b": one, "a": one}, Batch(one))
    result = reloaded(holding(mix=mix)).mix(Pair(one, [2.0]), {"a": one, "b": ten}, batch=Batch(ten))
    assert (type(result).__name__, float(result.first), result.second["none"]) == ("Pair", 32, None)
    assert [listed(each) for each in result.second["list"]] == [32, 3]
    assert (float(result.second["batch"].x), result.second["batch"].scale) == (-32, 1.5)


def test_ragged_and_sparse_values_go_in_and_out(reloaded):
    specs = [tf.RaggedTensorSpec([None, None], tf.string), tf.SparseTensorSpec([None, 3], tf.float32)]
    both = tf.function(lambda words, sparse: (tf.strings.length(words), tf.sparse.transpose(sparse)), specs)
    lengths, turned = reloaded(holding(both=both)).both(
        tf.ragged.constant([["a", "bcd"], [], ["ef"]]), tf.sparse.from_dense([[0.0, 5.0, 0.0]])
    )
    assert lengths.to_list() == [[1, 3], [], [2]]
    assert listed(tf.sparse.to_dense(turned)) == [[0], [5], [0]]


def test_the_most_particular_trace_is_chosen(reloaded):
    tell = tf.function(lambda x: tf.constant(str(x.shape)))
    for shape in (None, [None], [2]):
        tell.get_concrete_function(tf.TensorSpec(shape))
    loaded = reloaded(holding(tell=tell))
    assert [listed_text(loaded.tell(tf.zeros(shape))) for shape in ([2], [3], [1, 1])] == [
        "(2,)",
        "(None,)",
        "<unknown>",
    ]
    assert len(loaded.tell.concrete_functions) == 3


def listed_text(tensor):
    return tensor.numpy().decode()


def test_arguments_that_fit_no_trace_are_told_of_each(reloaded):
    scale = tf.function(lambda x, factor=2: x * factor)
    scale(tf.ones(2))
    scale(tf.ones(2), 3)
    loaded = reloaded(holding(scale=scale, unused=tf.function(lambda x: x)))
    assert listed(loaded.scale([1.0, 2.0], factor=3)) == [3, 6]
    with pytest.raises(ValueError, match=r"(?s)must be float32\[2\], but is float32\[5\].*input_signature"):
        loaded.scale(tf.ones(5))
    with pytest.raises(ValueError, match="`factor` must be 3, but is 4"):
        loaded.scale(tf.ones(2), 4)
    with pytest.raises(TypeError, match="missing a required argument: 'x'"):
        loaded.scale()
    with pytest.raises(ValueError, match="without having been traced"):
        loaded.unused(1.0)


def test_a_size_that_a_trace_relied_on_is_checked_in_a_caller_that_lacks_it(reloaded):
    loaded = reloaded(holding(mean=tf.function(lambda x: tf.reduce_sum(x) / x.shape[0], [tf.TensorSpec([2])])))
    caller = tf.function(lambda x: loaded.mean(x), [VECTOR], strict=True)
    assert float(caller(tf.constant([1.0, 3.0]))) == 2
    with pytest.raises(tf.errors.InvalidArgumentError):
        caller(tf.ones(3))


def test_a_number_that_varied_may_take_any_value(reloaded):
    scale = tf.function(lambda x, rate: x * rate)
    for rate in np.linspace(0, 1, 9).tolist():
        scale(tf.constant(2.0), rate)
    loaded = reloaded(holding(scale=scale))
    assert [float(loaded.scale(tf.constant(2.0), rate)) for rate in (0.125, 0.875, 4.0)] == [0.25, 1.75, 8]


def test_variables_enums_and_functions_as_arguments(reloaded):
    Mode = enum.Enum("Mode", "UP DOWN")

    @tf.function
    def step(variable, mode, activation=tf.nn.relu, offset=np.float32([1, 2])):  # noqa: B008
        return activation(variable.assign_add(1.0 if mode is Mode.UP else -1.0) + offset)

    for mode in Mode:
        step(tf.Variable(0.0), mode)
    loaded, other = reloaded(holding(step=step)), tf.Variable(-0.5)
    assert (listed(loaded.step(other, Mode.DOWN)), float(other)) == ([0, 0.5], -1.5)
    assert listed(loaded.step(other, Mode.UP, offset=[5.0, 5.0])) == [4.5, 4.5]
    with pytest.raises(ValueError, match="`activation` must be <relu>"):
        loaded.step(other, Mode.UP, tf.tanh)


def test_a_trace_for_another_object_is_left_out_with_a_warning(reloaded):
    use = tf.function(lambda module: module.weight + 1)
    use(holding(weight=tf.Variable(1.0)))
    with pytest.warns(UserWarning, match="`use` is saved without its traces for arguments of type Module"):
        reloaded(holding(use=use))


def test_a_decorated_function_takes_its_arguments_in_any_spelling(reloaded):
    def logged(function):
        return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))

    subtract = tf.function(logged(lambda b, a, scale=1.0, **rest: (b - a) * scale + sum(rest.values())))
    subtract(a=tf.constant(1.0), b=tf.constant(1.0), extra=tf.constant(0.0))
    assert float(reloaded(holding(subtract=subtract)).subtract(5.0, 3.0, extra=10.0)) == 12


def test_a_function_that_only_another_has_called_is_saved_too(reloaded):
    inner = tf.function(lambda x: x + 1)
    tf.function(lambda x: inner(x) * 2)(tf.ones(2))
    assert listed(reloaded(holding(inner=inner)).inner(tf.zeros(2))) == [1, 1]


def test_python_values_are_frozen_as_they_are_when_saving(reloaded):
    module = holding(gain=2.0, offset=tf.constant(1.0))
    module.apply = tf.function(lambda x: x * module.gain + module.offset, [SCALAR])
    for module.gain in (2.0, 3.0, 4.0, 5.0):
        module.apply(1.0)
    module.gain, module.offset = 10.0, tf.constant(7.0)
    assert float(reloaded(module).apply(1.0)) == 17


def test_prints_of_python_are_dropped_and_those_of_the_graph_kept(reloaded, capsys):
    @tf.function(input_signature=[SCALAR])
    def noisy(x):
        print("python", x)
        tf.print("graph", x)

    loaded = reloaded(holding(noisy=noisy))
    capsys.readouterr()
    loaded.noisy(2.0)
    assert "".join(capsys.readouterr()) == "graph 2\n"


class TooLarge(KeyError):
    pass


def test_errors_keep_their_class_and_name_the_saved_line(reloaded):
    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)])
    def pick(i):
        if i > 10:
            raise TooLarge("too large")
        if i < 0:
            raise ValueError(f"{i} is negative")
        return tf.gather([1, 2], i)

    loaded = reloaded(holding(pick=pick))
    with pytest.raises(KeyError, match="too large"):
        loaded.pick(11)
    with pytest.raises(ValueError, match="is negative"):
        loaded.pick(-1)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r'File "<saved test_functions.py>", line \d+, in pick'):
        loaded.pick(5)


def test_a_function_that_falls_back_is_refused_with_its_line(tmp_path):
    draw = tf.function(lambda x: x + np.random.rand())
    with pytest.warns(UserWarning):
        draw(tf.constant(1.0))
    with pytest.raises(ValueError, match=r"(?s)cannot be saved, since it cannot be staged.*np.random.rand\(\)"):
        tf.saved_model.save(holding(draw=draw), tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_result_may_be_chosen_by_the_data_but_not_be_a_list_of_any_length(reloaded):
    loaded = reloaded(holding(maybe=tf.function(lambda x: {"root": tf.sqrt(x)} if x > 0 else None, [SCALAR])))
    assert (float(loaded.maybe(9.0)["root"]), loaded.maybe(-1.0)) == (3, None)
    with pytest.raises(ValueError, match="lists of fixed lengths"):
        reloaded(holding(rows=tf.function(lambda x: [2 * row for row in x], [VECTOR])))


class Line(tf.Module):
    def __init__(self):
        self.slope = tf.Variable(2.0)
        hidden = tf.Variable(1.0)
        self.offset = lambda: hidden

    @tf.function(input_signature=[VECTOR])
    def __call__(self, x):
        return self.slope * x + self.offset()


def test_a_loaded_model_is_vectorised_fine_tuned_nested_and_saved_again(reloaded):
    outer = holding(base=reloaded(Line()), gain=tf.Variable(1.0))
    outer.predict = tf.function(lambda x: outer.gain * outer.base(x), [VECTOR], jit_compile=True)
    gc.collect()
    assert listed(tf.vectorized_map(outer.base, tf.constant([[1.0], [2.0]]))) == [[3], [5]]
    assert len(outer.trainable_variables) == 3

    @tf.function(strict=True)
    def step():
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(outer.predict(tf.constant([3.0])))
        for variable, gradient in zip(
            outer.trainable_variables, tape.gradient(loss, outer.trainable_variables), strict=True
        ):
            variable.assign_sub(0.125 * gradient)

    step()
    again = reloaded(reloaded(outer))
    assert listed(again.base([1.0])) == [2 - 0.375 + 1 - 0.125]
    assert listed(again.predict([1.0])) == [2.5 * (1 - 0.875)]


def test_one_trace_serves_every_size(reloaded):
    loaded = reloaded(Line())
    for size in range(1, 6):
        assert listed(loaded(tf.ones(size))) == [3] * size
    assert loaded.__call__.input_signature == (VECTOR,)
    assert vars(loaded)["__call__"].get_concrete_function().trainable_variables[0] is loaded.slope


def test_variables_that_a_function_makes(reloaded):
    class Lazy(tf.Module):
        weight = None

        @tf.function(input_signature=[VECTOR])
        def __call__(self, x):
            if self.weight is None:
                self.weight = tf.Variable(3.0)
            scratch = tf.Variable(tf.reduce_sum(x))
            return scratch.assign_add(self.weight)

    loaded = reloaded(Lazy())
    assert [float(loaded([1.0, x])) for x in (1.0, 2.0)] == [5, 6]
    assert [float(each) for each in loaded.variables] == [3]


def test_signatures_name_their_inputs_and_outputs_as_tensorflow_does(reloaded):
    specs = [
        tf.TensorSpec([None], name="Foo"),
        {"k": SCALAR, "j": tf.TensorSpec([], name="jj"), "a": SCALAR},
        [SCALAR] * 2,
    ]
    function = tf.function(lambda x, d, rest, q=3: (x + d["k"] + 10 * d["a"], d["j"] - rest[1]), specs)
    signature = reloaded(holding(function=function)).signatures["serving_default"]
    assert sorted(signature.structured_input_signature[1]) == ["Foo", "d", "d_1", "jj", "rest", "rest_1"]
    assert signature.structured_outputs["output_0"] == tf.TensorSpec([None], name="output_0")
    result = signature(Foo=[1.0], d=2.0, d_1=3.0, jj=4.0, rest=5.0, rest_1=6.0)
    assert {name: listed(value) for name, value in result.items()} == {"output_0": [24], "output_1": -2}
    with pytest.raises(TypeError, match="by name"):
        signature(Foo=[1.0])


def test_signatures_are_checked_and_survive_saving_again(reloaded):
    line = Line()
    loaded = reloaded(reloaded(line, signatures={"a": line.__call__.get_concrete_function()}))
    assert listed(loaded.signatures["a"](tf.ones(1))["output_0"]) == [3]
    assert loaded.signatures["a"].variables[0] is loaded.slope
    with pytest.raises(tf.errors.InvalidArgumentError, match="must be float32"):
        loaded.signatures["a"](x=tf.ones(1, tf.int32))
    with pytest.raises(ValueError, match="must be a concrete function"):
        reloaded(line, signatures=tf.function(lambda x: x))
    with pytest.raises(ValueError, match=r"gives .* as its output 'a'"):
        reloaded(line, signatures=tf.function(lambda x: {"a": [x, x]}, [SCALAR]))
    line.other = tf.function(lambda x: x, [SCALAR])
    assert not reloaded(line).signatures


def test_options_and_tags(tmp_path):
    line = Line()
    tf.saved_model.save(line, tmp_path, options=tf.saved_model.SaveOptions(function_aliases={"f": line.__call__}))
    loaded = tf.saved_model.load(tmp_path, "serve", tf.saved_model.LoadOptions(experimental_load_function_aliases=True))
    assert listed(loaded.function_aliases["f"]([1.0])) == [3]
    with pytest.raises(ValueError, match="has the tags"):
        tf.saved_model.load(tmp_path, tags=["train"])
    with pytest.raises(NotImplementedError):
        tf.saved_model.load(tmp_path, options=tf.saved_model.LoadOptions(experimental_skip_checkpoint=True))


def test_datasets_that_a_function_takes_or_makes(reloaded):
    @tf.function
    def total(pairs, x):
        noisy = (
            tf.data.Dataset.from_tensor_slices(x).shuffle(4).map(lambda n: n + tf.random.uniform([], 0, 1, tf.int32))
        )
        sums = noisy.window(2).flat_map(lambda window: window.batch(2)).map(tf.reduce_sum)
        found = sums.reduce(0, tf.add)
        for pair in pairs:
            found += pair["a"] * pair["b"]
        return found

    total(tf.data.Dataset.from_tensors({"a": 1, "b": 1}), tf.range(3))
    pairs = tf.data.Dataset.from_tensor_slices({"a": [10, 20], "b": [1, 2]})
    assert int(reloaded(holding(total=total)).total(pairs, [1, 2, 3])) == 56
    iterator = iter(pairs)
    with pytest.raises(ValueError, match=r"(?s)an iterator that was made outside it.*iterator.get_next"):
        reloaded(holding(step=tf.function(lambda: iterator.get_next(), [])))


class Masked(tf.experimental.ExtensionType):
    __name__ = "tests.Masked"
    values: tf.Tensor
    unit: str


def test_an_extension_type_goes_in_and_out(reloaded):
    double = tf.function(lambda masked: Masked(masked.values * 2, masked.unit))
    double(Masked([1.0], "m"))
    loaded = reloaded(holding(double=double))
    result = loaded.double(Masked([4.0], "m"))
    assert (type(result), listed(result.values), result.unit) == (Masked, [8], "m")
    with pytest.raises(ValueError, match="no trace"):
        loaded.double(Masked([4.0], "km"))
