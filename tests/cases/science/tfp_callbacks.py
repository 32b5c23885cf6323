"""TensorFlow Probability is traced once, and the user's code that it calls keeps its eager meaning."""

import gc
import sys
import types

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

tfd, tfb = tfp.distributions, tfp.bijectors
unraisable = []
sys.unraisablehook = unraisable.append
SEED = (1, 2)


def target_of_a_sampler(changed):
    def program(x):
        kernel = tfp.mcmc.HamiltonianMonteCarlo(lambda z: -changed(z * z), 0.1, 2)
        return tfp.mcmc.sample_chain(2, x, kernel=kernel, trace_fn=None, seed=SEED)

    return program


def trace_of_a_sampler(changed):
    def program(x):
        kernel = tfp.mcmc.RandomWalkMetropolis(lambda z: -z * z)
        return tfp.mcmc.sample_chain(2, x, kernel=kernel, trace_fn=lambda z, _: changed(z), seed=SEED).trace

    return program


def lambda_of_a_joint_model(changed):
    model = tfd.JointDistributionNamed({"a": tfd.Normal(0.0, 1.0), "b": lambda a: tfd.Normal(changed(a), 1.0)})
    return lambda x: model.log_prob({"a": x, "b": 0.5})


def generator_of_a_joint_model(changed):
    @tfd.JointDistributionCoroutineAutoBatched
    def model():
        a = yield tfd.Normal(0.0, 1.0, name="a")
        yield tfd.Normal(changed(a), 1.0, name="b")

    return lambda x: model.log_prob(x, 0.5)


def subclass_of_a_distribution(changed):
    class Tilted(tfd.Normal):
        def _log_prob(self, x):
            return changed(x)

    held = tfd.Sample(Tilted(0.0, 1.0), ())
    return held.log_prob


def subclass_of_a_bijector(changed):
    class Bent(tfb.Bijector):
        def __init__(self):
            super().__init__(forward_min_event_ndims=0, parameters={}, name="bent")

        def _forward(self, x):
            return changed(x)

    return tfb.Chain([tfb.Exp(), Bent()]).forward


def deferred_parameter(changed):
    held = tfd.Normal(tfp.util.DeferredTensor(tf.Variable(1.0), changed), 1.0)
    return lambda x: held.log_prob(x)


def objective_of_a_search(changed):
    return lambda x: tfp.math.find_root_secant(lambda z: changed(z) - 1, x, max_iterations=1).estimated_root


PROGRAMS = [
    target_of_a_sampler,
    trace_of_a_sampler,
    lambda_of_a_joint_model,
    generator_of_a_joint_model,
    subclass_of_a_distribution,
    subclass_of_a_bijector,
    deferred_parameter,
    objective_of_a_search,
]


def history(make, stage):
    state = types.SimpleNamespace(scale=2.0, calls=0)

    def changed(x):
        state.calls += 1
        return state.scale * x if x > 0 else -x

    program, seen = stage(make(changed)), []
    for x, state.scale in [(1.0, 2.0), (-0.5, 2.0), (1.0, 3.0)]:
        before = state.calls
        seen.append((np.ravel(program(tf.constant(x))).tolist(), state.calls - before))
    return seen


def a_callback_is_guarded_replayed_and_converted(make):
    eager = history(make, lambda program: program)
    staged = history(make, lambda program: tf.function(program, strict=True))
    for (found, found_calls), (expected, _) in zip(staged, eager, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, err_msg=make.__name__)
        # The library itself calls some functions more often eagerly, and others more often in a graph.
        assert found_calls > 0 and found_calls == staged[0][1], make.__name__


def models_from_outside_are_traced_once():
    positive = tfd.TransformedDistribution(tfd.Sample(tfd.Normal(0.0, 1.0), 2), tfb.Chain([tfb.Exp(), tfb.Shift(1.0)]))
    model = tfd.JointDistributionSequential([positive, lambda s: tfd.MultivariateNormalDiag(scale_diag=s)])

    def program(x):
        total = 0.0
        for _ in tf.range(2):
            total += model.log_prob([x, x]) + positive.copy().log_prob(x) + model.batch_shape[0].rank
        return total

    staged = tf.function(program, strict=True)
    found = [staged(tf.constant([x, 2.0])) for x in (1.0, 2.0, 3.0)]
    assert staged.experimental_get_tracing_count() == 1
    np.testing.assert_allclose(found, [program(tf.constant([x, 2.0])) for x in (1.0, 2.0, 3.0)], rtol=1e-5)


def a_bijector_finds_the_input_behind_its_own_output():
    sigmoid = tfb.Sigmoid()
    staged = tf.function(lambda x: sigmoid.inverse(sigmoid.forward(x)), strict=True)
    assert [float(staged(tf.constant(x))) for x in (50.0, 60.0)] == [50.0, 60.0]
    assert staged.experimental_get_tracing_count() == 1


def a_bijector_that_is_trained_in_a_loop_uses_its_present_variables():
    shift = tf.Variable(0.0)
    bijector = tfb.Shift(shift)

    @tf.function(strict=True)
    def fit(x):
        first = bijector.forward(x) + 0
        for _ in tf.range(3):
            with tf.GradientTape() as tape:
                loss = bijector.forward(x) ** 2
            shift.assign_sub(0.25 * tape.gradient(loss, shift))
        return first, bijector.forward(x) + 0

    assert [float(each) for each in fit(tf.constant(8.0))] == [8.0, 1.0]


for make in PROGRAMS:
    a_callback_is_guarded_replayed_and_converted(make)
models_from_outside_are_traced_once()
a_bijector_finds_the_input_behind_its_own_output()
a_bijector_that_is_trained_in_a_loop_uses_its_present_variables()
gc.collect()
assert not unraisable, unraisable[0]
