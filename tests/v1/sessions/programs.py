"""Small programs of TensorFlow 1. Each takes `tf.compat.v1` and a session of a new graph, and gives plain values.

`record.py` records them, and those of the modules beside this one, in `recorded.json`.
"""

import collections
from pathlib import Path

import numpy as np

RECORDED = Path(__file__).with_name("recorded.json")
PROGRAMS = {}
X = np.arange(6, dtype="float32").reshape(2, 3) / 4


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def plain(value):
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    return value.decode() if isinstance(value, bytes) else value


def result_of(name, tf):
    with tf.Graph().as_default(), tf.Session() as session:
        return plain(PROGRAMS[name](tf, session))


def error_of(action):
    try:
        action()
    except Exception as error:
        return type(error).__name__
    return None


def started(tf, session):
    session.run([tf.global_variables_initializer(), tf.local_variables_initializer(), tf.tables_initializer()])
    return session.run


@program
def ops_are_named_by_argument_scope_and_count(tf, session):
    x = tf.placeholder(tf.float32, [None, 3])
    with tf.name_scope("layer"):
        made = [tf.matmul(x, x, transpose_b=True), x + 1, x + 2, 2 * x, tf.nn.relu(x), tf.identity(x, "out")]
    with tf.name_scope("layer") as scope:
        made += [tf.reduce_mean(x), tf.nn.softmax(x, name="p"), tf.argmax(x, 1), x[0], tf.reshape(x, [-1], "flat")]
    made += [tf.constant(1), tf.zeros(2), *tf.nn.top_k(x, name="best"), tf.cast(x, tf.float32, "same"), tf.no_op()]
    made += [tf.Variable(1), tf.Variable(1), tf.Variable(1, name="v").initializer, tf.global_variables_initializer()]
    return scope, [each.name for each in made], made[0].op.type, made[0].op.inputs[0].name


@program
def fetches_keep_their_structure(tf, session):
    x, pair = tf.placeholder(tf.float32, name="x"), collections.namedtuple("pair", "a b")
    found = session.run({"pair": pair(x + 1, [tf.no_op(), "x:0"]), "text": tf.constant("a")}, {"x:0": 2})
    sparse = tf.sparse_placeholder(tf.float32)
    fed = {sparse: tf.SparseTensorValue([[0, 1]], [3.0], [1, 2])}
    ragged = tf.ragged.placeholder(tf.int32, 1, [])
    rows = session.run(ragged * 2, {ragged: tf.ragged.RaggedTensorValue(np.int32([1, 2, 3]), np.int64([0, 1, 3]))})
    slices = session.run(tf.gradients(tf.gather(table := tf.constant(X), [1]), table)[0])
    kinds = [type(each).__name__ for each in (found["pair"], found["pair"].a, found["text"], slices)]
    return found, session.run([sparse * 2.0, tf.sparse.to_dense(sparse)], fed), rows.to_list(), slices, kinds


@program
def any_tensor_can_be_fed(tf, session):
    x, rate, flag = tf.placeholder(tf.float32, [3]), tf.constant(1.0), tf.placeholder_with_default(False, [])
    weight = tf.Variable(2.0, use_resource=False)
    hidden = x * weight
    y = tf.cond(flag, lambda: -hidden, lambda: hidden) * (1 - rate)
    run = started(tf, session)
    fed = [{hidden: X[0], rate: 3}, {x: X[1], rate: 0, flag: True}, {x: X[1], weight: 5, rate: 0}]
    return [run(y, each) for each in fed], run(tf.shape(x)), session.make_callable(y, [x, rate])(X[0], 2), run(weight)


@program
def mistakes_raise_tensorflows_errors(tf, session):
    x, weight = tf.placeholder(tf.float32, [None, 3]), tf.Variable(1.0)
    with tf.Graph().as_default():
        other = tf.constant(1.0)
    closed = tf.Session()
    closed.close()
    actions = [
        lambda: session.run(x + 1),
        lambda: session.run(x, {x: [1, 2]}),
        lambda: session.run(x, {x: x}),
        lambda: session.run(weight + 1),
        lambda: session.run(None),
        lambda: session.run(3),
        lambda: session.run("missing:0"),
        lambda: session.run(x, {"missing:0": 1}),
        lambda: session.run(other),
        lambda: other + x,
        lambda: closed.run(x),
        lambda: bool(x),
        lambda: session.run(tf.debugging.assert_positive(x), {x: -X}),
        lambda: session.graph.finalize() or tf.constant(1),
    ]
    return list(map(error_of, actions))


@program
def each_session_has_its_own_values(tf, session):
    count = tf.Variable(0)
    step = count.assign_add(1)
    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, -1)
    insert, found = table.insert("a", 1), table.lookup(tf.constant("a"))
    started(tf, session)([step, insert])
    with tf.Session() as other:
        before = other.run([tf.report_uninitialized_variables(), tf.is_variable_initialized(count)])
        count.load(10)
        return before, step.eval(), session.run(step), found.eval(), session.run(found)


@program
def writes_run_only_when_needed_and_in_order(tf, session):
    a, b = tf.Variable(1.0, use_resource=True), tf.Variable(1.0, use_resource=False)
    double = a.assign(a * 2)
    unaffected = a + 0
    with tf.control_dependencies([double]):
        after = a + 0
        with tf.control_dependencies(None):
            free = a + 0
    both = tf.group(double, tf.assign_add(b, 1))
    run = started(tf, session)
    gated = tf.tuple([tf.constant(1.0)], control_inputs=[both])
    return [run(each) for each in (unaffected, after, free, [double, double], both, [a, b], gated, [a, b])]


@program
def assignments_chain_and_conversions_are_named(tf, session):
    count = tf.Variable(1.0, use_resource=False)
    chained = tf.assign_add(tf.assign(count, 5.0), 1.0)
    converted = tf.convert_to_tensor([1], name="one")
    return started(tf, session)(chained), converted.name, tf.convert_to_tensor(converted, name="same").name


@program
def a_loss_is_from_before_its_update(tf, session):
    weight, step = tf.Variable([1.0, 2.0], use_resource=False), tf.Variable(0, trainable=False, use_resource=False)
    loss = tf.reduce_sum(weight**2)
    train = tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss, step)
    run = started(tf, session)
    return [run([train, loss]) for _ in range(3)], run(step)


@program
def a_variable_starts_from_another(tf, session):
    first = tf.Variable(tf.random_normal([2]))
    made = [first, tf.Variable(first * 2), tf.Variable(first)]
    values = started(tf, session)(made)
    return values[1] / values[0], values[2] / values[0]


@program
def seeded_draws_start_again_in_each_session(tf, session):
    tf.set_random_seed(3)
    a, b, c = tf.random_uniform([2], seed=1), tf.random_normal([2], seed=1), tf.random_uniform([2])
    found = [session.run(each) for each in (a, a, b)]
    same, first = session.run([c, c + 0]), tf.Session().run(c)
    return found, tf.Session().run(a), (same[0] == same[1]) & (first == same[0]) & (session.run(c) != first)


@program
def variable_scopes_share_by_name(tf, session):
    def halved(getter, name, **kwargs):
        return getter(name, **kwargs) / 2

    ones, made = tf.ones_initializer(), []
    with tf.variable_scope("a", initializer=ones, regularizer=tf.nn.l2_loss) as outer:
        made += [tf.get_variable("w", [2]), tf.Variable(1.0), tf.constant(1)]
        for _ in range(2):
            with tf.variable_scope(None, "layer"):
                made.append(tf.get_variable("w", [], trainable=False))
        errors = [error_of(lambda: tf.get_variable("w", [2])), error_of(lambda: tf.get_variable("u"))]
    with tf.variable_scope("b"), tf.variable_scope(outer, reuse=True, custom_getter=halved):
        half = tf.get_variable("w")
        errors += [error_of(lambda: tf.get_variable("new", [1])), error_of(lambda: tf.get_variable("w", [3]))]
    with tf.variable_scope("a", reuse=tf.AUTO_REUSE):
        made += [tf.get_variable("w"), tf.get_local_variable("count", [], tf.int32), tf.constant(1)]
    lists = made, tf.trainable_variables("a/w"), outer.global_variables(), tf.local_variables()
    values = started(tf, session)([half, tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES)])
    return [[each.name for each in listed] for listed in lists], errors, values, outer.original_name_scope


@program
def a_template_makes_its_variables_once(tf, session):
    def scaled(x, by):
        return x * tf.get_variable("scale", initializer=by)

    first, second = tf.make_template("t", scaled, by=2.0), tf.make_template("t", scaled, by=3.0)
    results = [first(1.0), second(1.0), first(2.0)]
    return started(tf, session)(results), [each.name for each in tf.global_variables() + second.trainable_variables]


@program
def branches_run_their_own_effects(tf, session):
    flag, count = tf.placeholder(tf.bool, []), tf.Variable(0, use_resource=True)

    def counted():
        with tf.control_dependencies([count.assign_add(1)]):
            return tf.identity(count)

    value = tf.cond(flag, counted, lambda: tf.constant(-1))
    action = tf.cond(flag, lambda: tf.group(count.assign_add(10)), tf.no_op)
    chosen = tf.case([(flag, lambda: (count + 1, [tf.constant(1)]))], lambda: (count - 1, [tf.constant(2)]))
    run = started(tf, session)
    pairs = [(run(value, {flag: each}), run(action, {flag: each}) is ...) for each in (True, False, True)]
    return pairs, run(chosen, {flag: False})


@program
def loops_make_variables_and_have_gradients(tf, session):
    xs = tf.placeholder(tf.float32, [None, None])

    def body(i, state, array):
        with tf.variable_scope(None, "cell"):
            state = tf.tanh(state * tf.get_variable("w", [], initializer=tf.constant_initializer(0.5)) + xs[i])
        return i + 1, state, array.write(i, state)

    start = 0, tf.zeros_like(xs[0]), tf.TensorArray(tf.float32, 0, True)
    stacked = tf.while_loop(lambda i, *_: i < tf.shape(xs)[0], body, start)[2].stack()
    results = [stacked, tf.map_fn(tf.reduce_sum, xs), tf.scan(lambda a, x: a * x + 1, xs), tf.foldl(tf.add, xs)]
    slopes = tf.gradients(results, [xs, *tf.trainable_variables()])
    return started(tf, session)([results, slopes], {xs: X}), [each.name for each in tf.global_variables()]


@program
def a_staged_function_keeps_its_order(tf, session):
    total = tf.Variable(1.0, use_resource=True)

    @tf.function
    def add(x):
        for _ in tf.range(2):
            total.assign_add(x)
        return total * x

    y = add(x := tf.placeholder(tf.float32, []))
    doubled = tf.py_func(lambda value: value * 2, [y], tf.float32)
    run = started(tf, session)
    return run(total), run(y, {x: 2}), run(doubled, {x: 1}), run(total)


@program
def gradients_can_be_stopped_and_replaced(tf, session):
    @tf.RegisterGradient(name := f"Guided{id(session)}")
    def guided(op, upstream):
        return upstream * op.inputs[0] * 10

    x = tf.constant([-1.0, 2.0])
    with session.graph.gradient_override_map({"Relu": name, "Round": "Identity"}):
        replaced = tf.nn.relu(x) + tf.round(x)
    square = x * x
    slopes = [tf.gradients(replaced, x), tf.gradients(square * x, x, stop_gradients=square), tf.hessians(square, x)]
    return session.run(slopes), tf.gradients(tf.stop_gradient(x), x)


@program
def iterators_give_one_element_for_each_run(tf, session):
    limit, handle = tf.placeholder(tf.int64, []), tf.placeholder(tf.string, [])
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(np.arange(3), np.arange(3) * 5), -1)
    once = tf.data.Dataset.range(3).shuffle(1, seed=1).map(lambda x: x * 2).make_one_shot_iterator()
    again = tf.data.make_initializable_iterator(tf.data.Dataset.range(limit).map(table.lookup))
    shared = tf.data.Iterator.from_structure({"x": tf.float32}, {"x": [None, 3]})
    start = shared.make_initializer(tf.data.Dataset.from_tensor_slices({"x": X}).batch(1))
    chosen = tf.data.Iterator.from_string_handle(handle, tf.int64, []).get_next()
    a, b, run = once.get_next(), again.get_next(), started(tf, session)
    found = [run([a, a + 1]), run(a), tf.Session().run(a), error_of(lambda: run(b))]
    run([again.initializer, start], {limit: 2})
    found += [run(chosen, {handle: run(each.string_handle())}) for each in (once, again)]
    return found, run(b), error_of(lambda: run(b)), error_of(lambda: run(a)), run(shared.get_next())


@program
def axes_are_fed_or_come_from_an_unknown_rank(tf, session):
    x, known, axis = tf.placeholder("float"), tf.constant(X), tf.placeholder(tf.int32, [])
    last = tf.rank(x) - 1
    turned = tf.cond(last > 0, lambda: tf.transpose(x, tf.range(last, -1, -1)), lambda: x)
    ranked = [tf.reduce_sum(known, axis), tf.expand_dims(known, axis), tf.cumsum(known, axis), tf.argmax(known, axis)]
    found = [
        turned,
        tf.reduce_mean(x, tf.range(last), keepdims=True),
        tf.concat([x, x * 2], last),
        tf.gather(x, [2, 0], axis=last),
        tf.reverse(x, [last]),
        tf.roll(x, 1, last),
        tf.split(x, [1, 2], axis),
        tf.reduce_logsumexp(x, last),
        tf.gradients(tf.reduce_max(turned * turned, last), x),
    ]
    return session.run([ranked, found], {x: X, axis: 1}), [each.shape.rank for each in ranked[2:]]


@program
def assertions_on_constants_fail_at_once(tf, session):
    bad = tf.constant([1.0, -1.0])
    checked = bad, tf.identity(bad), tf.cast(bad, "float64"), -1, tf.placeholder_with_default(bad, [2]), bad * 2
    return [error_of(lambda x=x: tf.assert_positive(x)) for x in checked], error_of(lambda: tf.assert_less(bad, 2.0))


@program
def concrete_functions_close_over_the_graph(tf, session):
    x = tf.placeholder("float", [2])
    shifted = tf.function(lambda: x + 1).get_concrete_function()

    def step(total, item):
        return total + tf.function(lambda scale: scale * item).get_concrete_function(total)(total)

    return shifted.structured_outputs.shape.as_list(), session.run([shifted(), tf.scan(step, x, 1.0)], {x: [2, 3]})


@program
def tensors_compare_by_identity(tf, session):
    x, y, weight = tf.constant(1), tf.constant(1), tf.Variable(1)
    return x == y, x == x, x != y, weight in [x, weight], {x: 1, weight: 2}[weight], tf.executing_eagerly()


@program
def inputs_of_unknown_rank_train(tf, session):
    x, y, keep = tf.placeholder("float"), tf.placeholder("float"), tf.placeholder("float")
    weight = tf.Variable(X.T)
    logits = tf.nn.dropout(tf.nn.bias_add(tf.matmul(x, weight), [1.0, 2.0]), keep_prob=keep)
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(y, logits))
    loss += tf.reduce_mean(tf.reduce_sum(tf.nn.softmax(logits) * y, 1)) + tf.reduce_mean(tf.transpose(logits)[0])
    accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.argmax(logits, 1), tf.argmax(y, 1)), "float"))
    train, fed = tf.train.AdamOptimizer(0.1).minimize(loss), {x: X, y: np.eye(2), keep: 1}
    run = started(tf, session)
    return [run([train, loss], fed) for _ in range(3)], run(accuracy, fed)
