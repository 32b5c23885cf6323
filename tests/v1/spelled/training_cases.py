"""Optimisers, learning rates, losses, metrics and summaries, most of them in a session."""

# ruff: noqa: E501

import functools

import numpy as np
from v1.spelled.op_cases import wave

CASES = {}


def in_a_session(case):
    def run(tf):
        with tf.Graph().as_default(), tf.Session() as session:
            return case(tf, session)

    return run


def session_case(case):
    CASES[case.__name__] = in_a_session(case)


def for_each(lines):
    def register(case):
        for line in lines.strip().splitlines():
            CASES[f"{case.__name__}: {line}"] = in_a_session(functools.partial(case, line=line))

    return register


OPTIMISERS = """
GradientDescentOptimizer(0.1)
MomentumOptimizer(0.1, 0.8, use_nesterov=True)
AdamOptimizer(exponential_decay(0.1, get_global_step(), 2, 0.5))
AdagradOptimizer(0.1, 0.2)
AdadeltaOptimizer(1.0, epsilon=0.1)
RMSPropOptimizer(0.1, momentum=0.5)
RMSPropOptimizer(0.1, centered=True)
FtrlOptimizer(0.1, -0.6, 0.2, 0.01, 0.02, linear_name='lin', l2_shrinkage_regularization_strength=0.1, beta=0.1)
ProximalAdagradOptimizer(0.1, 0.2, 0.3, 0.4)
ProximalGradientDescentOptimizer(0.1, 0.3, 0.4)
AdagradDAOptimizer(0.1, get_global_step(), 0.2, 0.01, 0.02)
"""


def _optimiser(tf, line):
    return eval(
        line,
        {name: getattr(tf.train, name) for name in (line.partition("(")[0], "exponential_decay", "get_global_step")},
    )


@for_each(OPTIMISERS)
def dense_and_sparse_steps(tf, session, line):
    step = tf.train.get_or_create_global_step()
    with tf.variable_scope("model"):
        table, w = tf.get_variable("table", initializer=wave(4, 2)), tf.Variable(wave(2), name="w")
    ids = tf.placeholder(tf.int32, [None])
    loss = tf.reduce_sum(tf.square(tf.nn.embedding_lookup(table, ids) * w - 1))
    optimiser = _optimiser(tf, line)
    with tf.name_scope("train"):
        train = optimiser.minimize(loss, step)
    session.run(tf.global_variables_initializer())
    losses = [session.run([train, loss], {ids: each})[1] for each in ([0, 2, 0], [1], [2, 0])]
    names = [each.name for each in tf.global_variables()]
    return names, optimiser.get_slot_names(), train.name, losses, session.run([step, table, w, optimiser.variables()])


def eager_steps(tf):
    w = tf.Variable([1.0, -2.0], constraint=lambda x: tf.minimum(x, 0.9))
    step = tf.Variable(0, dtype=tf.int64)
    optimiser = tf.train.AdamOptimizer(tf.train.inverse_time_decay(0.3, step, 1, 1.0))
    for _ in range(3):
        optimiser.minimize(lambda: tf.reduce_sum(w * w), step)
    return [each.numpy() for each in (w, step, optimiser.get_slot(w, "m"))]


CASES["eager_steps"] = eager_steps


@session_case
def an_optimiser_of_ones_own(tf, session):
    class Signed(tf.train.Optimizer):
        def _create_slots(self, var_list):
            for each in var_list:
                self._zeros_slot(each, "m", self._name)

        def _prepare(self):
            self._rate = tf.convert_to_tensor(0.1)

        def _apply_dense(self, grad, var):
            m = tf.assign(self.get_slot(var, "m"), 0.5 * self.get_slot(var, "m") + grad)
            with tf.control_dependencies([m]):
                return tf.group(tf.assign_sub(var, self._rate * m), m)

    w = tf.Variable([1.0, -2.0], use_resource=False)
    optimiser = Signed(False, "Signed")
    clipped = [(tf.clip_by_value(g, -3, 3), v) for g, v in optimiser.compute_gradients(tf.reduce_sum(w * w))]
    train = optimiser.apply_gradients(clipped)
    session.run(tf.global_variables_initializer())
    train.run()
    train.run()
    return session.run(tf.global_variables()), [each.name for each in tf.global_variables()]


@session_case
def moving_averages(tf, session):
    w, x = tf.Variable([1.0, 2.0], name="w"), tf.placeholder(tf.float32, [], name="x")
    step = tf.train.get_or_create_global_step()
    of_variables, of_tensors = tf.train.ExponentialMovingAverage(0.9, step), tf.train.ExponentialMovingAverage(0.8)
    unbiased = tf.train.ExponentialMovingAverage(0.8, zero_debias=True, name="unbiased")
    with tf.control_dependencies([tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(w * x), step)]):
        train = tf.group(of_variables.apply(), of_tensors.apply([x]), unbiased.apply([x]))
    session.run(tf.global_variables_initializer())
    for value in (1.0, 3.0):
        session.run(train, {x: value})
    averages = session.run([of_variables.average(w), of_tensors.average(x), unbiased.average(x)])
    restored = {name: each.name for name, each in of_variables.variables_to_restore().items()}
    return averages, sorted(restored), restored, [each.name for each in tf.moving_average_variables()]


@for_each("""
exponential_decay(0.1, step, 4, 0.5, staircase=True)
natural_exp_decay(0.1, step, 4, 0.5)
inverse_time_decay(0.1, step, 4, 0.5, True)
polynomial_decay(0.1, step, 4, power=2.0)
polynomial_decay(0.1, step, 4, cycle=True)
cosine_decay(0.1, step, 6, 0.1)
cosine_decay_restarts(0.1, step, 2, m_mul=0.5, alpha=0.1)
cosine_decay_restarts(0.1, step, 2, t_mul=1.0)
linear_cosine_decay(0.1, step, 6, 1.5, 0.1)
noisy_linear_cosine_decay(0.1, step, 6, 0.0)
piecewise_constant(step, [3, 5], [1.0, 0.5, 0.1])
""")
def learning_rates(tf, session, line):
    step = tf.placeholder(tf.int64, [])
    rate = eval(f"tf.train.{line}")
    return [session.run(rate, {step: each}) for each in (0, 3, 5, 9)]


@for_each("""
absolute_difference(y, x, [[2.0], [0.0]])
mean_squared_error(y, x, 3.0, reduction=tf.losses.Reduction.MEAN)
mean_squared_error(y, x, 0.0)
huber_loss(y, 3 * x, delta=0.5, reduction=tf.losses.Reduction.NONE)
hinge_loss(y, x, [[2.0, 0.0, 1.0]], reduction=tf.losses.Reduction.SUM_OVER_BATCH_SIZE)
log_loss(y, abs(x), reduction=tf.losses.Reduction.SUM)
cosine_distance(y, x, dim=1)
sigmoid_cross_entropy(y, x, label_smoothing=0.2)
softmax_cross_entropy(y, x, [1.0, 3.0], 0.2)
sparse_softmax_cross_entropy([[2], [0]], x, [[1.0], [3.0]])
mean_pairwise_squared_error(y, x, [[1.0], [3.0]])
compute_weighted_loss(tf.cast(x, tf.float64), y)
""")
def losses(tf, session, line):
    x, y = tf.placeholder(tf.float32, [None, 3]), np.float32([[0, 1, 0], [1, 0, 0]])
    loss = eval(f"tf.losses.{line}", {"tf": tf, "x": x, "y": y})
    return session.run([loss, tf.gradients(tf.losses.get_total_loss(), x)], {x: wave(2, 3)})


@for_each("""
accuracy(label, guess, w), mean(score, w, name='mine'), mean_tensor(score), percentage_below(score, 0.5, w)
mean_absolute_error(score, score * score), mean_squared_error(score, 1 - score, w), root_mean_squared_error(score, w)
mean_relative_error(score, w, w), mean_cosine_distance(logits, -logits, 1, w[:, None])
mean_iou(label, guess, 4, w), mean_per_class_accuracy(label, guess, 3, w)
precision(label, guess, w), recall(label, guess), true_negatives(label, guess), false_positives(label, guess, 2.0)
precision_at_thresholds(label, score, [0.2, 0.7], w), recall_at_thresholds(label, score, [0.5]), false_negatives_at_thresholds(label, score, [0.5])
auc(label, score, w, 5), auc(label, score, curve='PR', thresholds=[0.6, 0.3], summation_method='minoring')
auc(label, score, w, 6, curve='PR', summation_method='careful_interpolation')
sensitivity_at_specificity(label, score, 0.6, w, 9), specificity_at_sensitivity(label, score, 0.6, w, 9)
precision_at_k(label, logits, 2, weights=w), recall_at_k(sets, logits, 2), recall_at_k(sets, logits, 2, class_id=1)
precision_at_top_k(sparse, sets[::-1], 2), average_precision_at_k(sets, logits, 2, w), average_precision_at_k(sparse, logits, 2)
""")
def metrics(tf, session, line):
    logits, label = tf.placeholder(tf.float32, [5, 3]), tf.placeholder(tf.int64, [5])
    names = {"logits": logits, "label": label, "score": abs(logits[:, 0]), "guess": tf.argmax(logits, 1)}
    names |= {"w": tf.constant([1, 2, 0, 0.5, 1]), "sets": tf.stack([label, (label + 1) % 3], 1)}
    names["sparse"] = tf.SparseTensor(
        [[0, 0], [0, 1], [1, 0], [2, 0], [3, 0], [4, 0]], np.int64([0, 2, 1, 1, 2, 0]), [5, 2]
    )
    values, updates = zip(
        *eval(f"[{line}]", {name: getattr(tf.metrics, name) for name in dir(tf.metrics)} | names), strict=True
    )
    session.run(tf.local_variables_initializer())
    steps = [session.run(updates, {logits: sign * wave(5, 3), label: [0, 1, 2, 0, sign + 1]}) for sign in (1, -1)]
    # The metrics of ranks name their variables in more ways than anything relies on.
    names = [] if "_k(" in line else sorted(each.name for each in tf.local_variables())
    return steps, session.run(values), names


@session_case
def summaries(tf, session):
    x = tf.placeholder(tf.float32, [None, 2, 2, 1])
    with tf.name_scope("outer"):
        for _ in range(2):
            tf.summary.scalar("mean (x)", tf.reduce_mean(x))
        tf.summary.scalar("most", tf.reduce_max(x), family="kin")
    tf.summary.histogram("spread", x)
    tf.summary.image("seen", x, 2)
    tf.summary.image("lit", abs(x), 1)
    tf.summary.text("note", tf.constant("hello"))
    tf.summary.scalar("left_out", 1.0, collections=[])
    values = tf.Summary.FromString(session.run(tf.summary.merge_all(), {x: wave(3, 2, 2, 1)})).value
    histogram, text = values[3].histo, values[-1]
    pixels = session.run([tf.image.decode_png(each.image.encoded_image_string) for each in values[4:7]])
    return (
        [(each.tag, each.simple_value) for each in values],
        [
            histogram.min,
            histogram.num,
            histogram.sum_squares,
            np.array(histogram.bucket),
            np.array(histogram.bucket_limit[:-1]),
        ],
        [pixels, text.metadata.plugin_data.plugin_name, text.tensor.string_val[0]],
    )


@session_case
def averages_that_one_side_of_a_branch_makes(tf, session):
    x, is_training = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.bool)
    mean, averages = tf.reduce_mean(x, 0), tf.train.ExponentialMovingAverage(0.5)

    def updated():
        with tf.control_dependencies([averages.apply([mean])]):
            return tf.identity(mean)

    chosen = tf.cond(is_training, updated, lambda: averages.average(mean))
    session.run(tf.global_variables_initializer())
    return [session.run(chosen, {x: wave(3, 2), is_training: each}) for each in (False, True, False, False)]


@session_case
def a_step_that_is_taken_only_sometimes(tf, session):
    w, is_due, optimiser = tf.Variable(1.0), tf.placeholder(tf.bool), tf.train.AdamOptimizer(0.1)
    pairs = optimiser.compute_gradients(w * w)
    train = tf.cond(is_due, lambda: optimiser.apply_gradients(pairs), tf.no_op)
    session.run(tf.global_variables_initializer())
    return [(session.run(train, {is_due: each}), session.run(w))[1] for each in (True, False, True)]


@session_case
def shapes_and_names(tf, session):
    x, keep = tf.placeholder(tf.float32, [None, 4, 6, 1]), tf.placeholder(tf.float32)
    shaped = tf.nn.dropout(x, keep), tf.image.resize_images(x, [2, 3]), tf.where(x > 0, x, x)
    named = tf.summary.scalar("s", keep), tf.metrics.mean(x)[1], tf.argmax(x, 1, "best"), tf.to_int32(x)
    return [str(each.shape.as_list()) for each in shaped], [each.name for each in named]
