"""Small programs on joint models, shapes and bad input, which `conformance` runs on both libraries."""

import collections

import numpy as np

SEED = (3, 4)


def joint_models(tf, tfd):
    root = tfd.JointDistributionCoroutine.Root

    def rooted():
        scale = yield root(tfd.HalfNormal(1.0, name="scale"))
        loc = yield root(tfd.Sample(tfd.Normal(0.0, 1.0), 3))
        yield tfd.Independent(tfd.Normal(loc, scale[..., None]), 1, name="y")

    def plain():
        scale = yield tfd.HalfNormal(1.0, name="scale")
        loc = yield tfd.Normal(tf.zeros(3), 1.0)
        yield tfd.Bernoulli(tf.reduce_sum(loc) * tf.ones([2, 2]) / scale, name="y")

    listed = [tfd.HalfNormal([1.0, 2.0]), tfd.Normal(0.0, 1.0), lambda loc, scale: tfd.Normal(loc, tf.norm(scale))]
    named = {"y": lambda loc, scale: tfd.Normal(loc, scale), "scale": tfd.HalfNormal(1.0), "loc": tfd.Normal(0.0, 2.0)}
    record = collections.namedtuple("Record", named)(**named)
    batched = [tfd.Normal(tf.zeros([2, 3]), 1.0), lambda x: tfd.Normal(x[..., 0], 1.0)]
    return {
        "sequential": tfd.JointDistributionSequential([named["scale"], named["loc"], tfd.Normal]),
        "sequential_tuple": tfd.JointDistributionSequential((named["loc"], lambda loc: tfd.Poisson(log_rate=loc))),
        "sequential_auto": tfd.JointDistributionSequentialAutoBatched(listed),
        "sequential_batch": tfd.JointDistributionSequentialAutoBatched(batched, batch_ndims=1),
        "sequential_unmapped": tfd.JointDistributionSequential(batched, batch_ndims=1),
        "independent": tfd.JointDistributionSequential(listed[:2]),
        "independent_auto": tfd.JointDistributionSequentialAutoBatched(listed[:2]),
        "nested": tfd.JointDistributionSequential(
            [tfd.JointDistributionNamed(named), lambda inner: tfd.Normal(inner["y"], 1.0)]
        ),
        "named": tfd.JointDistributionNamed(named),
        "named_record": tfd.JointDistributionNamed(record),
        "named_auto": tfd.JointDistributionNamedAutoBatched({**named, "loc": tfd.Normal(tf.zeros(3), 2.0)}),
        "coroutine": tfd.JointDistributionCoroutine(rooted),
        "coroutine_auto": tfd.JointDistributionCoroutineAutoBatched(plain),
    }


def joint_situations(tf, model):
    def like(sample_shape):
        return tf.nest.map_structure(tf.ones_like, model.sample(sample_shape, seed=SEED))

    def shapes(value):
        return tf.nest.map_structure(lambda x: x.shape, value)

    def onto_support():
        bijector = model.experimental_default_event_space_bijector()
        ranks = tf.nest.map_structure(len, model.event_shape)
        return bijector.forward(like(4)), bijector.forward_log_det_jacobian(like(4), ranks)

    return {
        "shapes": lambda: (model.batch_shape, model.event_shape, model.dtype),
        "shape_tensors": lambda: (model.batch_shape_tensor(), model.event_shape_tensor()),
        "names": lambda: (sorted if isinstance(model.model, dict | tuple) else list)(model._flat_resolve_names()),
        "sample": lambda: shapes(model.sample(seed=SEED)),
        "samples": lambda: shapes(model.sample([4, 5], seed=SEED)),
        "log_prob": lambda: model.log_prob(like(())),
        "log_probs": lambda: model.log_prob(like([4, 5])),
        "log_prob_parts": lambda: model.log_prob_parts(like(4)),
        "given": lambda: model.sample(value=like(4), seed=SEED),
        "mean": lambda: model.mean(),
        "entropy": lambda: model.entropy(),
        "kl": lambda: model.kl_divergence(model),
        "onto_support": onto_support,
    }


def situations(tf, tfp):
    tfd, tfb = tfp.distributions, tfp.bijectors
    normal, joint = tfd.Normal(np.arange(6, dtype="float32").reshape(2, 3), [1.0, 2.0, 3.0]), joint_models(tf, tfd)
    vectors = tfd.MultivariateNormalDiag(normal.loc, [1.0, 2.0, 3.0])
    mixture = tfd.MixtureSameFamily(tfd.Categorical([0.0, 1.0]), vectors)

    def stateful(seed):
        tf.random.set_seed(1)
        return [normal.sample(seed=seed) for _ in range(2)]

    def transformed_variable():
        scale = tfp.util.TransformedVariable([1.0, 2.0], tfb.Softplus())
        scale.assign_add([1.0, 1.0])
        with tf.GradientTape() as tape:
            loss = tfd.Normal(0.0, scale).log_prob(1.0) + scale**2 - scale[0]
        return scale.shape, scale.numpy(), tape.gradient(loss, scale.trainable_variables)

    def pinned():
        posterior = joint["coroutine_auto"].experimental_pin(y=[[0, 1], [1, 1]])
        return posterior.event_shape, posterior.unnormalized_log_prob([1.0, 2.0], tf.ones([2, 3]))

    return {
        **{f"{name}.{what}": run for name in joint for what, run in joint_situations(tf, joint[name]).items()},
        "seed.integer": lambda: stateful(7),
        "seed.none": lambda: stateful(None),
        "seed.split": lambda: tfp.random.split_seed(SEED, 3, salt="salt"),
        "seed.stream": lambda: tfp.util.SeedStream(1, "salt")() % 1000,
        "seed.joint": lambda: joint["sequential"].sample(2, seed=SEED),
        "joint.by_name": lambda: joint["coroutine"].log_prob(1.0, var1=[0.0, 1.0, 2.0], y=tf.ones(3)),
        "joint.by_position": lambda: joint["sequential"].log_prob(1.0, 2.0, [3.0, 4.0]),
        "joint.partly_given": lambda: joint["named"].sample(seed=SEED, loc=[1.0, 2.0])["y"].shape,
        "joint.missing": lambda: joint["sequential"].log_prob([1.0, None, 2.0]),
        "joint.graph": lambda: joint["sequential_auto"].resolve_graph(),
        "joint.pinned": pinned,
        "joint.transformed": lambda: tfd.TransformedDistribution(
            joint["independent_auto"], tfb.JointMap([tfb.Exp(), tfb.Softplus()])
        ).log_prob([tf.fill([4, 2], 2.0), tf.ones(4)]),
        "text": lambda: (str(normal), repr(vectors), str(tfd.Independent(normal, 1))),
        "slice": lambda: (normal[1].stddev(), normal[..., 1:, None].mean(), vectors[1].covariance()),
        "slice.independent": lambda: tfd.Independent(normal, 1)[1:].mean(),
        "copy": lambda: normal.copy(loc=1.0).mean(),
        "integers": lambda: (tfd.Normal(0, 1).log_prob(1), tfd.Poisson(2).log_prob([1, 2])),
        "float64": lambda: tfd.Normal(np.zeros(2), 0.1).log_prob(0.3),
        "sample_of_vectors": lambda: tfd.Sample(vectors, [4, 1]).log_prob(tf.ones([5, 1, 4, 1, 3])),
        "sample_of_vectors.mean": lambda: tfd.Sample(vectors, [4, 1]).mean(),
        "mixture_of_vectors": lambda: (mixture.log_prob(tf.ones([4, 3])), mixture.covariance(), mixture.stddev()),
        "outside.gamma": lambda: tfd.Gamma(2.0, 1.0, force_probs_to_zero_outside_support=True).log_prob([-1.0, 0.0]),
        "outside.truncated": lambda: tfd.TruncatedNormal(0.0, 1.0, 0.0, np.inf).log_prob([-1.0, 0.0, 1.0]),
        "certain": lambda: (tfd.Bernoulli(probs=[0.0, 1.0]).entropy(), tfd.Categorical([0.0, -np.inf]).entropy()),
        "undefined": lambda: (tfd.StudentT([0.5, 1.5], 0.0, 1.0).variance(), tfd.InverseGamma(0.5, 1.0).mean()),
        "deterministic.integers": lambda: (tfd.Deterministic(3).sample(2), tfd.Deterministic(3).prob(3)),
        "transformed_variable": transformed_variable,
        "deferred": lambda: tfp.util.DeferredTensor(tf.Variable([1.0, 2.0]), tf.exp) + 1,
        "bad.scale": lambda: tfd.Normal(0.0, -1.0, validate_args=True).sample(),
        "bad.sample": lambda: tfd.Beta(1.0, 1.0, validate_args=True).log_prob(2.0),
        "bad.shapes": lambda: tfd.Normal([0.0, 1.0], [1.0, 2.0, 3.0]).batch_shape,
        "bad.dtypes": lambda: tfd.Normal(tf.zeros(2), np.ones(2)),
        "bad.both": lambda: tfd.Bernoulli(logits=0.0, probs=0.5),
        "bad.class": lambda: tfd.Categorical([0.0, 1.0]).log_prob(2),
        "bad.statistic": lambda: tfd.Gamma(0.5, 1.0, allow_nan_stats=False).mode(),
        "bad.kl": lambda: tfd.kl_divergence(normal, tfd.Gamma(1.0, 1.0)),
        "bad.axes": lambda: tfd.Independent(normal, 3).batch_shape,
        "bad.event_ndims": lambda: tfb.SoftmaxCentered().forward_log_det_jacobian([1.0], 0),
        "bad.triangle": lambda: tfb.FillTriangular().forward(tf.ones(4)),
    }
