"""What the first release stored with its own probability classes opens with TensorFlow Probability's."""

import pickle
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import tenfold as tf

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    from checkpoint import probability_sample as sample

pytestmark = pytest.mark.filterwarnings("ignore:TensorFlow cannot run")


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frozen")
    shutil.unpack_archive(Path(__file__).with_name("frozen") / "probability.zip", folder)
    return folder


def not_as_trained(variables):
    return [
        key
        for key, each in variables.items()
        if not all(np.array_equal(variable, sample.trained(variable, at)) for at, variable in enumerate(each))
    ]


@pytest.mark.parametrize("form", ["plain", "even", "odd"])
def test_each_variable_of_each_class_gets_its_own_value(frozen, form):
    module, variables = sample.holder(sample.MAKERS, [form])
    status = tf.train.Checkpoint(module).read(frozen / form)
    assert not not_as_trained(variables)
    status.assert_consumed()


def test_objects_that_are_attached_later_are_restored_from_a_saved_model(frozen):
    status = tf.train.Checkpoint(module := tf.Module()).read(frozen / "model")
    made, variables = sample.holder(sample.MAKERS, ["odd"])
    for name in sample.MAKERS:
        setattr(module, f"{name}_odd", getattr(made, f"{name}_odd"))
    assert not not_as_trained(variables)
    status.assert_consumed()


@pytest.mark.parametrize("built", ["before", "after", "in a trace"])
def test_slots_and_lists_follow_their_variables_into_another_order(frozen, built):
    module, made = sample.holder(sample.FITTED)
    variables, optimizers = module.trainable_variables, {name: make() for name, make in sample.OPTIMIZERS.items()}

    def build():
        for optimizer in optimizers.values():
            if not optimizer.built:
                optimizer.build(variables)

    if built == "before":
        build()
    status = tf.train.Checkpoint(module=module, listed=list(variables), **optimizers).read(frozen / "fitted")
    (tf.function(build) if built == "in a trace" else build)()
    status.assert_consumed()
    assert [float(variable) for variable in tf.nest.flatten(made)] == list(range(len(variables)))
    slot_lists = [slots for optimizer in optimizers.values() for slots in sample.slot_lists(optimizer)]
    assert [[float(slot.numpy()) for slot in slots] for slots in slot_lists] == [[*map(float, variables)]] * 5


def test_a_checkpoint_of_today_is_restored_as_it_is(tmp_path):
    (module, _), (fresh, restored) = (sample.holder(sample.MAKERS, ["even"], each) for each in (True, False))
    tf.train.Checkpoint(fresh).read(tf.train.Checkpoint(module).write(tmp_path / "now")).assert_consumed()
    # TensorFlow Probability does not track all that these were given.
    untracked = ("Model", "additive", "FullCovariance", "keras_weights", "list_of_variables", "pinned")
    assert not [name for name, _ in not_as_trained(restored) if not any(each in name for each in untracked)]


def test_a_joint_distribution_that_has_cached_its_parts_can_still_be_saved(tmp_path):
    (joint, _), (fresh, restored) = (sample.made("JointDistributionNamed", "odd", each) for each in (True, False))
    for each in (joint, fresh):
        each.sample()
    tf.saved_model.save(tf.train.Checkpoint(joint=joint), tmp_path)
    tf.train.Checkpoint(joint=fresh).read(tmp_path).assert_consumed()
    assert not not_as_trained({"joint": restored})


def test_a_chain_of_other_links_takes_no_value_of_another_place(frozen):
    first, second = tf.Variable(0.0), tf.Variable(0.0)
    chain = sample.tfb.Chain([sample.tfb.Shift(first), sample.tfb.Shift(second)])
    tf.train.Checkpoint(called_on_a_bijector_plain=chain).read(frozen / "plain").expect_partial()
    assert (first, second) == (1 / 64, 0)


@pytest.fixture(scope="module", params=["as stored", "saved again"])
def model(request, frozen):
    loaded = tf.saved_model.load(frozen / "model")
    if request.param == "saved again":
        tf.saved_model.save(loaded, frozen / "again")
        return tf.saved_model.load(frozen / "again")
    return loaded


def test_a_saved_function_uses_its_distributions(model):
    assert model.mean() == pytest.approx(stats.lognorm(np.tanh(2 / 64), scale=np.exp(1 / 64)).mean())


def test_a_saved_function_returns_the_real_classes(model):
    for name, make in sample.RESULTS.items():
        found, wanted = model.results[name](x := tf.constant([0.75, 1.5])), make(x)
        assert type(found) is type(wanted)
        np.testing.assert_allclose(sample.used(found), sample.used(wanted), rtol=1e-5)


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "staged"])
def test_a_saved_function_takes_the_real_classes(model, wrap):
    for name, make in sample.ARGUMENTS.items():
        value = make(tf.constant([0.75, 1.5]))
        found = wrap(lambda: model.arguments[name](value))()  # noqa: B023
        np.testing.assert_allclose(found, sample.used(value), rtol=1e-5)


def test_a_saved_function_refuses_another_class_or_constant(model):
    for value in (sample.tfd.Normal(sample.X, 2.0), sample.tfd.LogNormal(sample.X, 3.0)):
        with pytest.raises(TypeError, match="has no trace for these arguments"):
            model.arguments["log_normal"](value)


def numbers_of(value):
    """What the object computes from its variables."""
    if hasattr(value, "unnormalized_log_prob"):
        draw = getattr(value, "sample_unpinned", None) or value.sample
        return value.unnormalized_log_prob(draw(seed=(1, 2)))
    if hasattr(value, "forward"):
        vector = tf.fill([3 if "Fill" in type(value).__name__ else 2], 0.5)
        square = tf.eye(2) if "TransformDiagonal" in type(value).__name__ else vector
        return tf.nest.flatten(value.forward(tf.nest.map_structure(lambda _: square, value.forward_min_event_ndims)))
    return value.to_dense() if hasattr(value, "to_dense") else tf.convert_to_tensor(value)


def test_pickles_come_back_as_the_real_classes(frozen):
    pickles = pickle.loads((frozen / "pickles").read_bytes())
    states, trace = pickle.loads(pickles.pop("chain"))
    np.testing.assert_allclose(trace.accepted_results.target_log_prob, -states * states, rtol=1e-5)
    assert len(pickles) > 90
    for name, data in pickles.items():
        found = pickle.loads(data)
        # Some classes read their variables only when they are made.
        wanted, _ = sample.made(name, "odd", is_trained=True)
        assert type(found) is type(wanted)
        np.testing.assert_allclose(numbers_of(found), numbers_of(wanted), rtol=1e-5, err_msg=name)
    variable = pickle.loads(pickles["Normal"]).scale
    assert variable.assign(0.5) is not None and variable.trainable_variables[0] == pytest.approx(np.arctanh(0.5))


def test_the_package_is_there_for_pickles_and_not_for_programs(frozen):
    program = f"""
import pickle, pytest
for name in ("tenfold.probability", "tenfold.probability.distributions"):
    with pytest.raises(ModuleNotFoundError):
        __import__(name)
print(pickle.loads(pickle.load(open({str(frozen / "pickles")!r}, "rb"))["chain"]).all_states.shape)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "(3,)\n", done.stderr
