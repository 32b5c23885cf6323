import collections
import copy
import pickle
import threading

import pytest

import tenfold as tf
from tenfold._src.ops.control.replay import trace
from tenfold._src.state.trackable import AutoTrackable, Trackable, children_of, no_automatic_dependency_tracking

Pair = collections.namedtuple("Pair", "y x")


class Leaf(tf.Module):
    def __init__(self, name=None):
        super().__init__(name)
        self.build()

    @tf.Module.with_name_scope
    def build(self):
        self.w = tf.Variable(0.0, name="w")


def named(name, **options):
    return tf.Variable(0.0, name=name, **options)


def names(items):
    return [each.name.removesuffix(":0") for each in items]


@pytest.mark.parametrize(
    ("class_name", "name"),
    [("MyMLP", "my_mlp"), ("MLPBlock", "mlp_block"), ("Conv2DTranspose", "conv2_d_transpose"), ("LSTM", "lstm")],
)
def test_the_default_name_is_that_of_the_class(class_name, name):
    assert type(class_name, (tf.Module,), {})().name == name


@pytest.mark.parametrize("name", ["", "a b", "a/b", "1a"])
def test_a_name_must_be_an_identifier(name):
    with pytest.raises(ValueError):
        tf.Module(name)


def test_own_variables_come_by_sorted_name_and_before_those_of_submodules():
    module = tf.Module()
    module.z = named("z")
    module.child = Leaf("child")
    module.child.inner = Leaf("inner")
    module.other = [Leaf("other")]
    module.b = [named("b0", trainable=False), {"k": named("k"), "j": Pair(named("y"), named("x"))}, module.z]
    assert isinstance(module.variables, tuple)
    assert names(module.variables) == ["b0", "y", "x", "k", "z", "child/w", "inner/w", "other/w"]
    assert names(module.non_trainable_variables) == ["b0"]
    assert names(module.trainable_variables) == names(module.variables)[1:]
    assert names(module.submodules) == ["child", "other", "inner"]


def test_a_container_shares_changes_with_the_original():
    module, layers = tf.Module(), []
    module.layers = layers
    layers.append(named("late"))
    assert names(module.variables) == ["late"]


def test_cycles_and_unsortable_keys_do_no_harm():
    module = Leaf("a")
    module.loop = [module, {1: named("one"), "two": named("two")}]
    module.loop.append(module.loop)
    assert names(module.variables) == ["one", "two", "a/w"]
    assert module.submodules == ()


def test_flatten_gives_each_path_to_a_leaf():
    module = Leaf()
    module.again = {"k": module.w}
    found = module._flatten(predicate=lambda leaf: isinstance(leaf, tf.Variable), with_path=True)
    assert [path for path, _ in found] == [("again", "k"), ("w",)]


def test_a_module_keeps_the_scope_in_which_it_was_made():
    with tf.name_scope("outer"):
        module = Leaf()
    with tf.name_scope("elsewhere"):
        module.build()
        assert tf.get_current_name_scope() == "elsewhere"
    assert (module.name, module.name_scope.name, module.w.name) == ("leaf", "outer/leaf/", "outer/leaf/w:0")


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda module: pickle.loads(pickle.dumps(module))])
def test_a_copy_of_a_module_has_its_own_variables(duplicate):
    module = Leaf()
    twin = duplicate(module)
    twin.w.assign(1.0)
    assert (float(module.w), names(twin.variables), twin.name_scope.name) == (0, ["leaf/w"], "leaf/")


def test_name_scopes_nest_and_belong_to_a_thread():
    elsewhere = []
    with tf.name_scope("a"), tf.name_scope("b") as prefix:
        thread = threading.Thread(target=lambda: elsewhere.append(tf.get_current_name_scope()))
        thread.start()
        thread.join()
        assert (prefix, named("v").name, elsewhere) == ("a/b/", "a/b/v:0", [""])
        with tf.name_scope(""):
            assert named("v").name == "v:0"


def test_init_scope_leaves_the_trace_and_pauses_tapes():
    seen = []

    def function():
        seen.append(tf.inside_function())
        with tf.init_scope():
            seen.extend([tf.inside_function(), (tf.constant(1) + 1).numpy()])
        return []

    trace("f", function, [])
    assert seen == [True, False, 2]
    v = tf.Variable(1.0)
    with tf.GradientTape() as tape, tf.init_scope():
        y = v * 2
    assert tape.gradient(y, v) is None


def test_ordering_ops_keep_program_order():
    v = tf.Variable(1)
    with tf.control_dependencies([tf.group(v.assign_add(1)), tf.no_op(), lambda: v.assign(v * 10)]):
        assert int(v) == 20


def test_children_are_the_attributes_that_hold_state():
    holder = AutoTrackable()
    holder.count, holder.plain, holder.v, holder.nested = 3, [1], named("v"), [0, {"a": Pair(1, named("x"))}]
    holder._track_trackable(named("extra"), "extra")
    assert sorted(children_of(holder)) == ["extra", "nested", "v"]
    assert [list(children_of(each)) for each in (holder.nested, holder.nested[1]["a"])] == [["1"], ["x"]]
    with pytest.raises(ValueError, match="strings"):
        children_of({1: holder.v})


def test_a_tracked_name_is_replaced_only_on_request():
    holder, second = Trackable(), named("second")
    holder._track_trackable(named("first"), "v")
    with pytest.raises(ValueError, match="overwrite"):
        holder._track_trackable(second, "v")
    holder._track_trackable(second, "v", overwrite=True)
    assert children_of(holder)["v"] is second


def test_tracking_can_be_switched_off_for_a_method():
    class Holder(AutoTrackable):
        @no_automatic_dependency_tracking
        def hide(self):
            self.v = named("hidden")

    holder = Holder()
    holder.hide()
    assert children_of(holder) == {}
    holder.v = named("shown")
    assert list(children_of(holder)) == ["v"]


def test_a_staged_module_keeps_its_attributes_and_a_staged_method_is_a_staged_function():
    class Scale(tf.Module):
        def __init__(self):
            self.factor = tf.Variable(2.0)

        @tf.function
        def __call__(self, x):
            return x * self.factor

    module = Scale()
    staged = tf.function(module)
    assert staged.factor is module.factor
    assert isinstance(module.__call__, type(staged))
    assert not hasattr(staged, "offset")


def test_a_list_that_two_modules_share_is_one_child_until_it_changes():
    first, second = tf.Module(), tf.Module()
    first.items = second.items = [tf.Variable(1.0)]
    child = first._lookup_dependency("items")

    assert second._lookup_dependency("items") is child
    first.items.append(tf.Variable(2.0))
    assert len(second._lookup_dependency("items")) == 2


def test_each_module_chooses_which_of_its_own_attributes_are_ignored():
    class Counting(tf.Module):
        _TF_MODULE_IGNORED_PROPERTIES = tf.Module._TF_MODULE_IGNORED_PROPERTIES | {"steps"}

    outer, outer.inner = tf.Module(), Counting()
    outer.steps, outer.inner.steps = tf.Variable(1), tf.Variable(2)
    assert [int(each) for each in outer.variables] == [1]
