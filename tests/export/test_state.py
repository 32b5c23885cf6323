"""The objects, tables, files and random state of a saved model, and what its functions keep for one another."""

import shutil

import numpy as np
import pytest

import tenfold as tf

VECTOR = [tf.TensorSpec([None])]


def listed(tensor):
    return tensor.numpy().tolist()


class Centring(tf.Module):
    @tf.function(input_signature=VECTOR)
    def remove(self, x):
        self.mean = tf.reduce_mean(x)
        self.parts = {"first": x[:1]}
        return x - self.mean

    @tf.function(input_signature=VECTOR)
    def restore(self, y):
        return tf.concat([y + self.mean, self.parts["first"]], 0)


def test_a_kept_tensor_reaches_the_other_function_though_neither_was_called(reloaded):
    model = Centring()
    loaded = reloaded(reloaded(model))
    assert not hasattr(model, "mean")
    with pytest.raises(AttributeError, match="First call the function that sets it"):
        loaded.restore([0.0])
    for x in ([1.0, 3.0], [10.0, 20.0, 60.0]):
        assert listed(loaded.restore(loaded.remove(x))) == [*x, x[0]]


def test_a_kept_tensor_starts_with_its_present_value(reloaded):
    model = Centring()
    model.remove([4.0, 6.0])
    before = model.mean
    loaded = reloaded(model)
    assert model.mean is before
    assert listed(loaded.restore([1.0])) == [6, 4]
    loaded.remove([0.0, 2.0])
    assert listed(reloaded(loaded).restore([1.0])) == [2, 0]


@pytest.mark.parametrize("stage", [lambda f: f, lambda f: tf.function(f, strict=True)])
def test_a_gradient_passes_through_a_kept_tensor(reloaded, stage):
    loaded = reloaded(Centring())

    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            loaded.remove(x)
            y = loaded.restore([0.0])[0]
        return tape.gradient(y, x)

    assert listed(stage(slope)(tf.constant([1.0, 5.0]))) == [0.5, 0.5]
    assert listed(loaded.restore([0.0])) == [3, 1]


class Stream(tf.Module):
    def __init__(self):
        self.seen, self.log, self.doubling = None, [], False

    @tf.function(input_signature=VECTOR)
    def push(self, x):
        self.seen = x if self.seen is None else tf.concat([self.seen, x], 0)
        self.log.append(x)
        return self.seen * 2 if self.doubling else self.seen

    @tf.function(input_signature=[])
    def reset(self):
        self.seen, self.doubling = None, not self.doubling


def test_functions_go_through_the_states_that_the_original_would(reloaded):
    model = Stream()
    loaded = reloaded(model)
    assert (model.seen, model.log, model.doubling) == (None, [], False)
    found = [loaded.push([1.0]), loaded.push([2.0, 3.0]), loaded.reset(), loaded.push([4.0]), loaded.push([5.0])]
    assert [each is None or listed(each) for each in found] == [[1], [1, 2, 3], True, [8], [8, 10]]


def test_a_container_that_is_changed_in_part(reloaded):
    module, kept = tf.Module(), {"a": tf.constant(1.0), "b": tf.constant(2.0)}
    module.put = tf.function(lambda x: kept.update(a=x[0]), VECTOR)
    module.total = tf.function(lambda: sum(kept.values()), [])
    loaded = reloaded(module)
    assert float(loaded.total()) == 3
    loaded.put([10.0])
    assert (float(loaded.total()), float(kept["a"])) == (12, 1)


def test_a_python_counter_goes_on_counting(reloaded):
    class Counter(tf.Module):
        calls = 0

        @tf.function(input_signature=VECTOR)
        def __call__(self, x):
            self.calls += 1
            return x * self.calls

    counter = Counter()
    loaded = reloaded(counter)
    assert counter.calls == 0
    assert [float(loaded([1.0])[0]) for _ in range(10)] == list(range(1, 11))
    assert float(reloaded(loaded)([1.0])[0]) == 11


def test_a_list_that_a_function_lengthens_and_reads_is_refused(tmp_path):
    module = tf.Module()
    module.seen = []
    module.total = tf.function(lambda x: module.seen.append(x) or tf.add_n(module.seen), VECTOR)
    with pytest.raises(ValueError, match=r"keeps changing the Python value `module\.seen`"):
        tf.saved_model.save(module, tmp_path)
    assert module.seen == []


def test_containers_and_shared_objects_keep_their_places(reloaded):
    module, weight = tf.Module(), tf.Variable([1, 2], name="weight", shape=[None], trainable=False)
    module.nested = {"list": [1, weight, "x"], "tuple": (weight,), "owner": module, "plain": 3}
    module.empty = []
    loaded = reloaded(module)
    twin = loaded.nested["tuple"][0]
    assert (twin.name, twin.shape.as_list(), twin.trainable, listed(twin)) == ("weight:0", [None], False, [1, 2])
    assert loaded.nested["list"][0] is None and loaded.nested["list"][1] is twin
    assert loaded.nested["owner"] is loaded and "plain" not in loaded.nested and loaded.empty == []
    assert float(reloaded(tf.Variable(3.0))) == 3


def test_tables_come_back_as_tables_and_share_their_contents_with_functions(reloaded):
    module = tf.Module()
    module.counts = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, [0.0, 0.0])
    module.dense = tf.lookup.experimental.DenseHashTable(tf.int64, tf.string, "none", -1, -2)
    module.ids = tf.lookup.StaticVocabularyTable(tf.lookup.KeyValueTensorInitializer(["a\0"], np.int64([0])), 1)
    module.counts.insert(["a"], [[1.0, 2.0]])
    module.bump = tf.function(
        lambda key: module.counts.insert(key, module.counts[key] + 1), [tf.TensorSpec([], tf.string)]
    )
    loaded = reloaded(reloaded(module))
    loaded.bump("a")
    assert listed(loaded.counts.lookup(["a", "b"])) == [[2, 3], [0, 0]]
    assert listed(module.counts.lookup("a")) == [1, 2]
    assert listed(loaded.dense.lookup(np.int64([3]))) == [b"none"]
    assert listed(loaded.ids.lookup(tf.constant(["a\0", "a"]))) == [0, 1]


def test_assets_are_copied_whether_or_not_they_are_attributes(tmp_path):
    paths = [tmp_path / "source" / name / "words.txt" for name in "ab"]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.write_text(path.parent.name)
    module, untracked = tf.Module(), tf.saved_model.Asset(paths[1])
    module.words = tf.saved_model.Asset(str(paths[0]))
    module.read = tf.function(lambda: tf.io.read_file(module.words.asset_path) + tf.io.read_file(untracked), [])
    tf.saved_model.save(module, tmp_path / "model")
    shutil.rmtree(tmp_path / "source")
    (tmp_path / "model").rename(tmp_path / "moved")
    tf.saved_model.save(tf.saved_model.load(tmp_path / "moved"), tmp_path / "moved")
    loaded = tf.saved_model.load(tmp_path / "moved")
    assert loaded.read().numpy() == b"ab"
    assert loaded.words.asset_path.numpy().startswith(bytes(tmp_path / "moved" / "assets"))
    assert sorted(path.name for path in (tmp_path / "moved" / "assets").iterdir()) == ["words.txt", "words_1.txt"]


def test_random_draws_go_on_and_follow_the_global_seed(reloaded):
    module = tf.Module()
    module.generator = tf.random.Generator.from_seed(1)
    module.draw = tf.function(lambda: tf.stack([tf.random.uniform([]), tf.random.uniform([], seed=5)]), [])
    tf.random.set_seed(3)
    first = listed(module.draw())
    loaded = reloaded(module)
    second = listed(loaded.draw())
    tf.random.set_seed(3)
    assert [listed(module.draw()), listed(module.draw())] == [first, second]
    tf.random.set_seed(3)
    assert listed(loaded.draw()) == first != second
    assert listed(loaded.generator.normal([2])) == listed(module.generator.normal([2]))


def test_variables_are_made_through_creators_and_restore_as_a_checkpoint(tmp_path):
    module = tf.Module()
    module.weight = tf.Variable(2.0)
    tf.saved_model.save(module, tmp_path)
    names = []
    with tf.variable_creator_scope(lambda create, **request: names.append(request["name"]) or create(**request)):
        tf.saved_model.load(tmp_path)
    assert names == ["Variable"]
    for path in (tmp_path, tmp_path / "variables" / "variables"):
        module.weight.assign(0.0)
        tf.train.Checkpoint(module).read(path).assert_consumed()
        assert float(module.weight) == 2


def test_a_variable_that_the_first_batch_initialises_waits_for_it_in_both_models(reloaded):
    class Centred(tf.Module):
        centre = None

        @tf.function(input_signature=VECTOR)
        def __call__(self, x):
            if self.centre is None:
                self.centre = tf.Variable(tf.reduce_mean(x))
            return x - self.centre

    model = Centred()
    loaded = reloaded(model)
    for function, first in ((model.__call__.get_concrete_function(), 2), (loaded, 10)):
        assert listed(function([first - 1.0, first + 1.0])) == [-1, 1]
        assert listed(function([0.0])) == [-first]
    assert listed(reloaded(loaded)([0.0])) == [-10]


@pytest.mark.filterwarnings("ignore:TensorFlow cannot run `get`")
def test_a_value_that_is_kept_under_a_tensor_condition(reloaded):
    class Best(tf.Module):
        best = None

        @tf.function(input_signature=VECTOR)
        def offer(self, x):
            if x[0] > 0:
                self.best = x[0]

        @tf.function(input_signature=[])
        def get(self):
            return -1.0 if self.best is None else self.best

    loaded, found = reloaded(Best()), []
    for x in (-2.0, 3.0, -1.0):
        loaded.offer([x])
        found.append(float(loaded.get()))
    assert found == [-1, 3, 3]
