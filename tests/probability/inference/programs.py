"""Small deterministic programs that run both on tenfold and on TensorFlow Probability. Each gives a nest of tensors."""

import collections

import numpy as np

STEPS = 5
PROGRAMS = {}


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def numbers(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape)


def prior(tfp, size):
    return tfp.distributions.MultivariateNormalDiag(numbers(size), 1 + numbers(size) ** 2)


def described(tf, model, x=None, mask=None):
    x = numbers(*model.event_shape) if x is None else x
    shapes = [model.batch_shape_tensor(), model.event_shape_tensor(), tf.shape(model.sample([2], seed=[1, 2]))]
    return [*shapes, model.log_prob(x, mask=mask), model.mean(), model.variance()]


def general(tf, tfp, batch=(), **changes):
    tfd = tfp.distributions
    arguments = {
        "num_timesteps": STEPS,
        "transition_matrix": 0.5 * numbers(*batch, 2, 2),
        "transition_noise": tfd.MultivariateNormalTriL(numbers(2), np.tril(numbers(2, 2, seed=1))),
        "observation_matrix": tf.linalg.LinearOperatorLowerTriangular(numbers(2, 2, seed=2)),
        "observation_noise": tfd.MultivariateNormalDiag(numbers(2, seed=3), np.array([0.5, 1.5])),
        "initial_state_prior": prior(tfp, 2),
    }
    return tfd.LinearGaussianStateSpaceModel(**arguments | changes)


@program
def filter_and_smoother(tf, tfp):
    model, x = general(tf, tfp), numbers(STEPS, 2)
    filtered = model.forward_filter(x)
    smoothed = model.posterior_marginals(x)
    return [
        described(tf, model),
        filtered,
        smoothed,
        model.forward_filter(x, final_step_only=True),
        model.backward_smoothing_pass(*filtered[1:5]),
        model.latents_to_observations(*smoothed),
    ]


@program
def batches_of_models_and_series(tf, tfp):
    model, x = general(tf, tfp, [2]), numbers(3, 1, STEPS, 2)
    draws = model.posterior_sample(x, [4], seed=[1, 2])
    return [described(tf, model, x), model.forward_filter(x)[:3], model.posterior_marginals(x), tf.shape(draws)]


@program
def missing_observations(tf, tfp):
    mask = np.array([[True, False, False, True, False], [False, False, True, True, True]])
    x = np.where(mask[..., None], np.nan, numbers(2, STEPS, 2))
    model = general(tf, tfp)
    built_in = general(tf, tfp, mask=mask[0]).log_prob(x[0])
    return [model.forward_filter(x, mask), model.posterior_marginals(x, mask), built_in]


@program
def parameters_that_vary_in_time(tf, tfp):
    matrices, scales = numbers(STEPS + 2, 2, 2), 1 + numbers(STEPS + 2, 2) ** 2
    model = general(
        tf,
        tfp,
        initial_step=2,
        transition_matrix=lambda t: tf.linalg.LinearOperatorFullMatrix(tf.gather(matrices, t)),
        observation_noise=lambda t: tfp.distributions.MultivariateNormalDiag(scale_diag=tf.gather(scales, t)),
    )
    return [described(tf, model), model.posterior_marginals(numbers(STEPS, 2))]


@program
def gradient_of_the_likelihood(tf, tfp):
    def likelihood(matrix, scale):
        noise = tfp.distributions.MultivariateNormalDiag(scale_diag=scale)
        model = general(tf, tfp, transition_matrix=matrix, observation_noise=noise)
        return model.log_prob(numbers(STEPS, 2), mask=[False, True, False, False, False])

    return tfp.math.value_and_gradient(likelihood, [tf.constant(numbers(2, 2)), tf.constant([1, 2], tf.float64)])


@program
def structural_models(tf, tfp):
    sts, scale, batch = tfp.sts, np.float64(0.5), np.array([0.5, 2])
    models = [
        sts.AutoregressiveStateSpaceModel(STEPS, numbers(2, 3), scale, prior(tfp, 3)),
        sts.LocalLevelStateSpaceModel(STEPS, batch, prior(tfp, 1), scale),
        sts.LocalLinearTrendStateSpaceModel(STEPS, scale, batch, prior(tfp, 2), scale),
        sts.SemiLocalLinearTrendStateSpaceModel(STEPS, scale, batch, scale, 0.7 * scale, prior(tfp, 2), scale),
        sts.SeasonalStateSpaceModel(STEPS, 3, batch, prior(tfp, 3), scale),
        sts.SeasonalStateSpaceModel(9, 2, scale, prior(tfp, 2), scale, [[2, 1], [1, 3]], initial_step=1),
        sts.SmoothSeasonalStateSpaceModel(STEPS, 7.0, [1.0, 2.0], batch, prior(tfp, 4), scale),
        sts.DynamicLinearRegressionStateSpaceModel(STEPS, numbers(STEPS, 2), scale, prior(tfp, 2), scale),
    ]
    return [[each.batch_shape_tensor(), each.log_prob(numbers(*each.event_shape))] for each in models]


@program
def additive_models(tf, tfp):
    sts, scale = tfp.sts, np.float64(0.5)
    trend = sts.LocalLinearTrendStateSpaceModel(STEPS, scale, np.array([0.1, 1]), prior(tfp, 2), scale)
    seasons = sts.SeasonalStateSpaceModel(STEPS, 2, scale, prior(tfp, 2), 3 * scale, num_steps_per_season=2)
    plain = sts.AdditiveStateSpaceModel([trend, seasons], constant_offset=scale)
    replaced = sts.AdditiveStateSpaceModel([trend, seasons], numbers(STEPS), 4 * scale, prior(tfp, 4), initial_step=1)
    return [
        described(tf, plain),
        described(tf, replaced),
        plain.get_transition_matrix_for_timestep(1).to_dense(),
        plain.get_transition_noise_for_timestep(1).covariance(),
        plain.get_observation_noise_for_timestep(0).stddev(),
    ]


@program
def diagnostics(tf, tfp):
    draws = np.cumsum(numbers(41, 3, 2), 0) * 0.3 + numbers(41, 3, 2, seed=1)
    size, reduction = tfp.mcmc.effective_sample_size, tfp.mcmc.potential_scale_reduction
    return [
        size([draws, draws[:, 0]]),
        size(draws, filter_threshold=0.2),
        size(draws, filter_threshold=None, filter_beyond_lag=5),
        size(draws, filter_beyond_positive_pairs=True),
        size(draws, cross_chain_dims=1),
        size([draws, draws], filter_beyond_positive_pairs=True, cross_chain_dims=[[1, 2], 2]),
        reduction(draws),
        reduction({"a": draws}, 2, split_chains=True),
    ]


@program
def summaries(tf, tfp):
    x, stats = numbers(6, 2, 3), tfp.stats
    ways = ["nearest", "lower", "higher", "midpoint", "linear"]
    return [
        [stats.percentile(x, [0, 35, 100], axis=0, interpolation=way) for way in ways],
        stats.percentile(x, 50, axis=[0, 2], keepdims=True),
        stats.covariance(x),
        stats.covariance(x, x**2, sample_axis=[0, 2], event_axis=1, keepdims=True),
        stats.correlation(x, x**2, event_axis=None),
        stats.stddev(x),
        stats.variance(x, None),
        stats.auto_correlation(x, axis=0, max_lags=2),
    ]


@program
def helpers(tf, tfp):
    x, math, vi = tf.constant([1e-9, 0.3, 2, 50], tf.float64), tfp.math, tfp.vi
    unary = [math.softplus_inverse, math.log1mexp, math.log_cosh, math.reduce_logmeanexp, vi.kl_reverse, vi.kl_forward]
    unary += [vi.jeffreys, vi.pearson, vi.squared_hellinger, vi.total_variation]
    unary += [lambda x: vi.amari_alpha(x, 0.5, True), lambda x: math.clip_by_value_preserve_gradient(x, 1, 3)]
    return [
        [math.value_and_gradient(function, x) for function in unary],
        math.value_and_gradient(math.log_add_exp, x, y=x[::-1]),
        [math.fill_triangular(numbers(2, 6)), math.fill_triangular_inverse(np.triu(numbers(3, 3)), upper=True)],
        math.log_sub_exp(x, 2.0, return_sign=True),
        math.value_and_gradient(lambda a: (a["x"] ** 2, x), {"x": x}, output_gradients=x, has_aux=True),
    ]


class Scripted:
    """A kernel whose acceptance is a fixed function of its step size, so that tuning it involves no chance."""

    is_calibrated = True

    def __init__(self, tf, step_size):
        self.tf, self.step_size, self.parameters = tf, step_size, {"tf": tf, "step_size": step_size}
        self.Results = collections.namedtuple("Results", "step_size log_accept_ratio")

    def bootstrap_results(self, state):
        return self.Results(self.tf.constant(self.step_size), state[:, 0] * 0)

    def one_step(self, state, results, seed=None):
        return state, results._replace(log_accept_ratio=-self.tf.reduce_sum(results.step_size * state**2, -1))


@program
def step_size_tuning(tf, tfp):
    def tuned(adaptation, step_size):
        kernel, state = adaptation(Scripted(tf, step_size), 4), tf.constant(numbers(3, 2))
        results, sizes = kernel.bootstrap_results(state), []
        for _ in range(6):
            _, results = kernel.one_step(state, results)
            sizes.append(results.new_step_size)
        return tf.stack(sizes)

    kinds = [tfp.mcmc.DualAveragingStepSizeAdaptation, tfp.mcmc.SimpleStepSizeAdaptation]
    return [tuned(kind, np.full(shape, 0.3)) for kind in kinds for shape in [(), (2,), (3, 1), (1, 2)]]


@program
def shapes_of_a_chain(tf, tfp):
    mcmc, tfb = tfp.mcmc, tfp.bijectors
    kernel = mcmc.HamiltonianMonteCarlo(lambda a, b: -a - tf.reduce_sum(b**2, -1), [0.1, 0.2], 2)
    kernel = mcmc.TransformedTransitionKernel(kernel, [tfb.Exp(), tfb.Identity()])
    kernel, start = mcmc.DualAveragingStepSizeAdaptation(kernel, 3), [tf.fill([3], 2.0), tf.ones([3, 2])]
    chain = mcmc.sample_chain(4, start, kernel=kernel, return_final_kernel_results=True, seed=[1, 2])
    return [kernel.bootstrap_results(start), [tf.shape(each) for each in tf.nest.flatten(chain)]]


class Descent:
    """Gradient descent, since TensorFlow Probability takes only the optimisers of the older Keras."""

    def apply_gradients(self, pairs):
        ((gradient, variable),) = pairs
        return variable.assign_sub(0.1 * gradient)


@program
def minimising(tf, tfp):
    def fit(**options):
        x = tf.Variable([1.0, -3.0])
        trace = tfp.math.minimize(lambda: (x - 2) ** 2, 30, Descent(), trace_fn=lambda now: now[:5], **options)
        return [trace, x]

    rule = tfp.optimizer.convergence_criteria.LossNotDecreasing
    return [
        fit(),
        fit(convergence_criterion=rule(atol=0.1, window_size=3, min_num_steps=5)),
        fit(convergence_criterion=rule(rtol=0.1, window_size=3, min_num_steps=5), return_full_length_trace=False),
    ]
